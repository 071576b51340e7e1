from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scriptsim.cli.options import AsJson, Database, Plugins
from scriptsim.script.display import counted

if TYPE_CHECKING:
    from scriptsim.store.run import Run

MOST_SPEAKERS = 12


def import_file(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A chat log, export, screenplay, text or CSV file.")],
    format: Annotated[
        str | None, typer.Option(help="An importer from `scriptsim plugins`. Default: recognise it.")
    ] = None,
    cards: Annotated[
        list[str] | None,
        typer.Option("--card", metavar="[SPEAKER=]FILE", help="A speaker's character card. Repeatable."),
    ] = None,
    person: Annotated[
        str | None, typer.Option("--as", metavar="SPEAKER", help="Who you are. Default: the one with no card.")
    ] = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
    db: Database = None,
) -> None:
    """Store a file's conversations as runs. No model is loaded."""
    from scriptsim.cli import output

    runs = bring_in(file, format, db, cards or (), person)
    for run in runs if as_json else ():
        output.print_json(run.to_dict())
    if not runs[0].readings:
        output.tell(f"To see it as a model does: scriptsim score {runs[0].id}{' --sweep' * bool(runs[0].sweep)}")
        output.tell(f"To carry it on: scriptsim play {runs[0].id}{'' if cards or person else ' --as SPEAKER'}")


def bring_in(
    file: Path, format: str | None, db: Path | None, cards: Sequence[str] = (), person: str | None = None
) -> list[Run]:
    from scriptsim.api import importing
    from scriptsim.cli import output
    from scriptsim.cli.progress import Bar

    with Bar("Importing", "conversations") as bar:
        done = importing.import_file(file, format=format, cards=cards, person=person, db=db, progress=bar.show)
    counts = {"conversation": len(done.runs) - done.forks, "fork": done.forks, "turn": done.turns}
    read = ", ".join(counted(count, what) for what, count in counts.items() if count)
    ids = f"run {done.runs[0].id}" if len(done.runs) == 1 else f"runs {done.runs[0].id} to {done.runs[-1].id}"
    speakers = [f"{name} ({turns:,})" for name, turns in done.speakers.most_common(MOST_SPEAKERS)]
    speakers += [f"and {len(done.speakers) - MOST_SPEAKERS:,} more"] * (len(done.speakers) > MOST_SPEAKERS)
    details = [f"speakers: {', '.join(speakers) or 'none'}", *(f"skipped {what}" for what in done.omissions())]
    output.tell("\n  ".join([f"Read {file.name} as {done.format}: {read}, in {ids}.", *details]))
    return done.runs

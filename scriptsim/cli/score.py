from pathlib import Path
from typing import Annotated

import typer

from scriptsim.cli.importing import bring_in
from scriptsim.cli.options import AsJson, Changes, Database, Plugins, names_run
from scriptsim.script.display import counted


def score(
    what: Annotated[str, typer.Argument(metavar="RUN|FILE", help="A run's id, `last`, or a file to import first.")],
    model: Annotated[
        str | None, typer.Option(metavar="M", help="A hub name, a folder or server:NAME. Default: the run's.")
    ] = None,
    changes: Changes = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="What reports and the TUI call the reading.")
    ] = None,
    whole_sweep: Annotated[
        bool, typer.Option("--sweep", help="Score each finished run of its sweep, but not their forks.")
    ] = False,
    plugins: Plugins = None,
    as_json: AsJson = False,
    db: Database = None,
) -> None:
    """Add a reading under any model, persona, format or labels. The script never changes."""
    from scriptsim.api import scoring
    from scriptsim.cli import output
    from scriptsim.cli.progress import Bar
    from scriptsim.scenario.loading import parse_assignments
    from scriptsim.store.store import Store

    assignments, store = parse_assignments(changes or []), Store(db)
    scoring.check_changes(assignments)
    from_file = not names_run(what)
    if from_file:
        runs = [run for run in bring_in(Path(what), None, db) if run.parent is None]
    else:
        runs = [run := store.run(what)]
        if whole_sweep and run.sweep:
            every = store.runs(sweep=run.sweep)
            runs = [run for run in every if run.status == "finished"]
            if len(runs) < len(every):
                output.tell(f"Passing over {counted(len(every) - len(runs), 'unfinished run')}.")
    before = [len(run.readings) for run in runs]
    with Bar("Scoring") as bar:
        runs = scoring.score(runs, model=model, set=assignments, label=label, progress=bar.show)
    for run in runs if as_json else ():
        output.print_json(run.to_dict())
    added = sum(len(run.readings) > count for run, count in zip(runs, before, strict=True))
    already = f"; {len(runs) - added:,} had this reading already" * (added < len(runs))
    see = f" See `scriptsim replay {runs[0].id}`, or `report`." if runs else ""
    output.tell(f"Scored {counted(added, 'run')}{already}.{see}")
    if (whole_sweep or from_file) and (forks := scoring.forks_outside(runs)):
        output.tell(
            f"Left out {counted(len(forks), 'fork')}, such as other branches of a chat. "
            f"Score each by its id: scriptsim score {forks[0]}"
        )

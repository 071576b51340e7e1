from typing import Annotated

import typer

from scriptsim.cli.options import Database, RunName
from scriptsim.errors import StoreError, unknown


def show(
    run: RunName,
    view: Annotated[
        str | None, typer.Option(metavar="SPEAKER", help="Print exactly what this speaker's model was given.")
    ] = None,
    db: Database = None,
) -> None:
    """Print a run's script."""
    from scriptsim.cli import output
    from scriptsim.cli.transcript import Transcript
    from scriptsim.script.display import printable
    from scriptsim.store.store import Store

    stored = Store(db).run(run)
    if view is not None:
        reading = next((reading for reading in stored.readings if view in reading.view), None)
        if reading is None:
            raise StoreError(unknown("speaker", view, stored.scenario["cast"]))
        print(printable(reading.text), end="")
        return
    ending = f" ({stored.ended_by})" if stored.ended_by else ""
    output.tell(f"Run {stored.id}: {stored.name}, seed {stored.seed}, {stored.status}{ending}")
    transcript = Transcript(list(stored.scenario["cast"]))
    with transcript.buffered():
        for entry in stored.log():
            transcript.add(entry)
        transcript.finish_line()

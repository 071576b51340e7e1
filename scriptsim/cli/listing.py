from typing import Annotated

import typer

from scriptsim.cli.options import Database


def list_runs(
    as_json: Annotated[bool, typer.Option("--json", help="Print an array of `run` objects.")] = False,
    db: Database = None,
) -> None:
    """List the stored runs."""
    from scriptsim.cli import output
    from scriptsim.script.display import describe_changes
    from scriptsim.store.store import Store

    store = Store(db)
    runs = store.runs()
    if as_json:
        output.print_json([run.summary() for run in runs])
    elif not runs:
        output.tell(f"No runs in {store.path}. Play one with: scriptsim run pirate-queen")
    else:
        output.print_table(
            ("id", "name", "status", "turns", "seed", "started (UTC)", "from", "condition"),
            [
                (
                    *(run.id, run.name, run.status, run.turn_count, run.seed, run.started_at[:16].replace("T", " ")),
                    f"run {run.parent}, turn {run.fork_turn}" if run.parent else run.sweep and f"sweep {run.sweep}",
                    describe_changes(run.condition.items()),
                )
                for run in runs
            ],
        )

from typing import Annotated

import typer

from scriptsim.cli.options import AsJson, Changes, Database, Plugins, RunName, Seed


def fork(
    run: RunName,
    turn: Annotated[int, typer.Option(metavar="N", min=0, help="The turn to play on from. The opening starts at 0.")],
    token: Annotated[int | None, typer.Option(metavar="K", min=0, help="Keep this many tokens of that line.")] = None,
    text: Annotated[
        str | None, typer.Option(metavar="T", help="Add this text there. The author carries it on.")
    ] = None,
    seed: Seed = None,
    changes: Changes = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
    db: Database = None,
) -> None:
    """Keep a run's beginning, and play on from there as a new run. For many, add --set sweep.repeats=N."""
    from scriptsim.api import playing
    from scriptsim.cli.following import following
    from scriptsim.scenario.loading import parse_assignments

    assignments = parse_assignments(changes or [])
    with following(db, plugins, as_json=as_json) as follower:
        playing.sweep_from(run, turn, token, text, seed=seed, set=assignments, db=db, on=follower, ask=follower.ask)

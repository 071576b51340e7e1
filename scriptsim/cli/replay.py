from typing import Annotated

import typer

from scriptsim.cli.options import Database, Plugins


def replay(
    run: Annotated[str | None, typer.Argument(metavar="[RUN]", help="A run's id, or `last`. Default: choose.")] = None,
    db: Database = None,
    plugins: Plugins = None,
) -> None:
    """Look through a run token by token, with each one's probability and alternatives."""
    from scriptsim.store.store import Store
    from scriptsim.tui.app import ScriptsimApp

    store = Store(db)
    ScriptsimApp(store, None if run is None else store.run(run)).take_terminal()

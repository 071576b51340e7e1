from typing import Annotated

import typer

from scriptsim.cli.options import Changes, Database, Plugins, ScenarioName, Seed


def play(
    scenario: ScenarioName,
    speaker: Annotated[str | None, typer.Option("--as", metavar="SPEAKER", help="Write this speaker's lines.")] = None,
    seed: Seed = None,
    changes: Changes = None,
    plugins: Plugins = None,
    db: Database = None,
) -> None:
    """Play a scene live, and step in at any moment."""
    from scriptsim.scenario.loading import parse_assignments
    from scriptsim.store.store import Store
    from scriptsim.tui.app import ScriptsimApp
    from scriptsim.tui.beginnings import new_scene, one_scene

    loaded = one_scene(scenario, seed, parse_assignments(changes or []), speaker)
    store = Store(db)
    ScriptsimApp(store, beginning=new_scene(loaded, store)).take_terminal()

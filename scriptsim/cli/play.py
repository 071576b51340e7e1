from typing import Annotated

import typer

from scriptsim.cli.options import Changes, Database, Plugins, Seed, names_run


def play(
    what: Annotated[
        str,
        typer.Argument(
            metavar="SCENARIO|RUN", help="A YAML file, a character card, a bundled name, or a run to carry on."
        ),
    ],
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
    from scriptsim.tui.beginnings import new_scene, one_scene, playing_on

    assignments, store = parse_assignments(changes or []), Store(db)
    if names_run(what):
        beginning = playing_on(store.run(what), seed, assignments, speaker)
    else:
        beginning = new_scene(one_scene(what, seed, assignments, speaker), store)
    ScriptsimApp(store, beginning=beginning).take_terminal()

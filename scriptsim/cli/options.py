"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def names_run(argument: str) -> bool:
    """For commands that take either a run or a file."""
    return argument.isdecimal() or argument.casefold() == "last"


def _load_plugins(paths: list[Path] | None) -> list[Path] | None:
    for path in paths or ():
        from scriptsim.api.plugins import use_plugin

        use_plugin(path)
    return paths


ScenarioName = Annotated[str, typer.Argument(metavar="SCENARIO", help="A YAML file, or a bundled scenario's name.")]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or `last`.")]
Database = Annotated[
    Path | None, typer.Option("--db", help="The database. Default: $SCRIPTSIM_DB, else transcripts/scriptsim.db.")
]
Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="Use this seed in place of the scenario's.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in decoder.temperature=0.7. Repeatable."),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", callback=_load_plugins, help="Load a plugin from a .py file. Repeatable."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print each run's JSON export on one line, not the script.")]

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Write a first scenario or plugin into ./NAME.", no_args_is_help=True)

Name = Annotated[Path, typer.Argument(metavar="NAME", help="The folder to make.")]


class Kind(StrEnum):
    roles = "roles"
    personas = "personas"
    turns = "turns"
    decoder = "decoder"
    feedback = "feedback"


@app.command()
def scenario(name: Name) -> None:
    """Write a commented scenario, with a schema for editors beside it. NAME may also be a .yaml file."""
    from scriptsim.kit.scaffolds import new_scenario

    file = new_scenario(name)
    print(f"Wrote {file}. Play it with: scriptsim run {shlex.quote(str(file))}")


@app.command()
def plugin(name: Name, kind: Annotated[Kind, typer.Option(help="What the plugin does.")] = Kind.roles) -> None:
    """Write a plugin package, with a test."""
    from scriptsim.kit.scaffolds import new_plugin

    registered, folder = new_plugin(name, kind.value), shlex.quote(str(name))
    steps = [f"pip install --editable {folder} pytest", f"pytest {folder}", f"scriptsim plugins {registered}"]
    print(f"Wrote {name}. Next: {' && '.join(steps)}")

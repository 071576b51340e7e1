"""Use plugins that are not installed as packages."""

from os import PathLike
from pathlib import Path

from scriptsim.plugin.registry import registry


def use_plugin(plugin: str | PathLike[str] | object) -> None:
    """Load a `.py` file, or take a module or object that has `@hookimpl` functions. Doing so again replaces it."""
    if isinstance(plugin, str | PathLike):
        registry().add_file(Path(plugin))
    else:
        registry().add(plugin, getattr(plugin, "__name__", type(plugin).__name__))

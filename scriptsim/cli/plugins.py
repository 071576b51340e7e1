from typing import Annotated

import typer

from scriptsim.cli.options import Plugins
from scriptsim.errors import PluginError, unknown


def plugins(
    name: Annotated[str | None, typer.Argument(help="Show this plugin's options.")] = None, files: Plugins = None
) -> None:
    """List the plugins, or describe one."""
    from scriptsim.cli import output
    from scriptsim.plugin import describing
    from scriptsim.plugin.registry import KINDS, registry

    every = [found for kind in KINDS for found in registry().all(kind)]
    if name is None:
        rows = [(found.kind.key, found.name, describing.summary(found), found.source) for found in every]
        output.print_table(("key", "name", "what it does", "from"), rows)
        if problems := registry().problems():
            raise PluginError("\n".join(problems))
        return
    matching = [found for found in every if found.name.casefold() == name.casefold()]
    if not matching:
        raise PluginError(unknown("plugin", name, [found.name for found in every]))
    for found in matching:
        output.console().print(f"{found.kind.key}: {found.name} (from {found.source})\n\n{describing.about(found)}\n")
        if options := describing.options(found):
            output.print_table(("option", "type", "default", "meaning"), options)
            print()

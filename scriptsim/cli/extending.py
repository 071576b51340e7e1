"""Commands that plugins add. Plugins are slow to load, so that waits until a command is not one of ours."""

from importlib import metadata
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from scriptsim.errors import PluginError, ScriptsimError, unknown

ADVERTISED = "scriptsim.commands"


class Extended(TyperGroup):
    """For `--help`, a package names its commands as entry points, each to something whose docstring sums it up."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*self.commands, *sorted(metadata.entry_points(group=ADVERTISED).names)]))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        from scriptsim.plugin.calling import blamed_on

        for entry in metadata.entry_points(group=ADVERTISED, name=cmd_name):
            try:
                with blamed_on(entry.module):
                    return TyperCommand(cmd_name, help=entry.load().__doc__)
            except PluginError as error:
                return TyperCommand(cmd_name, help=str(error))
        return None

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name = args[0]
        if name in self.commands or name.startswith("-"):
            return super().resolve_command(ctx, args)
        from scriptsim.plugin.calling import blamed_on
        from scriptsim.plugin.options import Fault
        from scriptsim.plugin.registry import registry

        added = [found.name for found in registry().all("command")]
        if name not in added:
            raise ScriptsimError(" ".join([unknown("command", name, [*self.commands, *added]), *registry().failures]))
        try:
            found = registry().find("command", name)
        except Fault as fault:
            raise PluginError(str(fault)) from None
        with blamed_on(found):
            app = found.cls().app()
            app.rich_markup_mode, app._add_completion = None, False
            command = typer.main.get_command(app)
        invoke = command.invoke

        def blamed(context: Any) -> Any:
            with blamed_on(found, but=(typer.Exit, typer.Abort, typer.TyperException, ScriptsimError, SystemExit)):
                return invoke(context)

        command.invoke = blamed  # type: ignore[method-assign, assignment]
        return name, command, args[1:]

"""The `inspect` command. typer is imported only if it is used."""

from __future__ import annotations

from typing import TYPE_CHECKING

import scriptsim

if TYPE_CHECKING:
    import typer


class Inspect(scriptsim.Command):
    """Look inside the model, at any token of a run."""

    def app(self) -> typer.Typer:
        from scriptsim_lens.commands import app

        return app

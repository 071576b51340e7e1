from __future__ import annotations

from typing import TYPE_CHECKING

from scriptsim.plugin.kinds import Author

if TYPE_CHECKING:
    from scriptsim.engine.line import Line


class ModelAuthor(Author):
    """A model, with a decoder picking each token. Declare another as `{model: NAME}`."""

    draws = True

    async def extend(self, line: Line) -> None:
        await line.draw()

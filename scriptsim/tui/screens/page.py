"""The base of the whole screens."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.screen import Screen

if TYPE_CHECKING:
    from scriptsim.tui.app import ScriptsimApp

WIDE, TALL = 120, 40


class Page(Screen[None]):
    """It has the classes `wide` and `tall` while there is that much room. `HELP` heads its list of keys."""

    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (WIDE, "wide"), (170, "widest")]
    VERTICAL_BREAKPOINTS = [(0, "short"), (TALL, "tall")]
    BINDINGS = [
        Binding("tab", "app.focus_next", "Next pane", show=False),
        Binding("shift+tab", "app.focus_previous", "Previous pane", show=False),
    ]

    if TYPE_CHECKING:

        @property
        def app(self) -> ScriptsimApp: ...  # type: ignore[override]

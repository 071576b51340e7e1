"""The line at the top of a screen or a pane."""

from collections.abc import Iterator

from rich.cells import cell_len
from textual import events

from scriptsim.tui.palette import BOLD, PLAIN
from scriptsim.tui.widgets.painted import Cells, Painted
from scriptsim.tui.widgets.scrolled import filled

BACK, COMMANDS = "‹ ", "  ≡ ^p"


class Title(Painted):
    """The details give way to the heading and the state when there is no room."""

    def __init__(self, heading: str = "", details: str = "") -> None:
        super().__init__()
        self._texts = heading, details, ""

    def show(self, heading: str, details: str = "", state: str = "") -> None:
        self._texts = heading, details, state
        self.repaint()

    def paint(self) -> Iterator[Cells]:
        yield self._cells(self.size.width)

    def _cells(self, width: int) -> Cells:
        heading, details, state = self._texts
        left = filled([(heading, BOLD), (f"  {details}", self.palette.muted)], width - cell_len(state) - 1)
        return [*left, (" ", PLAIN), (state, self.palette.accent)]


class TopBar(Title):
    """A screen's title, with the mouse's way back and its way to the command palette."""

    def __init__(self, heading: str = "", details: str = "", *, back: bool = False) -> None:
        super().__init__(heading, details)
        self._back = BACK * back

    def paint(self) -> Iterator[Cells]:
        cells = self._cells(self.size.width - len(self._back + COMMANDS))
        yield [(self._back, self.palette.accent + BOLD), *cells, (COMMANDS, self.palette.muted)]

    async def on_click(self, event: events.Click) -> None:
        column = event.get_content_offset_capture(self).x
        if column >= self.size.width - len(COMMANDS):
            await self.run_action("app.command_palette")
        elif self._back and column < len(self._back):
            await self.run_action("screen.back")

"""The line at the top of a screen or a pane."""

from collections.abc import Iterator

from rich.cells import cell_len

from scriptsim.tui.palette import BOLD, PLAIN
from scriptsim.tui.widgets.painted import Cells, Painted
from scriptsim.tui.widgets.scrolled import filled


class Title(Painted):
    """The details give way to the name and the state when there is no room."""

    def __init__(self, heading: str = "", details: str = "", state: str = "") -> None:
        super().__init__()
        self._texts = heading, details, state

    def show(self, heading: str, details: str = "", state: str = "") -> None:
        self._texts = heading, details, state
        self.repaint()

    def paint(self) -> Iterator[Cells]:
        heading, details, state = self._texts
        left = filled([(heading, BOLD), (f"  {details}", self.palette.muted)], self.size.width - cell_len(state) - 1)
        yield [*left, (" ", PLAIN), (state, self.palette.accent)]

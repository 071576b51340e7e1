"""A painted list of any length."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.style import Style
from textual import events

from scriptsim.tui import wording
from scriptsim.tui.palette import PLAIN
from scriptsim.tui.widgets.painted import Cells, Painted

WHEEL_ROWS = 3


def filled(cells: Cells, width: int) -> Cells:
    """Pad or cut a row to exactly this many cells."""
    kept: list[tuple[str, Style]] = []
    for text, style in cells:
        if cell_len(text) > width:
            return [*kept, (wording.fitted(text, width), style)]
        kept.append((text, style))
        width -= cell_len(text)
    return [*kept, (" " * width, PLAIN)]


class Scrolled(Painted, can_focus=True):
    """Asks only for the rows in view. Its last column is a scroll bar."""

    top = 0

    @property
    def row_count(self) -> int:
        raise NotImplementedError

    def row(self, index: int) -> Cells:
        raise NotImplementedError

    def paint(self) -> Iterator[Cells]:
        (width, height), count = self.size, self.row_count
        self.top = max(min(self.top, count - height), 0)
        thumb = max(height * height // max(count, 1), 1)
        above = round(self.top * (height - thumb) / max(count - height, 1))
        for y in range(min(height, count)):
            bar = "▐" if count > height and above <= y < above + thumb else " "
            yield [*filled(self.row(self.top + y), width - 1), (bar, self.palette.faint)]

    def action_roll(self, rows: int) -> None:
        self.top += rows
        self.repaint()

    def row_at(self, event: events.MouseEvent) -> int | None:
        offset = event.get_content_offset(self)
        inside = offset is not None and offset.x < self.size.width - 1 and self.top + offset.y < self.row_count
        return self.top + offset.y if offset is not None and inside else None

    def on_mouse_scroll_down(self) -> None:
        self.action_roll(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.action_roll(-WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (offset := event.get_content_offset(self)) is not None and offset.x == self.size.width - 1:
            self.action_roll(offset.y * (self.row_count - self.size.height) // max(self.size.height - 1, 1) - self.top)

"""The base of the widgets that draw their own rows, on Textual's Line API."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from scriptsim.tui.palette import NO_COLOUR, ON_DARK, ON_LIGHT, PLAIN, Palette

Cells = Sequence[tuple[str, Style]]


class Painted(Widget):
    """Rows are styled text, never markup. Only those that have changed are drawn again, and nothing is laid out."""

    ALLOW_SELECT = False

    _rows: Sequence[Cells] | None = None
    _base = PLAIN

    @property
    def palette(self) -> Palette:
        return NO_COLOUR if self.app.no_color else ON_DARK if self.app.current_theme.dark else ON_LIGHT

    def paint(self) -> Iterable[Cells]:
        """The rows that are in view."""
        raise NotImplementedError

    def repaint(self) -> None:
        old, self._rows = self._rows, None
        if old is None or not (self.display and self.size):
            self.refresh()
            return
        self._rows = list(self.paint())
        changed = [y for y, (before, after) in enumerate(zip_longest(old, self._rows)) if before != after]
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = self.rich_style  # slow to work out, so not once for each row
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if self._rows is None:
            self._rows = list(self.paint())
        base = self._base
        segments = [Segment(text, base + style) for text, style in self._rows[y]] if y < len(self._rows) else []
        return Strip(segments).adjust_cell_length(self.size.width, base)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.repaint())

    def on_resize(self) -> None:
        self.repaint()

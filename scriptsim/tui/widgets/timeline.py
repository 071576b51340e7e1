"""Each speaker's measures by turn."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from textual import events
from textual.binding import Binding
from textual.message import Message

from scriptsim.tui import wording
from scriptsim.tui.background import query
from scriptsim.tui.columns import Columns
from scriptsim.tui.document import Document
from scriptsim.tui.palette import BOLD, PLAIN
from scriptsim.tui.series import SURPRISE, Series, load_series
from scriptsim.tui.widgets.painted import Cells, Painted
from scriptsim.tui.widgets.scrolled import filled

LABEL_WIDTH = 14
TALLEST_CHART = 4
RELOAD_SECONDS = 0.5


class Timeline(Painted, can_focus=True):
    BINDINGS = [
        Binding("right,l", "move(1)", "Later in the timeline", show=False),
        Binding("left,h", "move(-1)", "Earlier in the timeline", show=False),
        Binding("down,j", "measure(1)", "Measure below", show=False),
        Binding("up,k", "measure(-1)", "Measure above", show=False),
    ]

    @dataclass
    class Picked(Message):
        turn: int

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.series: Series | None = None
        self._document, self._measure, self._turn = document, SURPRISE, 0
        self._columns: Columns | None = None
        self._loaded: object = None
        self._tabs: list[tuple[range, str]] = []

    def on_mount(self) -> None:
        self.set_interval(RELOAD_SECONDS, self._load)

    def on_show(self) -> None:
        self._load()

    def point_at(self, turn: int) -> None:
        self._turn = turn
        self.repaint()

    def action_measure(self, by: int) -> None:
        if self.series:
            names = self.series.measures
            self._choose(names[(names.index(self._measure) + by) % len(names)])

    def action_move(self, by: int) -> None:
        if self._columns:
            self._pick(self._columns.holding(self._turn) + by)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None or self._columns is None:
            return
        if offset.y == 0:
            self._choose(next((name for extent, name in self._tabs if offset.x in extent), self._measure))
        elif offset.x >= LABEL_WIDTH:
            self._pick((offset.x - LABEL_WIDTH) // self._columns.width)

    def paint(self) -> Iterator[Cells]:
        if self.series is None:
            yield [("Measuring…", self.palette.muted)]
            return
        room = self.size.width - LABEL_WIDTH
        if not (self._columns and self._columns.series is self.series and self._columns.room == room):
            self._columns = Columns(self.series, room)
        yield self._heading(self.series, self._columns)
        marks = [
            [(label.ljust(LABEL_WIDTH), self.palette.muted), (row, self.palette.accent)]
            for label, row in (("feedback", self._columns.feedback), ("events", self._columns.events))
            if row.strip()
        ]
        yield from self._charts(self._columns, self.size.height - 2 - len(marks))
        yield from marks
        yield self._axis(self._columns)

    def _load(self) -> None:
        run, measure = self._document.run, self._measure
        last = self._document[run.turn_count - 1].turn if run.turn_count else None  # it is measured once it ends
        wanted = (run.turn_count, last and last.ended_by, run.status, len(run.readings), measure)
        busy = any(worker.node is self and not worker.is_finished for worker in self.workers)
        if self.display and wanted != self._loaded and not busy:
            self._loaded = wanted
            query(self, "timeline", run, lambda run: load_series(run, measure), self._show)

    def _show(self, series: Series) -> None:
        self.series = series
        self.repaint()

    def _choose(self, measure: str) -> None:
        self._measure = measure
        self._load()

    def _pick(self, number: int) -> None:
        if self._columns and 0 <= number < len(self._columns.turns):
            self._turn = self._columns.turns[number].start
            self.post_message(self.Picked(self._turn))

    def _heading(self, series: Series, columns: Columns) -> Cells:
        """The measures as tabs, scrolled to the chosen one; then its value at the cursor."""
        value = series.points[self._turn].value if self._turn < len(series.points) else None
        low, high = columns.low, columns.high
        scale = f"  (scale {low:.3g} to {high:.3g})" if self.size.width >= 72 else f" of {high:.3g}"
        reading = f" turn {self._turn}: {'–' if value is None else f'{value:.3g}'}{scale}"
        room = self.size.width - len(reading)
        tabs = [(f" {wording.one_line(name)} ", name) for name in series.measures]
        chosen = series.measures.index(series.measure)
        while chosen and sum(len(tab) for tab, _ in tabs[: chosen + 1]) >= room:
            tabs, chosen = tabs[1:], chosen - 1
        stops = accumulate(len(tab) for tab, _ in tabs)
        self._tabs = [(range(stop - len(tab), stop), name) for stop, (tab, name) in zip(stops, tabs, strict=True)]
        muted, selected = self.palette.muted, self.palette.selected + BOLD
        return [
            *filled([(tab, selected if name == series.measure else muted) for tab, name in tabs], room),
            (reading, muted),
        ]

    def _charts(self, columns: Columns, rows: int) -> Iterator[Cells]:
        """If there are more speakers than rows, the one at the cursor is among those shown."""
        speakers, points = sorted(columns.means, key=self._document.number_of), columns.series.points
        current = points[self._turn].speaker if self._turn < len(points) else None
        first = max(speakers.index(current) + 1 - rows, 0) if current in speakers else 0
        height = max(min(rows // max(len(speakers), 1), TALLEST_CHART), 1)
        here = columns.holding(self._turn)
        for speaker in speakers[first : first + rows]:
            colour = self.palette.speaker(self._document.number_of(speaker))
            for y, texts in enumerate(columns.chart(speaker, height)):
                label = wording.fitted(wording.one_line(speaker) if y == height - 1 else "", LABEL_WIDTH - 1)
                before, after = "".join(texts[:here]), "".join(texts[here + 1 :])
                yield [(f"{label} ", colour + BOLD), (before, colour), (texts[here], PLAIN), (after, colour)]

    def _axis(self, columns: Columns) -> Cells:
        axis = ""
        for number, extent in enumerate(columns.turns):
            if len(axis) <= number * columns.width <= columns.room - len(str(extent.start)):
                axis = axis.ljust(number * columns.width) + f"{extent.start} " + " " * 3 * (columns.width == 1)
        start = max(columns.holding(self._turn), 0) * columns.width
        stop, axis = start + max(columns.width - 1, 1), axis.ljust(columns.room)
        muted = self.palette.muted
        return [
            ("turn".ljust(LABEL_WIDTH) + axis[:start], muted),
            (axis[start:stop], self.palette.cursor),
            (axis[stop:], muted),
        ]

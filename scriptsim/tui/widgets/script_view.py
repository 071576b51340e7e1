"""The script, with a cursor on its tokens. Replay, live play, compare and the library's preview all show this."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.binding import Binding
from textual.cache import LRUCache
from textual.message import Message

from scriptsim.store.browsing import Place
from scriptsim.store.reading import Reading
from scriptsim.tui.colourings import PROBABILITY, Colouring
from scriptsim.tui.document import KEPT, Document
from scriptsim.tui.inspection import Inspection
from scriptsim.tui.palette import SLID_OUT
from scriptsim.tui.passage import Passage, Spot
from scriptsim.tui.typesetting import Row, Typesetter
from scriptsim.tui.widgets.painted import Cells, Painted
from scriptsim.tui.widgets.scrolled import WHEEL_ROWS

MARGIN = 2  # rows kept in view around the cursor
LONGEST_ROW = 120  # cells; longer rows are hard to read


class Line(NamedTuple):
    """A row of a passage. Scrolling counts from one of these, so a run's length costs nothing."""

    turn: int
    row: int


class ScriptView(Painted, can_focus=True):
    """While `revealing`, what lies beyond the cursor is hidden."""

    BINDINGS = [
        Binding("right,l", "step(1)", "Next token", show=False),
        Binding("left,h", "step(-1)", "Previous token", show=False),
        Binding("down,j", "climb(1)", "Row below", show=False),
        Binding("up,k", "climb(-1)", "Row above", show=False),
        Binding("right_square_bracket", "turn(1)", "Next turn", show=False),
        Binding("left_square_bracket", "turn(-1)", "Previous turn", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("home,g", "start", "Start of the script", show=False),
        Binding("end,G", "end", "End of the script", show=False, tooltip="Stay there, to follow a run as it grows"),
    ]

    class Chosen(Message):
        """A token was double-clicked."""

    def __init__(
        self,
        document: Document,
        pointed: Callable[[ScriptView], None] | None = None,
        *,
        shared_until: Place | None = None,
    ) -> None:
        """`pointed` hears when the cursor or the mouse comes to another token. A message would arrive a frame late.

        Without it, this is a preview with no cursor.
        """
        super().__init__()
        self._pointed = pointed or (lambda _: None)
        self.can_focus = self._has_cursor = pointed is not None
        self.document, self.shared_until = document, shared_until
        self.colouring: Colouring = PROBABILITY
        self.sought: re.Pattern[str] | None = None
        self.revealing = False
        self.cursor = Spot(0, 0)
        self.hovered: Spot | None = None
        self._top = Line(0, 0)
        self._typesetter: Typesetter | None = None
        self._set: LRUCache[Passage, list[Row]] = LRUCache(KEPT)

    @property
    def place(self) -> Place:
        stops = self.document[self.cursor.turn].stops
        return Place(self.cursor.turn, stops[self.cursor.stop].offset if stops else -1)

    @property
    def last_spot(self) -> Spot:
        tail = len(self.document) - 1
        turn = tail if self.document[tail].stops else max(tail - 1, 0)
        return Spot(turn, max(len(self.document[turn].stops) - 1, 0))

    def inspect(self, spot: Spot | None = None) -> Inspection | None:
        """The token at the cursor, or elsewhere. A run that has not begun has none."""
        turn, stop = spot or self.cursor
        passage = self.document[turn]
        return Inspection(self.document, passage, passage.stops[stop]) if stop < len(passage.stops) else None

    def move_to(self, spot: Spot) -> None:
        if spot.turn >= len(self.document) - 1:
            spot = min(spot, self.last_spot)
        turn = max(spot.turn, 0)
        self.cursor = Spot(turn, max(min(spot.stop, len(self.document[turn].stops) - 1), 0))
        self.hovered = None
        self._bring_into_view()
        self.repaint()
        self._pointed(self)

    def go_to(self, place: Place) -> None:
        turn = max(min(place.turn, len(self.document) - 1), 0)
        self.move_to(Spot(turn, self.document[turn].stop_at(place.offset)))

    def show(self, document: Document) -> None:
        self.document, self._top = document, Line(0, 0)
        self.move_to(Spot(0, 0))

    def show_raw(self, reading: Reading | None) -> None:
        """Switch to a reading's raw view, or back to the clean script, staying at the same text."""
        place = self.place
        self.document.raw = reading
        self._top = Line(self._top.turn, 0)
        self.go_to(place)

    def catch_up(self) -> bool:
        """Show what the run has gained. A cursor at the end stays at the end."""
        following = self.cursor == self.last_spot and not self.revealing
        if not self.document.catch_up():
            return False
        if following:
            self.action_end()
        else:
            self.cursor = min(
                self.cursor, Spot(self.cursor.turn, max(len(self.document[self.cursor.turn].stops) - 1, 0))
            )
            self.repaint()
        return True

    def scroll_to_turn(self, turn: int) -> None:
        self._top = Line(max(min(turn, len(self.document) - 1), 0), 0)
        self.repaint()

    def action_step(self, by: int) -> None:
        turn, stop = self.cursor.turn, self.cursor.stop + by
        while stop < 0 < turn:
            turn -= 1
            stop += len(self.document[turn].stops)
        while stop >= len(self.document[turn].stops) and turn < len(self.document) - 1:
            stop -= len(self.document[turn].stops)
            turn += 1
        self.move_to(Spot(turn, stop))

    def action_turn(self, by: int) -> None:
        self.move_to(Spot(self.cursor.turn + (0 if by < 0 and self.cursor.stop else by), 0))

    def action_climb(self, by: int) -> None:
        """Go up or down so many rows, and on to the next that has tokens."""
        line, column = self._cursor_cell()
        for other in islice(self._lines_from(line, by), abs(by), None):
            if spot := self._nearest(other, column):
                self.move_to(spot)
                return
        self.move_to(self.last_spot if by > 0 else Spot(0, 0))

    def action_page(self, by: int) -> None:
        rows = by * max(self.size.height - MARGIN, 1)
        self._roll(rows)
        self.action_climb(rows)

    def action_start(self) -> None:
        self._top = Line(0, 0)
        self.move_to(Spot(0, 0))

    def action_end(self) -> None:
        self.move_to(self.last_spot)

    def on_resize(self) -> None:
        if self._has_cursor:
            self._bring_into_view()

    def on_mouse_scroll_down(self) -> None:
        self._roll(WHEEL_ROWS)
        self.repaint()

    def on_mouse_scroll_up(self) -> None:
        self._roll(-WHEEL_ROWS)
        self.repaint()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._hover(self._spot_under(event))

    def on_leave(self) -> None:
        self._hover(None)

    def on_click(self, event: events.Click) -> None:
        if self._has_cursor and (spot := self._spot_under(event)):
            if event.chain > 1:  # the first click may have scrolled
                self.post_message(self.Chosen())
            else:
                self.move_to(spot)

    def paint(self) -> Iterator[Cells]:
        cursor = self._shown_cursor() if self._has_cursor else None
        in_view = self._in_view()
        for line in islice(self._lines_from(self._top, 1), self.size.height):
            stops, cells = self.document[line.turn].stops, []
            for text, style, stop in self._rows_of(line.turn)[line.row]:
                spot = None if stop is None else Spot(line.turn, stop)
                if spot and self.revealing and cursor and spot > cursor:
                    break
                if spot and in_view and self._is_out_of(in_view, stops[spot.stop].position):
                    style = self.palette.muted + SLID_OUT
                cells.append((text, style + self.palette.cursor if spot and spot == cursor else style))
            yield cells
            if self.revealing and line == self._cursor_cell()[0]:
                return

    def _in_view(self) -> list[tuple[int, int]]:
        """In a raw view, the positions that the model could see when it came to the cursor."""
        stops = self.document[self.cursor.turn].stops
        stop = stops[self.cursor.stop] if self.cursor.stop < len(stops) else None
        window = self.document.window_at(stop.position) if stop and stop.token else None
        return window.ranges(2**62) if window and window.start else []

    @staticmethod
    def _is_out_of(ranges: list[tuple[int, int]], position: int) -> bool:
        return not any(start <= position < stop for start, stop in ranges)

    def _rows_of(self, turn: int) -> list[Row]:
        passage = self.document[turn]
        if (rows := self._set.get(passage)) is None:
            assert self._typesetter is not None
            rows = self._set[passage] = self._typesetter.rows(passage)
        return rows

    def _prepare(self) -> None:
        """Set the passages afresh if anything that they depend on has changed."""
        gutter = max(len(str(len(self.document))), 2) + 2
        width = min(self.size.width or LONGEST_ROW, LONGEST_ROW + gutter)
        wanted = Typesetter(self.document, self.palette, self.colouring, width, gutter, self.sought, self.shared_until)
        if wanted != self._typesetter:
            self._typesetter = wanted
            self._set.clear()

    def _lines_from(self, line: Line, direction: int) -> Iterator[Line]:
        self._prepare()
        for turn in range(line.turn, len(self.document)) if direction > 0 else range(line.turn, -1, -1):
            rows = range(len(self._rows_of(turn)))
            if turn == line.turn:
                rows = rows[line.row :] if direction > 0 else rows[: line.row + 1]
            yield from (Line(turn, row) for row in (rows if direction > 0 else reversed(rows)))

    def _offset(self, line: Line, rows: int) -> Line:
        return [line, *islice(self._lines_from(line, rows), abs(rows) + 1)][-1]

    def _roll(self, rows: int) -> None:
        self._top = self._offset(self._top, rows)
        self._fill_screen()

    def _fill_screen(self) -> None:
        bottom = self._offset(self._top, self.size.height - 1)
        self._top = min(self._top, self._offset(bottom, 1 - self.size.height))

    def _bring_into_view(self) -> None:
        if (height := self.size.height) < 2:
            return
        line, margin = self._cursor_cell()[0], min(MARGIN, (height - 1) // 2)
        highest, lowest = self._offset(line, -margin), self._offset(line, margin)
        if abs(line.turn - self._top.turn) > height:
            self._top = self._offset(line, -height // 3)
            self._fill_screen()
        elif highest < self._top:
            self._top = highest
        elif lowest > self._offset(self._top, height - 1):
            self._top = self._offset(lowest, 1 - height)

    def _shown_cursor(self) -> Spot:
        """A token that shows nothing, such as the first bytes of a character, borrows the next one's place."""
        self._prepare()
        turn, wanted = self.cursor
        shown = [stop for row in self._rows_of(turn) for _, _, stop in row if stop is not None]
        return Spot(turn, next((stop for stop in shown if stop >= wanted), shown[-1] if shown else 0))

    def _cursor_cell(self) -> tuple[Line, int]:
        turn, wanted = self._shown_cursor()
        for number, row in enumerate(self._rows_of(turn)):
            for count, stretch in enumerate(row):
                if stretch.stop == wanted:
                    return Line(turn, number), sum(cell_len(text) for text, _, _ in row[:count]) + 1
        return Line(turn, 0), 0

    def _nearest(self, line: Line, column: int, *, exactly: bool = False) -> Spot | None:
        nearest = None
        for text, _, stop in self._rows_of(line.turn)[line.row]:
            column -= cell_len(text)
            if stop is not None:
                nearest = Spot(line.turn, stop)
            if column < 0 and (exactly or nearest):
                return None if exactly and stop is None else nearest
        return None if exactly else nearest

    def _spot_under(self, event: events.MouseEvent) -> Spot | None:
        offset = event.get_content_offset(self)
        line = None if offset is None else next(islice(self._lines_from(self._top, 1), offset.y, None), None)
        spot = self._nearest(line, offset.x, exactly=True) if line and offset is not None else None
        return None if spot and self.revealing and spot > self.cursor else spot

    def _hover(self, spot: Spot | None) -> None:
        if spot != self.hovered:
            self.hovered = spot
            self._pointed(self)

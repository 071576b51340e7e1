"""Whether the script is playing, how fast, and how far it has got."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.cells import cell_len
from textual import events
from textual.message import Message

from scriptsim.tui.palette import BOLD
from scriptsim.tui.widgets.painted import Cells, Painted

STATE_WIDTH = 13


class Transport(Painted):
    """Click the state to play or pause, the signs for the speed, and click or drag along the bar to seek."""

    @dataclass
    class Sought(Message):
        turn: int

    _state, _speed, _turn, _turns = "", 0, 0, 0
    _bar = range(0)

    def show(self, state: str, speed: int, turn: int, turns: int) -> None:
        self._state, self._speed, self._turn, self._turns = state, speed, turn, turns
        self.repaint()

    def paint(self) -> Iterator[Cells]:
        palette, last = self.palette, max(self._turns - 1, 0)
        state, speed = self._state.ljust(STATE_WIDTH), f"− {self._speed:>3} tokens/s +  "
        where = f"  turn {min(self._turn, last):>{len(f'{last:,}')},} of {last:,}"
        self._bar = range(cell_len(state + speed), self.size.width - len(where))
        done = round((len(self._bar) - 1) * min(self._turn / last, 1)) if last else 0
        bar = [("━" * done + "●", palette.bar), ("─" * (len(self._bar) - done - 1), palette.faint)]
        yield [(state, palette.accent + BOLD), (speed, palette.muted), *bar, (where, palette.muted)]

    async def on_mouse_down(self, event: events.MouseDown) -> None:
        column = event.get_content_offset_capture(self).x
        if column < STATE_WIDTH - 1:
            await self.run_action("screen.play")
        elif column < self._bar.start:
            await self.run_action(f"screen.speed({-1 if column < (STATE_WIDTH + self._bar.start) // 2 else 1})")
        else:
            self.capture_mouse()
            self._seek(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._seek(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _seek(self, event: events.MouseEvent) -> None:
        fraction = (event.get_content_offset_capture(self).x - self._bar.start) / max(len(self._bar) - 1, 1)
        self.post_message(self.Sought(round(max(min(fraction, 1), 0) * max(self._turns - 1, 0))))

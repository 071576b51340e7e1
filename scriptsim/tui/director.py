"""Drives a stage from the interface: one call at a time, off the interface's thread."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from textual.dom import DOMNode

from scriptsim.script.log import Piece
from scriptsim.tui.background import attempt

if TYPE_CHECKING:
    from scriptsim.api.stage import Stage

T = TypeVar("T")

SLOW_SECONDS = 2.0


class Director:
    """Carries out orders. Between them it adds a token whenever `pace` gives the seconds that one should take."""

    def __init__(self, node: DOMNode, stage: Stage, pace: Callable[[], float | None], changed: Callable[[], None]):
        self.stage = stage
        self._node, self._pace, self._changed = node, pace, changed
        self._orders: deque[tuple[Callable[[Stage], Any], Callable[[Any], object] | None]] = deque()
        self._woken = asyncio.Event()
        self.slow = False  # whether a token is long in coming, as when a long script must first be read

    @property
    def busy(self) -> bool:
        """Whether an order is yet to be completed."""
        return bool(self._orders)

    def order(self, action: Callable[[Stage], T], then: Callable[[T], object] | None = None) -> None:
        self._orders.append((action, then))
        self.wake()

    def wake(self) -> None:
        """Ask for the pace again."""
        self._woken.set()

    async def serve(self) -> None:
        while not self.stage.over:
            self._woken.clear()
            if self._orders:
                await self._obey(*self._orders[0])
            elif self.stage.question or (seconds := self._pace()) is None:
                await self._woken.wait()
            else:
                due = time.monotonic() + seconds
                notice = asyncio.get_running_loop().call_later(SLOW_SECONDS, self._tell, True)
                try:
                    await attempt(self._node, lambda: add_token(self.stage))
                finally:
                    notice.cancel()
                self._tell(False)
                with suppress(TimeoutError):
                    async with asyncio.timeout(due - time.monotonic()):
                        await self._woken.wait()
        self._orders.clear()

    def _tell(self, slow: bool) -> None:
        self.slow = slow
        self._changed()

    async def _obey(self, action: Callable[[Stage], T], then: Callable[[T], object] | None) -> None:
        done = await attempt(self._node, lambda: action(self.stage))
        self._orders.popleft()
        self._changed()
        if done and then:
            then(done.value)


def add_token(stage: Stage) -> None:
    """Play until a line has grown, a person is needed or the scene is over."""
    seen = [(turn.index, turn.text, turn.draws) for turn in stage.turns[-1:]]
    while not (stage.over or stage.question):
        # The first news also holds what the run began with, and what orders have added since.
        grown = any(isinstance(happening, Piece) for happening in stage.advance())
        last = stage.turns[-1:]
        if grown and [(turn.index, turn.text, turn.draws) for turn in last] != seen and (last[0].text or last[0].draws):
            return

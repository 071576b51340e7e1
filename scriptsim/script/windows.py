"""Which earlier tokens a model has in view. The answer depends only on the tokens before, never on timing."""

from __future__ import annotations

import copy
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise

from scriptsim.script.tokens import Window

Range = tuple[int, int]


class Windows:
    """A reading's windows. The header stays; blocks (turns and asides) slide out half a context at a time."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.header = 0
        self.all = [Window(0, ())]
        self.changed = False
        self._starts: list[int] = []
        self._block_of_turn: dict[int, int] = {}
        self._forgotten: set[int] = set()

    def copy(self) -> Windows:
        twin = copy.copy(self)
        twin.all, twin._starts = list(self.all), list(self._starts)
        twin._block_of_turn, twin._forgotten = dict(self._block_of_turn), set(self._forgotten)
        return twin

    def start_block(self, index: int, turn: int | None) -> None:
        if turn is not None:
            self._block_of_turn[turn] = len(self._starts)
        self._starts.append(index)

    def extent(self, turn: int, count: int) -> Range:
        """Where a turn lies among `count` tokens; nowhere, if it was not heard."""
        block = self._block_of_turn.get(turn)
        if block is None:
            return 0, 0
        return self._starts[block], self._starts[block + 1] if block + 1 < len(self._starts) else count

    def forget(self, turns: Iterable[int]) -> None:
        blocks = {self._block_of_turn[turn] for turn in turns if turn in self._block_of_turn}
        self.changed |= not blocks <= self._forgotten
        self._forgotten |= blocks

    def admit(self, index: int) -> None:
        """Fix the window for the token being added at `index`."""
        if (window := self.next(index)) is not self.all[-1]:
            self.all.append(window)
        self.changed = False

    def at(self, index: int) -> Window:
        return self.all[bisect_right(self.all, index, key=lambda window: window.start) - 1]

    def stop_of(self, window: Window, count: int) -> int:
        """Where a window ends, among `count` tokens."""
        following = bisect_right(self.all, window.start, key=lambda other: other.start)
        return self.all[following].start if following < len(self.all) else count

    def next(self, index: int) -> Window:
        """The window for a token about to be added at `index`."""
        window = self.all[-1]
        if not self.changed and _size(window.ranges(index)) < self.limit:
            return window
        blocks = self.remembered(window, index)
        room = self.limit - self.header
        if _size(blocks) >= room:
            blocks = _newest(blocks, room // 2)
        context = _merged([(0, self.header), *blocks]) or [(index - 1, index)]
        return window if context == _merged(window.ranges(index)) else Window(index, tuple(context))

    def remembered(self, window: Window, index: int) -> list[Range]:
        """The blocks before `index` that have neither slid out of this window nor been forgotten."""
        after_header = (max(start, self.header) for start, stop in window.ranges(index) if stop > self.header)
        floor = next(after_header, index)
        first = max(bisect_right(self._starts, floor) - 1, 0)
        return [
            (max(start, floor), min(stop, index))
            for block, (start, stop) in enumerate(pairwise([*self._starts[first:], index]), first)
            if block not in self._forgotten and max(start, floor) < min(stop, index)
        ]


def _size(ranges: Iterable[Range]) -> int:
    return sum(stop - start for start, stop in ranges)


def _newest(blocks: list[Range], budget: int) -> list[Range]:
    """Keep whole blocks from the end. One that could never fit keeps its last tokens."""
    kept: list[Range] = []
    left = budget
    for start, stop in reversed(blocks):
        if stop - start > left:
            if stop - start > budget:
                kept.append((stop - left, stop))
            break
        kept.append((start, stop))
        left -= stop - start
    return kept[::-1]


def _merged(ranges: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, stop in ranges:
        if merged and merged[-1][1] == start:
            merged[-1] = (merged[-1][0], stop)
        elif start < stop:
            merged.append((start, stop))
    return merged

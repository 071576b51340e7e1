"""Loops: the same words again and again, within a line or from one line to the next."""

from __future__ import annotations

from typing import NamedTuple

from pydantic import PositiveInt, PrivateAttr

import scriptsim
from scriptsim_mimicry.owned import Owned, folded_words

LONGEST_PERIOD = 256


class Loop(NamedTuple):
    """The line's words from `start` to `stop` each repeat the word `period` before."""

    start: int
    stop: int
    period: int
    copies: float


class Loops(Owned):
    """`loop` is the share of a line's words that repeat, back to back, what its speaker has just said.

    A speaker's lines are read as one stream. A line with a loop also gets `loop_start`, the index of its first repeated
    word, and `loop_period`, in words. `ends_in_loop` is 1 if the line ends in at least a third copy, and else 0.
    """

    least: PositiveInt = 6
    """A loop is at least one whole repeat, and at least this many repeated words."""

    cheap = True
    gives = ("loop", "ends_in_loop", "loop_start", "loop_period")
    _said: dict[str | None, list[str]] = PrivateAttr(default_factory=dict)

    def observe(self, turn: scriptsim.Turn) -> None:
        said = self._said.setdefault(self.owner(turn), [])
        said += folded_words(turn.text)
        del said[: -2 * max(LONGEST_PERIOD, self.least)]

    def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> dict[str, float]:
        line = scriptsim.words(turn.text)
        loops = self._loops(turn)
        if not loops:
            return self.named({"loop": 0.0, "ends_in_loop": 0.0})
        looped = {place for loop in loops for place in range(loop.start, loop.stop)}
        first = min(loops, key=lambda loop: (loop.start, loop.period))
        # The limit may have cut the last word short.
        stuck = any(loop.copies >= 3 and loop.stop >= len(line) - (turn.ended_by == "limit") for loop in loops)
        shares = {"loop": len(looped) / len(line), "ends_in_loop": float(stuck)}
        return self.named(shares | {"loop_start": first.start, "loop_period": first.period})

    def marks(self, turn: scriptsim.Turn) -> dict[str, list[tuple[int, int]]]:
        line, ranges = scriptsim.words(turn.text), list[tuple[int, int]]()
        for loop in sorted(self._loops(turn)):
            start, stop = line[loop.start].start, line[loop.stop - 1].stop
            if ranges and start <= ranges[-1][1]:
                start, stop = ranges[-1][0], max(stop, ranges.pop()[1])
            ranges.append((start, stop))
        return self.named({"loop": ranges})

    def _loops(self, turn: scriptsim.Turn) -> list[Loop]:
        import numpy as np

        earlier, line, numbers = self._said.get(self.owner(turn), []), folded_words(turn.text), dict[str, int]()
        stream = np.array([numbers.setdefault(word, len(numbers)) for word in earlier + line])
        periods = np.arange(1, min(LONGEST_PERIOD, len(stream) // 2) + 1)
        if not line or not len(periods):
            return []
        # same[p, i]: word i equals the one periods[p] before it. A column of False on each side closes every run.
        padded = np.concatenate([np.full(len(periods), -1), stream])
        same = np.zeros((len(periods), len(stream) + 2), bool)
        same[:, 1:-1] = np.lib.stride_tricks.sliding_window_view(padded, len(stream))[-2::-1] == stream
        rows, edges = np.nonzero(same[:, 1:] != same[:, :-1])
        period, start, stop = periods[rows[::2]], edges[::2], edges[1::2]
        found = (stop - start >= np.maximum(period, self.least)) & (stop > len(earlier))
        spans = zip(start[found].tolist(), stop[found].tolist(), period[found].tolist(), strict=True)
        return [
            Loop(max(start - len(earlier), 0), stop - len(earlier), period, 1 + (stop - start) / period)
            for start, stop, period in spans
        ]

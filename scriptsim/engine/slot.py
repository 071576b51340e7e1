"""A cache, with what is known about the tokens in it."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field

from scriptsim.engine.distribution import Distribution
from scriptsim.models.protocol import Cache
from scriptsim.script.tokens import Score


@dataclass(eq=False)
class Slot:
    """`scores[n]` is for `ids[n]`, where it was worked out. `after[n]` is the prediction after the first n ids.

    A slot that `shares` takes a beginning that another slot has already read, instead of reading it again.
    """

    cache: Cache
    shares: bool = True
    ids: list[int] = field(default_factory=list)
    scores: list[Score | None] = field(default_factory=list)
    after: dict[int, Distribution] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def copy(self) -> Slot:
        cache = self.cache.copy()
        if len(cache) > len(self.ids):  # the model is still at work on the rest
            cache.truncate(len(self.ids))
        return Slot(cache, self.shares, list(self.ids), list(self.scores), dict(self.after))

    def become(self, other: Slot) -> None:
        twin = other.copy()
        self.cache, self.ids, self.scores, self.after = twin.cache, twin.ids, twin.scores, twin.after

    def truncate(self, length: int) -> None:
        if length < len(self.ids):
            self.cache.truncate(length)
            del self.ids[len(self.cache) :], self.scores[len(self.cache) :]
            self.after = {count: known for count, known in self.after.items() if count <= len(self.ids)}

    def useful_for(self, ids: list[int], first: int) -> int:
        """How many of these ids it holds, with a score for each from `first` on."""
        shared = common_prefix(self.ids, ids)
        return next((n for n in range(first, shared) if self.scores[n] is None), shared)


def common_prefix(one: list[int], other: list[int]) -> int:
    low, high = 0, min(len(one), len(other))
    if one[:high] == other[:high]:
        return high
    while high - low > 1:  # comparing slices is far quicker than stepping through them
        middle = (low + high) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle)
    return low

"""Steps against repetition. They count only the tokens of lines in the speaker's view: never cues, ends or headers."""

from __future__ import annotations

import math
from collections import Counter, deque
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, PositiveInt, PrivateAttr

import scriptsim

if TYPE_CHECKING:
    from torch import Tensor

Nats = Annotated[float, Field(ge=-1e4, le=1e4)]
MOST_PENALTY = 1e4


class Counting(scriptsim.DecoderStep):
    window: PositiveInt = 64
    """How many of the latest line tokens count, whoever spoke them."""

    _history: list[int] = PrivateAttr(default_factory=list)

    def observe(self, token: scriptsim.Token) -> None:
        if token.part == "line":
            self._history.append(token.id)

    def counts(self) -> Counter[int]:
        return Counter(self._history[-self.window :])


class Repetition(Counting):
    """The classic penalty on recent tokens: it divides positive logits and multiplies negative ones."""

    penalty: Annotated[float, Field(ge=1e-4, le=1e4)]
    """1 does nothing."""

    needs = "logits"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        ids = list(self.counts())
        seen = logits[ids]
        logits[ids] = (seen / self.penalty).where(seen > 0, seen * self.penalty)
        return logits


class Frequency(Counting):
    """Takes a penalty off a token for each time that it was recently used."""

    penalty: Nats
    """In nats."""

    needs = "own"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        counts = self.counts()
        logits[list(counts)] -= self.penalty * logits.new_tensor(list(counts.values()))
        return logits


class Presence(Counting):
    """Takes a penalty off each token that was recently used, however often."""

    penalty: Nats
    """In nats."""

    needs = "own"

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        logits[list(self.counts())] -= self.penalty
        return logits


class Dry(scriptsim.DecoderStep):
    """Don't repeat yourself: penalises a token that would extend a repeat, more steeply the longer that is.

    A repeat never reaches across the start of a line.
    """

    multiplier: Annotated[float, Field(ge=0, le=1e4)] = 0.8
    """The penalty, in nats, on extending a repeat of the allowed length."""
    base: Annotated[float, Field(ge=1)] = 1.75
    """What each further token multiplies it by."""
    allowed_length: PositiveInt = 2
    """Shorter repeats are free to grow."""
    window: PositiveInt = 4096
    """How many tokens back a repeat is looked for."""

    _history: list[int | None] = PrivateAttr(default_factory=list)
    _places: dict[int, deque[int]] = PrivateAttr(default_factory=dict)
    _repeats: dict[int, int] = PrivateAttr(default_factory=dict)  # by the place that follows each: its length

    needs = "own"

    def observe(self, token: scriptsim.Token) -> None:
        if token.part != "line":
            self._history.append(None)
            self._repeats = {}
            return
        places, repeats = self._places.setdefault(token.id, deque()), self._repeats
        while places and places[0] < len(self._history) - self.window:
            places.popleft()
        self._repeats = {place + 1: repeats.get(place, 0) + 1 for place in places}
        places.append(len(self._history))
        self._history.append(token.id)

    def apply(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        history, longest = self._history, dict[int, int]()
        for place, length in self._repeats.items():
            if length >= self.allowed_length and (id := history[place]) is not None:
                longest[id] = max(length, longest.get(id, 0))
        growth = (
            min((length - self.allowed_length) * math.log(self.base), math.log(MOST_PENALTY))
            for length in longest.values()
        )
        logits[list(longest)] -= self.multiplier * logits.new_tensor([math.exp(power) for power in growth])
        return logits

"""Echo: repeating earlier phrases. The measure counts it, and the feedback turns it up or down."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, PositiveInt, PrivateAttr

import scriptsim
from scriptsim_mimicry.owned import Owned

if TYPE_CHECKING:
    from torch import Tensor

Phrase = tuple[str, ...]


class EchoMeasure(Owned):
    """`echo` is the share of a line's words that lie in a phrase from its speaker's earlier lines.

    `echo_others` is the same for everyone else's.
    """

    length: PositiveInt = 3
    """Words in a phrase. Letter case and punctuation do not count."""

    cheap = True
    gives = ("echo", "echo_others")
    _owners: dict[Phrase, set[str | None]] = PrivateAttr(default_factory=dict)

    def observe(self, turn: scriptsim.Turn) -> None:
        owners, owner = self._owners, self.owner(turn)
        for _, phrase in self._phrases(scriptsim.words(turn.text)):
            owners.setdefault(phrase, set()).add(owner)

    def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> dict[str, float]:
        line, owner = scriptsim.words(turn.text), self.owner(turn)
        own = self._echoed(line, lambda owners: owner in owners)
        others = self._echoed(line, lambda owners: bool(owners - {owner}))
        return self.named({"echo": len(own) / max(len(line), 1), "echo_others": len(others) / max(len(line), 1)})

    def marks(self, turn: scriptsim.Turn) -> dict[str, list[tuple[int, int]]]:
        line, owner = scriptsim.words(turn.text), self.owner(turn)
        echoed = self._echoed(line, lambda owners: owner in owners)
        starts = [line[place].start for place in sorted(echoed) if place - 1 not in echoed]
        stops = [line[place].stop for place in sorted(echoed) if place + 1 not in echoed]
        return self.named({"echo": list(zip(starts, stops, strict=True))})

    def _phrases(self, line: Sequence[scriptsim.Word]) -> Iterator[tuple[int, Phrase]]:
        for start in range(len(line) - self.length + 1):
            yield start, tuple(word.folded for word in line[start : start + self.length])

    def _echoed(self, line: Sequence[scriptsim.Word], counts: Callable[[set[str | None]], bool]) -> set[int]:
        owners = self._owners
        starts = [start for start, phrase in self._phrases(line) if counts(owners.get(phrase, set()))]
        return {place for start in starts for place in range(start, start + self.length)}


class EchoFeedback(scriptsim.Feedback):
    """Adds a gain to each token that would continue one of the speaker's own phrases, once two of its tokens match."""

    gain: Annotated[float, Field(ge=-1e4, le=1e4)]
    """In nats. A negative gain damps those tokens."""

    _following: dict[tuple[object, ...], set[int]] = PrivateAttr(default_factory=dict)
    _recent: tuple[int, ...] = ()

    needs = "own"

    def observe(self, token: scriptsim.Token) -> None:
        if token.part != "line":
            self._recent = ()
            return
        if len(recent := self._recent) == 2:
            self._following.setdefault((token.speaker, *recent), set()).add(token.id)
        self._recent = (*recent[-1:], token.id)

    def steer(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        if len(recent := self._recent) == 2 and (ids := self._following.get((line.speaker, *recent))):
            logits[list(ids)] += self.gain
        return logits

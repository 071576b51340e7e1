"""Echo: repeating earlier phrases. The measure counts it, and the feedback turns it up or down."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PositiveInt, PrivateAttr

import scriptsim
from scriptsim_mimicry.nudge import Nats
from scriptsim_mimicry.owned import Owned, folded_words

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
        for phrase in self._phrases(turn):
            owners.setdefault(phrase, set()).add(owner)

    def measure(self, scene: scriptsim.Scene, turn: scriptsim.Turn) -> dict[str, float]:
        count = max(len(scriptsim.words(turn.text)), 1)
        own, others = self._echoed(turn)
        return self.named({"echo": len(own) / count, "echo_others": len(others) / count})

    def marks(self, turn: scriptsim.Turn) -> dict[str, list[tuple[int, int]]]:
        line, (echoed, _) = scriptsim.words(turn.text), self._echoed(turn)
        starts = [line[place].start for place in sorted(echoed) if place - 1 not in echoed]
        stops = [line[place].stop for place in sorted(echoed) if place + 1 not in echoed]
        return self.named({"echo": list(zip(starts, stops, strict=True))})

    def _phrases(self, turn: scriptsim.Turn) -> list[Phrase]:
        line = folded_words(turn.text)
        return [tuple(line[start : start + self.length]) for start in range(len(line) - self.length + 1)]

    def _echoed(self, turn: scriptsim.Turn) -> tuple[set[int], set[int]]:
        """The places of the words that lie in a phrase of the owner's, and in one of anyone else's."""
        owners, owner, own, others = self._owners, self.owner(turn), set[int](), set[int]()
        for start, phrase in enumerate(self._phrases(turn)):
            said_by, places = owners.get(phrase, ()), range(start, start + self.length)
            if owner in said_by:
                own.update(places)
            if any(other != owner for other in said_by):
                others.update(places)
        return own, others


class EchoFeedback(scriptsim.Feedback):
    """Adds a gain to each token that would continue one of the speaker's own phrases, once two of its tokens match."""

    gain: Nats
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

"""What a run knows about one token, beyond the token's own row."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from scriptsim.script.tokens import Alternative, Token
from scriptsim.store.reading import Reading
from scriptsim.tui.document import Document
from scriptsim.tui.passage import Passage, Stop, naming_token

MOST_OPINIONS = 12


class Opinion(NamedTuple):
    """Another reading's tokens for the same text, and for the whole line. It has none if it did not hear the turn."""

    reading: Reading
    tokens: list[Token]
    line: list[Token]


class Candidate(NamedTuple):
    """Someone who might have spoken. Labels that begin with the same token cannot be told apart by it."""

    speakers: tuple[str, ...]
    logprob: float | None


def total_logprob(tokens: Sequence[Token]) -> float | None:
    known = [token.logprob for token in tokens if token.logprob is not None]
    return sum(known) if known and len(known) == len(tokens) else None


@dataclass(frozen=True)
class Inspection:
    document: Document
    passage: Passage
    stop: Stop

    @cached_property
    def token(self) -> Token | None:
        """The stop's token, with its alternatives."""
        reading, position = self.passage.reading, self.stop.position
        return reading.slice(position, position + 1)[0] if reading and self.stop.token else None

    @cached_property
    def alternatives(self) -> list[Alternative]:
        """The stored alternatives, and the token itself if it is not among them."""
        token = self.token
        if token is None or token.logprob is None:
            return []
        missing = all(other.id != token.id for other in token.top)
        return [*token.top, *([Alternative(token.id, token.text.encode(), token.logprob)] if missing else [])]

    @property
    def spelling(self) -> bytes:
        """A token that holds part of a character has no text of its own, but an alternative has its bytes."""
        own = (other.spelling for other in self.alternatives if self.token and other.id == self.token.id)
        return next(own, (self.token or self.stop).text.encode())

    @cached_property
    def line(self) -> list[Token]:
        return [stop.token for stop in self.passage.stops if stop.token and stop.part == "line"]

    @cached_property
    def opinions(self) -> list[Opinion]:
        own, turn = self.passage.reading, self.passage.turn
        if own is None or turn is None or self.stop.part == "header" or self.token is None:
            return []
        opinions = []
        others = [reading for reading in self.document.run.readings if reading.id != own.id]
        others.sort(key=lambda reading: bool(reading.label) and turn.viewer not in reading.view)
        for reading in others[:MOST_OPINIONS]:
            tokens = self.document.tokens(reading, turn.index)[1]
            line = [token for token in tokens if token.part == "line"]
            opinions.append(Opinion(reading, self._counterparts(tokens), line))
        return opinions

    @cached_property
    def candidates(self) -> list[Candidate]:
        """At a cue: who the model thought might speak, likeliest first."""
        if self.stop.part != "cue":
            return []
        return sorted(self._noted_candidates() or self._matched_candidates(), key=lambda one: -_odds(one.logprob))

    def _counterparts(self, tokens: Sequence[Token]) -> list[Token]:
        stop = self.stop
        if stop.part == "cue":
            own = self.token and self.token.text
            same = [token for token in tokens if token.part == "cue" and token.text == own]
            naming = naming_token(tokens, self._label)
            return same[:1] or ([tokens[naming]] if naming is not None and self._names_speaker else [])
        if stop.start == stop.stop:
            return [token for token in tokens if token.part == stop.part and token.start == stop.start][:1]
        return [
            token
            for token in tokens
            if token.part in ("line", "end")
            and token.start < stop.stop
            and (token.stop > stop.start or token.start == token.stop == stop.start)
        ]

    @property
    def _label(self) -> str | None:
        return self.document.labels.get(self.passage.turn.speaker or "") if self.passage.turn else None

    @cached_property
    def _naming_position(self) -> int | None:
        if self.passage.reading is None:
            return None
        first, tokens = self.document.tokens(self.passage.reading, self.passage.index)
        naming = naming_token(tokens, self._label)
        return None if naming is None else first + naming

    @property
    def _names_speaker(self) -> bool:
        return self._naming_position == self.stop.position

    def _noted_candidates(self) -> list[Candidate]:
        for event in (*self.passage.before, *self.passage.after):
            if event.kind == "cues" and isinstance(chances := event.data.get("probabilities"), Mapping):
                return [Candidate((name,), math.log(p) if p else None) for name, p in chances.items()]
        return []

    def _matched_candidates(self) -> Iterator[Candidate]:
        reading, position = self.passage.reading, self._naming_position
        if reading is None or position is None:
            return
        [token] = reading.slice(position, position + 1)
        naming = Inspection(self.document, self.passage, self.stop._replace(token=token, position=position))
        chances: dict[tuple[str, ...], float] = {}
        for other in naming.alternatives:
            begun = other.spelling.lstrip()
            named = tuple(name for name, label in self.document.labels.items() if label.encode().startswith(begun))
            if begun and named:
                chances[named] = chances.get(named, 0.0) + other.probability
        yield from (Candidate(named, math.log(p) if p else None) for named, p in chances.items())
        if chances:
            seen = {name for named in chances for name in named}
            yield from (Candidate((name,), None) for name in self.document.labels if name not in seen)


def _odds(logprob: float | None) -> float:
    return -math.inf if logprob is None else logprob

"""One turn as the stops that a cursor can rest on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scriptsim.script.log import FORMAT, Event
from scriptsim.script.tokens import Part, Token
from scriptsim.script.turns import Turn
from scriptsim.store.reading import Reading

WORD = re.compile(r"\s*\S+|\s+")
NARRATION = "narration"


class Spot(NamedTuple):
    """A stop of a passage."""

    turn: int
    stop: int


class Stop(NamedTuple):
    """A token, or a word that no model has read. It covers the bytes from `start` to `stop` of its turn's text."""

    text: str
    part: Part
    author: str
    start: int = 0
    stop: int = 0
    token: Token | None = None
    position: int = 0

    @property
    def offset(self) -> int:
        """Where it lies in the turn. Whatever precedes the line is at -1."""
        return -1 if self.part in ("header", "cue") else self.start

    def overlaps(self, ranges: Sequence[tuple[int, int]]) -> bool:
        return any(start < self.stop and self.start < stop for start, stop in ranges)


@dataclass(frozen=True, eq=False)
class Passage:
    """A turn in one reading, with the events from before it began and from then on."""

    index: int
    turn: Turn | None
    reading: Reading | None
    stops: list[Stop]
    before: list[Event]
    after: list[Event]

    def stop_at(self, offset: int) -> int:
        """The stop that holds this byte of the line; for -1, the first."""
        holding = (n for n, stop in enumerate(self.stops) if stop.offset >= 0 and stop.stop > offset)
        return 0 if offset < 0 else next(holding, max(len(self.stops) - 1, 0))


def raw_stops(turn: Turn | None, first: int, tokens: Sequence[Token]) -> list[Stop]:
    """Every token, as the model saw it."""
    stops = [
        _stop(token.text, token, position)
        for position, token in enumerate(tokens, first)
        if token.turn in (None, turn and turn.index)
    ]
    return stops or ([Stop("", "cue", FORMAT)] if turn else [])


def clean_stops(turn: Turn, label: str | None, first: int, tokens: Sequence[Token]) -> list[Stop]:
    """The speaker's name, which stands for the whole cue; then the line, and the token that a model ended it with."""
    name = turn.speaker or NARRATION
    naming = naming_token(tokens, label)
    stops = [Stop(name, "cue", FORMAT) if naming is None else _stop(name, tokens[naming], first + naming)]
    data, done = turn.text.encode(), 0
    for position, token in enumerate(tokens, first):
        if token.turn == turn.index and token.part in ("line", "end"):
            text, done = data[done : token.stop].decode(errors="replace"), max(done, token.stop)
            if text or token.author != FORMAT:
                stops.append(_stop(text, token, position))
    return [*stops, *_unread(turn, done)]


def naming_token(tokens: Sequence[Token], label: str | None) -> int | None:
    """Which token of a cue begins to say who speaks."""
    cue = [number for number, token in enumerate(tokens) if token.part == "cue"]
    whole = "".join(tokens[number].text for number in cue)
    start = whole.rfind(label) if label else -1
    if start < 0:
        start = len(whole.rstrip()) - 1
    for number in cue:
        start -= len(tokens[number].text)
        if start < 0:
            while number - 1 in cue and not tokens[number - 1].text:  # the first bytes of the same character
                number -= 1
            return number
    return None


def _stop(text: str, token: Token, position: int) -> Stop:
    return Stop(text, token.part, token.author, token.start, token.stop, token, position)


def _unread(turn: Turn, read: int) -> Iterator[Stop]:
    start = 0
    for author, text in turn.spans:
        data = text.encode()
        offset = max(start, read)
        for word in WORD.findall(data[offset - start :].decode(errors="replace")):
            yield Stop(word, "line", author, offset, offset := offset + len(word.encode()))
        start += len(data)

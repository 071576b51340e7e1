"""A reading's tokens and the numbers that go with them. Logs are natural."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Part = Literal["header", "cue", "line", "end"]

DECIMALS = 5  # numbers are rounded as they are made, so a plugin sees the same ones live and after a resume
LEAST_ALTERNATIVE = -160.0  # a less likely one is not kept, as its surprise is stored in three bytes


class Alternative(NamedTuple):
    """A token that the model found likely at some point."""

    id: int
    spelling: bytes
    logprob: float

    @property
    def text(self) -> str:
        """The token as text, with the bytes of a partial character written like `\\xf0`."""
        return self.spelling.decode(errors="backslashreplace")

    @property
    def partial(self) -> bool:
        """Whether it holds only part of some character."""
        return self.text.encode() != self.spelling

    @property
    def probability(self) -> float:
        return math.exp(self.logprob)


class Prediction(NamedTuple):
    """What the model expects next. A server may withhold the entropy."""

    entropy: float | None
    top: tuple[Alternative, ...]


class Score(NamedTuple):
    """The model's numbers for one token. None is what a server withheld."""

    logprob: float
    rank: int | None
    entropy: float | None
    top: tuple[Alternative, ...]


class DecoderNumbers(NamedTuple):
    """The chance that the decoder gave a token, how many it could have picked, and the model's mass for the rest."""

    logprob: float
    kept: int
    ignored_mass: float


class Token(NamedTuple):
    """One token of a reading. Only a reading's first token has no numbers.

    `start` and `stop` are the UTF-8 bytes of its turn's text that it covers.
    """

    id: int
    text: str
    part: Part
    turn: int | None
    speaker: str | None
    author: str
    start: int = 0
    stop: int = 0
    logprob: float | None = None
    rank: int | None = None
    entropy: float | None = None
    top: tuple[Alternative, ...] = ()
    decoder: DecoderNumbers | None = None

    @property
    def probability(self) -> float | None:
        return None if self.logprob is None else math.exp(self.logprob)

    @property
    def score(self) -> Score | None:
        return None if self.logprob is None else Score(self.logprob, self.rank, self.entropy, self.top)

    def scored(self, score: Score, decoder: DecoderNumbers | None = None) -> "Token":
        return Token(*self[:8], *score, decoder)  # type: ignore[arg-type, call-arg, unused-ignore]


@dataclass(frozen=True)
class Window:
    """The tokens from index `start` on were fed after these `[start, stop)` ranges, with positions from 0."""

    start: int
    context: tuple[tuple[int, int], ...]

    def ranges(self, stop: int) -> list[tuple[int, int]]:
        """Everything that the model has in view when it predicts the token at `stop`."""
        return [*self.context, (self.start, stop)]


def ranges_through(windows: Sequence[Window], position: int) -> list[tuple[int, int]]:
    """What the model had in view when it predicted the token at this position, and then that token."""
    return windows[bisect_right(windows, position, key=lambda window: window.start) - 1].ranges(position + 1)

"""What a model in another process gives the engine: log-probabilities, and mostly only of the likeliest tokens."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from scriptsim.plugin.uses import Use

SERVER_PICKED = "server_picked"  # the kind of event that says so, and with what settings

Likeliest = Mapping[int, float]


class Scored(NamedTuple):
    """A given token's log-probability, the likeliest tokens in its place, and its rank if the server tells that."""

    logprob: float
    likeliest: Likeliest
    rank: int | None = None


@dataclass(frozen=True)
class Served:
    """What a server says of its model. A reading records the first three, so they must hold no key or address."""

    backend: str
    revision: str
    precision: str
    context: int
    sample: tuple[str, tuple[int, ...]]  # some text and the server's ids for it, to catch a wrong tokeniser
    top: int  # how many of the likeliest tokens to ask for
    widens: bool = False  # whether it gives more than `top`, up to the whole row, when asked
    vocabulary_size: int | None = None  # default: as the tokeniser's config.json has it


class ServedModel(ABC):
    """Log-probabilities are the model's own, before any sampler. Many calls may be awaited at once.

    One that `widens` needs only `predict`, and is quicker if it can `score`. Any other must also `pick`.
    """

    def __init__(self, about: Served) -> None:
        self.about = about

    @property
    def context(self) -> int:
        return self.about.context

    @property
    def precision(self) -> str:
        return self.about.precision

    @abstractmethod
    async def predict(self, ids: Sequence[int], count: int) -> Likeliest:
        """Give the log-probabilities of the `count` likeliest tokens after these, by id."""

    async def score(self, ids: Sequence[int], first: int, count: int) -> Sequence[Scored]:
        """Score `ids[first:]`, each after all before it, and with the `count` likeliest tokens in its place."""
        raise NotImplementedError

    def check(self, steps: Sequence[Use[Any]]) -> None:
        """Raise ValueError if these may need more than the `top` tokens, and the server cannot pick by them either."""
        return

    def settings(self, steps: Sequence[Use[Any]]) -> Mapping[str, Any]:
        """Put the steps in the server's terms, for `pick`, or raise ValueError."""
        raise NotImplementedError

    async def pick(self, ids: Sequence[int], settings: Mapping[str, Any], seed: int) -> int:
        """Let the server draw the token after these."""
        raise NotImplementedError

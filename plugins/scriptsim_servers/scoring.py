"""What the servers that can score have in common: they take ids, and describe themselves in much the same way."""

import heapq
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, ClassVar

from pydantic import BaseModel, Field

import scriptsim
from scriptsim_servers.connection import Connection
from scriptsim_servers.sampling import SAMPLERS

SAMPLE = "The ship's 12 sailors said:\n“Naïve!”"
SPARE = 8  # tokens of context: a server keeps some for its reply
CUTS = ("greedy", "top_k", "nth")  # their one option says how many tokens they look at


class _Gguf(BaseModel):
    n_vocab: int = Field(gt=0)
    n_params: int = Field(gt=0)
    size: int


class Card(BaseModel):
    id: str
    root: str | None = None
    max_model_len: int | None = None
    meta: _Gguf | None = None


class Cards(BaseModel):
    data: list[Card] = Field(min_length=1)


class _Tokens(BaseModel):
    tokens: list[int] = Field(min_length=1)


class Scoring(scriptsim.ServedModel):
    """`model` is the server's own name for it."""

    whole_rows: ClassVar[bool] = True  # unless the user's settings say otherwise

    def __init__(self, connection: Connection, model: str, about: scriptsim.Served) -> None:
        super().__init__(about)
        self.connection, self.model, self.root = connection, model, connection.server.root
        self.sampler = SAMPLERS[connection.server.kind]

    @classmethod
    def describe(cls, connection: Connection) -> tuple[str, scriptsim.Served]:
        server, card = connection.server, cls.card(connection)
        revision, bits, context = card.root or card.id, server.bits, card.max_model_len
        if gguf := card.meta:
            revision = f"{PureWindowsPath(card.id).name}, {gguf.n_params} weights in {gguf.size} bytes"
            bits = bits or 8 * gguf.size / gguf.n_params
        if context is None or context <= 2 * SPARE:
            raise connection.error(f"does not give its context's length as {server.kind} does. Check its `kind`.")
        text = {"model": card.id, "content": SAMPLE, "prompt": SAMPLE, "add_special_tokens": False}
        ids = connection.greet(f"{server.root}/tokenize", text, _Tokens).tokens
        return card.id, scriptsim.Served(
            backend=server.kind,
            revision=connection.without_key(revision),
            precision=f"{round(bits, 1):g} bits" if bits else "unknown",
            context=context - SPARE,
            sample=(SAMPLE, tuple(ids)),
            top=sys.maxsize if server.top == "all" else server.top,
            widens=server.top == "all" or (cls.whole_rows if server.whole_rows is None else server.whole_rows),
            vocabulary_size=gguf.n_vocab if gguf else None,
        )

    @classmethod
    def card(cls, connection: Connection) -> Card:
        wanted = connection.server.model
        cards = connection.greet(f"{connection.server.root}/v1/models", None, Cards).data
        found = [card for card in cards if wanted in (None, card.id)]
        if len(found) != 1:
            raise connection.error(f"serves {', '.join(card.id for card in cards)}. Give one as its `model`.")
        return found[0]

    def check(self, steps: Sequence[scriptsim.Use[Any]]) -> None:
        first = next((step for step in steps if step.name != "temperature"), None)
        if self.about.widens or (first and first.name in CUTS and 0 < max(first.options.values()) <= self.about.top):
            return
        try:
            self.settings(steps)
        except ValueError as error:
            raise ValueError(
                f"{error} Or let our decoder pick: begin it with `top_k: {self.about.top}`, with no feedback that "
                "steers, or set the server's `whole_rows`."
            ) from None

    def settings(self, steps: Sequence[scriptsim.Use[Any]]) -> Mapping[str, Any]:
        return self.sampler.settings(steps)

    def require(self, condition: object) -> None:
        if not condition:
            raise self.connection.error("did not give the log-probabilities that it was asked for.")


def likeliest(pairs: Iterable[tuple[int, float]], count: int) -> dict[int, float]:
    """A server may add the token that came, however unlikely. Kept, it would seem to be the next in rank."""
    return dict(heapq.nlargest(count, pairs, key=lambda pair: pair[1]))

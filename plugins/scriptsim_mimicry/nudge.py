"""A small, steady bias toward a trait."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

import regex
from pydantic import Field

import scriptsim
from scriptsim_mimicry.style import PICTOGRAPH

if TYPE_CHECKING:
    from torch import Tensor

Nats = Annotated[float, Field(ge=-1e4, le=1e4)]

EMOJI_PLANE = b"\xf0\x9f"  # how nearly all emoji begin, in a token that holds only part of one
PUNCTUATION = regex.compile(r"\p{P}")

HAS_TRAIT: dict[str, Callable[[bytes, str], object]] = {
    "emoji": lambda spelling, text: EMOJI_PLANE in spelling or PICTOGRAPH.search(text),
    "punctuation": lambda _, text: PUNCTUATION.search(text),
    "capitals": lambda _, text: text.isupper(),
}


class Nudge(scriptsim.Feedback):
    """A steady bias, in nats, toward each trait. A negative one leads away from it."""

    length: Nats = 0
    """Taken off the tokens that end a line."""
    emoji: Nats = 0
    """On tokens that begin an emoji."""
    punctuation: Nats = 0
    """On tokens that hold punctuation."""
    capitals: Nats = 0
    """On tokens whose letters are all capitals."""

    needs = "own"

    def steer(self, logits: Tensor, line: scriptsim.Line) -> Tensor:
        if not line.partial:
            for trait in ("length", *HAS_TRAIT):
                if nats := getattr(self, trait):
                    logits += nats * _direction(line.vocabulary, line.ending_ids, trait)
        return logits


@lru_cache(maxsize=32)
def _direction(vocabulary: scriptsim.Vocabulary, endings: frozenset[int], trait: str) -> Tensor:
    import torch

    spellings = enumerate(vocabulary.token_bytes)
    if trait == "length":
        return -torch.tensor([id in endings for id, _ in spellings]).float()
    controls, has_trait = set(vocabulary.controls.values()), HAS_TRAIT[trait]
    marked = [id not in controls and bool(has_trait(data, data.decode(errors="ignore"))) for id, data in spellings]
    return torch.tensor(marked).float()

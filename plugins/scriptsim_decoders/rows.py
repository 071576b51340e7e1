"""Small operations on one row of logits."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def keep_only(logits: Tensor, ids: Tensor | list[int]) -> Tensor:
    kept = logits.new_full(logits.shape, -inf)
    kept[ids] = logits[ids]
    return kept


def rule_out(logits: Tensor, ids: Iterable[int]) -> Tensor:
    logits[list(ids)] = -inf
    return logits


def alive(logits: Tensor) -> Tensor:
    """The ids that have not been ruled out."""
    return (logits > -inf).nonzero()[:, 0]


def best(logits: Tensor, count: int) -> Tensor:
    """The ids of the likeliest tokens that have not been ruled out, best first."""
    values, ids = logits.topk(min(count, len(logits)))
    return ids[values > -inf]


def first_reaching(mass: float, probabilities: Tensor, preference: Tensor) -> Tensor:
    """The ids, from the most preferred, whose probabilities first add up to `mass`. It sorts no more than it must."""
    count = 64
    while True:
        ids = best(preference, count)
        short = int((probabilities[ids].double().cumsum(0) < mass - 1e-7).sum())
        if short < len(ids) or len(ids) < count:
            return ids[: short + 1]
        count *= 16

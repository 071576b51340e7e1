"""Small operations on one row of logits. numpy does the commonest, as torch would start threads for them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from torch import Tensor


def keep_only(logits: Tensor, ids: Tensor | list[int]) -> Tensor:
    row, places = logits.numpy(), ids if isinstance(ids, list) else ids.numpy()
    kept = row[places]
    row.fill(-inf)
    row[places] = kept
    return logits


def keep_from(logits: Tensor, least: float) -> Tensor:
    row = logits.numpy()
    row[row < least] = -inf
    return logits


def rule_out(logits: Tensor, ids: Iterable[int]) -> Tensor:
    logits.numpy()[_places(frozenset(ids))] = -inf
    return logits


@lru_cache(maxsize=32)
def _places(ids: frozenset[int]) -> NDArray[np.int64]:
    import numpy as np

    return np.fromiter(ids, np.int64)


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

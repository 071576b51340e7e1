"""What is stored of each row of logits, without sorting or writing out a softmax."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from scriptsim.models.cpu.compiling import entry_point, kernel
from scriptsim.models.cpu.target import LANES
from scriptsim.models.cpu.vectors import LOWEST_EXPONENT, count_above, exp, load_until, maximum, spread, total

RUN = 32 * LANES  # float32 sums go on for this many logits, so that a long tail is not lost beside the peak


class Summary(NamedTuple):
    log_normaliser: NDArray[np.float64]  # [rows]
    entropy: NDArray[np.float64]  # [rows]
    top_ids: NDArray[np.int64]  # [rows, top], or fewer if the vocabulary is smaller
    top_logits: NDArray[np.float32]


def summarise(logits: Tensor, top: int) -> Summary:
    rows = _as_rows(logits)
    top = min(top, rows.shape[1])
    normalisers, entropies = np.empty((2, len(rows)))
    best = np.empty((len(rows), max(top, 1)), np.int64)
    values = np.empty(best.shape, np.float32)
    _summarise(rows, normalisers, entropies, best, values)
    return Summary(normalisers, entropies, best[:, :top], values[:, :top])


def _as_rows(logits: Tensor) -> NDArray[np.float32]:
    if logits.ndim != 2 or not logits.shape[1]:
        raise ValueError(f"expected logits of shape [rows, vocabulary], not {list(logits.shape)}")
    return np.ascontiguousarray(logits.numpy(force=True), np.float32)


@kernel
def _insert(row: NDArray[np.float32], best: NDArray[np.int64], place: int, id: int) -> None:
    """Put the id at `place`, or as far before it as its logit deserves."""
    while place and row[best[place - 1]] < row[id]:
        best[place] = best[place - 1]
        place -= 1
    best[place] = id


@kernel
def _find_best(row: NDArray[np.float32], best: NDArray[np.int64]) -> None:
    """Keep a sorted list. Hardly any vector has a logit to beat its last, so most cost one comparison."""
    size, last = len(row), len(best) - 1
    for id in range(len(best)):
        _insert(row, best, id, id)
    bar = row[best[last]]
    for start in range(len(best), size, LANES):
        if count_above(load_until(row.ctypes.data, start, size, -math.inf), bar):
            for id in range(start, min(start + LANES, size)):
                if row[id] > bar:
                    _insert(row, best, last, id)
                    bar = row[best[last]]


@entry_point
def _summarise(
    rows: NDArray[np.float32],
    normalisers: NDArray[np.float64],
    entropies: NDArray[np.float64],
    best: NDArray[np.int64],
    values: NDArray[np.float32],
) -> None:
    for index in range(len(rows)):
        row, size = rows[index], rows.shape[1]
        _find_best(row, best[index])
        for place in range(best.shape[1]):
            values[index, place] = row[best[index, place]]
        peak, mass, moment = row[best[index, 0]], 0.0, 0.0
        for start in range(0, size, RUN):
            masses, moments = spread(0.0), spread(0.0)
            for i in range(start, min(start + RUN, size), LANES):
                gaps = load_until(row.ctypes.data, i, size, -math.inf) - spread(peak)
                weights = exp(gaps)
                masses = masses + weights
                moments = moments + weights * maximum(gaps, spread(LOWEST_EXPONENT))  # 0 * -inf would be NaN
            mass += total(masses)
            moment += total(moments)
        normalisers[index] = peak if math.isinf(peak) else peak + math.log(mass)
        entropies[index] = math.log(mass) - moment / mass

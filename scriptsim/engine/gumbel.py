"""Gumbel-max draws. A token's noise is output number `id` of the SplitMix64 stream that starts at the draw's key."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scriptsim.models.cpu.compiling import entry_point, kernel

USUAL = 1 - 2.0**-10  # all but one uniform in a thousand lie below this, and so give noise below the next
MOST_USUAL_NOISE = 7.0


@kernel
def _uniform(key: np.uint64, id: int) -> float:
    bits = np.uint64(id + 1) * np.uint64(0x9E3779B97F4A7C15) + key
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(12))) + 0.5) * 2.0**-52


@entry_point
def _argmax(logits: NDArray[np.float32], ids: NDArray[np.int64], key: np.uint64, likeliest: int) -> int:
    winner, best = likeliest, logits[likeliest] - math.log(-math.log(_uniform(key, ids[likeliest])))
    for place in range(len(logits)):
        uniform = _uniform(key, ids[place])
        if uniform > USUAL or logits[place] + MOST_USUAL_NOISE > best:  # spares nearly all the logarithms
            value = logits[place] - math.log(-math.log(uniform))
            if value > best:
                winner, best = place, value
    return winner


def draw(logits: NDArray[np.float32] | Sequence[float], ids: NDArray[np.int64] | Sequence[int], key: int) -> int:
    """The place of the winner among these ids, which have these logits."""
    row = np.asarray(logits, np.float32)
    return _argmax(row, np.asarray(ids, np.int64), np.uint64(key), int(row.argmax()))

"""Means and slopes, with bootstrap intervals over whole trials."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

CONFIDENCE = 0.95
RESAMPLES = 2000
FEWEST_TRIALS = 5  # no resample lies outside the trials, and the truth too often lies outside fewer
MOST_CELLS = 4_000_000  # of resampling counts held at once
ALIKE = 1e-12

Sums = NDArray[np.float64]  # [..., 5]: the sums of 1, y, x, xy and xx over some observations
Statistic = Callable[[Sums], NDArray[np.float64]]


class Estimate(NamedTuple):
    """The bounds are NaN where the trials say too little of the spread: they are too few, or all are alike."""

    value: float
    low: float = math.nan
    high: float = math.nan


def mean(sums: Sums) -> NDArray[np.float64]:
    return sums[..., 1] / sums[..., 0]


def slope(sums: Sums) -> NDArray[np.float64]:
    """Of the least-squares line of y on x."""
    count, y, x, xy, xx = np.moveaxis(sums, -1, 0)
    spread = xx - x * x / count
    return np.where(spread > ALIKE * xx, (xy - x * y / count) / spread, np.nan)


def estimate(statistic: Statistic, trials: Sums, control: Sums | None = None) -> Estimate:
    """The statistic of all the trials' observations, less that of the `control`, whose rows are the same trials."""
    sides = trials[:, None] if control is None else np.stack([trials, control], 1)
    count = len(sides)

    def of(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        with np.errstate(all="ignore"):
            values = statistic(np.tensordot(weights, sides, 1))
        return values[:, 0] if control is None else values[:, 0] - values[:, 1]

    value = float(of(np.ones((1, count)))[0])
    if count < FEWEST_TRIALS or math.isnan(value):
        return Estimate(value)
    generator, size = np.random.default_rng(0), max(MOST_CELLS // count, 1)
    resampled = np.concatenate(
        [of(_counts(generator, count, min(size, RESAMPLES - done))) for done in range(0, RESAMPLES, size)]
    )
    low, high = np.nanquantile(resampled, [_tail(count), 1 - _tail(count)])
    return Estimate(value, float(low), float(high)) if high - low > ALIKE * (1 + abs(value)) else Estimate(value)


def _counts(generator: np.random.Generator, trials: int, resamples: int) -> NDArray[np.float64]:
    """How often each trial is in each resample."""
    picks = generator.integers(trials, size=(resamples, trials)) + trials * np.arange(resamples)[:, None]
    return np.bincount(picks.ravel(), minlength=resamples * trials).reshape(resamples, trials).astype(float)


def _tail(count: int) -> float:
    """Plain percentiles are too narrow for few trials. These are widened to match a t interval."""
    return float(special.ndtr(math.sqrt(count / (count - 1)) * special.stdtrit(count - 1, (1 - CONFIDENCE) / 2)))

"""Means and slopes, with bootstrap intervals over whole items or trials."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

CONFIDENCE = 0.95
RESAMPLES = 2000
FEWEST = 5  # no resample lies outside the items or trials, and the truth too often lies outside fewer
FEWEST_REPEATS = 3  # of each item, for the same reason
MOST_CELLS = 4_000_000  # of resampling counts held at once
ALIKE = 1e-12
NOISE = 1e-5  # float32 lets repeats of one text differ by less than this share
TOO_FEW, ALL_ALIKE, REPEATS_ALIKE = "too few", "all alike", "repeats alike"

Sums = NDArray[np.float64]  # [..., 5]: the sums of 1, y, x, xy and xx over some observations
Statistic = Callable[[Sums], NDArray[np.float64]]


class Estimate(NamedTuple):
    """Where the data say too little of the spread, the bounds are NaN and `no_interval` says why."""

    value: float
    low: float = math.nan
    high: float = math.nan
    no_interval: str = ""


def mean(sums: Sums) -> NDArray[np.float64]:
    return sums[..., 1] / sums[..., 0]


def slope(sums: Sums) -> NDArray[np.float64]:
    """Of the least-squares line of y on x."""
    count, y, x, xy, xx = np.moveaxis(sums, -1, 0)
    spread = xx - x * x / count
    return np.where(spread > ALIKE * xx, (xy - x * y / count) / spread, np.nan)


def estimate(
    statistic: Statistic,
    trials: Sums,
    control: Sums | None = None,
    *,
    items: NDArray[np.int64] | None = None,
    by_item: bool = False,
) -> Estimate:
    """The statistic of all the trials' observations, less that of the `control`, whose rows are the same trials.

    `items` has each trial's item. Repeats of an item are not independent, so either whole items are resampled, or
    each item's trials among themselves.
    """
    sides = trials[:, None] if control is None else np.stack([trials, control], 1)
    items = np.zeros(len(sides), int) if items is None else items
    _, starts, sizes = np.unique(np.sort(items), return_index=True, return_counts=True)
    sides = sides[np.argsort(items, kind="stable")]
    if by_item:
        sides, sizes = np.add.reduceat(sides, starts), np.array([len(starts)])
    count, strata = len(sides), len(sizes)

    def of(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        values = statistic(np.tensordot(weights, sides, 1))
        return values[:, 0] if control is None else values[:, 0] - values[:, 1]

    with np.errstate(all="ignore"):
        value = float(of(np.ones((1, count)))[0])
        if count < max(FEWEST, FEWEST_REPEATS * strata) or math.isnan(value):
            return Estimate(value, no_interval=TOO_FEW)
        generator, size = np.random.default_rng(0), max(MOST_CELLS // count, 1)
        resampled = np.concatenate(
            [of(_counts(generator, sizes, min(size, RESAMPLES - done))) for done in range(0, RESAMPLES, size)]
        )
        scale = np.nanmax(np.abs([value, *statistic(sides).ravel()]))
    low, high = np.nanquantile(resampled, [tail := _tail(count, strata), 1 - tail])
    if high - low <= NOISE * scale:
        return Estimate(value, no_interval=REPEATS_ALIKE if strata > 1 else ALL_ALIKE)
    return Estimate(value, float(low), float(high))


def apart(one: Estimate, other: Estimate) -> Estimate:
    """The difference of independent estimates: their intervals' arms add in squares (Zou and Donner 2008)."""
    value = one.value - other.value
    below = math.hypot(one.value - one.low, other.high - other.value)
    above = math.hypot(one.high - one.value, other.value - other.low)
    return Estimate(value, value - below, value + above, one.no_interval or other.no_interval)


def _counts(generator: np.random.Generator, sizes: NDArray[np.int64], resamples: int) -> NDArray[np.float64]:
    """How often each row is in each resample. The rows come in strata of these sizes, which resamples keep."""
    blocks = []
    for size in sizes:
        picks = generator.integers(size, size=(resamples, size)) + size * np.arange(resamples)[:, None]
        blocks.append(np.bincount(picks.ravel(), minlength=resamples * size).reshape(resamples, size))
    return np.hstack(blocks).astype(float)


def _tail(count: int, strata: int) -> float:
    """Plain percentiles are too narrow for few trials. These are widened to match a t interval."""
    freedom = count - strata
    return float(special.ndtr(math.sqrt(count / freedom) * special.stdtrit(freedom, (1 - CONFIDENCE) / 2)))

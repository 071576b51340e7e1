"""Estimates and intervals, on data whose answer is known."""

import math

import numpy as np
import pytest
from scipy import stats

from scriptsim.report.statistics import apart, estimate, mean, slope


def sums(y, x=0.0):
    """A trial for each row of y."""
    y = np.asarray(y, float).reshape(len(y), -1)
    x = np.broadcast_to(x, y.shape)
    return np.stack([np.ones_like(y), y, x, x * y, x * x], -1).sum(1)


def test_mean_pools_every_observation():
    assert estimate(mean, np.array([[1, 10, 0, 0, 0], [3, 6, 0, 0, 0]], float)).value == 4


def test_interval_of_a_mean_matches_students():
    y = np.random.default_rng(1).normal(5, 2, 30)
    assert estimate(mean, sums(y))[1:3] == pytest.approx(stats.ttest_1samp(y, 0).confidence_interval(), abs=0.08)


def test_interval_of_an_unpaired_difference_matches_welchs():
    generator = np.random.default_rng(1)
    one, other = generator.normal(5, 2, 30), generator.normal(3, 1, 20)
    found = apart(estimate(mean, sums(one)), estimate(mean, sums(other)))
    low, high = stats.ttest_ind(one, other, equal_var=False).confidence_interval()
    assert (found.value, found.high - found.low) == pytest.approx(((low + high) / 2, high - low), rel=0.1)


def test_slope_is_least_squares():
    x, y = np.random.default_rng(2).normal(size=(2, 12, 5))
    assert estimate(slope, sums(y, x)).value == pytest.approx(stats.linregress(x.ravel(), y.ravel()).slope)
    assert math.isnan(estimate(slope, sums(y, 0.3)).value)


@pytest.mark.parametrize("trials", [10, 40])
def test_intervals_cover_the_truth_95_times_in_100_though_turns_of_a_run_are_alike(trials):
    chance, x = np.random.default_rng(trials), np.arange(6.0)
    covered = []
    for _ in range(500):
        y = chance.normal(3, 2, (trials, 1)) + chance.normal(0.5, 0.3, (trials, 1)) * (x - 2.5)
        y += chance.normal(0, 0.2, y.shape)
        level, rise = estimate(mean, sums(y)), estimate(slope, sums(y, x))
        covered.append((level.low < 3 < level.high, rise.low < 0.5 < rise.high))
    assert np.mean(covered, 0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_pairing_finds_a_small_difference_under_large_shared_noise():
    chance = np.random.default_rng(3)
    control = chance.normal(0, 10, 20)
    treated = control + chance.normal(0.5, 0.2, 20)
    found = estimate(mean, sums(treated), sums(control))
    assert found[1:3] == pytest.approx(stats.ttest_rel(treated, control).confidence_interval(), abs=0.02)
    assert 0 < found.low < 0.5 < found.high


@pytest.mark.parametrize("y", [[0.1], [0, 0.1, 0.2], [0.1] * 7])
def test_trials_that_are_too_few_or_alike_give_no_interval(y):
    value, low, high, why = estimate(mean, sums(y))
    assert value == pytest.approx(0.1) and math.isnan(low) and math.isnan(high)
    assert why == ("all alike" if len(y) == 7 else "too few")


def test_identical_repeats_never_narrow_an_interval():
    y, items = np.random.default_rng(4).normal(size=6), np.tile(np.arange(6), 20)
    assert estimate(mean, sums(y[items]), items=items, by_item=True) == pytest.approx(estimate(mean, sums(y)))
    noisy = y[items % 3] + np.random.default_rng(5).normal(0, 1e-6, len(items))
    assert estimate(mean, sums(noisy), items=items % 3).no_interval == "repeats alike"


def test_interval_within_items_covers_the_mean_of_those_items():
    chance, items = np.random.default_rng(6), np.tile(np.arange(3), 4)
    found = [estimate(mean, sums(chance.normal(100 * items, 1)), items=items) for _ in range(300)]
    assert np.mean([one.low < 100 < one.high for one in found]) == pytest.approx(0.95, abs=0.04)

"""95% intervals over the seeds of a study.

Seeds tend to fall into clumps, such as those that keep left and those that keep right, so nothing
here assumes a distribution.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from swarm.sim.scores import Z


class Interval(NamedTuple):
    """An estimate and its bounds, which are infinite where the seeds are too few to give any."""

    value: float
    low: float
    high: float


def share(outcomes: Sequence[float]) -> Interval:
    """The share of true outcomes, with Clopper and Pearson's exact interval."""
    test = stats.binomtest(int(sum(outcomes)), len(outcomes))
    return Interval(float(test.statistic), *map(float, test.proportion_ci()))


def share_difference(first: Sequence[float], second: Sequence[float]) -> Interval:
    """One share less another, with their intervals combined as Newcombe does."""
    a, b = share(first), share(second)
    value = a.value - b.value
    low, high = (
        math.hypot(a.value - a.low, b.high - b.value),
        math.hypot(a.high - a.value, b.value - b.low),
    )
    return Interval(value, value - low, value + high)


def median(values: Sequence[float]) -> Interval:
    """The median, with the sign test's interval. That takes six values."""
    return _ranked(values, int(stats.binom.ppf(0.025, len(values), 0.5)))


def shift(first: Sequence[float], second: Sequence[float]) -> Interval:
    """The median of all differences (Hodges and Lehmann), with the rank-sum test's interval."""
    pairs, count = len(first) * len(second), len(first) + len(second)
    rank = math.floor(pairs / 2 - Z * math.sqrt(pairs * (count + 1) / 12))
    return _ranked(np.subtract.outer(first, second).ravel().tolist(), rank)


def _ranked(values: Sequence[float], rank: int) -> Interval:
    """The median, between the values that stand `rank` places from either end."""
    ordered = sorted(values)
    bounds = (ordered[rank - 1], ordered[-rank]) if rank > 0 else (-math.inf, math.inf)
    return Interval(float(np.median(ordered)), *bounds)

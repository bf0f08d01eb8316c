"""A study's intervals, against the tests that they invert, and the verdicts drawn from them."""

import numpy as np
import pytest
from scipy import stats

from swarm.learning import intervals
from swarm.learning.claims import judge
from swarm.learning.study import Claim
from swarm.learning.study_report import claims_table


def seeds(key, values):
    return [{"steps": 9, "scores": {"/lab/ring.yaml": {key: value}}} for value in values]


def sides(right, left):
    return seeds("compliance", [0.9] * right + [0.1] * left)


@pytest.mark.parametrize("count", [5, 6, 9, 20])
def test_a_medians_interval_is_what_the_sign_test_does_not_reject(count):
    values = np.random.default_rng(count).random(count)
    _, low, high = intervals.median(values.tolist())
    for point in [*(values - 1e-9), 2]:
        rejected = stats.binomtest(int((values > point).sum()), count).pvalue < 0.05
        assert rejected != (low < point < high)


@pytest.mark.parametrize("sizes", [(3, 3), (4, 4), (6, 9), (20, 20)])
def test_a_shift_outside_its_interval_is_rejected_by_the_exact_rank_sum_test(sizes):
    first, second = (np.random.default_rng(k).random(size) for k, size in enumerate(sizes))
    _, low, high = intervals.shift(first.tolist(), second.tolist())
    assert np.isfinite([low, high]).all() == (sizes != (3, 3))
    for point in filter(np.isfinite, (low - 1e-9, high + 1e-9)):
        assert 0.02 < stats.mannwhitneyu(first - point, second, method="exact").pvalue < 0.05


@pytest.mark.parametrize("chances", [(0.5, 0.5), (0.85, 0.1), (0.99, 0.5)])
def test_the_interval_of_a_difference_of_shares_covers_the_truth(chances):
    outcomes = [[True] * k + [False] * (6 - k) for k in range(7)]
    covered = 0.0
    for a, b in np.ndindex(7, 7):
        _, low, high = intervals.share_difference(outcomes[a], outcomes[b])
        covered += stats.binom.pmf([a, b], 6, chances).prod() * (low <= -np.diff(chances) <= high)
    assert covered >= 0.95


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [((4, 2), (2, 4), "undecided"), ((15, 3), (2, 16), "holds"), ((2, 16), (15, 3), "fails")],
)
def test_it_takes_enough_seeds_to_tell_a_tilt_from_chance(first, second, verdict):
    claim = Claim(says="", figure="keeps_right", arm="a", minus="b", above=0)
    assert judge(claim, {"a": sides(*first), "b": sides(*second)}).verdict == verdict


@pytest.mark.parametrize(
    ("values", "shown", "verdict"),
    [
        ([1.0] * 5, "100.0", "undecided"),
        ([1.0] * 6, "100.0 [100.0, 100.0]", "holds"),
        ([1.0] * 5 + [0.2], "100.0 [20.0, 100.0]", "undecided"),
        ([0.5] * 6, "50.0 [50.0, 50.0]", "fails"),
        ([None] * 6, "None", "undecided"),
    ],
)
def test_a_few_seeds_that_agree_decide_nothing(values, shown, verdict):
    claim = Claim(says="", figure="success", arm="a", scenario="ring.yaml", above=0.9)
    (row,) = claims_table([judge(claim, {"a": seeds("success", values)})]).rows
    assert (row[2], str(row[3]), row[4]) == ("> 90", shown, verdict)


def test_a_run_that_left_no_model_counts_as_a_failure():
    claim = Claim(says="", figure="success", arm="a", above=0.9)
    trials = seeds("success", [1.0] * 6) + [{"scores": {}}] * 7
    assert judge(claim, {"a": trials}).measured.value == 0

import numpy as np
import pytest
from flights import HEAD_ON, scenario, start
from scipy import stats

from swarm.sim.cases import CASES
from swarm.sim.evaluation import evaluate
from swarm.sim.pilots import PilotChoice
from swarm.sim.scores import EPISODE, differences, fly, summarize
from swarm.sim.suite import CONDITIONS, Family


def episodes(count, **fields):
    made = np.zeros(count, EPISODE)
    for name, values in fields.items():
        made[name] = values
    return made


@pytest.mark.parametrize(("wins", "wilson"), [(81, [0.7222, 0.8749]), (100, [0.9630, 1])])
def test_a_share_has_wilsons_interval(wins, wilson):
    summary = summarize(episodes(100, flights=1, successes=np.arange(100) < wins))
    assert summary["success"] == wins / 100
    assert summary["success_interval"] == pytest.approx(wilson, abs=1e-3)


def test_drones_that_fail_together_are_one_sample():
    good = np.arange(100) < 81
    alone = summarize(episodes(100, flights=1, successes=good))
    fleets = summarize(episodes(100, flights=50, successes=50 * good))
    assert fleets["success_interval"] == pytest.approx(alone["success_interval"])


def test_a_mean_has_the_normal_interval():
    counts = np.random.default_rng(0).poisson(3, 400)
    half = 1.96 * counts.std(ddof=1) / 20
    interval = summarize(episodes(400, conflicts=counts))["acr_conflicts_interval"]
    assert interval == pytest.approx([counts.mean() - half, counts.mean() + half])


@pytest.mark.parametrize(("aside", "successes", "lawful"), [(4, 2, 1), (-4, 2, 0), (2, 0, 1)])
def test_an_episode_by_hand(aside, successes, lawful):
    (episode,) = fly(start(scenario(HEAD_ON[0], ((60, aside), (-60, aside))), "straight"), [0])
    assert episode[["successes", "due", "lawful"]].tolist() == (successes, 1, lawful)
    assert episode[["delay", "min_separation"]].tolist() == pytest.approx((0, abs(aside)))


@pytest.mark.parametrize("name", [*CASES, *(f"headon+{word}" for word in CONDITIONS)])
def test_each_case_and_condition_is_a_valid_scenario_fixed_by_its_seed(name):
    drawn = Family(name).scenario(3)
    assert drawn == Family(name).scenario(3) != Family("headon").scenario(3)


def test_flights_sets_each_scenarios_episodes_by_its_fleet():
    rows = evaluate(["pairs", "headon"], [PilotChoice("straight")], range(1), 10, workers=1)
    assert [(row["episodes"], row["flights"]) for row in rows] == [(5, 10), (2, 12)]


def paired(rng, count, shift):
    """Two pilots' episodes, whose delays share most of their spread."""
    both = np.zeros((2, count), EPISODE)
    both["flights"] = both["successes"] = 1
    both["delay"] = rng.normal(5, 3, count) + rng.normal(0, 0.1, (2, count)) + [[shift], [0]]
    return both


def test_a_paired_difference_is_students_interval():
    ours, theirs = paired(np.random.default_rng(0), 12, 0.2)
    found = differences(ours, theirs)
    oracle = stats.ttest_rel(ours["delay"], theirs["delay"]).confidence_interval()
    assert found["delay_interval"] == pytest.approx(list(oracle))
    assert found["delay_interval"][0] > 0 and found["compliance"] is None
    assert found["success"] == 0 and found["success_interval"][1] > 0.2  # 12 prove little


def test_the_interval_of_a_rare_difference_covers_the_truth():
    rng, covered = np.random.default_rng(1), 0
    for _ in range(300):
        ours, theirs = paired(rng, 50, 0)
        ours["successes"] = rng.random(50) > 0.03
        low, high = differences(ours, theirs)["success_interval"]
        covered += low <= -0.03 <= high
    assert covered >= 285

import math

import numpy as np
import pytest
import shapely
from shapely import affinity

from swarm.learning.recipe import load_recipe
from swarm.rules.region import outline
from swarm.sim.environment import Episode
from swarm.sim.rewards import penalized_outline
from swarm.world.reward import Reward
from swarm.world.scenario import Scenario
from swarm.world.schema import Region

NOTHING = {key: 0 for key, value in Reward() if isinstance(value, float) and abs(value) != 1.2} | {
    "separation_range": 2,
    "overlap_scale": 1,
}
INSTANT = {"vehicle": {"max_accel": math.inf}, "safety": {"filter": False}}
AHEAD, STILL = [1.0, 0.0], [0.0, 0.0]


def only(**terms):
    return Reward(**NOTHING | terms)


def fly(ends, reward, output=AHEAD, hold=1, **rest):
    """The first drone's reward for each decision, and the drones' places after it."""
    drones = [{"name": f"d{k}", "start": a, "goal": b} for k, (a, b) in enumerate(ends)]
    episode = Episode([Scenario(drones=drones, **INSTANT | rest)], [0], reward, hold)
    rewards, places = [], []
    while episode.live[0] and not episode.simulation.finished:
        rewards.append(episode.step(np.tile(output, (len(ends), 1)))[0][0])
        places.append(episode.simulation.states["x"] + 1j * episode.simulation.states["y"])
    return np.array(rewards), np.array(places)


def passing(gap):
    """Head-on, with the other drone `gap` m to the left: a positive gap keeps right."""
    return [([-30, 0], [30, 0]), ([30, gap], [-30, gap])]


def test_the_papers_reward_pays_its_published_values():
    paper = load_recipe("paper").reward
    rewards, _ = fly([([0, 0], [31, 0])], paper)
    assert rewards == pytest.approx([7.5 - 2] * 18 + [7.5 - 2 + 120])
    rewards, _ = fly(passing(-4.6), paper)
    assert set(rewards[:-1].round(6)) == {5.5, 5.5 - 10}


@pytest.mark.parametrize(
    ("ends", "output", "rest", "last"),
    [
        (passing(0), AHEAD, {}, 5.5 - 10 - 15),
        ([([0, 0], [60, 0])], STILL, {"time_limit": 2}, -2 - 40),
        ([([0, 0], [60, 0])], STILL, {}, -2 - 10),
    ],
    ids=["collision", "timeout", "stall"],
)
def test_the_papers_terminal_cases(ends, output, rest, last):
    assert fly(ends, load_recipe("paper").reward, output, **rest)[0][-1] == pytest.approx(last)


def test_leaving_the_bounds_is_a_static_collision():
    bounds = {"x": [-99, 99], "y": [-5, 5]}
    rewards, places = fly([([0, 0], [60, 0])], only(obstacle=-40), [0, 1], bounds=bounds)
    assert rewards.tolist() == [0, 0, 0, -40]
    assert places[-1, 0].imag > 5


def test_two_whole_turns_end_the_episode():
    vehicle = {"max_accel": math.inf, "max_yaw_rate": 10}
    rewards, places = fly([([0, 0], [20, 0])], only(spin=-10), [0.03, 1], vehicle=vehicle)
    orbit = np.unwrap(np.angle(places[:, 0] - 20))
    assert rewards[-1] == -10
    assert abs(orbit[-1] - orbit[0]) == pytest.approx(4.5 * math.pi, abs=0.3)  # it first turns left


@pytest.mark.parametrize("gap", [-4.6, -6, 4.6])
def test_the_graded_region_penalty_is_the_root_of_the_overlap(gap):
    rewards, places = fly(passing(gap), only(overlap=-1))
    mine = shapely.Polygon(outline(Region()))
    theirs = affinity.rotate(mine, 180, origin=(0, 0))
    offsets = (places[:, 1] - places[:, 0]) / 1.5
    areas = [mine.intersection(affinity.translate(theirs, o.real, o.imag)).area for o in offsets]
    assert rewards == pytest.approx(-np.sqrt(areas), abs=1e-6)
    assert rewards.any() == (gap < 0)


@pytest.mark.parametrize(
    ("shape", "right", "left"), [("region", False, True), ("mirrored", True, False)]
)
def test_the_mirrored_region_penalizes_the_other_side(shape, right, left):
    reward = only(conflict=-1, shape=shape)
    assert [fly(passing(gap), reward)[0].any() for gap in (5, -5)] == [right, left]


def test_the_circle_has_the_regions_area_and_no_side():
    circle = penalized_outline(outline(Region()), "circle")
    assert shapely.Polygon(circle).area == pytest.approx(10.375)
    right, left = (fly(passing(gap), only(overlap=-1, shape="circle"))[0] for gap in (4, -4))
    assert right.sum() < 0
    assert right == pytest.approx(left)


def test_flat_and_graded_separation():
    flat, places = fly(passing(4), only(separation=-20, separation_range=5))
    graded, _ = fly(passing(4), only(closeness=-1, separation_range=5))
    distance = abs(places[:, 1] - places[:, 0])
    assert flat == pytest.approx(np.where(distance < 15, -20, 0))
    assert graded == pytest.approx(np.where(distance < 15, -15 / distance, 0))


def test_the_pass_side_term_charges_the_wrong_turn_of_the_line_of_sight():
    assert not fly(passing(4), only(pass_side=-1))[0].any()
    rewards, places = fly(passing(-4), only(pass_side=-1))
    turned = np.angle((places[-1, 1] - places[-1, 0]) / (60 - 4j))
    assert rewards.sum() == pytest.approx(turned)


def test_the_terminal_zone_waives_the_penalties_but_never_a_collision():
    ends, reward = [([-20, 0], [0, 0]), ([0, -20], [0, 0])], only(separation=-1, collision=-50)
    near = {"goal_tolerance": 0.6}
    assert fly(ends, reward, **near)[0].sum() < -50
    assert fly(ends, reward, terminal_zone=15, **near)[0].sum() == -50


def test_a_drone_that_is_hit_between_arriving_and_landing_pays_for_it():
    reward, landing = only(goal=7, collision=-50), {"on_arrival": "land", "goal_tolerance": 6}
    ends = [([-20, 0], [0, 0]), ([20, 0], [0, 0])]
    assert fly(ends, reward, **landing)[0].sum() == -50
    assert fly(ends[:1], reward, **landing)[0].sum() == 7


def test_a_held_decision_averages_its_ticks():
    assert fly([([0, 0], [90, 0])], only(time=-1, progress=3), hold=4)[0][:5] == pytest.approx(2)

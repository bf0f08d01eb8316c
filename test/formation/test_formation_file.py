"""The `formation` block: its shapes, and what is refused at load."""

from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.world import slots
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario

BLOCK = "start: [0, 0, 3], goal: [72, 73, 23], shape: triangle, count: 5, spacing: 5, separation: 3"
ENDS = "start: [0, 0], goal: [60, 0]"


def load(block, rest=""):
    return documents.parse(f"formation: {{{block}}}\n{rest}", Scenario, "f.yaml")


def test_the_block_alone_is_a_scenario_and_survives_a_round_trip():
    scenario = load(BLOCK)
    drones = Roster.draw(scenario, 0).drones
    assert scenario.names == ["f1", "f2", "f3", "f4", "f5"]
    assert drones["formation"].all()
    assert [drones[f"goal_{axis}"].mean() for axis in "xyz"] == pytest.approx([72, 73, 23])
    assert documents.parse(documents.dump(scenario), Scenario, "again") == scenario


def test_followers_come_after_free_drones_and_take_their_own_vehicle():
    scenario = load(
        f"{ENDS}, names: [p, q], vehicle: {{max_speed: 4}}",
        "drones: [{name: a, start: [0, 50], goal: [9, 50]}]",
    )
    drones = Roster.draw(scenario, 0).drones
    assert scenario.names == ["a", "p", "q"]
    assert drones[["formation", "max_speed", "start_z"]].tolist() == [
        (0, 15, 10),
        (1, 4, 10),
        (1, 4, 10),
    ]


@pytest.mark.parametrize("shape", slots.SHAPES)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 9, 50])
def test_every_shape_is_centered_at_its_spacing(shape, count):
    offsets = slots.shape_offsets(shape, count, 7)
    assert offsets.shape == (count, 3)
    assert pdist(offsets).min() == pytest.approx(7)
    assert offsets.mean(axis=0) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("line", [(0, 1), (0, 0), (0, -1)]),
        ("column", [(1, 0), (0, 0), (-1, 0)]),
        ("grid", [(0.5, 0.5), (0.5, -0.5), (-0.5, 0.5), (-0.5, -0.5)]),
        ("diamond", [(1, 0), (0, 1), (0, 0), (0, -1), (-1, 0)]),
        ("triangle", [(0.577, 0), (-0.289, 0.5), (-0.289, -0.5)]),
        ("v", [(0.471, 0), (-0.236, 0.707), (-0.236, -0.707)]),
    ],
)
def test_shapes_are_what_their_names_say(shape, expected):
    offsets = slots.shape_offsets(shape, len(expected), 1)
    assert offsets[:, :2] == pytest.approx(np.array(expected), abs=1e-3)


def test_offsets_are_forward_left_and_up():
    spots = load("start: [0, 0, 5], goal: [0, 50, 5], offsets: [[4, 0], [0, 6, 1]]").spots()
    assert spots.goals == pytest.approx(np.array([[0, 54, 5], [-6, 50, 6]]))


@pytest.mark.parametrize("seed", range(5))
def test_slots_go_by_least_total_travel(seed):
    places, targets = np.random.default_rng(seed).uniform(0, 30, (2, 6, 3))

    def travel(order):
        return np.linalg.norm(targets[list(order)] - places, axis=1).sum()

    least = min(map(travel, permutations(range(6))))
    assert travel(slots.assign(places, targets)) == pytest.approx(least)


WALL = "obstacles: [{polygon: [[30, -30], [31, -30], [31, 30], [30, 30]]}]"


@pytest.mark.parametrize(
    ("block", "rest", "cause"),
    [
        (BLOCK, "obstacles: [{center: [75, 76], radius: 1}]", r"goal: the final slot of 'f1'.*ins"),
        (BLOCK, "obstacles: [{center: [3, 3], radius: 1}]", r"start: the first slot of 'f1'"),
        (BLOCK, "obstacles: [{center: [75, 76], radius: 1, base: 22}]", "goal: .* is inside"),
        (BLOCK, "bounds: {x: [-10, 80], y: [-10, 80], z: [0, 20]}", "goal: .* out of bounds"),
        (BLOCK.replace("spacing: 5", "spacing: 2"), "", "spacing: .* 2 m is below the separation"),
        (f"{ENDS}, count: 3, spacing: 3", "", "spacing: .* touch"),
        (f"{ENDS}, count: 3", f"bounds: {{x: [-9, 80], y: [-30, 30]}}\n{WALL}", "goal: no route"),
        (f"{ENDS}, offsets: [[0, 0, 0], [1, 0, 5]]", "", "offsets: .*downwash"),
        (f"{ENDS}, offsets: [[0, 0], [9, 0]], count: 3", "", "2 are given for 3"),
        (f"{ENDS}, offsets: [[0, 0]], shape: v", "", "either offsets"),
        (f"{ENDS}, count: 3, shape: ring", "", "shape: .*triangle"),
        (ENDS, "", "count: give the number"),
        (f"{ENDS}, count: 3, hidden_obstacles: [0, 1]", WALL, r"\[1\]: there is no obstacles"),
        (f"{ENDS}, count: 251", "", "count: .*250"),
        (f"{ENDS}, names: [a, leader]", "", "names: each must differ"),
        (f"{ENDS}, count: 2, freeze_at: {{f3: 1}}", "", "no follower is named 'f3'"),
        (f"{ENDS}, count: 2, changes: [{{at: 1, spacing: 1}}]", "", r"changes\[0\].spacing"),
        (f"{ENDS}, count: 2, changes: [{{at: 2, shape: v}}, {{at: 1, shape: v}}]", "", "in order"),
        (f"{ENDS}, count: 1", "drones: [{name: f1, start: [0, 9], goal: [0, 9]}]", "has a 'f1'"),
        (f"{ENDS}, count: 1", "drones: [{name: a, start: [0, 1], goal: [0, 9]}]", "overlaps 'a'"),
    ],
)
def test_what_cannot_be_flown_is_refused_with_its_place_and_cause(block, rest, cause):
    with pytest.raises(InputError, match=rf"^f.yaml:\d: .*{cause}"):
        load(block, rest)


def test_a_wall_with_a_way_round_it_is_accepted():
    assert load(f"{ENDS}, count: 3", WALL).formation.size == 3

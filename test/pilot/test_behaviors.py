"""Situations in which avoidance systems are known to deadlock or to touch."""

import re

import numpy as np
import pytest
from flights import HEAD_ON, box, fly_for, least_gap, ring, scenario, start, tracks, vectors

from swarm.common import shipped
from swarm.pilot.model import Model
from swarm.sim.evaluation import evaluate
from swarm.sim.pilots import PilotChoice
from swarm.sim.unseen import UNSEEN

FENCE = {"x": (-70, 70), "y": (-30, 30)}
DOOR = {"bounds": FENCE, "obstacles": [box(0, -30, 2, -3), box(0, 3, 2, 30)]}
TUNNEL = {"bounds": FENCE, "obstacles": [box(-20, -30, 20, -2.4), box(-20, 2.4, 20, 30)]}
ALLEY = TUNNEL | {"obstacles": [*TUNNEL["obstacles"], box(20, -30, 22, 30)]}
MIRRORED_ALLEY = TUNNEL | {"obstacles": [*TUNNEL["obstacles"], box(-22, -30, -20, 30)]}
QUEUES = [((x, y), (-x, y)) for x in (-50, 50) for y in (-8, 8)]
VERTICAL = (((0, 0, 5), (0, 0, 35)), ((0, 0, 35), (0, 0, 5)))
PACKED = [((60 * np.cos(k), 60 * np.sin(k)), (k % 3 * 4, k // 3 * 4)) for k in range(9)]

CASES = {
    "exactly head-on": scenario(*HEAD_ON),
    "exactly symmetric four": scenario(*ring(4, 50)),
    "exactly symmetric twelve": scenario(*ring(12, 50)),
    "nose to nose at rest": scenario(((0, 0), (60, 0)), ((3.001, 0), (-60, 0))),
    "swapping adjacent places": scenario(((0, 0), (4, 0)), ((4, 0), (0, 0))),
    "hovering on the path": scenario(HEAD_ON[0], ((0, 0), (0, 0))),
    "meeting in a door": scenario(*HEAD_ON, **DOOR),
    "a very slow link": scenario(*HEAD_ON, link={"delay": 2}),
    "small, agile and near on a slow link": scenario(
        ((0, 0), (4, 0.2)),
        ((0.9, 0), (-3, 0)),
        vehicle={"radius": 0.15, "max_accel": 10},
        link={"delay": 0.3},
        goal_tolerance=0.3,
    ),
    "hovering in a door": scenario(HEAD_ON[0], ((1, 0), (1, 0)), **DOOR),
    "along the fence": scenario(*HEAD_ON, bounds={"x": (-70, 70), "y": (0, 20)}),
    "packed goals": scenario(*PACKED, goal_tolerance=1),
    "one landing place": scenario(*((at, (0, 0)) for at, _ in ring(8, 50)), on_arrival="land"),
    "climbing past each other": scenario(((-60, 0, 5), (60, 0, 30)), ((60, 0, 30), (-60, 0, 5))),
    "instant vehicles": scenario(*ring(6, 50), vehicle={"max_accel": np.inf}),
    "indoors": scenario(*ring(4, 2), vehicle={"radius": 0.15, "max_speed": 1}, goal_tolerance=0.2),
    "far from the origin": scenario(((9e5, 9e5), (900120, 9e5)), ((900120, 9e5), (9e5, 9e5))),
    "bad link": scenario(*ring(6, 60), link={"delay": 0.3, "loss": 0.3}),
    "blackout": scenario(
        *ring(6, 60), link={"blackouts": [{"drone": "a", "start": 4, "duration": 5}]}
    ),
    "swapping heights on one vertical": scenario(*VERTICAL),
    "swapping heights on a slow link": scenario(*VERTICAL, link={"delay": 0.3, "loss": 0.3}),
    "climbing past one that hovers": scenario(VERTICAL[0], ((0, 0, 20), (0, 0, 20))),
    "two from each end of a one-lane tunnel": scenario(*QUEUES, time_limit=40, **TUNNEL),
    "into a blind alley that another is leaving": scenario(
        ((18, 0), (-60, 0)), ((-19, 0), (14, 0)), time_limit=60, **ALLEY
    ),
    "the same, where the one inside would have to back out": scenario(
        ((-18, 0), (60, 0)), ((19, 0), (-14, 0)), time_limit=60, **MIRRORED_ALLEY
    ),
    "lag": scenario(*ring(6, 60), faults={"lag": 0.3}),
    "intruder": scenario(HEAD_ON[0], (*HEAD_ON[1], {"intruder": True})),
}


@pytest.mark.parametrize("pilot", ["policy", "rules"])
@pytest.mark.parametrize("case", CASES)
def test_everyone_arrives_untouched(case, pilot):
    simulation = start(CASES[case], pilot)
    assert least_gap(tracks(simulation), simulation.roster.drones["radius"]) > 0
    assert (simulation.summary()["not_arrived"], simulation.summary()["collisions"]) == ([], 0)


def test_drones_that_find_themselves_overlapping_move_apart():
    simulation = start(scenario(((0, 0), (0, 0)), ((4, 0), (4, 0))))
    simulation.states["x"][1] = 2.0
    fly_for(simulation, 5)
    assert np.linalg.norm(np.diff(vectors(simulation.states), axis=0)) > 3


def test_no_drone_passes_close_under_another():
    track = tracks(start(scenario(HEAD_ON[0], ((60, 0, 13.5), (-60, 0, 13.5)))))
    assert np.linalg.norm(np.diff(vectors(track, "x y"), axis=1), axis=-1).min() > 3


def test_a_vehicle_outside_the_trained_range_is_safe_and_told_so():
    flown = scenario(*ring(4, 200), vehicle={"radius": 0.02, "max_speed": 90, "max_accel": 8})
    simulation = start(flown).run()
    assert simulation.summary()["collisions"] == 0
    assert "trained range" in Model().warnings(flown.names, simulation.roster.drones)[0]


def test_a_drone_takes_another_door_when_a_silent_one_blocks_the_first():
    walls = [box(0, -30, 2, -4), box(0, 4, 2, 18), box(0, 26, 2, 30)]
    dead = {"blackouts": [{"drone": "b", "start": 1}]}
    flown = scenario(HEAD_ON[0], ((1, 0), (1, 0)), bounds=FENCE, obstacles=walls, link=dead)
    track = tracks(simulation := start(flown))
    assert simulation.summary()["not_arrived"] == []
    assert 18 < track["y"][abs(track["x"][:, 0] - 1).argmin(), 0] < 26


@pytest.mark.parametrize("case", UNSEEN)
def test_traffic_that_the_model_never_trained_on_is_safe_and_arrives(case):
    (row,) = evaluate([case], [PilotChoice()], range(4), workers=1)
    assert (row["collisions"], row["success"]) == (0, 1)


def test_no_shipped_recipe_trains_on_the_unseen_cases():
    for recipe in (shipped.share() / "config" / "recipes").glob("*.yaml"):
        assert not set(re.findall(r"([\w-]+)(?:\+[\w+-]+)?:", recipe.read_text())) & set(UNSEEN)

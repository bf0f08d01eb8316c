"""Situations in which avoidance systems are known to deadlock or to touch."""

import numpy as np
import pytest
from flights import HEAD_ON, box, fly_for, least_gap, ring, scenario, start, tracks, vectors

from swarm.pilot.layout import column
from swarm.pilot.model import Model
from swarm.pilot.policy import observations

FENCE = {"x": (-70, 70), "y": (-30, 30)}
DOOR = {"bounds": FENCE, "obstacles": [box(0, -30, 2, -3), box(0, 3, 2, 30)]}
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
    "two seconds of delay": scenario(*HEAD_ON, link={"delay": 2}),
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


def seen(flown):
    simulation = start(flown)
    traffic = simulation.listen()
    simulation.pilot.prefer(traffic)
    return observations(simulation.pilot, traffic, np.array([0]))[0]


def test_the_grid_is_aligned_with_the_heading():
    northbound = ((0, 0), (0, 50))
    flown = scenario(northbound, ((0, 6), (0, 6)), obstacles=[{"center": (-8, 0), "radius": 0.4}])
    grid = seen(flown)[column("grid") :][:121].reshape(11, 11)
    assert np.argwhere(grid == 0.5).tolist() == [[8, 5]]  # three cells ahead
    assert np.argwhere(grid == 1).tolist() == [[5, 9]]  # four to the left


def test_the_observation_is_the_same_at_any_scale_and_bearing():
    def view(scale, turn):
        places = scale * turn * np.array([0, 90, 20 + 3j, -50, -9 - 8j, 70j])
        routes = np.column_stack([places.real, places.imag]).reshape(3, 2, 2).tolist()
        vehicle = {"radius": scale, "max_speed": 8 * scale, "max_accel": 4 * scale}
        return seen(scenario(*routes, vehicle=vehicle, goal_tolerance=2 * scale))

    assert view(0.2, np.exp(2j)) == pytest.approx(view(2, 1), abs=0.02)

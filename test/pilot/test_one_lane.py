"""Who goes first where two drones cannot pass."""

import numpy as np
import pytest
from flights import box, scenario, start, tracks

from swarm.sim.evaluation import evaluate
from swarm.sim.pilots import PilotChoice

HALF = 40  # m, of the tunnel's length
TUNNEL = {
    "bounds": {"x": (-400, 400), "y": (-30, 30)},
    "obstacles": [box(-HALF, -30, HALF, -2.4), box(-HALF, 2.4, HALF, 30)],
    "vehicle": {"max_speed": 5},
}


def times_inside(track):
    """When each drone first entered the tunnel, and last left it."""
    inside = abs(track["x"]) < HALF
    return inside.argmax(0) / 10, (len(inside) - inside[::-1].argmax(0)) / 10


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("link", [{}, {"delay": 0.2, "loss": 0.2}])
def test_the_first_to_come_goes_first_and_nobody_backs_out(way, link):
    early, late = ((-55 * way, 6), (70 * way, -9)), ((70 * way, 9), (-70 * way, 9))
    track = tracks(start(scenario(early, late, link=link, **TUNNEL)))
    entered, left = times_inside(track)
    assert entered[0] < left[0] <= entered[1] < left[1] < 60


def test_those_that_go_the_same_way_fly_as_one_convoy():
    routes = [((x, y), (-x * 1.3, y)) for x in (-55, 55) for y in (-12, 0, 12)]
    simulation = start(scenario(*routes, **TUNNEL))
    order = np.argsort(times_inside(tracks(simulation))[1]) // 3
    assert (simulation.summary()["not_arrived"], np.count_nonzero(np.diff(order))) == ([], 1)


def test_an_endless_stream_does_not_starve_one_that_waits():
    stream = [((-50 - 25 * k, 0), (380 - 25 * k, 15)) for k in range(13)]
    flown = scenario(((62, -3), (-70, -20)), *stream, time_limit=240, **TUNNEL)
    simulation = start(flown)
    left = times_inside(tracks(simulation))[1]
    assert simulation.summary()["not_arrived"] == []
    assert 0 < np.argsort(left).tolist().index(0) < 8


def test_a_drone_that_has_stopped_outside_loses_its_turn():
    stalled = ((-56, 12), (70, 9), {"freeze_at": 1.5})
    simulation = start(scenario(stalled, ((75, 0), (-70, -20)), time_limit=70, **TUNNEL)).run()
    assert np.isfinite(simulation.monitor.watched["arrival"][1])


def test_dense_mazes_are_solved():
    (row,) = evaluate(["dense-maze"], [PilotChoice()], range(0, 32, 8), workers=1)
    assert (row["collisions"], row["success"]) == (0, 1)

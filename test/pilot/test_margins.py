"""Bounds that suit a real vehicle, and a margin that follows what is measured."""

import numpy as np
import pytest
from flights import HEAD_ON, scenario, start, tracks

from swarm.world.scenario import Airspace
from swarm.world.schema import Safety, VehicleLimits


def margins(flown):
    simulation, seen = start(flown), []
    simulation.run(lambda *_: seen.append(simulation.pilot.own["margin"][0]))
    return np.array(seen)


def test_the_margin_widens_for_a_vehicle_that_is_worse_than_stated():
    stated = {"tracking_error": 0.1, "lag": 0.0}
    assert np.ptp(margins(scenario(HEAD_ON[0], safety=stated))) == 0
    assert np.ptp(margins(scenario(HEAD_ON[0], safety=stated, faults={"lag": 0.6}))) > 0.3


@pytest.mark.parametrize("lag", [0.2, 0.4, 0.6])
def test_a_lone_pilot_s_bounds_keep_lagging_vehicles_apart(lag):
    bounds = Safety.suiting(Airspace().vehicle).given()
    routes = ((-60, 0), (60, 0)), ((60, 0), (-60, 0)), ((0, -60), (0, 60)), ((0, 60), (0, -60))
    tracks(simulation := start(scenario(*routes, safety=bounds, faults={"lag": lag})))
    assert (simulation.summary()["collisions"], simulation.summary()["not_arrived"]) == (0, [])


def test_the_bounds_scale_with_the_vehicle():
    small = Safety.suiting(VehicleLimits(radius=0.06, max_speed=1, max_accel=1))
    assert (small.position_error, small.tracking_error) == pytest.approx((0.02, 0.1))


def test_a_drone_can_always_stop_inside_the_fence_after_its_reaction_time():
    fence = {"x": [-70, 63], "y": [-20, 20]}

    def furthest_stop(reaction):
        track = tracks(start(scenario(HEAD_ON[0], bounds=fence, safety={"reaction": reaction})))
        commanded_at = track["x"] - 0.1 * track["vx"]
        return (commanded_at + 1.0 * track["vx"] + track["vx"] ** 2 / (2 * 5)).max()

    assert furthest_stop(1.0) <= 63 < furthest_stop(0.0)

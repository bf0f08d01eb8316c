"""Drones that cannot have their goal come to rest, name who is in the way, and go on later."""

import numpy as np
import pytest
from flights import box, fly_for, ring, scenario, start, tracks, vectors
from reachability import outcomes

from swarm.messages.protocol import OrderType, Stage
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.rules.verdict import details
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.suite import Family
from swarm.world.fleet import Fleet
from swarm.world.roster import rank

SLOW = {"delay": 0.3, "loss": 0.3}


def converging(count, seed, **settings):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(25, 60, count) * np.exp(1j * rng.uniform(4, 6) * np.arange(count) / count)
    return scenario(*(((at.real, at.imag), (1, 2)) for at in starts), **settings)


def drift(simulation, seconds):
    """The furthest that any drone gets from where it is, in that time."""
    here = vectors(simulation.states)
    places = [vectors(fly_for(simulation, 1)) for _ in range(seconds)]
    return np.linalg.norm(np.array(places) - here, axis=-1).max()


@pytest.mark.parametrize("link", [{}, SLOW])
@pytest.mark.parametrize("tolerance", [1, 2, 3])
def test_five_sent_to_one_point_rest_and_name_the_one_that_has_it(tolerance, link):
    simulation = start(converging(5, tolerance, goal_tolerance=tolerance, link=link))
    distances = np.linalg.norm(vectors(fly_for(simulation, 50), "x y") - (1, 2), axis=1)
    assert drift(simulation, 20) < 0.05
    summary, names = simulation.summary(), np.array(list("abcde"))
    holder = names[distances.argmin()]
    assert (summary["collisions"], distances.min() < tolerance) == (0, True)
    assert summary["blocked_by"] == dict.fromkeys(names[distances > tolerance], holder)
    assert any(
        line.startswith("waiting: ") and f"for {holder}" in line for line in details(summary)
    )


def test_the_next_goes_on_once_the_goal_is_free():
    simulation = start(scenario(((0, 0), (0, 0)), ((40, 0), (0, 0)), goal_tolerance=1))
    assert abs(fly_for(simulation, 20)["x"][0]) < 0.01
    assert simulation.pilot.blockers.tolist() == [-1, rank("a")]
    simulation.pilot.set_goal(0, (0.0, 50.0, simulation.states["z"][0]))
    assert np.linalg.norm(vectors(fly_for(simulation, 5), "x y")[1]) < 1
    assert simulation.pilot.blockers.tolist() == [-1, -1]


@pytest.mark.parametrize("seed", range(3))
def test_drones_that_share_a_pad_land_in_turn(seed):
    errors = {"position_bias": 0.3, "gust": 0.3}
    flown = converging(10, seed, goal_tolerance=1, on_arrival="land", faults=errors, time_limit=60)
    summary = start(flown).run().summary()
    assert (summary["collisions"], summary["not_arrived"]) == (0, [])


def outage(duration=None):
    return {"blackouts": [{"drone": "a", "start": 1, "duration": duration}]}


CUT_OFF = {
    "on the goal": scenario(((50, 0), (50, 0)), ((0, 5), (50, 0)), goal_tolerance=1),
    "in the only door": scenario(
        ((25, 0), (25, 0)),
        ((0, 5), (50, 0)),
        bounds={"x": (-10, 60), "y": (-20, 20)},
        obstacles=[box(24, -20, 26, -4), box(24, 4, 26, 20)],
    ),
    "between two fences": scenario(
        ((25, 0), (25, 0)), ((0, 1), (50, 0)), bounds={"x": (-10, 60), "y": (-3, 3)}
    ),
}


@pytest.mark.parametrize("case", CUT_OFF)
def test_a_drone_waits_for_a_silent_one_until_it_is_heard_again(case):
    routes = [(drone.start, drone.goal) for drone in CUT_OFF[case].drones]
    rest = CUT_OFF[case].model_dump(exclude_unset=True, exclude={"drones"})
    simulation = start(scenario(*routes, **rest, link=outage(50)))
    fly_for(simulation, 25)
    assert drift(simulation, 20) < 0.05
    assert simulation.summary()["blocked_by"] == {"b": "a"}
    simulation.pilot.set_goal(0, (58.0, 0.0, simulation.states["z"][0]))
    fly_for(simulation, 25)
    assert (simulation.summary()["not_arrived"], simulation.summary()["blocked_by"]) == ([], {})


def test_a_goal_at_the_edge_of_a_silent_drones_zone_is_reached_from_its_far_side():
    flown = scenario(((47, 0), (47, 0)), ((0, 0), (50, 0)), link=outage(), time_limit=40)
    assert tracks(simulation := start(flown))["x"][-1, 1] > 50
    assert simulation.summary()["not_arrived"] == []


def test_a_drone_waits_beside_one_that_yields_to_nobody():
    flown = scenario(((50, 0), (50, 0), {"intruder": True}), ((0, 5), (50, 0)), goal_tolerance=1)
    fly_for(simulation := start(flown), 15)
    assert (drift(simulation, 10), simulation.summary()["blocked_by"]) == (0, {"b": "a"})


@pytest.mark.parametrize("case", ["lane", "door", "packed", "maze"])
def test_with_one_radio_dead_all_arrive_that_can_and_the_rest_say_why(case):
    found = outcomes(Family(f"{case}+dead-radio"), range(8000, 8004))
    assert [each for each in found if each.reachable and not each.arrived] == []
    assert [each for each in found if not (each.arrived or each.waits)] == []


def test_five_aircraft_sent_to_one_point_rest_and_still_come_home():
    pads = dict(zip("abcde", (at for at, _ in ring(5, 15)), strict=True))
    fleet = Fleet(
        origin={"latitude": 47, "longitude": 8},
        bounds={"x": [-60, 60], "y": [-60, 60]},
        altitude=6,
        climb_speed=2,
        drones=[{"name": name, "autopilot": "px4", "pad": pad} for name, pad in pads.items()],
    )
    flight = Rehearsal(fleet, Policy(Model()))
    flight.run(2)
    assert flight.order(OrderType.TAKEOFF) == {} and flight.reach(Stage.HOLD, 30)
    assert flight.order(OrderType.GOTO, goal=pads["a"]) == {}
    flight.run(25)
    here = vectors(flight.states())
    flight.run(5)
    assert np.linalg.norm(vectors(flight.states()) - here, axis=1).max() < 0.2
    blockers = [rig.pilot.agent.pilot.blockers[0] for rig in flight.rigs.values()]
    assert blockers == [-1] + 4 * [rank("a")]
    assert flight.order(OrderType.RETURN) == {} and flight.reach(Stage.GROUND, 60)


def test_idle_drones_spread_out_for_one_that_they_pen_against_a_silent_drone():
    family = Family("packed+dead-radio")
    found = outcomes(family, [10, 20, 1018])
    assert [each for each in found if each.reachable and not each.arrived] == []

"""Landings away from home, on ground of another height, and the way back."""

import math

import numpy as np
import pytest
from rehearsals import aloft, fleet_of, parked, place, play, policy, unharmed

from swarm.messages.faults import Fault
from swarm.messages.protocol import Home, OrderType, Stage
from swarm.onboard.orders import upload
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.vehicles.home_store import HomeStore
from swarm.world.missions.plan import Land, MissionPlan, ReturnHome, Takeoff, Waypoint
from swarm.world.origin import Origin

DROP = (30, 0)


def at_the_drop(firmware, gradient):
    """It has landed where the ground is 30 × `gradient` m higher than its pad."""
    flight = Rehearsal(fleet_of(firmware, [(0, 0)]), policy(), slope=(gradient, 0))
    flight.run(2)
    for verb, goal, stage in (
        (OrderType.TAKEOFF, None, Stage.HOLD),
        (OrderType.GOTO, (*DROP, 14), Stage.HOLD),
        (OrderType.LAND, None, Stage.GROUND),
    ):
        assert flight.order(verb, goal=goal) == {}
        assert flight.reach(stage, 35)
    assert place(flight) == pytest.approx([*DROP, 30 * gradient], abs=1)
    return flight


def took_off(flight):
    assert flight.order(OrderType.TAKEOFF) == {}
    return flight.run(20, lambda: flight.stages()["a"] in (Stage.HOLD, Stage.RETURN))


def is_home(flight):
    return flight.reach(Stage.GROUND, 60) and math.dist(place(flight), (0, 0, 0)) < 1.5


@pytest.mark.parametrize(
    ("firmware", "gradient", "restarted"), [("px4", 0.3, "bridge"), ("ardupilot", -0.2, "computer")]
)
def test_home_and_the_frame_outlast_a_take_off_from_other_ground(firmware, gradient, restarted):
    flight = at_the_drop(firmware, gradient)
    getattr(flight.rigs["a"], f"start_{restarted}")()
    flight.run(3)
    assert took_off(flight)
    flight.run(2)
    assert place(flight)[2] == pytest.approx(max(30 * gradient, 0) + 6, abs=0.5)
    assert flight.rigs["a"].pilot.agent.situation.position[2] == pytest.approx(
        place(flight)[2], abs=0.5
    )
    assert flight.order(OrderType.RETURN) == {}
    assert is_home(flight)
    assert took_off(flight)
    flight.run(2)
    assert place(flight)[2] == pytest.approx(6, abs=0.5)
    assert unharmed(flight)


def test_a_half_used_pack_still_reads_so_after_the_bridge_restarts_in_flight():
    flight = at_the_drop("ardupilot", 0)
    rig = flight.rigs["a"]
    rig.emulator.conditions.battery, rig.emulator.conditions.used_before_boot = 60, 40
    flight.run(2)
    assert took_off(flight)
    rig.start_bridge()
    flight.run(3)
    reading = rig.pilot.agent.situation.inputs.signals.vehicle.battery
    assert reading == pytest.approx(rig.emulator.conditions.battery, abs=5)


def test_home_and_the_frame_outlast_a_computer_that_restarts_in_flight():
    flight = at_the_drop("px4", 0.3)
    assert took_off(flight)
    flight.rigs["a"].start_computer()
    flight.run(6)
    assert place(flight)[2] == pytest.approx(15, abs=0.5)
    assert flight.rigs["a"].pilot.agent.situation.position[2] == pytest.approx(15, abs=0.5)


@pytest.mark.parametrize(
    ("origin", "switched_on", "recalled"),
    [(None, 1002, True), (None, 1060, False), (Origin(latitude=1, longitude=2), 1000, False)],
)
def test_a_stored_home_holds_for_one_origin_until_the_autopilot_restarts(
    origin, switched_on, recalled
):
    storage, home = {}, Home(position=(1, 2, 0), altitude=400)
    HomeStore(storage, None).keep(home, 1000)
    assert HomeStore(storage, origin).recall(switched_on) == (home if recalled else None)
    assert not HomeStore({name: kept[:-9] for name, kept in storage.items()}, None).recall(1000)


def test_a_script_does_not_end_while_its_only_drone_stands_at_the_drop():
    items = [Land(number=1, xy=(20, 0)), Takeoff(number=2, z=6), ReturnHome(number=3)]
    flight = parked(pads=[(0, 0)])
    flight.ground.give(*upload("a", MissionPlan(name="drop", items=items)))
    play(flight, {"at": 1, "order": "start a"})
    assert flight.time < 100 and math.dist(place(flight), (0, 0, 0)) < 1.5


def track_of(flight, items):
    """Rows of the places through which a mission takes it."""
    places = []
    flight.ground.give(*upload("a", MissionPlan(name="drop", items=items)))
    flight.watchers.append(lambda *_: places.append(place(flight)))
    play(flight, {"at": 1, "order": "start a"})
    assert unharmed(flight) and math.dist(places[-1], (0, 0, 0)) < 1.5
    return np.array(places)


def test_a_take_off_that_is_drawn_below_the_ground_clears_it_as_the_layer_clears_the_pad():
    flight = at_the_drop("ardupilot", 0.3)
    x, _, z = track_of(flight, [Takeoff(number=1, z=6), ReturnHome(number=2)]).T
    assert z[(x > 5) & (x < 28)].min() > 9 + 6 - 1


def test_a_return_from_below_the_layer_climbs_before_it_sets_off():
    items = [Takeoff(number=1, z=2), Waypoint(number=2, xy=(40, 0), z=2), ReturnHome(number=3)]
    x, _, z = track_of(parked(pads=[(0, 0)]), items).T
    back = (np.arange(len(x)) > x.argmax()) & (x > 5) & (x < 37)
    assert z[back].min() > 6 - 1


def test_a_low_battery_at_the_drop_leaves_only_the_way_home():
    flight = at_the_drop("px4", 0.1)
    flight.order(OrderType.RETURN)
    assert "away from home" in flight.rigs["a"].faults[Fault.ABANDONED]
    conditions = flight.rigs["a"].emulator.conditions
    conditions.battery = 16
    flight.run(1.5)
    assert "low battery" in flight.order(OrderType.TAKEOFF)["a"]
    conditions.battery = 26
    flight.run(1.5)
    assert took_off(flight)
    assert is_home(flight)


def test_it_turns_back_while_the_battery_covers_the_way_home():
    flight = aloft("ardupilot", [(0, 0)], bounds={"x": [-20, 600], "y": [-20, 20]})
    conditions = flight.rigs["a"].emulator.conditions
    conditions.battery, conditions.endurance = 75, 100  # at return_at it would be 200 m out
    play(flight, {"at": 0, "order": "goto a --to 500 0"}, seconds=1)
    assert flight.reach(Stage.RETURN, 60)
    assert place(flight)[0] > 60
    assert is_home(flight)
    assert conditions.battery > 10


def test_the_way_home_counts_the_zones_that_it_has_to_go_round():
    strip = {"polygon": [(-70, 14), (90, 14), (90, 16), (-70, 16)]}
    flight = aloft("px4", [(0, 0)], obstacles=[strip], bounds={"x": [-60, 130], "y": [-20, 60]})
    conditions = flight.rigs["a"].emulator.conditions
    conditions.endurance = 120  # return_at would leave it 18 s for up to 200 m
    flight.order(OrderType.GOTO, goal=(0, 30))
    assert flight.reach(Stage.RETURN, 90)
    assert is_home(flight)


def test_it_comes_down_from_high_over_its_pad_before_the_battery_runs_out():
    flight = aloft("px4", [(0, 0)], climb_speed=1, vehicle={"max_climb": 5})
    conditions = flight.rigs["a"].emulator.conditions
    conditions.endurance = 80  # return_at would leave it 24 s
    flight.order(OrderType.GOTO, goal=(0, 0, 40))
    assert flight.reach(Stage.GROUND, 80)
    assert conditions.battery > 5


def test_a_rehearsal_reports_a_flight_into_a_hill():
    flight = Rehearsal(fleet_of("px4", [(0, 0)]), policy(), slope=(0.3, 0))
    orders = {"at": 2, "order": "takeoff a"}, {"at": 14, "order": "goto a --to 60 0"}
    play(flight, *orders, seconds=30)
    assert flight.accidents[0].message.startswith("a hit the ground at 4.")

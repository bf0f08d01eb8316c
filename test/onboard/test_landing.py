"""A landing always finishes, and nothing on a topic overrules it."""

import math

import pytest
from rehearsals import aloft, both, fleet_of, place, play, policy, speed, unharmed

from swarm.messages.faults import Fault
from swarm.messages.motion import encode_goal
from swarm.messages.protocol import OrderType, Stage
from swarm.sim.rehearsal.drill import fly_drill
from swarm.sim.rehearsal.rehearsal import Rehearsal

NEAR = ((0, 0), (8, 0))


def stream_goals(flight, name="a"):
    """A publisher whose goal moves on every tick."""
    rig = flight.rigs[name]
    flight.watchers.append(
        lambda now, _: rig.publish(f"/{name}/goal", encode_goal(rig.stamp(), 60, now % 20))
    )


@both
@pytest.mark.parametrize("fault", [{"accuracy": 4}, {"radio": False}])
def test_drones_whose_margins_overlap_still_land(firmware, fault):
    flight = aloft(firmware, NEAR)
    play(
        flight, {"at": 0, "order": "land all"}, {"at": 0.4, "drones": ["all"], **fault}, seconds=30
    )
    assert flight.landed() == ["a", "b"]
    assert unharmed(flight)


@both
def test_a_low_battery_lands_a_formation_whose_radios_are_dead(firmware):
    flight = aloft(firmware, NEAR)
    play(
        flight,
        {"at": 0, "order": "formation all --to 60 0"},
        {"at": 8, "drones": ["all"], "radio": False},
        {"at": 10, "drones": ["all"], "battery": 12},
        seconds=35,
    )
    assert flight.landed() == ["a", "b"]
    assert unharmed(flight)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_a_fleet_with_the_closest_legal_pads_lands(seed):
    fleet = fleet_of("px4", [(0, 0), (5.2, 0), (0, 5.2), (5.2, 5.2)])
    flight = Rehearsal.typical(fleet, policy(), seed)
    assert [step.problem for step in fly_drill(flight) if step.problem] == []
    assert flight.landed() == fleet.names
    assert unharmed(flight)


def over_a_landed_drone():
    flight = aloft("px4", ((0, 0), (15, 0)))
    flight.order(OrderType.LAND, ["b"])
    assert flight.reach(Stage.GROUND, 20, ["b"])
    flight.order(OrderType.GOTO, ["a"], (15, 0))
    assert flight.reach(Stage.HOLD, 20, ["a"])
    return flight


@pytest.mark.parametrize(
    "faults",
    [
        [{"at": 0, "accuracy": 3.5, "battery": 12}],
        [{"at": 0, "radio": False, "battery": 9}],
        [{"at": 6, "battery": 2}],
        [{"at": 6, "fix": False}],
        [{"at": 6, "computer": False, "battery": 6}],
    ],
)
def test_no_fault_brings_a_drone_down_on_one_that_has_landed(faults):
    flight = over_a_landed_drone()
    play(flight, *(each | {"drones": ["a"]} for each in faults), seconds=45)
    assert flight.landed() == ["a", "b"]
    assert math.dist(place(flight), place(flight, 1)) > 1.5


def test_a_drone_that_was_never_switched_on_is_taken_to_stand_on_its_pad():
    flight = Rehearsal(fleet_of("px4", ((0, 0), (15, 0))), policy())
    orders = [(3, "excuse b"), (4, "takeoff a"), (15, "goto a --to 15 0"), (22, "land a")]
    off = {"at": 0, "drones": ["b"], "computer": False}
    play(flight, off, *({"at": at, "order": words} for at, words in orders), seconds=60)
    assert flight.landed() == ["a", "b"]
    assert 3 < math.dist(place(flight), place(flight, 1)) < 8


@both
def test_a_descent_goes_on_when_its_pilot_dies(firmware):
    flight = aloft(firmware, [(0, 0)], altitude=12)
    pilot = [{"at": at, "drones": "a", "pilot": up} for at, up in ((2, False), (3, True))]
    play(flight, {"at": 0, "order": "land a"}, *pilot, seconds=30)
    assert flight.landed() == ["a"]


def test_land_is_obeyed_while_the_autopilot_s_failsafe_flies():
    flight = aloft("px4", [(0, 0)], altitude=12)
    fix = [{"at": at, "drones": "a", "fix": up} for at, up in ((0, False), (9, True))]
    player = play(flight, *fix, {"at": 7, "order": "land a"}, seconds=35)
    assert (player.refusals(player.given[0]), flight.landed()) == ({}, ["a"])


def test_a_fast_aircraft_is_named_early_and_dodged():
    flight = aloft(pads=[(0, 0)])
    began, heli = flight.time, {"name": "G-ABCD", "position": [-800, 0, 6], "velocity": [40, 0, 0]}
    play(flight, {"at": 0, "aircraft": heli}, {"at": 24, "order": "hold"}, seconds=24)
    assert flight.faults["a", Fault.OTHER_AIRCRAFT][0] - began < 1
    assert flight.monitor.aircraft.closest["G-ABCD"].distance > 8


@pytest.mark.parametrize(
    ("verb", "stage"),
    [
        (OrderType.HOLD, Stage.HOLD),
        (OrderType.LAND, Stage.GROUND),
        (OrderType.RETURN, Stage.GROUND),
    ],
)
def test_an_order_to_stop_outranks_a_stream_of_goals(verb, stage):
    stream_goals(flight := aloft(pads=[(0, 0)]))
    flight.run(5)
    assert speed(flight) > 3
    assert flight.order(verb) == {}
    assert flight.reach(stage, 40)
    flight.run(5)
    assert flight.stages() == {"a": stage}
    assert speed(flight) < 0.2


def test_resume_gives_a_held_drone_back_to_the_topic():
    stream_goals(flight := aloft(pads=[(0, 0)]))
    flight.order(OrderType.HOLD)
    flight.run(4)
    assert flight.order(OrderType.RESUME) == {}
    assert flight.run(5, lambda: speed(flight) > 3)


@pytest.mark.parametrize("held", [False, True])
def test_a_low_battery_outranks_a_stream_of_goals_and_a_hold(held):
    stream_goals(flight := aloft(pads=[(0, 0)]))
    flight.run(4)
    if held:
        flight.order(OrderType.HOLD)
    flight.rigs["a"].emulator.conditions.battery = 25
    flight.run(1)
    assert flight.order(OrderType.HOLD) == {"a": "low battery: it can only return or land"}
    assert flight.reach(Stage.GROUND, 45)
    assert math.dist(place(flight), (0, 0, 0)) < 2


def test_a_stranger_is_named_and_blocks_no_landing_once_its_track_has_ended():
    flight = aloft(pads=[(0, 0)])
    stranger = {"name": "heli", "position": [9, 0, 6], "duration": 2}
    play(flight, {"at": 0, "aircraft": stranger}, {"at": 3, "order": "land all"}, seconds=30)
    assert flight.faults["a", Fault.OTHER_AIRCRAFT][1].startswith("heli at 9 m")
    assert flight.landed() == ["a"]


def test_a_misspelled_name_is_not_excused():
    refusals = aloft(pads=NEAR).order(OrderType.EXCUSE, ["a"], absent="bb")
    assert refusals == {"a": "no aircraft is named bb; the fleet has a, b"}


def test_a_drone_names_the_one_that_has_its_goal():
    flight = aloft(pads=((0, 0), (20, 0)))
    play(flight, {"at": 0, "drones": ["b"], "pilot": False}, seconds=1)
    flight.order(OrderType.GOTO, ["a"], (20, 0))
    flight.run(35)
    assert flight.rigs["a"].faults[Fault.BLOCKED] == "by b"
    assert speed(flight) < 0.2


def test_an_order_goes_on_after_the_autopilot_s_own_failsafe():
    flight = aloft("px4", [(0, 0)])
    bridge = [{"at": at, "drones": ["a"], "bridge": up} for at, up in ((3, False), (6, True))]
    play(flight, {"at": 0, "order": "goto a --to 40 0"}, *bridge, seconds=25)
    assert math.dist(place(flight), (40, 0, 6)) < 2

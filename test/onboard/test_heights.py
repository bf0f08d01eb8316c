"""Aircraft on different heights, judged by their true positions."""

import math
from unittest import mock

import pytest
from rehearsals import aloft, both, fleet_of, parked, place, play, policy, unharmed

from swarm.messages.faults import Fault
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import encode_odometry
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard.surroundings import Surroundings
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.fleet import load_fleet
from swarm.world.records import Phase

QUICK = {"vehicle": {"max_climb": 3}, "climb_speed": 3}


def fly_to(flight, **goals):
    for name, goal in goals.items():
        assert flight.order(OrderType.GOTO, [name], goal) == {}
    assert flight.reach(Stage.HOLD, 45, list(goals))


def untouched(flight):
    return unharmed(flight) and not flight.monitor.summary()["downwash_breaches"]


def apart(flight):
    return math.dist(place(flight)[:2], place(flight, 1)[:2])


def passing(firmware="px4", pads=((0, 0), (20, 0), (-30, 0)), lead=9.0):
    """a flies 18 m over b, and is `lead` m short of it. It takes about 9 m to stop."""
    flight = aloft(firmware, pads, **QUICK)
    fly_to(flight, a=(0, 0, 24))
    flight.order(OrderType.GOTO, ["a"], (60, 0, 24))
    assert flight.run(10, lambda: apart(flight) < lead)
    return flight


def stacked(pads=((0, 0), (12, 0))):
    """a holds 16 m over b, as neither would choose to."""
    flight = aloft("px4", pads, **QUICK)
    with mock.patch.object(Surroundings, "exposure", return_value=""):
        fly_to(flight, a=(12, 0, 22))
    assert apart(flight) < 2
    return flight


@pytest.mark.parametrize(
    ("height", "accuracy", "ignored"), [(22, 0.6, True), (11, 0.6, False), (22, 2.9, False)]
)
def test_drones_ignore_each_other_only_beyond_their_errors_of_height(height, accuracy, ignored):
    flight, gaps = aloft("px4", ((0, 0), (16, 0)), **QUICK), []
    for rig in flight.rigs.values():
        rig.emulator.conditions.accuracy = accuracy
    fly_to(flight, a=(0, 0, height))
    agents = [rig.pilot.agent for rig in flight.rigs.values()]
    flight.watchers.append(
        lambda *_: gaps.append(math.dist(*(a.situation.position[:2] for a in agents)))
    )
    fly_to(flight, a=(30, 0, height), b=(-10, 0))
    assert min(gaps) < 3.5 if ignored else min(gaps) > 4.9  # the policy may still ease aside
    assert place(flight)[2] == pytest.approx(height, abs=0.5)


def test_a_drone_that_lands_from_over_another_does_not_come_down_on_it():
    flight = stacked()
    play(flight, {"at": 0, "order": "land a"}, seconds=30)
    assert flight.landed() == ["a"]
    assert untouched(flight)


def test_two_that_are_stacked_both_land_with_no_radio():
    flight = stacked()
    deaf, low = {"at": 0, "radio": False}, {"at": 2, "battery": 10}
    play(flight, *(each | {"drones": ["all"]} for each in (deaf, low)), seconds=50)
    assert flight.landed() == ["a", "b"]
    assert untouched(flight)


@pytest.mark.parametrize("fault", [{"fix": False}, {"computer": False, "battery": 6}])
def test_a_drone_gets_out_from_under_one_that_its_autopilot_lands(fault):
    flight = stacked(((0, 0), (12, 0), (-30, 0)))
    play(flight, {"at": 0, "drones": ["a"], **fault}, seconds=0.2)
    assert flight.run(50, lambda: "a" in flight.landed())
    assert untouched(flight)


def test_a_drone_that_holds_leaves_the_column_to_one_that_comes_and_then_goes_back():
    flight = aloft("px4", ((0, 0), (12, 0)), **QUICK)
    fly_to(flight, a=(12, 0, 22))
    flight.run(3)
    assert math.dist(place(flight), (12, 0, 22)) < 1.5
    assert apart(flight) > 3.5
    assert flight.rigs["b"].faults == {Fault.COLUMN_BLOCKED: "by a"}
    fly_to(flight, a=(30, 0, 22))
    flight.run(5)
    assert math.dist(place(flight, 1), (12, 0, 6)) < 1.5
    assert not flight.rigs["b"].faults


@pytest.mark.parametrize(
    "faults",
    [
        {"a": {"fix": False}, "b": {"fix": False}},
        {"a": {"fix": False, "radio": False}, "b": {"fix": False, "radio": False}},
        {"a": {"fix": False}, "b": {"computer": False, "battery": 6}},
        {"a": {"computer": False, "battery": 6}, "b": {"fix": False}},
    ],
)
def test_two_in_one_column_that_fail_together_land_apart(faults):
    flight = stacked()
    play(flight, *({"at": 0, "drones": [name]} | each for name, each in faults.items()))
    assert apart(flight) > 3
    assert untouched(flight)


@both
def test_two_that_lose_their_fix_as_one_passes_over_land_apart(firmware):
    flight = passing(firmware, ((0, 0), (20, 0)), lead=8)
    play(flight, {"at": 0, "drones": ["all"], "fix": False})
    assert apart(flight) > 3
    assert untouched(flight)


@pytest.mark.parametrize("mast", [[], [{"center": (20, 0), "radius": 1.5, "height": 8}]])
def test_a_drone_that_loses_its_fix_leaves_what_stands_below(mast):
    flight = parked("px4", ((0, 0), (20, 30 if mast else 0)), obstacles=mast, **QUICK)
    play(flight, {"at": 0, "order": "takeoff a"}, {"at": 9, "order": "hold a"}, seconds=10)
    fly_to(flight, a=(0, 0, 18))
    flight.order(OrderType.GOTO, ["a"], (60, 0, 18))
    flight.run(10, lambda: place(flight)[0] > 12)
    play(flight, {"at": 0, "drones": ["a"], "fix": False})
    assert math.dist(place(flight)[:2], (20, 0)) > 2.5
    assert untouched(flight)


def test_a_drone_does_not_land_under_one_that_has_no_computer():
    flight = stacked(((0, 0), (12, 0), (-30, 0)))
    events = {"at": 0, "drones": ["a"], "computer": False}, {"at": 1, "order": "land b"}
    with mock.patch.object(Surroundings, "exposure", return_value=""):
        play(flight, *events, seconds=20)
    assert flight.landed() == ["b"]
    assert apart(flight) > 3


def test_under_motion_capture_no_drone_passes_over_another():
    lab = load_fleet("lab")
    bounds = lab.bounds.model_copy(update={"z": (0.1, 4.0)})
    flight = Rehearsal(
        lab.model_copy(update={"drones": lab.drones[:2], "bounds": bounds}), policy()
    )
    upper, lower = flight.fleet.names
    play(flight, {"at": 2, "order": "takeoff all"}, seconds=12)
    start, middle, gaps = place(flight), place(flight, 1), []
    fly_to(flight, **{upper: (*start[:2], 3)})
    flight.watchers.append(lambda *_: gaps.append(apart(flight)))
    flight.order(OrderType.GOTO, [upper], (*middle[:2], 3))
    flight.run(15)
    assert 2 * lab.limits(lower).radius < min(gaps) < 0.8 * gaps[0]


def test_a_drone_flies_round_the_column_below_a_silent_one():
    flight, gaps = aloft("px4", ((0, 0), (20, 0), (0, -30)), **QUICK), []
    fly_to(flight, b=(20, 0, 24))
    flight.medium.down.add("b")
    flight.watchers.append(
        lambda *_: gaps.append(math.dist(place(flight)[:2], place(flight, 1)[:2]))
    )
    fly_to(flight, a=(40, 0))
    assert min(gaps) > 4


def test_the_filter_stops_a_descent_over_an_aircraft_that_appears_below():
    flight = aloft("px4", [(0, 0)], altitude=40, climb_speed=3, other_aircraft={"give_way": False})
    rig, reasons, gaps = flight.rigs["a"], set(), []
    said = Description("hoverer", 0.5, phase=Phase.UNYIELDING)

    def hover(*_):
        rig.hear("/fleet", encode_description(rig.stamp(), said))
        rig.hear("/traffic", encode_odometry(rig.stamp(), "hoverer", (0, 0, 20, 0, 0, 0, 0)))
        reasons.add(rig.pilot.outputs.reason)
        gaps.append(math.dist(place(flight), (0, 0, 20)))

    flight.order(OrderType.LAND)
    flight.run(2)
    flight.watchers.append(hover)
    assert flight.reach(Stage.GROUND, 45)
    assert "traffic" in reasons
    assert min(gaps) > 3


@both
def test_the_floor_binds_goals_but_no_take_off_or_landing(firmware):
    flight = aloft(firmware, [(0, 0)], bounds={"x": [-20, 20], "y": [-20, 20], "z": [3, 12]})
    assert "the floor, 3 m" in flight.order(OrderType.GOTO, goal=(0, 0, 2))["a"]
    fly_to(flight, a=(5, 0, 12))
    assert 9 < place(flight)[2] < 12
    play(flight, {"at": 0, "order": "return a"}, seconds=30)
    assert flight.landed() == ["a"]
    assert unharmed(flight)
    assert ("a", Fault.STRAYING) not in flight.faults


def test_a_goal_on_the_ground_or_over_the_default_ceiling_is_refused():
    flight = parked(pads=[(0, 0)])
    for z in (0, 121):
        assert "the ceiling, 120 m" in flight.order(OrderType.GOTO, goal=(0, 0, z))["a"]


def test_a_fleet_s_defaults_for_height():
    field, high, lab = fleet_of(), fleet_of(altitude=115), load_fleet("lab")
    assert [fleet.airspace().fence()[2, 1] for fleet in (field, high)] == [120, 125]
    assert [fleet.airspace().safety.height_error for fleet in (field, lab)] == [3, 0.03]
    assert [fleet.limits("a").climb for fleet in (field, fleet_of(**QUICK), lab)] == [2, 3, 0.4]


def test_a_formation_flies_to_a_height():
    flight = aloft("px4", ((0, 0), (0, 8)))
    play(flight, {"at": 0, "order": "formation all --to 30 4 14"}, seconds=1)
    assert flight.reach(Stage.HOLD, 40)
    assert [place(flight, k)[2] for k in (0, 1)] == pytest.approx([14, 14], abs=0.5)

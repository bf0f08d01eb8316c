"""Whole aircraft in simulated time: pilot, bridge and emulated autopilot."""

import math
import random

import numpy as np
import pytest
from rehearsals import aloft, both, fleet_of, parked, place, policy, speed

from swarm.messages import protocol
from swarm.messages.faults import Fault
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import encode_goal
from swarm.messages.protocol import NodeFaults, Order, OrderType, Stage
from swarm.sim.rehearsal.drill import fly_drill
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.fleet import Fleet, load_fleet
from swarm.world.records import Phase


def head_on(firmware="px4"):
    """a and b at speed, about 25 m apart and closing."""
    flight = aloft(firmware, ((0, 0), (50, 0)))
    flight.order(OrderType.GOTO, ["a"], (50, 0))
    flight.order(OrderType.GOTO, ["b"], (0, 0))
    flight.run(4)
    assert speed(flight) > 3
    return flight, flight.rigs["a"], flight.time


def named_within_a_second(flight, name, fault, start):
    return flight.faults[name, fault][0] - start <= 1.0


def watch_columns(flight):
    """Returns a list that gathers the least horizontal distance between airborne drones."""
    gaps = []

    def watch(_, states):
        up = states[states["phase"] != Phase.LANDED]
        apart = np.hypot(up["x"][:, None] - up["x"], up["y"][:, None] - up["y"])
        gaps.append(apart[np.triu_indices(len(up), 1)].min(initial=math.inf))

    flight.watchers.append(watch)
    return gaps


@pytest.mark.parametrize(("name", "delay", "loss"), [("field", 0.15, 0.2), ("lab", 0.0, 0.0)])
def test_a_shipped_fleet_flies_the_drill(name, delay, loss):
    fleet = load_fleet(name)
    flight = Rehearsal(fleet, policy(), delay, loss)
    gaps = watch_columns(flight)
    steps = {step.name: step.problem for step in fly_drill(flight)}
    assert steps == dict.fromkeys(
        ["take off", "spread out", "cross", "formation", "return and land"], ""
    )
    for index, drone in enumerate(fleet.drones):
        assert math.dist(place(flight, index), (*drone.pad, 0)) < fleet.goal_tolerance
    assert min(gaps) > 2 * (fleet.vehicle.radius + fleet.safety.position_error)
    assert flight.monitor.summary()["collisions"] == 0


@both
def test_a_hover_keeps_its_place_in_wind(firmware):
    flight = aloft(firmware, [(0, 0)])
    flight.rigs["a"].emulator.airframe.gust[:] = (0.4, -0.4, 0)
    flight.run(25)
    error = flight.rigs["a"].emulator.position_error
    assert place(flight) == pytest.approx([0, 0, 6], abs=0.4 + error)


@both
def test_nothing_arms_by_itself(firmware):
    flight = parked(firmware, [(0, 0)])
    rig = flight.rigs["a"]
    assert flight.order(OrderType.GOTO, goal=(5, 5)) == {"a": "it has not taken off"}
    rig.publish("/a/goal", encode_goal(0, 5, 5))
    for verb in (OrderType.HOLD, OrderType.RETURN, OrderType.LAND, OrderType.RESUME):
        flight.order(verb)
        assert not flight.run(2, lambda: rig.emulator.armed or rig.emulator.mode != "manual")


def test_a_repeated_or_overtaken_takeoff_order_does_not_arm():
    flight = parked("px4", [(0, 0)])
    takeoff = Order(verb="takeoff", drones=["a"], given=100)
    hold = Order(verb="hold", drones=["a"], given=102)
    late = Order(verb="takeoff", drones=["a"], given=101)
    for order in (takeoff, hold, takeoff, late):
        flight.rigs["a"].publish("/orders", protocol.encode(0, order))
    assert not flight.run(5, lambda: flight.rigs["a"].emulator.armed)


def test_takeoff_waits_for_every_peer_but_not_for_ever():
    flight = parked()
    flight.medium.down.add("b")
    flight.rigs["a"].start_computer()  # so that it has never heard b
    flight.run(2)
    flight.order(OrderType.TAKEOFF, ["a"])
    assert not flight.run(31, lambda: flight.rigs["a"].emulator.armed)
    assert flight.stages()["a"] is Stage.GROUND
    flight.order(OrderType.TAKEOFF, ["a"])
    assert flight.order(OrderType.EXCUSE, ["a"], absent="b") == {}
    assert flight.reach(Stage.HOLD, 20, ["a"])


def test_a_drone_that_is_heard_cannot_be_excused():
    assert parked().order(OrderType.EXCUSE, ["a"], absent="b") == {"a": "b is still heard"}


def test_takeoff_waits_until_the_drone_overhead_has_left():
    flight = parked(pads=[(0, 0), (15, 0)])
    gaps = watch_columns(flight)
    flight.order(OrderType.TAKEOFF, ["b"])
    flight.reach(Stage.HOLD, 20, ["b"])
    flight.order(OrderType.GOTO, ["b"], (0.5, 0))
    assert flight.reach(Stage.HOLD, 20, ["b"])
    flight.rigs["b"].pilot = None  # or else it would move aside by itself
    flight.order(OrderType.TAKEOFF, ["a"])
    assert not flight.run(5, lambda: flight.rigs["a"].emulator.armed)
    flight.rigs["b"].start_pilot()
    flight.run(1)
    flight.order(OrderType.GOTO, ["b"], (15, 0))
    assert flight.reach(Stage.HOLD, 30, ["a"])
    assert flight.faults["a", Fault.COLUMN_BLOCKED][1] == "by b"
    assert min(gaps) > 4.5


def test_a_landed_drone_blocks_its_pad_even_when_switched_off():
    flight = parked(pads=[(0, 0), (15, 0)])
    flight.order(OrderType.TAKEOFF, ["a"])
    flight.reach(Stage.HOLD, 20, ["a"])
    flight.medium.down.add("b")
    flight.order(OrderType.GOTO, ["a"], (15, 1))
    assert flight.reach(Stage.HOLD, 20, ["a"])
    flight.order(OrderType.LAND, ["a"])
    assert flight.reach(Stage.GROUND, 40, ["a"])
    assert math.dist(place(flight), place(flight, 1)) > 4.5


@both
def test_hold_stops_a_descent(firmware):
    flight = aloft(firmware, [(0, 0)], altitude=12)
    flight.order(OrderType.LAND)
    assert flight.run(10, lambda: place(flight)[2] < 8)
    flight.order(OrderType.HOLD)
    flight.run(8)
    assert place(flight) == pytest.approx([0, 0, 8 - 1.25], abs=0.8)  # less the way that it brakes
    flight.order(OrderType.GOTO, goal=(20, 0))
    assert flight.run(10, lambda: speed(flight) > 0.3)
    assert place(flight)[2] > 9


def test_goals_are_checked_and_zones_are_flown_round():
    flight = aloft("px4", [(0, 0)], obstacles=[{"center": (20, 0), "radius": 6}])
    assert "no-fly" in flight.order(OrderType.GOTO, goal=(20, 1))["a"]
    assert "fence" in flight.order(OrderType.GOTO, goal=(0, 61))["a"]
    flight.rigs["a"].publish("/a/goal", encode_goal(0, 40, 0, z=0))
    assert flight.reach(Stage.HOLD, 40)
    assert place(flight) == pytest.approx([40, 0, 6], abs=1)
    assert flight.monitor.summary()["collisions"] == 0


@both
def test_a_human_keeps_control_and_is_given_way(firmware):
    flight = aloft(firmware, [(0, 0), (25, 0)])
    gaps, emulator = watch_columns(flight), flight.rigs["a"].emulator
    emulator.switch("manual")
    emulator.conditions.sticks = (0, 3, 0)
    assert flight.reach(Stage.MANUAL, 1.3, ["a"])
    emulator.conditions.battery = 12
    for verb in (OrderType.HOLD, OrderType.LAND, OrderType.RESUME, OrderType.TAKEOFF):
        assert "manual control" in flight.order(verb, ["a"])["a"]
        assert not flight.run(3.5, lambda: emulator.mode != "manual")
    assert place(flight)[0] > 35
    assert min(gaps) > 3
    emulator.conditions.battery = 90
    flight.run(1)
    assert emulator.switch("offboard")
    flight.run(8)
    assert flight.stages()["a"] is Stage.HOLD
    assert speed(flight) < 0.2


@both
def test_a_human_can_take_over_a_landing(firmware):
    flight = aloft(firmware, [(0, 0)])
    emulator = flight.rigs["a"].emulator
    flight.order(OrderType.LAND)
    assert flight.run(15, lambda: emulator.mode == "land")
    emulator.switch("manual")
    assert not flight.run(5, lambda: emulator.mode != "manual")


@both
def test_a_crashed_pilot_is_held_and_spoken_for(firmware):
    flight, rig, start = head_on(firmware)
    rig.pilot = None
    flight.run(5)
    stopped = place(flight)
    rig.emulator.airframe.gust[:] = (0.2, 0, 0)
    assert flight.reach(Stage.HOLD, 30, ["b"])
    assert named_within_a_second(flight, "a", Fault.STALE_PILOT, start)
    assert math.dist(place(flight), stopped) < 0.6
    assert ("b", Fault.LOST_PEER) not in flight.faults
    rig.start_pilot()
    assert flight.reach(Stage.HOLD, 1)
    flight.order(OrderType.LAND)
    assert flight.reach(Stage.GROUND, 30)
    assert flight.monitor.summary()["min_separation"] > 3


@both
def test_a_crashed_bridge_leaves_the_autopilot_to_stop(firmware):
    flight, rig, start = head_on(firmware)
    rig.bridge = None
    flight.run(6)
    assert speed(flight) < 0.2
    assert named_within_a_second(flight, "a", Fault.LOST_BRIDGE, start)
    rig.start_bridge()
    flight.run(3)
    assert flight.order(OrderType.RESUME, ["a"]) == {}
    assert flight.reach(Stage.HOLD, 40)
    assert rig.emulator.mode == "offboard"
    assert flight.monitor.summary()["min_separation"] > 3


def unplug(flight, rig):
    rig.cable.trouble = "unplugged"


def lose_fix(flight, rig):
    rig.emulator.conditions.has_fix = False


def jump(flight, rig):
    rig.emulator.conditions.error = (2.5, 0, 0)


def degrade(flight, rig):
    rig.emulator.conditions.accuracy = 4.0


def go_off_air(flight, rig):
    flight.medium.down.add(rig.name)


@both
@pytest.mark.parametrize(
    ("cause", "fault"),
    [
        (unplug, Fault.LOST_AUTOPILOT),
        (lose_fix, Fault.POOR_ACCURACY),
        (jump, Fault.POSITION_JUMP),
        (degrade, Fault.POOR_ACCURACY),
        (go_off_air, Fault.LOST_LINK),
    ],
)
def test_each_fault_is_named_and_stops_the_drone(firmware, cause, fault):
    flight, rig, start = head_on(firmware)
    before = speed(flight)
    cause(flight, rig)
    if cause is jump:  # it flies on once the estimate has settled
        assert flight.run(3, lambda: speed(flight) < before / 2)
    else:
        assert flight.run(5, lambda: speed(flight) < 0.3)
    flight.run(4)
    assert named_within_a_second(flight, "a", fault, start)
    assert flight.monitor.summary()["min_separation"] > 3


def test_two_that_lose_each_other_hold_although_a_third_hears_both():
    flight = aloft("px4", [(0, 0), (50, 0), (25, 40)])
    flight.order(OrderType.GOTO, ["a"], (50, 0))
    flight.order(OrderType.GOTO, ["b"], (0, 0))
    flight.run(3)
    flight.medium.cut = {("a", "b"), ("b", "a")}
    flight.run(8)
    assert max(speed(flight, 0), speed(flight, 1)) < 0.2
    assert flight.faults["a", Fault.LOST_LINK][1] == "c hears b, and this drone does not"
    flight.medium.cut = set()
    assert flight.reach(Stage.HOLD, 30)
    assert flight.monitor.summary()["min_separation"] > 3


def test_reported_accuracy_widens_the_margin():
    flight = aloft()
    flight.rigs["a"].emulator.conditions.accuracy = 2.5
    flight.run(1)
    said = flight.rigs["b"].pilot.inputs.neighbors.descriptions["a"]
    assert said.margin == pytest.approx(2.5 + 1.0, abs=0.05)


@pytest.mark.parametrize("step", [-10, 10])
def test_a_clock_that_jumps_is_named_and_harmless(step):
    flight, _, start = head_on()
    for rig in flight.rigs.values():
        rig.clock += step
    assert flight.reach(Stage.HOLD, 30)
    assert named_within_a_second(flight, "a", Fault.CLOCK_JUMP, start)
    assert place(flight) == pytest.approx([50, 0, 6], abs=1)
    assert flight.monitor.summary()["min_separation"] > 3


def test_a_low_battery_returns_round_the_others():
    flight = aloft("ardupilot", [(0, 0), (20, 10)])
    flight.order(OrderType.GOTO, ["a"], (40, 0))
    flight.reach(Stage.HOLD, 30)
    flight.order(OrderType.GOTO, ["b"], (20, 0))
    flight.reach(Stage.HOLD, 30)
    conditions = flight.rigs["a"].emulator.conditions
    conditions.battery = 29
    assert flight.reach(Stage.RETURN, 1, ["a"])
    conditions.battery = 35
    assert "low battery" in flight.order(OrderType.GOTO, ["a"], (50, 0))["a"]
    assert flight.reach(Stage.GROUND, 60, ["a"])
    assert place(flight) == pytest.approx([0, 0, 0], abs=1)
    assert flight.monitor.summary()["min_separation"] > 3


@pytest.mark.parametrize("frozen", [True, False])
def test_a_lost_or_frozen_pose_is_stale(frozen):
    flight = Rehearsal(load_fleet("lab"), policy())
    flight.run(3)
    flight.faults.clear()
    rig = flight.rigs["a"]
    rig.tracked = frozen
    rig.emulator.airframe.mocap_pose = lambda _: ((-1.2, -1.0, 0.0), (0.0, 0.0, 0.0, 1.0))
    flight.run(0.7)
    assert "missing or frozen" in flight.faults["a", Fault.STALE_STATE][1]


def test_a_sensor_that_falls_silent_stops_the_drone():
    fleet = fleet_of(pads=[(0, 0)]).model_dump(exclude_unset=True)
    fleet["drones"][0]["sensor"] = {"kind": "scan", "topic": "scan", "range": 30}
    flight = Rehearsal(Fleet(**fleet), policy())
    rig = flight.rigs["a"]

    def report(faults):
        rig.publish(
            "/a/faults", protocol.encode(rig.stamp(), NodeFaults(node="map", faults=faults))
        )

    flight.run(2)
    assert "stale sensor" in flight.order(OrderType.TAKEOFF)["a"]
    flight.watchers.append(lambda *_: report({}))
    flight.run(0.3)
    flight.order(OrderType.TAKEOFF)
    flight.reach(Stage.HOLD, 20)
    flight.order(OrderType.GOTO, goal=(80, 0))
    assert flight.run(5, lambda: speed(flight) > 3)
    flight.watchers.clear()
    report({Fault.STALE_SENSOR: "nothing on /a/scan"})
    assert flight.run(4, lambda: speed(flight) < 0.2)


@pytest.mark.parametrize(
    ("firmware", "stock"),
    [
        ("px4", {"NAV_RCL_ACT": 2}),
        ("px4", {"COM_OBL_RC_ACT": 0}),
        ("px4", {"COM_OF_LOSS_T": 1.0}),
        ("px4", {"COM_FLTT_LOW_ACT": 3}),
        ("ardupilot", {"FS_DR_ENABLE": 2}),
        ("ardupilot", {"PSC_JERK_XY": 5.0}),
        ("ardupilot", {"GUID_TIMEOUT": 3.0}),
        ("ardupilot", {"FS_THR_ENABLE": 1}),
        ("ardupilot", {"WPNAV_ACCEL": 100.0}),
    ],
)
def test_unsafe_parameters_keep_it_on_the_ground(firmware, stock):
    flight = parked(firmware, [(0, 0)])
    flight.rigs["a"].emulator.parameters |= stock
    flight.run(6)
    assert f"unsafe parameters: {next(iter(stock))}" in flight.order(OrderType.TAKEOFF)["a"]


@both
def test_a_refusal_to_arm_is_reported_and_not_retried(firmware):
    flight = parked(firmware, [(0, 0)])
    emulator = flight.rigs["a"].emulator
    emulator.conditions.prearm_failure = "Compass not calibrated"
    flight.order(OrderType.TAKEOFF)
    assert flight.run(5, lambda: ("a", Fault.REFUSED) in flight.faults)
    reason = "a ground control program shows why" if emulator.px4 else "Compass not calibrated"
    assert reason in flight.faults["a", Fault.REFUSED][1]
    emulator.conditions.prearm_failure = ""
    assert not flight.run(8, lambda: emulator.armed)
    flight.order(OrderType.TAKEOFF)
    assert flight.reach(Stage.HOLD, 20)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"traffic_side": "left"}, "b has another traffic_side"),
        ({"origin": {"latitude": -33.9001, "longitude": 151.2}}, "b has another origin"),
    ],
)
def test_a_peer_with_another_fleet_file_prevents_takeoff(change, cause):
    flight = parked()
    flight.rigs["b"].start_pilot(fleet_of(**change))
    flight.run(2)
    assert cause in flight.order(OrderType.TAKEOFF)["a"]


def test_a_namesake_is_named_by_all_but_a_restart_is_not():
    flight = parked()
    flight.rigs["b"].start_pilot()
    flight.run(2)
    assert not any(fault is Fault.DUPLICATE_NAME for _, fault in flight.faults)
    twin = encode_description(0, Description("b", boot_id="twin", phase=Phase.LANDED))
    for rig in flight.rigs.values():
        rig.pilot.inputs.on_fleet(twin, rig.stamp())
    flight.run(1.2)
    assert all(
        "two drones are b" in refusal for refusal in map(flight.order(OrderType.TAKEOFF).get, "ab")
    )


def test_a_wrong_altitude_datum_prevents_takeoff():
    origin = {"latitude": 10, "longitude": 10, "altitude": 100, "datum": "sea_level"}
    flight = parked("px4", [(0, 0)], origin=origin)
    flight.rigs["a"].emulator.conditions.error = (0, 0, -47)
    flight.run(1)
    assert "ground altitude: it stands at z = 47.0" in flight.order(OrderType.TAKEOFF)["a"]


def test_a_formation_keeps_its_shape_round_a_zone_and_outlives_a_member():
    flight = aloft(pads=[(0, 0), (9, 0), (4, 8)], obstacles=[{"center": (35, 3), "radius": 3}])
    flight.medium.delay, flight.medium.loss = 0.1, 0.2
    gaps = watch_columns(flight)
    assert "a slot at the goal" in flight.order(OrderType.FORMATION, goal=(30, 3))["a"]
    assert flight.order(OrderType.FORMATION, goal=(70, 3)) == {}
    assert flight.reach(Stage.HOLD, 60)
    places = [place(flight, index) for index in range(3)]
    assert np.mean(places, axis=0) == pytest.approx([70, 3, 6], abs=0.5)
    assert [math.dist(places[k], places[k - 1]) for k in range(3)] == pytest.approx(
        [8.33] * 3, abs=0.8
    )
    flight.order(OrderType.FORMATION, goal=(70, 45))
    flight.run(7)
    flight.order(OrderType.LAND, ["a"])
    assert flight.reach(Stage.HOLD, 60, ["b", "c"])
    assert place(flight, 1)[1] > 38
    assert min(gaps) > 4
    assert flight.monitor.summary()["collisions"] == 0


def test_it_lands_without_a_position_if_told_to():
    flight = aloft("ardupilot", [(0, 0)])
    flight.rigs["a"].emulator.conditions.has_fix = False
    flight.run(1)
    assert flight.order(OrderType.LAND) == {}
    assert flight.reach(Stage.GROUND, 20)


def test_a_goal_publisher_left_running_does_not_undo_a_landing():
    flight = aloft("px4", [(0, 0)])
    flight.watchers.append(lambda *_: flight.rigs["a"].publish("/a/goal", encode_goal(0, 50, 0)))
    assert flight.run(5, lambda: speed(flight) > 2)
    flight.order(OrderType.LAND)
    assert flight.reach(Stage.GROUND, 20)
    assert place(flight)[0] < 15


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_no_run_of_orders_brings_two_columns_together(seed):
    flight = aloft("px4" if seed % 2 else "ardupilot", [(0, 0), (8, 0), (4, 8)])
    flight.medium.delay, flight.medium.loss = 0.15, 0.25
    gaps, chance = watch_columns(flight), random.Random(seed)
    verbs = (
        [OrderType.GOTO] * 3
        + [OrderType.TAKEOFF] * 2
        + [OrderType.HOLD, OrderType.RETURN, OrderType.LAND]
    )
    for _ in range(50):
        verb = chance.choice(verbs)
        goal = (chance.uniform(-8, 16), chance.uniform(-8, 16)) if verb is OrderType.GOTO else None
        flight.order(verb, [chance.choice("abc")], goal)
        flight.run(chance.uniform(0.1, 3))
    assert min(gaps) > 3


@pytest.mark.parametrize("part", ["pilot", "bridge"])
def test_a_crash_at_full_speed_toward_the_fence_ends_inside_it(part):
    flight = aloft("ardupilot", ((0, 0),), bounds={"x": [-10, 36], "y": [-10, 10]})
    assert flight.order(OrderType.GOTO, ["a"], (33.2, 0)) == {}
    assert flight.run(20, lambda: place(flight)[0] > 22)
    assert speed(flight) > 4.5
    setattr(flight.rigs["a"], part, None)
    assert not flight.run(5, lambda: place(flight)[0] > 36 - flight.fleet.reach("a"))


def test_a_route_that_a_poor_fix_closed_opens_again():
    flight = aloft("px4", ((0, 0),), obstacles=[{"center": [20, 0], "radius": 3}])
    flight.order(OrderType.GOTO, ["a"], (40, 0))
    flight.run(2)
    conditions = flight.rigs["a"].emulator.conditions
    usual, conditions.accuracy = conditions.accuracy, 80
    flight.run(2)
    conditions.accuracy = usual
    assert flight.reach(Stage.HOLD, 40)
    assert place(flight)[:2] == pytest.approx([40, 0], abs=1.5)


def test_a_formation_gathers_again_after_one_member_was_cut_off():
    flight = aloft("px4", ((0, 0), (-8, 5), (-8, -5)))
    flight.medium.loss = 0.2
    assert flight.order(OrderType.FORMATION, goal=(70, 0)) == {}
    flight.run(6)
    flight.medium.down.add("a")
    flight.run(5)
    flight.medium.down.remove("a")
    assert flight.reach(Stage.HOLD, 50)
    assert np.mean([place(flight, k)[:2] for k in range(3)], axis=0) == pytest.approx(
        [70, 0], abs=1
    )
    assert flight.monitor.summary()["collisions"] == 0

"""Flies missions on the whole onboard stack, and judges them by what the autopilot truly did."""

import math

import numpy as np
import plans
import pytest
import surveys
from plans import (
    GRIPPER,
    JUMP,
    LAND,
    ORIGIN,
    RETURN,
    SHOOT,
    SPEED,
    TAKEOFF,
    TRIGGER,
    WAYPOINT,
    at,
    do,
)
from rehearsals import both, fleet_of, place, play, policy, speed, unharmed

from swarm.dispatch.fleet_client import FleetClient
from swarm.dispatch.order_handle import OrderError
from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard import orders
from swarm.onboard.mission_payload import PayloadQueue
from swarm.onboard.mission_store import PLAN
from swarm.onboard.orders import OrderWords
from swarm.sim.rehearsal.missions import fly_missions
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.transport import RehearsalTransport
from swarm.world.missions.plan import MissionPlan, Payload
from swarm.world.schema import Obstacle

YAW, DELAY, FACE, LOITER = 115, 93, 195, 17
STRIP = [at(TAKEOFF, 0, 0, 6), do(TRIGGER, 5, 0, 1), at(WAYPOINT, 50, 0, 6), do(TRIGGER, 0)]


class Flight(Rehearsal):
    """`track` has the first drone's true STATE on every tick."""

    def __init__(self, missions, firmware="px4", pads=((0, 0),), loss=0.0, **changes):
        fleet = fleet_of(firmware, pads, origin=ORIGIN, **changes)
        drones = [
            drone.model_copy(update={"mission": mission(fleet, drone.name)})
            for drone, mission in zip(fleet.drones, missions, strict=True)
        ]
        super().__init__(fleet.model_copy(update={"drones": tuple(drones)}), policy(), loss=loss)
        self.a, self.track = self.rigs["a"], []
        self.payloads = self.a.emulator.payloads
        self.watchers.append(lambda _, states: self.track.append(states[0].copy()))
        self.run(2.5)

    def started(self, until=lambda flight: True):
        assert self.order(OrderType.START) == {}
        assert self.run(60, lambda: until(self))
        return self

    def ends(self, phase=MissionPhase.FINISHED, seconds=120):
        rigs = self.rigs.values()
        self.run(seconds, lambda: all(r.progress.phase is not MissionPhase.RUNNING for r in rigs))
        return all(rig.progress.phase is phase for rig in rigs)

    def column(self, *fields):
        return np.array(np.array(self.track)[list(fields)].tolist())

    def nearest(self, points):
        gaps = np.linalg.norm(np.array(points)[:, None] - self.column("x", "y", "z"), axis=2)
        return gaps.min(axis=1)


@pytest.fixture
def drawn(tmp_path):
    def drawn(*items):
        return lambda fleet, name: fleet.read_mission(name, plans.write(tmp_path / "m.plan", items))

    return drawn


def listed(*points):
    return lambda fleet, name: MissionPlan.through(points)


def past(x):
    return lambda flight: place(flight)[0] > x


@both
def test_heights_speeds_holds_jumps_and_a_drop_are_flown_as_drawn(drawn, firmware):
    items = [
        *(at(TAKEOFF, 0, 0, 9), do(SPEED, 1, 2), at(WAYPOINT, 12, 0, 9, 3), do(SPEED, 1, 4)),
        *(
            at(WAYPOINT, 12, 10, 13),
            do(SHOOT, 0, 0, 0, 0, 1),
            at(WAYPOINT, 4, 10, 13),
            do(JUMP, 5, 1),
        ),
        *(at(LAND, 4, 16, 0), do(GRIPPER, 1, 0), at(TAKEOFF, 4, 16, 5), at(LAND, 0, 0, 0)),
    ]
    flight = Flight([drawn(*items)], firmware).started(past(6))
    assert (speed(flight), place(flight)[2]) == pytest.approx((2, 9), abs=0.3)
    assert flight.ends() and flight.a.stage is Stage.GROUND
    held = np.linalg.norm(flight.column("x", "y", "z") - (12, 0, 9), axis=1) < 0.7
    assert 30 <= held.sum() <= 60
    assert flight.nearest(np.linspace((12, 0, 9), (12, 10, 13))).max() < 0.7
    assert [done.command for done in flight.payloads.log] == [SHOOT, SHOOT, GRIPPER]
    where = [done.position for done in flight.payloads.log] + [place(flight)]
    assert np.array(where) == pytest.approx(
        np.array([(12, 10, 13)] * 2 + [(4, 16, 0), (0, 0, 0)]), abs=0.8
    )


def test_it_turns_and_faces_as_told_and_waits_where_it_loiters(drawn):
    items = [at(TAKEOFF, 0, 0, 6), do(YAW, 0, 0, 0, 0), at(WAYPOINT, 16, 0, 6)]
    items += [at(FACE, 24, -10, 0), at(LOITER, 34, 0, 6), do(RETURN)]
    flight = Flight([drawn(*items)], "ardupilot").started(past(8))
    assert flight.track[-1]["yaw"] == pytest.approx(math.pi / 2, abs=0.1)
    assert flight.ends(MissionPhase.PAUSED) and flight.a.progress.awaits_resume
    assert flight.track[-1]["yaw"] == pytest.approx(-0.75 * math.pi, abs=0.15)
    flight.run(5)
    assert place(flight) == pytest.approx([34, 0, 6], abs=0.7)
    assert flight.order(OrderType.RESUME) == {} and flight.ends()
    assert place(flight) == pytest.approx([0, 0, 0], abs=1)


def test_px4_s_gimbal_is_pointed_after_a_region_of_interest_and_after_a_landing(drawn):
    point = do(1000, -90)
    items = at(TAKEOFF, 0, 0, 3), point, at(195, 9, 9, 0), do(197), point, at(LAND, 0, 0, 0), point
    flight = Flight([drawn(*items)]).started()
    assert flight.ends()
    assert [each.command for each in flight.payloads.log].count(1000) == 3


@pytest.mark.parametrize(("lasting", "phase"), [(4, "FINISHED"), (20, "PAUSED")])
def test_a_take_off_in_a_mission_waits_out_a_short_fault(drawn, lasting, phase):
    items = at(TAKEOFF, 0, 0, 3), at(LAND, 0, 0, 0), do(93, 1), at(TAKEOFF, 0, 0, 3)
    flight = Flight([drawn(*items)]).started(lambda flight: flight.a.progress.item == 3)
    flight.a.emulator.conditions.accuracy = 4
    flight.ends(seconds=lasting)
    flight.a.emulator.conditions.accuracy = 0.6
    assert flight.ends(MissionPhase[phase])


def test_a_list_is_flown_from_the_ground_and_ends_in_a_hold():
    flight = Flight([listed((10, 0, 4), (10, 10, 12))]).started()
    assert flight.ends() and flight.reach(Stage.HOLD, 5)
    assert flight.nearest([(0, 0, 4), (10, 0, 4), (10, 10, 12)]).max() < 0.7
    assert flight.order(OrderType.RESUME) == {} and flight.a.progress.phase is MissionPhase.FINISHED


@pytest.mark.parametrize("part", ["hold", "pilot", "computer"])
def test_after_a_pause_or_a_restart_it_holds_and_then_misses_nothing(drawn, part):
    flight = Flight([drawn(*STRIP)]).started(past(15))
    cut = [{"at": 0, "drones": "a", part: False}, {"at": 2, "drones": "a", part: True}]
    play(flight, *([{"at": 0, "order": "hold"}] if part == "hold" else cut), seconds=12)
    progress = flight.a.progress
    assert (progress.phase, progress.item) == (MissionPhase.PAUSED, 3) and speed(flight) < 0.2
    assert progress.note == ("by the order hold" if part == "hold" else "the pilot restarted")
    if flight.a.stage is Stage.MANUAL:
        assert flight.order(OrderType.RESUME) == {} and flight.reach(Stage.HOLD, 5)
        assert flight.a.progress.phase is MissionPhase.PAUSED
    assert flight.order(OrderType.RESUME) == {} and flight.ends()
    assert [done.params[0] for done in flight.payloads.log] == [5, 0]
    assert flight.nearest(np.linspace((0, 0, 6), (50, 0, 6))).max() < 0.7


def test_from_under_a_bridge_it_climbs_to_the_layer_and_goes_on_from_there():
    bridge = {"center": [0, 0], "radius": 6, "base": 13, "height": 15}
    flight = Flight([listed((30, 0, 22))], obstacles=[bridge]).started()
    assert flight.ends() and unharmed(flight) and flight.nearest([(30, 0, 22)]) < 1


def test_after_a_change_of_battery_it_rejoins_where_it_left(drawn):
    flight = Flight([drawn(*STRIP)]).started(past(28))
    flight.a.emulator.conditions.battery, left = 25, place(flight)[0]
    assert flight.reach(Stage.GROUND, 60) and "low battery" in flight.a.progress.note
    flight.a.emulator.conditions.battery = 100
    flight.run(2)
    assert "give takeoff" in flight.order(OrderType.RESUME)["a"]
    assert flight.order(OrderType.TAKEOFF) == flight.order(OrderType.RESUME) == {}
    assert flight.ends()
    assert [done.params[0] for done in flight.payloads.log] == [5, 0, 5, 0]
    assert flight.payloads.log[2].position[0] == pytest.approx(left, abs=4)


def test_resumed_low_in_its_climb_it_first_climbs_on():
    flight = Flight([listed((20, 0, 12))]).started(lambda flight: place(flight)[2] > 1)
    play(flight, {"at": 0, "order": "hold"}, {"at": 4, "order": "resume a"}, seconds=5)
    assert flight.ends() and flight.nearest([(0, 0, 12), (20, 0, 12)]).max() < 0.7


def test_a_command_that_fails_pauses_the_mission_and_is_named(drawn):
    flight = Flight([drawn(*STRIP[:1], do(GRIPPER, 1, 0), at(WAYPOINT, 9, 0, 6))])
    flight.payloads.missing.add(GRIPPER)
    assert flight.started().ends(MissionPhase.PAUSED) and place(flight)[0] < 1
    assert flight.a.progress.note == "item 2 (DO_GRIPPER) failed: it was refused: UNSUPPORTED"
    assert flight.order(OrderType.RESUME) == {} and flight.ends()


def test_a_wait_for_resume_ends_with_the_cause_of_a_pause_that_it_did_not_watch(drawn):
    flight = Flight([drawn(do(GRIPPER, 1, 1), do(GRIPPER, 1, 0), *STRIP)])
    flight.payloads.missing.add(GRIPPER)
    assert flight.started().ends(MissionPhase.PAUSED)
    client = FleetClient(flight.fleet, RehearsalTransport(flight))
    resumed = client.resume("a")
    client.sleep(3)
    with pytest.raises(OrderError, match=r"item 2 \(DO_GRIPPER\) failed"):
        resumed.wait()


def test_a_parcel_that_is_due_on_the_ground_is_not_released_in_the_air(drawn):
    items = [at(TAKEOFF, 0, 0, 6), at(LAND, 9, 0, 0), do(DELAY, 5), do(GRIPPER, 1, 0)]
    flight = Flight([drawn(*items, at(TAKEOFF, 9, 0, 6))])
    flight.started(lambda flight: flight.a.progress.item == 3)
    assert flight.order(OrderType.TAKEOFF) == {} and flight.reach(Stage.HOLD, 20)
    assert "land there, and then resume" in flight.order(OrderType.RESUME)["a"]
    assert flight.order(OrderType.LAND) == {} and flight.reach(Stage.GROUND, 30)
    assert flight.order(OrderType.RESUME) == {} and flight.ends()
    [release] = flight.payloads.log
    assert release.position == pytest.approx((9, 0, 0), abs=1)


def test_a_pilot_that_dies_at_any_tick_of_a_picture_takes_it_once(drawn):
    shots = [do(SHOOT, 0, 0, 0, 0, 1)] * 6
    flight = Flight([drawn(*shots, at(TAKEOFF, 0, 0, 6))])
    flight.order(OrderType.START)
    for ticks in (0, 1, 2):
        flight.run(ticks / 10)
        flight.a.start_pilot()
        flight.run(3)
        assert flight.order(OrderType.RESUME) == {}
    assert flight.ends() and len(flight.payloads.pictures) == len(shots)


def test_two_that_cross_give_way_by_slowing_and_keep_to_their_lines():
    missions = [listed((60, 0, 6)), listed((30, 30, 6))]
    flight = Flight(missions, pads=((0, 0), (30, -30))).started()
    assert flight.ends() and unharmed(flight)
    assert abs(flight.column("y")).max() < 0.7 and flight.monitor.summary()["min_separation"] > 4


def test_two_that_meet_on_one_line_pass_and_fly_all_of_it():
    flight = Flight([listed((50, 0, 6)), listed((0, 0, 6))], pads=((0, 0), (50, 0))).started()
    assert flight.ends() and unharmed(flight)
    assert flight.nearest(np.linspace((0, 0, 6), (50, 0, 6))).max() < 0.7
    assert not any(rig.progress.missed for rig in flight.rigs.values())


def test_a_drone_that_holds_on_its_line_makes_way():
    flight = Flight([listed((55, 0, 6)), listed((35, 0, 6))], pads=((0, 0), (35, 9))).started()
    assert flight.ends() and unharmed(flight)
    assert flight.nearest(np.linspace((0, 0, 6), (55, 0, 6))).max() < 1


def test_it_goes_round_a_zone_on_its_line_and_says_so():
    flight = Flight([listed((50, 0, 6))], obstacles=[{"center": [25, 0], "radius": 3}])
    *missions, home = fly_missions(flight)
    assert [(step.problem, 6 < step.missed < 16) for step in missions] == [("", True)]
    assert flight.nearest([(10, 0, 6), (38, 0, 6), (50, 0, 6)]).max() < 0.7
    assert not home.problem and unharmed(flight)


def test_waypoints_on_the_fence_or_beside_a_zone_are_flown_as_nearly_as_is_safe():
    bounds = {"x": [-30, 20], "y": [-30, 30], "z": [1, 14]}
    points, zone = [(19.9, 0, 14), (5, 10, 14), (0, 20, 9)], {"center": [-3.2, 20], "radius": 3}
    flight = Flight([listed(*points)], bounds=bounds, obstacles=[zone]).started()
    assert flight.ends() and unharmed(flight)
    assert flight.nearest(points).max() < 5


def test_an_upload_is_whole_or_not_at_all_on_a_lossy_radio(tmp_path):
    flight = Flight([listed((10, 0, 6))], loss=0.3)
    client, old = FleetClient(flight.fleet, RehearsalTransport(flight)), flight.a.progress.checksum
    points = np.random.default_rng(0).uniform((-40, -40, 5), (40, 40, 20), (500, 3)).round(2)
    (path := tmp_path / "new.yaml").write_text(f"mission: {points.tolist()}")
    *parts, last = orders.from_words(
        flight.fleet, words := OrderWords("mission", "a", file=path), dict
    )
    assert len(parts) > 3 and not any(client.send(part)["a"] for part in parts)
    assert "still being sent" in flight.order(OrderType.START)["a"]
    flight.a.start_pilot()
    assert "part of the mission is missing" in client.send(last)["a"]
    assert flight.a.progress.checksum == old
    client.give(words).wait(5)
    flight.a.start_pilot()
    client.sleep(3)
    assert [(*item.xy, item.z) for item in flight.a.pilot.inputs.missions.plan.items] == [
        tuple(point) for point in points
    ]
    assert str(client.status()["a"].mission) == "new.yaml ready"


@pytest.mark.parametrize(
    ("kept", "changes", "cause"),
    [
        (0, {}, "damaged"),
        (9, {}, "damaged"),
        (-3, {}, "damaged"),
        (None, {"obstacles": (Obstacle(center=(30, 0), radius=5),)}, "no-fly zone"),
    ],
)
def test_a_stored_upload_that_cannot_be_flown_leaves_no_mission_and_says_why(kept, changes, cause):
    flight = Flight([listed((10, 0, 6))])
    client, storage = FleetClient(flight.fleet, RehearsalTransport(flight)), flight.a.storage
    client.load_mission("a", [(30, 0, 6)])
    storage[PLAN] = storage[PLAN][:kept]
    flight.a.start_pilot(flight.fleet.model_copy(update=changes))
    client.sleep(1.5)
    assert cause in client.status()["a"].faults["a: mission"]
    assert cause in flight.order(OrderType.START)["a"]
    client.fly_mission("a", [(0, 20, 6)])


def test_a_script_replaces_a_running_mission_and_a_wait_ends_with_the_cause(tmp_path):
    (path := tmp_path / "new.yaml").write_text("mission: [[5, 9, 6]]")
    flight = Flight([listed((90, 0, 6))])
    client = FleetClient(flight.fleet, RehearsalTransport(flight))
    first = client.give(OrderWords("start", "a"))
    play(flight, {"at": 12, "order": f"mission a --file {path}"}, seconds=18)
    with pytest.raises(OrderError, match="another mission took its place"):
        first.wait()
    assert flight.a.stage is Stage.HOLD
    client.give(OrderWords("start", "a")).wait()
    assert place(flight) == pytest.approx([5, 9, 6], abs=0.7)


def test_overlapping_surveys_are_flown_whole(tmp_path):
    drawn = surveys.draw(0, drones=2, length=40, count=2)
    flown = surveys.fly(surveys.fleet_for(drawn, tmp_path))
    assert surveys.is_complete(flown[0]) and unharmed(flown[0])
    for score in (surveys.score(survey, *flown) for survey in drawn):
        assert (
            score.in_order
            and score.coverage >= 0.98
            and (score.commands, score.misplaced < 1.5) == (0, True)
        )


def test_a_new_run_stops_a_camera_whose_last_stop_was_still_queued():
    queue = PayloadQueue()
    queue.add(Payload(number=4, command=TRIGGER, params=(0,) * 7))
    for _ in range(2):
        queue = queue.ended()
        assert [(item.command, item.params[0]) for item in queue.items] == [(TRIGGER, 0)]
    assert not PayloadQueue().ended().items

"""Velocities on NAME/cmd_vel_in and waypoints on NAME/path, on a lone pilot and on aircraft."""

import math

import numpy as np
import pytest
from rehearsals import aloft, place, policy, speed, unharmed

from swarm.messages.cdr import SECOND, Writer, shared_frame_named
from swarm.messages.motion import decode_command, encode_goal, encode_odometry
from swarm.messages.protocol import OrderType, Stage
from swarm.messages.streams import MAX_POSES
from swarm.onboard.adapter import AgentAdapter
from swarm.onboard.agent import Agent
from swarm.onboard.pilot_config import PilotConfig
from swarm.radio.channels import goals
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits


def encode_path(stamp, points):
    """A nav_msgs/Path through rows of (x, y, z)."""
    message = Writer().header(stamp).numbers("I", len(points))
    for point in points:
        message.header(stamp).numbers("d", *point, 0, 0, 0, 1)
    return message.done()


def twist(stamp, vx, vy=0, vz=0, yaw_rate=0, frame=None):
    return Writer().header(stamp, frame).numbers("d", vx, vy, vz, 0, 0, yaw_rate).done()


class Lone:
    """A pilot alone, on a vehicle that flies each command at once, and faces north."""

    def __init__(self, max_accel=math.inf, world_twist=False, goal=None):
        airspace = Airspace(vehicle=VehicleLimits(max_speed=5, max_accel=max_accel, radius=0.5))
        airspace = airspace.model_copy(update={"goal_tolerance": 1.0})
        roster = Roster.of(["a"], [airspace.vehicle])
        if goal:
            roster.drones[["goal_x", "goal_y", "goal_z"]] = goal
        config = PilotConfig(airspace, roster, 0, None, world_twist)
        self.now, self.track, self.command = 100 * SECOND, [np.array([0.0, 0, 10])], (0, 0, 0, 0)
        self.adapter = AgentAdapter(
            Agent.of(config, policy()), self._hear, steady=lambda: self.now / SECOND
        )
        self.inputs, self._velocity = self.adapter.inputs, np.zeros(3)
        self._most, self.yaw = max_accel / 10, math.pi / 2

    def run(self, seconds, each=lambda now: None):
        for _ in range(round(seconds * 10)):
            self.now += SECOND // 10
            pose = (*self.track[-1], self.yaw, *self._velocity)
            self.inputs.on_odometry(encode_odometry(self.now, "a", pose), self.now)
            each(self.now)
            self.adapter.tick(self.now)
            change = self.command[:3] - self._velocity
            self._velocity += change * min(1, self._most / (np.linalg.norm(change) + 1e-12))
            self.track.append(self.track[-1] + self._velocity / 10)
        return self.command

    def stream(self, seconds, *values, **keys):
        on_velocity = self.inputs.user.on_velocity
        return self.run(seconds, lambda now: on_velocity(twist(now, *values, **keys), now))

    def says(self, part):
        found = self.adapter.diagnostics.statuses(self.now)
        return next(each.message for each in found if each.name == f"a: {part}")

    def _hear(self, topic, raw):
        if topic == "cmd_vel":
            self.command = decode_command(raw)[1:]
        elif topic == "broadcast":
            self.inputs.on_traffic(raw, self.now)


@pytest.fixture
def lone():
    pilot = Lone()
    pilot.run(0.5)
    return pilot


def test_a_velocity_passes_on_the_same_tick_within_the_limits_and_ends_in_a_hold(lone):
    assert lone.stream(0.1, 1, -2, 0.5, 0.3) == (1, -2, 0.5, 0.3)
    assert lone.says("cmd_vel_in") == "passed"
    assert lone.stream(0.2, 60, 80, 0, -9) == pytest.approx((3, 4, 0, -1))
    assert lone.run(0.5)[0] == pytest.approx(3)
    assert lone.run(0.1) == (0, 0, 0, 0) and "stopped" in lone.says("cmd_vel_in")


def test_body_frames_are_turned_by_the_heading(lone):
    for frame in ("base_link", "cf1/base_footprint", "a"):
        assert lone.stream(0.1, 2, 1, frame=frame)[:2] == pytest.approx((-1, 2))
    plain = Writer().numbers("d", 3, 0, 0, 0, 0, 0.5).done()
    command = lone.run(0.1, lambda now: lone.inputs.user.on_velocity(plain, now, stamped=False))
    assert command == pytest.approx((0, 3, 0, 0.5))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda now: twist(now, math.nan), "not finite"),
        (lambda now: twist(now, 1, yaw_rate=math.inf), "not finite"),
        (lambda now: twist(now, 1e9), "absurd"),
        (lambda now: twist(now, 1, frame="odom"), "'odom'"),
        (lambda now: twist(now - 2 * SECOND, 1), "2.0 s old"),
        (lambda now: twist(now, 1)[:30], "cut short"),
    ],
)
def test_a_bad_velocity_brakes_at_once_and_is_named(lone, make, cause):
    lone.stream(0.3, 2)
    assert lone.run(0.1, lambda now: lone.inputs.user.on_velocity(make(now), now)) == (0, 0, 0, 0)
    assert cause in lone.says("cmd_vel_in")
    assert lone.stream(0.1, 2)[0] == 2


def test_the_newer_of_a_goal_and_a_stream_has_the_drone(lone):
    def both(now):
        lone.inputs.on_goal(encode_goal(now, 0, 500), now)
        lone.inputs.user.on_velocity(twist(now, 2), now)

    lone.stream(0.2, 2)
    assert lone.run(1, both)[1] > 4 and "outranks" in lone.says("cmd_vel_in")
    lone.run(1.2, lambda now: lone.inputs.on_goal(encode_goal(now, 0, 500), now))
    assert lone.run(1, both)[:2] == (2, 0)
    lone.adapter.hold(True)
    assert lone.run(0.1, both)[:2] == (0, 0)


@pytest.mark.parametrize("late", [0, 1])
def test_the_goal_of_its_scenario_outranks_no_stream_until_it_is_given_again(late):
    pilot = Lone(goal=(0, 500, 10))
    pilot.stream(late, 2)
    pilot.inputs.on_goal(encode_goal(0, 0, 500, 10), pilot.now)  # as the simulator latches it
    assert pilot.stream(4, 2)[:2] == (2, 0)
    pilot.inputs.on_goal(encode_goal(0, 0, 500, 10), pilot.now)
    assert pilot.stream(1, 2)[1] > 4


def test_the_guard_names_the_drone_that_it_steers_round(lone):
    def each(now):
        lone.inputs.on_traffic(encode_odometry(now, "b", (20, 0, 10, 0, 0, 0, 0)), now)
        lone.inputs.user.on_velocity(twist(now, 4), now)
        said.add(lone.says("cmd_vel_in"))

    said = set()
    lone.stream(0.1, 4)
    lone.run(10, each)
    assert "changed: making way (b)" in said and lone.track[-1][0] > 30
    assert min(math.dist(at, (20, 0, 10)) for at in lone.track) > 1


def test_another_frame_and_a_twist_in_it():
    with shared_frame_named("world"):
        pilot, usual = Lone(world_twist=True), Lone()
        raw = encode_odometry(SECOND, "a", (0, 0, 10, math.pi / 2, 0, 2, 0))  # its twist is (2, 0)
        for each in (pilot, usual):
            each.inputs.on_odometry(raw, SECOND)
        assert pilot.inputs.odometry.pose[4:6] == pytest.approx((2, 0))
        assert usual.inputs.odometry.pose[4:6] == pytest.approx((0, 2))
        usual.run(0.5)
        assert usual.stream(0.1, 1, frame="world")[0] == 1
        assert usual.stream(0.1, 1, frame="map")[0] == 0
    pilot.inputs.on_odometry(raw, SECOND)
    assert "'world', not 'map'" in pilot.inputs.refused["odometry"]


def passes(track, points, within):
    """Whether a track comes near each of the points, in order."""
    at = 0
    for point in points:
        near = np.flatnonzero(np.linalg.norm(np.array(track[at:]) - point, axis=1) <= within)
        if not len(near):
            return False
        at += near[0]
    return True


def test_a_path_is_flown_in_order_however_often_it_is_repeated():
    pilot, points = Lone(max_accel=3), [(15, 0, 10), (-5, 0, 10), (15, 0, 10), (15, 12, 16)]
    pilot.run(40, lambda now: pilot.inputs.user.on_path(encode_path(now, points), now))
    assert passes(pilot.track, points, 1.01)
    assert pilot.track[-1] == pytest.approx(points[-1], abs=0.1)


def test_a_dense_level_path_is_flown_at_speed_and_can_be_replaced():
    pilot, angles = Lone(max_accel=3), np.linspace(0, math.pi, 2000)
    arc = np.column_stack([30 * np.sin(angles), 30 - 30 * np.cos(angles), 0 * angles])
    pilot.inputs.user.on_path(encode_path(0, arc), pilot.now)
    pilot.run(15)
    track = np.array(pilot.track)
    assert np.abs(np.hypot(track[:, 0], track[:, 1] - 30) - 30).max() < 1
    assert track[-1, 1] > 45 and track[:, 2] == pytest.approx(10)  # 63 m, of 71 at top speed
    pilot.inputs.user.on_path(encode_path(0, [(40, 40, 0), (40, 20, 0)]), pilot.now)
    pilot.run(20)
    assert pilot.track[-1] == pytest.approx((40, 20, 10), abs=0.1)
    for points, cause in (([(1, math.nan, 0)], "finite"), ([(0, 0, 0)] * (MAX_POSES + 1), "limit")):
        pilot.inputs.user.on_path(encode_path(0, points), pilot.now)
        assert not any(np.round(pilot.run(0.5)[:3], 1)) and cause in pilot.says("path")


def streaming(flight, wanted):
    """Send each drone's velocity in `wanted` from the ground station, on every tick from now on."""

    def send(*_):
        for name, velocity in wanted.items():
            flight.ground.publish(goals(name)[-1], twist(flight.ground.stamp(), *velocity))

    flight.watchers.append(send)
    return wanted


def test_aircraft_that_are_streamed_head_on_pass_and_stop_at_the_fence():
    flight = aloft()
    wanted = streaming(flight, {"a": (4, 0, 0, 0.2), "b": (-4, 0, -3)})
    assert flight.run(20, lambda: place(flight, 0)[0] > place(flight, 1)[0])
    assert place(flight, 1)[1] > place(flight, 0)[1] + 1 or place(flight, 1)[2] < 3
    flight.run(30)
    assert 90 < place(flight, 0)[0] < 100 and -60 < place(flight, 1)[0] < -50
    assert place(flight, 1)[2] > 1 and unharmed(flight)
    wanted.clear()
    assert flight.reach(Stage.HOLD, 2)


def test_an_order_outranks_a_stream_on_an_aircraft():
    flight = aloft(pads=[(0, 0)])
    streaming(flight, {"a": (0, 2)})
    assert flight.reach(Stage.STREAM, 1)
    assert flight.order(OrderType.GOTO, goal=(10, 0)) == {}
    assert flight.reach(Stage.HOLD, 20) and not flight.reach(Stage.STREAM, 3)
    assert flight.order(OrderType.RESUME) == {} and flight.reach(Stage.STREAM, 1)
    assert flight.order(OrderType.HOLD) == {} and not flight.reach(Stage.STREAM, 4)
    assert speed(flight) < 0.3
    assert flight.order(OrderType.RETURN) == {} and flight.reach(Stage.GROUND, 40)
    assert place(flight)[:2] == pytest.approx((0, 0), abs=2)


def test_an_aircraft_flies_a_path_whole_or_not_at_all():
    flight, track = aloft(pads=[(0, 0)]), []
    flight.watchers.append(lambda *_: track.append(place(flight)))
    rig, points = flight.rigs["a"], [(15, 0, 6), (15, 15, 12), (0, 15, 12)]
    rig.publish("/a/path", encode_path(rig.stamp(), [*points, (500, 0, 6)]))
    assert not flight.reach(Stage.GOTO, 1)
    assert "(500, 0, 6) is not inside the fence" in rig.pilot.inputs.refused["path"]
    flight.ground.publish(goals("a")[-2], encode_path(flight.ground.stamp(), points))
    assert flight.reach(Stage.GOTO, 1) and flight.reach(Stage.HOLD, 40)
    assert passes(track, points, 3) and not rig.pilot.inputs.refused

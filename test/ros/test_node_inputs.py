"""Nodes in this process, on inputs that are late, lost, too many or too large."""

import time
from collections import Counter

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from graph import hosting
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from swarm.common.errors import InputError
from swarm.messages.cdr import Writer
from swarm.messages.fleet import decode_descriptions
from swarm.messages.maps import encode_map
from swarm.messages.motion import (
    Command,
    broadcaster,
    decode_command,
    encode_clock,
    encode_command,
    encode_goal,
    encode_odometry,
)
from swarm.messages.status import Status, encode_statuses
from swarm.ros.inbox import SHARE
from swarm.ros.node import BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.pilot_node import PilotNode
from swarm.ros.simulation.simulator_node import SimulatorNode
from swarm.world.obstacles import Grid
from swarm.world.records import Phase

STEP = 10**8


def at(stamp, name, x=0.0):
    return encode_odometry(stamp, name, (x, 0, 10, 0, 0, 0, 0))


def heard(node, kind, topic, qos=None):
    node.reader(kind, topic, (messages := []).append, qos or reliable(1000))
    return messages


def pause(graph, seconds):
    end = time.monotonic() + seconds
    graph.until(lambda: time.monotonic() > end)


def test_rclpy_still_lets_an_inbox_take_what_the_executor_leaves():
    """`Inbox.take` calls rclpy's private `take_message`. If this fails, rclpy has changed it."""
    with hosting() as graph:
        node = graph.add(SwarmNode("polling"))
        inbox, executed = node.inbox(Odometry, "/odom", reliable(3)), heard(node, Odometry, "/odom")
        send, began = node.writer(Odometry, "/odom"), time.time_ns()
        for tick in range(5):
            send(at(tick, "a"))
        graph.until(lambda: len(executed) == 5)
        came, taken = time.time_ns(), list(inbox.take())
        assert [(each.topic, each.raw) for each in taken] == [("/odom", r) for r in executed[2:]]
        assert all(began < each.time < came for each in taken)
        assert not list(inbox.take())


@pytest.mark.parametrize("name", ["n", "yes", "1e5", "nan", "a 'b' \"c\": #d \\ é"])
def test_a_parameter_arrives_as_the_text_that_was_given(name):
    with hosting(drone=name, lag=1e-05) as graph:
        node = graph.add(SwarmNode("named"))
        assert (node.parameter("drone", "", ""), node.parameter("lag", 0.0, "")) == (name, 1e-05)


def test_a_flood_from_one_sender_takes_its_share_and_hides_no_other():
    def slowly(raw, _):
        read[broadcaster(raw)] += 1
        end = time.thread_time() + SHARE / 10
        while time.thread_time() < end:
            pass

    with hosting() as graph:
        node, read = graph.add(SwarmNode("flooded")), Counter()
        node.listen_together(Odometry, "/traffic", slowly, best_effort(BACKLOG), broadcaster)
        send = node.writer(Odometry, "/traffic")
        for _ in range(4):
            for name in ["loud"] * 500 + ["quiet"] + ["loud"] * 500:
                send(at(0, name))
            before = read.total()
            node.catch_up()
            assert read.total() - before <= 11
            time.sleep(0.06)
        assert read["quiet"] >= 2 and node.unread()["in a flood"] > 1000


def test_a_pilot_commands_on_among_oversized_and_malformed_messages():
    with hosting() as graph:
        pilot, other = graph.add(PilotNode("a")), graph.add(SwarmNode("other"))
        commands, own = heard(other, TwistStamped, "/a/cmd_vel"), other.writer(Odometry, "/a/odom")
        crowd = encode_statuses(0, [Status(f"n{k}") for k in range(5000)])
        junk = [(other.writer(DiagnosticArray, "/fleet"), crowd)]
        junk += [(other.writer(String, "/clear"), Writer().numbers("I", 999).done())]
        junk += [(other.writer(PoseStamped, "/a/goal"), encode_goal(0, 5, 5) + bytes(100_000))]

        def feed():
            own(at(other.now(), "a"))
            for send, raw in junk:
                send(raw)

        graph.until(lambda: len(commands) >= 5, feed)
        assert not pilot.adapter.inputs.neighbors.descriptions and pilot.adapter.agent.goal is None
        (inputs,) = (status for status in pilot.health() if status.name == "a: inputs")
        assert inputs.values["too large"] and inputs.values["invalid"]


def test_a_patient_pilot_answers_only_once_it_has_heard_its_neighbor():
    with hosting(use_sim_time=True, patient=True, wait_for="a,b") as graph:
        graph.add(PilotNode("a"))
        other = graph.add(SwarmNode("other"))
        commands = heard(other, TwistStamped, "/a/cmd_vel")
        own, clock = other.writer(Odometry, "/a/odom"), other.writer(Clock, "/clock")
        traffic, said = other.writer(Odometry, "/traffic"), heard(other, Odometry, "/traffic")
        for tick in (1, 2):
            clock(encode_clock(tick * STEP))
            own(at(tick * STEP, "a"))
            graph.until(lambda tick=tick: len(commands) == tick)
        clock(encode_clock(3 * STEP))
        own(at(3 * STEP, "a"))
        graph.until(lambda: len(said) > 2)  # it repeats its own broadcast, in case b missed that
        assert len(commands) == 2 and said[-1] == said[1]
        traffic(at(2 * STEP, "b", 50))
        graph.until(lambda: len(commands) == 3)
        assert decode_command(commands[-1]).stamp == 3 * STEP


def test_a_pilot_whose_scenario_has_obstacles_stays_until_it_has_a_map(tmp_path):
    (scenario := tmp_path / "wall.yaml").write_text(
        "obstacles: [{center: [30, 9], radius: 2}]\ndrones: [{name: a, start: [0,0], goal: [60,0]}]"
    )
    with hosting(scenario=str(scenario)) as graph:
        graph.add(PilotNode("a"))
        other = graph.add(SwarmNode("other"))
        commands, own = heard(other, TwistStamped, "/a/cmd_vel"), other.writer(Odometry, "/a/odom")

        def feed():
            own(at(other.now(), "a"))

        graph.until(lambda: len(commands) >= 10, feed)
        assert not any(decode_command(raw).vx for raw in commands)
        chart = encode_map(0, Grid(np.ones((4, 4), bool), 1.0, 28.0, 7.0))
        other.writer(OccupancyGrid, "/a/map", latched())(chart)
        graph.until(lambda: decode_command(commands[-1]).vx > 0, feed)


@pytest.mark.parametrize(
    ("simulated", "bounds"), [(False, (0.1, 0.5, 0.7, 0.5)), (True, (0.1, 0, 0.7, 0))]
)
def test_a_scenario_s_vehicle_is_ideal_only_in_the_simulator(tmp_path, simulated, bounds):
    (scenario := tmp_path / "one.yaml").write_text(
        "safety: {position_error: 0.1}\nfaults: {lag: 0.7}\n"
        "drones: [{name: a, start: [0,0], goal: [60,0]}]"
    )
    with hosting(scenario=str(scenario), simulated=simulated) as graph:
        used = graph.add(PilotNode("a")).adapter.agent.pilot.settings
    assert (used.position_error, used.height_error, used.lag, used.reaction) == bounds


@pytest.mark.parametrize(("start", "taken"), [(1, True), (8, False)])
def test_odometry_that_begins_away_from_the_start_is_in_another_frame(tmp_path, start, taken):
    (scenario := tmp_path / "one.yaml").write_text(
        f"drones: [{{name: a, start: [{start}, 0], goal: [60, 0]}}]"
    )
    with hosting(scenario=str(scenario), check_start=True) as graph:
        inputs = graph.add(pilot := PilotNode("a")).adapter.inputs
        inputs.on_odometry(at(now := pilot.now(), "a"), now)
    assert bool(inputs.odometry) == taken
    assert ("8.0 m from its start" in inputs.refused.get("odometry", "")) != taken


def test_a_map_is_taken_before_the_first_odometry():
    with hosting(wait_for_map=True) as graph:
        pilot = graph.add(PilotNode("a"))
        pilot.writer(OccupancyGrid, "map", latched())(encode_map(0, None))
        graph.until(lambda: pilot.adapter.inputs.ready)


@pytest.fixture
def one(tmp_path):
    (path := tmp_path / "one.yaml").write_text("drones: [{name: a, start: [0,0], goal: [900,0]}]")
    return str(path)


def test_the_simulator_broadcasts_for_a_script_until_that_does(one):
    with hosting(scenario=one) as graph:
        graph.add(SimulatorNode())
        script = graph.add(SwarmNode("script"))
        traffic, fleet = (
            heard(script, Odometry, "/traffic"),
            heard(script, DiagnosticArray, "/fleet"),
        )
        odometry = heard(script, Odometry, "/a/odom")
        script.writer(TwistStamped, "/a/cmd_vel")
        graph.until(lambda: len(traffic) >= 3)
        (said,) = decode_descriptions(fleet[0])
        assert (said.name, said.phase, said.radius) == ("a", Phase.UNYIELDING, 1.5)
        assert traffic[:2] == odometry[:2]
        script.writer(Odometry, "/traffic")(at(0, "a"))
        ticks = len(odometry)
        graph.until(lambda: len(odometry) >= ticks + 5)
        assert len(traffic) <= ticks + 3


def test_the_clock_waits_for_a_monitor_that_is_behind(one):
    from swarm.ros.simulation.truth_publisher import LEAD, acknowledger

    with hosting(scenario=one, lockstep=True, audience="slow") as graph:
        graph.add(SimulatorNode())
        slow = graph.add(SwarmNode("slow"))
        truths, command = heard(slow, Odometry, "/truth"), slow.writer(TwistStamped, "/a/cmd_vel")
        slow.reader(Odometry, "/a/odom", lambda _: command(encode_command(Command(0, 1, 0, 0, 0))))
        acknowledge = acknowledger(slow)
        pause(graph, 0.5)
        assert not truths
        for seen in (0, 20):
            acknowledge(seen)
            graph.until(lambda seen=seen: len(truths) > seen + LEAD)
            pause(graph, 0.3)
            assert len(truths) == seen + LEAD + 1


@pytest.mark.parametrize("occupant", ["real fleet", "another flight"])
def test_a_simulator_keeps_out_of_a_domain_that_is_in_use(one, occupant):
    with hosting(scenario=one) as graph:
        there = graph.add(SwarmNode("there"))
        goals = heard(there, PoseStamped, "/a/goal")
        if occupant == "real fleet":
            heard(there, DiagnosticArray, "/orders")
        else:
            there.writer(DiagnosticArray, "/flight")
        with pytest.raises(InputError, match=occupant):
            SimulatorNode()
        pause(graph, 0.1)
        assert not goals

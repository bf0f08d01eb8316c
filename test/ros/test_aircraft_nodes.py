"""One aircraft's real processes and its ground station, driven through standard ROS interfaces."""

import json
import subprocess
import sys
import time

import pytest

pytest.importorskip("rclpy")

from unittest import mock

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from graph import among, hosting
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import NavSatFix
from std_srvs.srv import Trigger
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.dispatch.fleet_client import FleetClient
from swarm.messages import protocol
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import encode_goal
from swarm.messages.protocol import Order, Request, VehicleStatus
from swarm.ros import deployment
from swarm.ros.bridge_node import BridgeNode
from swarm.ros.dispatcher_node import DispatcherNode
from swarm.vehicles.mavlink.vehicle import MavlinkVehicle
from swarm.world.fleet import Fleet

FLEET = {
    "origin": {"latitude": 0, "longitude": 0},
    "bounds": {"x": [-50, 50], "y": [-50, 50]},
    "altitude": 2,
    "climb_speed": 2,
    "drones": [{"name": "a", "autopilot": "ardupilot", "pad": [3, 4]}],
}

DRILL = """
import gc, numba
from swarm.onboard import warmup
from swarm.sim.rehearsal import drill, rehearsal
from swarm.world import fleet, schema
from swarm.pilot import model, policy

def compiled():
    kernels = [k for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher]
    return {(kernel.__name__, str(types)) for kernel in kernels for types in kernel.overloads}

flown = fleet.load_fleet("lab")
flown = flown.model_copy(update={"obstacles": (schema.Obstacle(center=(0, -1.7), radius=0.05),)})
flight = rehearsal.Rehearsal(flown, policy.Policy(model.Model(None)))
flight.monitor.step = lambda *_: None  # it runs on the ground
warmup.warm_up(formations=True)
before = compiled()
assert [step.problem for step in drill.fly_drill(flight)] == [""] * 5
assert compiled() == before, compiled() - before
"""


def test_a_flight_by_services_and_topics_is_recorded(tmp_path):
    with among(deployment.rehearsal(Fleet(**FLEET), tmp_path), tmp_path) as outsider:
        outsider.listen(DiagnosticArray, "/diagnostics")
        outsider.listen(Odometry, "/truth")
        node, calls = outsider.node, []

        def stage():
            statuses = (s for m in reversed(outsider.heard["/diagnostics"]) for s in m.status)
            return next((s.message for s in statuses if s.name == "a/pilot"), None)

        def insist(service, when):
            """A busy computer may make the drone refuse, or give up, as it should."""
            client = node.create_client(Trigger, service)

            def call():
                if stage() == when and client.service_is_ready() and all(c.done() for c in calls):
                    calls.append(client.call_async(Trigger.Request()))

            return call

        def north():
            return outsider.heard["/truth"][-1].pose.pose.position.y

        def hears(name, text):
            statuses = (s for m in outsider.heard["/diagnostics"][-30:] for s in m.status)
            return any(s.name == name and text in s.message for s in statuses)

        outsider.until(
            lambda: stage() == "holding", insist("/fleet/order/takeoff", "on the ground")
        )
        goals = node.create_publisher(PoseStamped, "/a/goal", 1)
        played = node.create_publisher(DiagnosticArray, "/orders", 1)
        reports = node.create_publisher(DiagnosticArray, "/a/autopilot", 1)
        described = node.create_publisher(DiagnosticArray, "/fleet", 1)

        def play_a_bag():
            stamp = time.time_ns() - 60 * 10**9
            played.publish(protocol.encode(stamp, Order(verb="land", drones=("a",))))
            goals.publish(encode_goal(stamp, 3, -20))
            reports.publish(protocol.encode(stamp, VehicleStatus()))
            described.publish(encode_description(stamp, Description("a", boot_id="earlier")))

        def play_an_unstamped_goal():
            play_a_bag()
            goals.publish(encode_goal(0, 3, -20))

        outsider.until(
            lambda: all(p.get_subscription_count() for p in (played, reports, described))
        )
        before = len(outsider.heard["/diagnostics"])
        outsider.until(lambda: hears("a: goal", "60 s old"), play_a_bag)
        outsider.until(lambda: hears("a: goal", "being played"), play_an_unstamped_goal)
        said = [s for m in outsider.heard["/diagnostics"][before:] for s in m.status]
        assert not [s for s in said if s.message == "on the ground" or "duplicate" in s.name]
        simulator = node.create_publisher(DiagnosticArray, "/flight", 1)
        outsider.until(lambda: hears("a/pilot: mismatched fleet", "simulator"))
        outsider.until(
            lambda: hears("a: goal", "simulator"), lambda: goals.publish(encode_goal(0, 3, -20))
        )
        assert stage() == "holding"
        node.destroy_publisher(simulator)
        fixes = node.create_publisher(NavSatFix, "/a/goal_fix", 1)
        fix = NavSatFix(latitude=8 / 110_574.3, longitude=3 / 111_319.5)
        outsider.until(
            lambda: stage() == "holding" and north() > 7,
            lambda: stage() == "holding" and fixes.publish(fix),
        )
        outsider.until(lambda: stage() == "on the ground", insist("/a/order/land", "holding"))
        assert north() == pytest.approx(8, abs=1.5)
        assert calls[-1].result().success
    bag = sorted((tmp_path / "a").iterdir())[-1]
    summary = json.loads(CliRunner().invoke(app, ["analyze", str(bag), "--json"]).stdout)
    assert (summary["drones"], summary["collisions"]) == (1, 0)
    replayed = json.loads(CliRunner().invoke(app, ["replay", str(bag), "--json"]).stdout)
    assert (replayed["same_model"], replayed["differing"]) == (True, 0)
    assert replayed["compared"] > 0.9 * replayed["ticks"]


def ago(seconds):
    return time.time_ns() - seconds * 10**9


@pytest.fixture
def hosted(tmp_path):
    deployment.rehearsal(Fleet(**FLEET), tmp_path)
    with hosting(fleet=str(tmp_path / "fleet.yaml"), drone="a") as graph:
        yield graph


def test_the_bridge_obeys_no_recorded_request(hosted):
    with mock.patch.object(MavlinkVehicle, "request") as request:
        send = hosted.add(BridgeNode()).writer(DiagnosticArray, "/a/request")

        def publish():
            for stamp in (0, ago(2), ago(-3600)):
                send(protocol.encode(stamp, protocol.VehicleRequest(request=Request.TAKEOFF)))
            send(protocol.encode(ago(0), protocol.VehicleRequest(request=Request.LAND)))

        hosted.until(lambda: request.call_count > 5, publish)
    assert {call.args[0] for call in request.call_args_list} == {Request.LAND}


def test_the_dispatcher_takes_a_live_goal_once(hosted):
    node = hosted.add(DispatcherNode())
    hear = {each.topic_name: each.callback for each in node.subscriptions}

    def goals(stamp, north):
        fix = NavSatFix(latitude=north / 110_574.3)
        fix.header.stamp.sec = stamp // 10**9
        with mock.patch.object(FleetClient, "send", return_value={"a": ""}) as give:
            for _ in range(3):
                hear["/a/goal_fix"](serialize_message(fix))
                hear["/fleet/goal"](encode_goal(stamp, 0, -north))
        return [round(call.args[0].goal[1]) for call in give.call_args_list]

    assert goals(ago(3600), 5) == []
    assert goals(ago(0), 6) == [6, -6]
    assert goals(0, 7) == [7, -7]
    hear["/fleet"](encode_description(ago(60), Description("a")))
    assert goals(0, 8) == []
    assert goals(ago(0), 9) == [9, -9]
    node.writer(DiagnosticArray, "/flight")
    hosted.until(lambda: node.count_publishers("/flight"))
    assert goals(ago(0), 10) == []
    node.close()


def test_nothing_is_left_to_compile_in_flight():
    subprocess.run([sys.executable, "-c", DRILL], check=True)

"""A range sensor's cloud, through the map node, the pilot and the recorder, and then replayed."""

import json

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from graph import among
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from std_srvs.srv import Trigger
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.messages.motion import encode_goal
from swarm.ros import deployment
from swarm.world.fleet import Fleet

FLEET = Fleet(
    origin={"latitude": 0, "longitude": 0},
    bounds={"x": [-9, 9], "y": [-9, 40]},
    altitude=4,
    climb_speed=2,
    safety={"height_error": 1},
    drones=[{"name": "a", "autopilot": "ardupilot", "pad": [0, 0]}],
)
LIDAR = {"kind": "cloud", "topic": "points", "range": 25, "field_of_view": [360, 180]}
TOP = 5
WALL = np.stack(np.meshgrid(np.arange(-12, 12, 0.3), 14, np.arange(0, TOP, 0.3)), -1).reshape(-1, 3)


def cloud_of(odometry):
    pose = odometry.pose.pose
    turn = Rotation.from_quat([getattr(pose.orientation, axis) for axis in "xyzw"])
    points = turn.inv().apply(WALL - [getattr(pose.position, axis) for axis in "xyz"])
    fields = [PointField(name=n, offset=4 * k, datatype=7, count=1) for k, n in enumerate("xyz")]
    cloud = PointCloud2(height=1, width=len(points), fields=fields, point_step=12)
    cloud.row_step, cloud.data = 12 * len(points), points.astype("<f4").tobytes()
    cloud.header.stamp = odometry.header.stamp
    return cloud


@pytest.mark.slow
def test_a_drone_flies_over_a_wall_that_only_its_lidar_shows(tmp_path):
    emulator, *_, watch, dispatcher = deployment.rehearsal(FLEET, tmp_path)
    fitted = json.loads((file := tmp_path / "fleet.yaml").read_text())
    fitted["drones"][0]["sensor"] = LIDAR
    file.write_text(json.dumps(fitted))
    processes = [emulator, *deployment.onboard(str(file), "a"), watch, dispatcher]
    with among(processes, tmp_path) as outsider:
        node, heard, calls = outsider.node, outsider.heard, []
        outsider.listen(DiagnosticArray, "/diagnostics")
        outsider.listen(Odometry, "/truth")
        outsider.listen(Odometry, "/a/odom", 1)
        lidar = node.create_publisher(PointCloud2, "/a/points", 1)
        goals = node.create_publisher(PoseStamped, "/a/goal", 1)
        takeoff = node.create_client(Trigger, "/a/order/takeoff")

        def fly():
            statuses = (s for m in reversed(heard["/diagnostics"]) for s in m.status)
            stage = next((s.message for s in statuses if s.name == "a/pilot"), None)
            if heard["/a/odom"]:
                lidar.publish(cloud_of(heard["/a/odom"][-1]))
            if stage == "holding":
                goals.publish(encode_goal(node.get_clock().now().nanoseconds, 0, 28))
            ready = takeoff.service_is_ready() and all(call.done() for call in calls)
            if stage == "on the ground" and ready:
                calls.append(takeoff.call_async(Trigger.Request()))

        truth = heard["/truth"]
        outsider.until(lambda: truth and truth[-1].pose.pose.position.y > 20, fly)
    places = [message.pose.pose.position for message in truth]
    assert min(place.z for place in places if abs(place.y - 14) < 1) > TOP + FLEET.vehicle.radius
    bag = sorted(path for path in (tmp_path / "a").iterdir() if path.is_dir())[-1]
    replayed = json.loads(CliRunner().invoke(app, ["replay", str(bag), "--json"]).stdout)
    assert replayed["differing"] == 0 and replayed["compared"] > 0.5 * replayed["ticks"]

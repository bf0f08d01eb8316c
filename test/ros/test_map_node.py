"""The map node on real DDS, fed messages that ROS itself has serialized."""

import math
import os
import subprocess
import sys
import time

import numpy as np
import pytest

from swarm.messages.boxes import BoxKind, decode_boxes
from swarm.messages.cdr import MessageError
from swarm.messages.maps import decode_map
from swarm.messages.motion import encode_odometry
from swarm.messages.ranges import decode_cloud
from swarm.messages.status import decode_statuses
from swarm.ros.network import loopback_environment, own_domain

rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from nav_msgs.msg import OccupancyGrid, Odometry  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.serialization import serialize_message  # noqa: E402
from sensor_msgs.msg import LaserScan, PointCloud2, PointField  # noqa: E402

from swarm.ros.node import latched  # noqa: E402

FLEET = """
origin: {latitude: 47, longitude: 8}
bounds: {x: [-60, 60], y: [-60, 60]}
obstacles: [{center: [-20, 0], radius: 3}]
drones:
  - {name: a, autopilot: px4, sensor: {kind: scan, topic: scan, range: 25}}
  - {name: b, autopilot: px4}
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a drone's map node. Returns a node beside it, what that hears, and how to wait."""
    (fleet := tmp_path / "fleet.yaml").write_text(FLEET)
    for name, value in (loopback_environment() | {"ROS_LOG_DIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    context, processes = rclpy.Context(), []

    def begin(name):
        code = "from swarm.ros.map_node import main; main()"
        given = ["--ros-args", "-p", f"fleet:={fleet}", "-p", f"drone:={name}"]
        env = os.environ | {"ROS_DOMAIN_ID": str(domain)}
        processes.append(subprocess.Popen([sys.executable, "-c", code, *given], env=env))
        node, maps, statuses = rclpy.create_node("probe", context=context), [], []
        node.create_subscription(OccupancyGrid, f"/{name}/map", maps.append, latched(), raw=True)
        node.create_subscription(DiagnosticArray, "/diagnostics", statuses.append, 10, raw=True)
        (executor := SingleThreadedExecutor(context=context)).add_node(node)

        def until(text):
            deadline = time.monotonic() + 120
            while not (maps and statuses and decode_statuses(statuses[-1])[1][0].message == text):
                assert time.monotonic() < deadline and processes[0].poll() is None
                executor.spin_once(0.1)
            return decode_map(maps[-1])

        return node, until

    with own_domain() as domain:
        context.init(domain_id=domain)
        yield begin
        for process in processes:
            process.kill()
            process.wait()
        context.shutdown()


def cell(grid, x, y):
    return int((y - grid.y) / grid.resolution), int((x - grid.x) / grid.resolution)


def test_without_a_sensor_the_map_holds_the_zones(start):
    grid = start("b")[1]("none is fitted")
    assert [grid.occupied[cell(grid, x, 0)] for x in (-20, 0, 62.7)] == [True, False, True]
    assert grid.unseen is None


def test_a_scan_joins_the_zones_and_its_silence_is_named(start):
    node, until = start("a")
    odometry = node.create_publisher(Odometry, "/a/odom", 10)
    lidar = node.create_publisher(LaserScan, "/a/scan", 10)
    ranges = [12.0 if abs(degrees) < 10 else math.inf for degrees in range(-90, 91)]
    view = {"angle_min": -math.pi / 2, "angle_increment": math.pi / 180, "range_max": 30.0}
    scan = LaserScan(ranges=ranges, **view)

    def send():  # facing north
        now = node.get_clock().now()
        odometry.publish(encode_odometry(now.nanoseconds, "a", (5, 0, 10, math.pi / 2, 0, 0, 0)))
        scan.header.stamp = now.to_msg()
        lidar.publish(scan)

    heard = []
    node.create_subscription(PointCloud2, "/a/map_3d", heard.append, latched(), raw=True)
    timer = node.create_timer(0.1, send)
    grid = until("ok")
    places = [cell(grid, *at) for at in ((5, 11.99), (-20, 0), (5, 8), (5, 16), (5, -12))]
    assert [grid.occupied[at] for at in places] == [True, True, False, False, False]
    assert [grid.unseen[at] for at in places] == [False, False, False, True, True]
    timer.cancel()
    until("stale sensor: nothing on /a/scan")
    hits = decode_boxes(heard[-1])
    hits = hits[hits[:, -1] == BoxKind.OBSTACLE]
    assert len(hits) and abs(hits[:, [1, 3]] - 12).max() < 1.5


@pytest.mark.parametrize(("kind", "code"), [("<f4", 7), (">f4", 7), ("<f8", 8)])
def test_a_padded_cloud_with_other_fields_is_read(kind, code):
    offsets = {"intensity": 0, "z": 8, "x": 16, "y": 24}
    layout = {"names": list(offsets), "formats": [kind] * 4, "offsets": list(offsets.values())}
    rows = np.zeros((2, 4), layout | {"itemsize": 40})  # the last of each row is padding
    points = np.arange(18.0).reshape(2, 3, 3)
    for axis, name in enumerate("xyz"):
        rows[name][:, :3] = points[..., axis]
    fields = [PointField(name=n, offset=at, datatype=code, count=1) for n, at in offsets.items()]
    cloud = PointCloud2(height=2, width=3, fields=fields, point_step=40, row_step=160)
    cloud.is_bigendian, cloud.data = kind[0] == ">", rows.tobytes()
    assert decode_cloud(serialize_message(cloud)).points.tolist() == points.reshape(6, 3).tolist()
    cloud.height = 3
    with pytest.raises(MessageError, match="shorter"):
        decode_cloud(serialize_message(cloud))
    cloud.height = cloud.width = 0
    assert len(decode_cloud(serialize_message(cloud)).points) == 0

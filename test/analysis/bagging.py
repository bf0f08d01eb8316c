"""Writes bags for tests and benchmarks with `rosbags`, which shares no code with the reader."""

import math
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ODOMETRY = "nav_msgs/msg/Odometry"
POSE = "geometry_msgs/msg/PoseStamped"
FIX = "sensor_msgs/msg/NavSatFix"
STRING = "std_msgs/msg/String"
EPOCH = 1_750_000_000
FORMATS = [
    "mcap",
    "mcap-storage",
    "mcap-file",
    "mcap-message",
    "sqlite3",
    "sqlite3-file",
    "sqlite3-message",
    "ros1",
    "ros1-bz2",
    "ros1-lz4",
]


@cache
def store(ros1=False):
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)


def build(kind, ros1, t=0.0, at=(0, 0, 0), yaw=0.0, twist=(0, 0, 0), frame="map", **more):
    """A message; `at` is latitude, longitude and height for a fix."""
    types = store(ros1).types

    def make(name, *values):
        return types[name.replace("/", "/msg/")](*values)

    if kind == STRING:
        return make("std_msgs/String", more.get("text", "hello"))
    stamp = make("builtin_interfaces/Time", *divmod(round(t * 1e6) * 1000, 10**9))
    header = make("std_msgs/Header", *[0] * ros1, stamp, frame)
    if kind == FIX:
        status = make("sensor_msgs/NavSatStatus", more.get("status", 0), 1)
        return make("sensor_msgs/NavSatFix", header, status, *at, np.zeros(9), 0)
    turn = make("geometry_msgs/Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
    pose = make("geometry_msgs/Pose", make("geometry_msgs/Point", *at), turn)
    if kind == POSE:
        return make("geometry_msgs/PoseStamped", header, pose)
    linear, angular = (make("geometry_msgs/Vector3", *v) for v in (twist, (0, 0, 0)))
    motion = make("geometry_msgs/Twist", linear, angular)
    return make(
        "nav_msgs/Odometry",
        header,
        more.get("child", "base_link"),
        make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36)),
        make("geometry_msgs/TwistWithCovariance", motion, np.zeros(36)),
    )


def open_writer(path, form):
    storage, _, compression = form.partition("-")
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
        return writer
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        mode = rosbag2.CompressionMode[compression.upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    return writer


def write_bag(path, entries, form="mcap", little_endian=True):
    """Write (topic, type, time of receipt, fields) entries; returns the path and raw messages."""
    ros1, connections, written = form.startswith("ros1"), {}, []
    path = path.with_suffix(".bag") if ros1 else path
    with open_writer(path, form) as writer:
        for topic, kind, time, fields in sorted(entries, key=lambda entry: entry[2]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store(ros1))
            message = build(kind, ros1, **{"t": time} | fields)
            if ros1:
                data = store(True).serialize_ros1(message, kind)
            else:
                data = store().serialize_cdr(message, kind, little_endian=little_endian)
            written.append((topic, round(time * 1e6) * 1000, bytes(data)))
            writer.write(connections[topic], *written[-1][1:])
    return path, written

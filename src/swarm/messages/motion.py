"""Odometry, velocity commands, goals, transforms and the clock."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from swarm.messages.cdr import MessageError, Reader, Writer, require_shared_frame, shared_frame
from swarm.messages.typestore import header, message_class, ros_time, serialize, vector
from swarm.world.schema import MAX_COORDINATE

MAX_SPEED = 250.0  # m/s; more is absurd
MAX_NAME = 128  # characters

_COVARIANCE = bytes(36 * 8)

Quaternion = tuple[float, float, float, float]  # x, y, z, w

GOAL_TOPICS = {"goal": 2, "goal_3d": 3}
"""Each topic of a drone's goals, and how many of its axes count. RViz sends a z of 0."""


class Pose(NamedTuple):
    """Position in m, yaw in rad, and velocity in m/s, all in the world frame."""

    x: float
    y: float
    z: float
    yaw: float
    vx: float
    vy: float
    vz: float


class Motion(NamedTuple):
    """A nav_msgs/Odometry. `name` is its `child_frame_id`."""

    stamp: int
    name: str
    pose: Pose


class Command(NamedTuple):
    """A geometry_msgs/TwistStamped: m/s in the world frame, and rad/s."""

    stamp: int
    vx: float
    vy: float
    vz: float
    yaw_rate: float


def level(yaw: float) -> Quaternion:
    """The attitude of a level vehicle."""
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)


def rotation(attitude: Sequence[float]) -> tuple[tuple[float, float, float], ...]:
    """The rotation matrix of a quaternion of any length, as rows. All zeros give the identity."""
    x, y, z, w = attitude
    square = x * x + y * y + z * z + w * w
    if not square < 1e6:
        raise MessageError("its orientation is not a rotation")
    s = 2 / square if square > 1e-12 else 0.0
    return (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    )


def encode_odometry(stamp: int, name: str, pose: Sequence[float]) -> bytes:
    """The Odometry of a level vehicle, from the fields of a `Pose`."""
    x, y, z, yaw, vx, vy, vz = pose
    cos, sin = math.cos(yaw), math.sin(yaw)
    message = Writer().header(stamp).text(name)
    message.numbers("d", x, y, z, *level(yaw)).octets(_COVARIANCE)
    message.numbers("d", cos * vx + sin * vy, cos * vy - sin * vx, vz, 0, 0, 0)
    return message.octets(_COVARIANCE).done()


def decode_odometry(raw: bytes, world_twist: bool = False) -> Motion:
    """Read an Odometry at any attitude. Refuses another frame, a NaN and absurd values.

    Its twist is in the body frame, as ROS has it, or else with `world_twist` in the shared one.
    """
    return cached_odometry(raw, world_twist, shared_frame())


@lru_cache(maxsize=512)  # the nodes of one process all hear the same broadcasts
def cached_odometry(raw: bytes, world_twist: bool, _shared_frame: str) -> Motion:
    """The work of `decode_odometry`."""
    message = Reader(raw)
    stamp, frame = message.header()
    require_shared_frame(frame)
    name = message.text()
    x, y, z, *attitude = message.numbers("d", 7)
    message.octets(len(_COVARIANCE))
    ahead, left, up = message.numbers("d", 3)
    require_within(MAX_COORDINATE, "position", x, y, z)
    require_within(MAX_SPEED, "velocity", ahead, left, up)
    if len(name) > MAX_NAME:
        raise MessageError("its name is too long")
    rows = rotation(attitude)
    turned = (row[0] * ahead + row[1] * left + row[2] * up for row in rows)
    vx, vy, vz = (ahead, left, up) if world_twist else turned
    return Motion(stamp, name, Pose(x, y, z, math.atan2(rows[1][0], rows[0][0]), vx, vy, vz))


def broadcaster(raw: bytes) -> str:
    """The name in an Odometry, read without decoding the rest. Empty if there is none."""
    try:
        message = Reader(raw)
        message.header()
        return message.text()
    except MessageError:
        return ""


def decode_attitude(raw: bytes) -> tuple[tuple[float, float, float], ...]:
    """The rows of the matrix that turns an Odometry's body frame into the shared one."""
    message = Reader(raw)
    message.header()
    message.text()
    return rotation(message.numbers("d", 7)[3:])


def encode_command(command: Command) -> bytes:
    """A TwistStamped."""
    stamp, vx, vy, vz, yaw_rate = command
    return Writer().header(stamp).numbers("d", vx, vy, vz, 0, 0, yaw_rate).done()


def decode_command(raw: bytes) -> Command:
    """Read a TwistStamped. Refuses another frame, a NaN and absurd values."""
    message = Reader(raw)
    stamp, frame = message.header()
    require_shared_frame(frame)
    vx, vy, vz, _, _, yaw_rate = message.numbers("d", 6)
    require_within(MAX_SPEED, "velocity", vx, vy, vz, yaw_rate)
    return Command(stamp, vx, vy, vz, yaw_rate)


def encode_goal(stamp: int, x: float, y: float, z: float = 0.0) -> bytes:
    """A PoseStamped."""
    return Writer().header(stamp).numbers("d", x, y, z, *level(0.0)).done()


def decode_goal(raw: bytes, axes: int = 2) -> tuple[float, ...]:
    """The x and y of a PoseStamped, or x, y and z. Refuses another frame and absurd values."""
    message = Reader(raw)
    require_shared_frame(message.header()[1])
    goal = tuple(message.numbers("d", axes))
    require_within(MAX_COORDINATE, "position", *goal)
    return goal


def level_transform(x: float, y: float, z: float, yaw: float = 0.0) -> Any:
    """The geometry_msgs/Transform of a level vehicle, as a part of a larger message."""
    attitude = message_class("geometry_msgs/Quaternion")(*level(yaw))
    return message_class("geometry_msgs/Transform")(vector(x, y, z), attitude)


def encode_transforms(motions: Sequence[Motion]) -> bytes:
    """A tf2_msgs/TFMessage from the shared frame to a frame named after each drone."""
    stamped = message_class("geometry_msgs/TransformStamped")
    parts = [stamped(header(at), name, level_transform(*pose[:4])) for at, name, pose in motions]
    return serialize("tf2_msgs/TFMessage", parts)


def encode_clock(stamp: int) -> bytes:
    """A rosgraph_msgs/Clock."""
    return serialize("rosgraph_msgs/Clock", ros_time(stamp))


def require_within(limit: float, what: str, *values: float) -> None:
    """Refuse a message in which one of these is not finite, or beyond ±`limit`."""
    for value in values:
        if not abs(value) <= limit:
            raise MessageError(
                f"its {what} is {'absurd' if math.isfinite(value) else 'not finite'}"
            )

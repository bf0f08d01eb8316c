"""A vehicle's state estimate and its motion-capture pose, as ROS messages."""

import struct
from functools import cache
from typing import NamedTuple

from swarm.messages.cdr import Reader, Writer, restamp
from swarm.messages.motion import Quaternion, rotation

Vector = tuple[float, float, float]

# The pose; its covariance, zero but for x and y; the twist; and its covariance, all zero.
_ODOMETRY = struct.Struct("<7d d48xd224x 6d 288x")


class Estimate(NamedTuple):
    """A drone's state in the shared frame, as its autopilot estimates it."""

    time: float
    """s on the steady clock, at which it was measured."""
    position: Vector
    velocity: Vector
    """In the world frame."""
    orientation: Quaternion
    angular_velocity: Vector = (0.0, 0.0, 0.0)
    """rad/s, in the body frame."""
    accuracy: float = 0.0
    """m; how far the drone may be from `position`."""


def encode_estimate(stamp: int, name: str, estimate: Estimate) -> bytes:
    """An Odometry with the full attitude, and the accuracy as the variance of x and y."""
    _, position, (vx, vy, vz), orientation, rates, accuracy = estimate
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation(orientation)
    twist = xx * vx + yx * vy + zx * vz, xy * vx + yy * vy + zy * vz, xz * vx + yz * vy + zz * vz
    body = _ODOMETRY.pack(*position, *orientation, accuracy**2, accuracy**2, *twist, *rates)
    return restamp(_odometry_header(name), stamp) + body


@cache
def _odometry_header(name: str) -> bytes:
    return Writer().header(0).text(name).numbers("d").done()  # padded for the numbers that follow


def encode_pose(stamp: int, position: Vector, orientation: Quaternion) -> bytes:
    """A PoseStamped, as motion capture publishes it."""
    return Writer().header(stamp).numbers("d", *position, *orientation).done()


def decode_pose(raw: bytes) -> tuple[Vector, Quaternion]:
    """Read a PoseStamped from motion capture. Its frame is the shared one, whatever its name."""
    message = Reader(raw)
    message.header()
    east, north, up, x, y, z, w = message.numbers("d", 7)
    return (east, north, up), (x, y, z, w)

"""A vehicle's state estimate and its motion-capture pose, as ROS messages."""

from typing import NamedTuple

from swarm.messages.cdr import Reader, Writer
from swarm.messages.motion import Quaternion, rotation

Vector = tuple[float, float, float]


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
    _, position, (vx, vy, vz), orientation, angular_velocity, accuracy = estimate
    twist = [x * vx + y * vy + z * vz for x, y, z in zip(*rotation(orientation), strict=True)]
    covariance = [0.0] * 36
    covariance[0] = covariance[7] = accuracy**2
    message = Writer().header(stamp).text(name)
    message.numbers("d", *position, *orientation, *covariance, *twist, *angular_velocity)
    return message.octets(bytes(36 * 8)).done()


def encode_pose(stamp: int, position: Vector, orientation: Quaternion) -> bytes:
    """A PoseStamped, as motion capture publishes it."""
    return Writer().header(stamp).numbers("d", *position, *orientation).done()


def decode_pose(raw: bytes) -> tuple[Vector, Quaternion]:
    """Read a PoseStamped from motion capture. Its frame is the shared one, whatever its name."""
    message = Reader(raw)
    message.header()
    east, north, up, x, y, z, w = message.numbers("d", 7)
    return (east, north, up), (x, y, z, w)

"""A vehicle's estimate and its motion-capture pose, as ROS messages."""

from swarm.messages.cdr import Reader, Writer
from swarm.vehicles.interface import Estimate
from swarm.vehicles.mavlink import frames
from swarm.vehicles.mavlink.frames import Quaternion, Vector


def encode_estimate(stamp: int, name: str, estimate: Estimate, accuracy: float) -> bytes:
    """An Odometry with the full attitude, and the accuracy as the variance of x and y."""
    w, x, y, z = estimate.orientation
    covariance = [0.0] * 36
    covariance[0] = covariance[7] = accuracy**2
    message = Writer().header(stamp).text(name).numbers("d", *estimate.position, x, y, z, w)
    message.numbers("d", *covariance, *frames.to_body(estimate.orientation, estimate.velocity))
    return message.numbers("d", *estimate.spin, *[0.0] * 36).done()


def decode_pose(raw: bytes) -> tuple[Vector, Quaternion]:
    """A PoseStamped from motion capture, whose frame is the shared one by any name."""
    message = Reader(raw)
    message.header()
    east, north, up, x, y, z, w = message.numbers("d", 7)
    return (east, north, up), (w, x, y, z)

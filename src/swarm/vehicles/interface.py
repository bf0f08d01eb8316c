"""What goes into a vehicle, and what comes out."""

from typing import NamedTuple

from swarm.vehicles.mavlink.frames import Quaternion, Vector


class Estimate(NamedTuple):
    """Where a drone is, in the shared frame."""

    time: float
    position: Vector
    velocity: Vector
    """In the world frame."""
    orientation: Quaternion
    spin: Vector = (0.0, 0.0, 0.0)
    """rad/s, in the body frame."""


class Setpoint(NamedTuple):
    """An ENU velocity in m/s, and a counter-clockwise yaw rate in rad/s."""

    velocity: Vector = (0.0, 0.0, 0.0)
    yaw_rate: float = 0.0

"""Converts between MAVLink's frames (north-east-down, forward-right-down) and ROS's (ENU, FLU)."""

import math

from swarm.messages.motion import Quaternion, rotation
from swarm.messages.vehicle import Vector


def swap_world(vector: Vector) -> Vector:
    """NED as ENU, or ENU as NED."""
    return vector[1], vector[0], -vector[2]


def swap_body(vector: Vector) -> Vector:
    """FRD as FLU, or FLU as FRD."""
    return vector[0], -vector[1], -vector[2]


def orientation_of(roll: float, pitch: float, yaw: float) -> Quaternion:
    """The ENU/FLU orientation of a MAVLink attitude, in rad.

    In ROS's frames the same attitude has the Z-Y-X angles π/2 - yaw, -pitch and roll.
    """
    cr, sr = math.cos(roll / 2), math.sin(roll / 2)
    cp, sp = math.cos(pitch / 2), -math.sin(pitch / 2)
    cy, sy = math.cos(math.pi / 4 - yaw / 2), math.sin(math.pi / 4 - yaw / 2)
    return (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )


def attitude_of(orientation: Quaternion) -> Vector:
    """The MAVLink roll, pitch and yaw of an ENU/FLU orientation."""
    (east, _, _), (north, _, _), (up, left_up, top_up) = rotation(orientation)
    pitch = math.atan2(up, math.hypot(east, north))
    return math.atan2(left_up, top_up), pitch, math.atan2(east, north)

"""MAVLink's frames (north-east-down, forward-right-down) and ROS's (ENU, FLU)."""

import math

import numpy as np
from transforms3d.euler import euler2quat, quat2euler
from transforms3d.quaternions import axangle2quat, qmult, quat2mat

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""(w, x, y, z), which turns the body frame into the world frame."""

# Each is a half turn, and so its own inverse.
_WORLD = axangle2quat([1, 1, 0], math.pi)
_BODY = axangle2quat([1, 0, 0], math.pi)


def swap_world(vector: Vector) -> Vector:
    """NED as ENU, or ENU as NED."""
    return vector[1], vector[0], -vector[2]


def swap_body(vector: Vector) -> Vector:
    """FRD as FLU, or FLU as FRD."""
    return vector[0], -vector[1], -vector[2]


def orientation_of(roll: float, pitch: float, yaw: float) -> Quaternion:
    """The ENU/FLU orientation of a MAVLink attitude, in rad."""
    w, x, y, z = qmult(qmult(_WORLD, euler2quat(roll, pitch, yaw)), _BODY)
    return float(w), float(x), float(y), float(z)


def attitude_of(orientation: Quaternion) -> Vector:
    """The MAVLink roll, pitch and yaw of an ENU/FLU orientation."""
    roll, pitch, yaw = quat2euler(qmult(qmult(_WORLD, np.array(orientation)), _BODY))
    return roll, pitch, yaw


def to_body(orientation: Quaternion, vector: Vector) -> Vector:
    """A vector of the world frame, in the body frame."""
    x, y, z = (np.array(vector) @ quat2mat(orientation)).tolist()
    return x, y, z

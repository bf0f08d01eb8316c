"""The record types that every layer shares. Units are SI and the frame is ENU."""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one row of a structured array

TICK = 0.1  # s, the control period
NOTICE = 0.3  # s that a drone takes to notice that its radio is dead, beyond the link's delay
REST_SPEED = 0.2  # m/s; slower than this a drone is at rest and keeps its last course


def record(floats: str = "", ints: str = "") -> np.dtype[np.void]:
    """A structured type from space-separated field names."""
    return np.dtype([(n, "f8") for n in floats.split()] + [(n, "i8") for n in ints.split()])


def snapshot(records: Array) -> Array:
    """A copy of contiguous records, made whole: `copy` goes field by field, ten times slower."""
    return records.view(np.uint8).copy().view(records.dtype)


class Phase(IntEnum):
    """What a drone is doing, as it tells the fleet."""

    CRUISE = 0
    BLOCKED = 1  # makes no progress, and asks for room toward its aim
    HOVER = 2  # holds its goal, and makes way when asked
    STRANDED = 3  # has no route to its goal; makes way when asked
    UNYIELDING = 4  # an intruder, or flown by a human: avoids nobody
    LANDED = 5  # has left the airspace


# What never changes in a flight. `world` numbers the independent flights of a batch, whose drones
# are adjacent rows; `formation` is 0 for a free drone; `rank` (from the name) breaks ties.
DRONE = record(
    "radius max_speed max_accel max_yaw_rate max_climb downwash "
    "start_x start_y start_z goal_x goal_y goal_z",
    "world rank formation scripted",
)

# Where a drone is, with its velocity in the world frame.
STATE = record("x y z yaw vx vy vz", "phase")

# What a pilot asks of its vehicle.
COMMAND = record("vx vy vz yaw_rate")

# One broadcast: the state on /traffic and the description on /fleet. `margin` bounds how far the
# drone may be from (x, y, z), and `height_margin` how much further up or down. `aim` is the end of
# its leg or, while it is BLOCKED or has a `ticket` for a narrow place, its next waypoint.
# `max_climb` is not sent.
# Its receiver sets `unheard`: the s for which a silent drone may have flown while nobody listened.
REPORT = record(
    "stamp x y z yaw vx vy vz radius margin max_speed max_accel aim_x aim_y aim_z "
    "downwash height_margin max_climb unheard",
    "phase rank formation ticket",
)

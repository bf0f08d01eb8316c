"""The two formats of the observation, one of which a model must have been trained for.

The first is planar. The second begins with the same fields, and adds those of height.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

OWN = [
    "pace",
    "vx",
    "vy",
    "drift",
    "heading_x",
    "heading_y",
    "waypoint",
    "goal_far",
    "goal_near",
    "turn_x",
    "turn_y",
    "braking",
    "stride",
    "margin",
    "yaw_step",
    "stuck",
    "wall_x",
    "wall_y",
    "wall_ahead",
]
RAY_ANGLES = tuple(
    map(math.radians, (-90, -45, -20, -7, 7, 20, 45, 90))
)  # then one along the course
OWN_3D = [
    "vz",
    "drift_z",
    "accel_x",
    "accel_y",
    "accel_z",
    "slope_x",
    "slope_z",
    "free",
    "above",
    "below",
    "squeeze",
    "slack",
    "climb",
    "tolerance",
]
CROWD, CROWD_3D = 15, 6
NEIGHBORS = 6
NEIGHBOR_FIELDS, NEIGHBOR_FIELDS_3D = 28, 16
GRID = 11
CELL = 4 / 3  # radii

OBSERVATION = np.dtype(
    [(name, "f4") for name in OWN]
    + [
        ("rays", "f4", (len(RAY_ANGLES) + 1,)),
        ("crowd", "f4", (CROWD,)),
        ("neighbors", "f4", (NEIGHBORS, NEIGHBOR_FIELDS)),
        ("grid", "f4", (GRID, GRID)),
    ]
    + [(name, "f4") for name in OWN_3D]
    + [("crowd_3d", "f4", (CROWD_3D,)), ("neighbors_3d", "f4", (NEIGHBORS, NEIGHBOR_FIELDS_3D))]
)


@cache
def column(field: str) -> int:
    """Where a field begins in the flat observation."""
    return int(dict(OBSERVATION.fields or ())[field][1]) // 4


class Layout(NamedTuple):
    """A format: its name in a model's metadata, and the widths of the input and the output."""

    name: str
    inputs: int
    outputs: int


SIZE, SPATIAL_SIZE = column(OWN_3D[0]), OBSERVATION.itemsize // 4
PLANAR, SPATIAL = Layout("1", SIZE, 2), Layout("2", SPATIAL_SIZE, 3)

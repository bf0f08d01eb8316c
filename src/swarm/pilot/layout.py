"""The format of the observation, which a model must have been trained for."""

import math
from functools import cache

import numpy as np

FORMAT = "1"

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
CROWD = 15
NEIGHBORS = 6
NEIGHBOR_FIELDS = 28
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
)
SIZE = OBSERVATION.itemsize // 4


@cache
def column(field: str) -> int:
    """Where a field begins in the flat observation."""
    return int(dict(OBSERVATION.fields or ())[field][1]) // 4

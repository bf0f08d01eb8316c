"""What a learner's action means, for numpy arrays and torch tensors alike.

An action is a throttle and a turn, each from -1 to 1. A policy that uses height has a pitch too.
"""

import math
from types import ModuleType
from typing import Any, Literal

import numpy as np

from swarm.pilot.layout import column

ACTIONS = 2  # of a planar policy
FIRST_STD = 0.3  # of an untrained policy's action, before tanh squashes it

Action = Literal["course", "unicycle"]


def velocity(kind: Action, observation: Any, action: Any, xp: ModuleType = np) -> Any:
    """Rows of actions as velocities in the route frame, in units of top speed.

    `xp` is the module whose arrays these are.
    """
    throttle, turn = action[:, :1], action[:, 1:2]

    def seen(field: str) -> Any:
        return observation[:, column(field) : column(field) + 1]

    if kind == "unicycle":
        cos, sin = xp.cos(turn * seen("yaw_step")), xp.sin(turn * seen("yaw_step"))
        x, y = seen("heading_x"), seen("heading_y")
        return (throttle + 1) / 2 * xp.concatenate([x * cos - y * sin, y * cos + x * sin], 1)
    # Zero flies straight at the waypoint at full pace, and small turns are finely graded.
    speed = seen("pace") * (1.1 + 1.2 * throttle).clip(0, 1)
    angle = turn * (0.6 + (0.75 * math.pi - 0.6) * turn * turn)
    if action.shape[1] == ACTIONS:
        return speed * xp.concatenate([xp.cos(angle), xp.sin(angle)], 1)
    pitch = action[:, 2:] * seen("free")
    pitch = pitch * (0.6 + (math.pi / 2 - 0.6) * pitch * pitch)
    level = xp.cos(pitch)
    return speed * xp.concatenate([level * xp.cos(angle), level * xp.sin(angle), xp.sin(pitch)], 1)

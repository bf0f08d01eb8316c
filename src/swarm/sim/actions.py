"""What a learner's action in [-1, 1]² means, for numpy arrays and torch tensors alike."""

import math
from types import ModuleType
from typing import Any, Literal

import numpy as np

from swarm.pilot.layout import column

ACTIONS = 2
FIRST_STD = 0.3  # of an untrained policy's action, before tanh squashes it

Action = Literal["course", "unicycle"]


def velocity(kind: Action, observation: Any, action: Any, xp: ModuleType = np) -> Any:
    """Rows of actions as velocities in the waypoint frame, in units of top speed.

    `xp` is the module whose arrays these are.
    """
    throttle, turn = action[:, :1], action[:, 1:]

    def seen(field: str) -> Any:
        return observation[:, column(field) : column(field) + 1]

    if kind == "unicycle":
        cos, sin = xp.cos(turn * seen("yaw_step")), xp.sin(turn * seen("yaw_step"))
        x, y = seen("heading_x"), seen("heading_y")
        return (throttle + 1) / 2 * xp.concatenate([x * cos - y * sin, y * cos + x * sin], 1)
    # Zero flies straight at the waypoint at full pace, and small turns are finely graded.
    speed = seen("pace") * (1.1 + 1.2 * throttle).clip(0, 1)
    angle = turn * (0.6 + (0.75 * math.pi - 0.6) * turn * turn)
    return speed * xp.concatenate([xp.cos(angle), xp.sin(angle)], 1)

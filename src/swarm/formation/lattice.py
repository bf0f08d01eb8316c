"""The grid world of the leader's network: its 26 moves, and what it sees.

A field is `blocked[x, y]`, the same on every layer. The layers run from 0 to the goal's.
"""

import itertools

import numpy as np

from swarm.common.compiled import kernel
from swarm.world.kinematics import clamp, norm
from swarm.world.records import Array

FORMAT = "1"  # of the observation; a model names the one that it was trained on
MOVES = np.array([move for move in itertools.product((-1, 0, 1), repeat=3) if any(move)])
SIGHT = 6  # cells to each side
SIZE = (2 * SIGHT + 1) ** 2 + 9
MARGIN = 14  # cells of field beyond the start and the goal
MOST_CELLS = 60  # from the start to the goal along an axis


@kernel
def is_free(blocked: Array, top: int, x: int, y: int, z: int) -> bool:
    """Whether a cell lies within the field, no higher than layer `top`, and holds no obstacle."""
    inside = 0 <= x < blocked.shape[0] and 0 <= y < blocked.shape[1] and 0 <= z <= top
    return inside and not blocked[x, y]


@kernel
def observe(fields: Array, cells: Array, goals: Array) -> Array:
    """For each field: the nearby cells, whether floor and ceiling are next, and the goal."""
    seen = np.empty((len(fields), SIZE), np.float32)
    for i in range(len(fields)):
        blocked, (x, y, z), k = fields[i], cells[i], 0
        for column in range(x - SIGHT, x + SIGHT + 1):
            for row in range(y - SIGHT, y + SIGHT + 1):
                seen[i, k] = not is_free(blocked, 0, column, row, 0)
                k += 1
        distance = max(norm(goals[i, 0] - x, goals[i, 1] - y, goals[i, 2] - z), 1.0)
        seen[i, k], seen[i, k + 1], seen[i, k + 2] = z == 0, z == goals[i, 2], distance / 20
        for axis in range(3):
            to_go = goals[i, axis] - cells[i, axis]
            seen[i, k + 3 + axis] = 3 * to_go / distance
            seen[i, k + 6 + axis] = clamp(float(to_go), -3.0, 3.0)
    return seen

"""The grid world of the leader's network: its 26 moves, and what it sees.

A field is `columns[x, y]`, in which bit z is set if the cell (x, y, z) is blocked. The grid is
turned so that the goal lies up its diagonal from `START`, and no lower.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.world.kinematics import clamp, norm
from swarm.world.records import Array

MOVES = np.array([move for move in itertools.product((-1, 0, 1), repeat=3) if any(move)])
MARGIN = 14  # cells of field beyond the start and the goal
HEADROOM = 8  # layers of field below the start and above the goal
MOST_CELLS = 60  # from the start to the goal, along x and along y
MOST_RISE = 15  # layers from the start to the goal
LAYERS = MOST_RISE + 2 * HEADROOM + 1
SOLID = 2**LAYERS - 1  # a column that is blocked at every height
START = (MARGIN, MARGIN, HEADROOM)

RANGE = 20  # cells that a ray reaches
BEARINGS = 32  # of level rays
RAYS = np.column_stack([f(np.arange(BEARINGS) * math.tau / BEARINGS) for f in (np.cos, np.sin)])
MEMORY = 0.8  # the weight of the past in the running mean of moves
RAYS_SIZE = 2 * BEARINGS + len(MOVES) + 16
SIGHT = 6  # cells to each side in a slice
SLICE_SIZE = (2 * SIGHT + 1) ** 2 + 9


class Walks(NamedTuple):
    """Walks side by side, each in a field of its own."""

    fields: Array
    cells: Array
    goals: Array
    courses: Array
    """For each, its last move and the running mean of its moves."""

    @classmethod
    def of(cls, fields: Array, goals: Array) -> "Walks":
        """Walks that stand at `START`."""
        return cls(fields, np.tile(START, (len(fields), 1)), goals, np.zeros((len(fields), 2, 3)))

    def move(self, actions: Array) -> None:
        """Make one of `MOVES` in each."""
        self.cells[:] += (moves := MOVES[actions])
        self.courses[:, 0] = moves
        self.courses[:, 1] += (1 - MEMORY) * (moves - self.courses[:, 1])


def most_moves(goal: Array) -> int:
    """The number of moves after which a walk to this cell has failed."""
    return int(3 * (goal - START).max() + 40)


@jitable
def is_free(columns: Array, x: int, y: int, z: int) -> bool:
    """Whether a cell lies within the field, and is not blocked."""
    inside = 0 <= x < columns.shape[0] and 0 <= y < columns.shape[1] and 0 <= z < LAYERS
    return inside and not (np.int64(columns[x, y]) >> z) & 1


@kernel
def free_moves(walks: Walks) -> Array:
    """For each walk and each of `MOVES`, whether it leads to a free cell."""
    free = np.empty((len(walks.cells), len(MOVES)), np.bool_)
    for i in range(len(free)):
        columns, x, y, z = walks.fields[i], walks.cells[i, 0], walks.cells[i, 1], walks.cells[i, 2]
        for k in range(len(MOVES)):
            free[i, k] = is_free(columns, x + MOVES[k, 0], y + MOVES[k, 1], z + MOVES[k, 2])
    return free


@kernel
def observe_rays(walks: Walks) -> Array:
    """For each walk: what its rays hit, and its blocked moves, headroom, course and goal."""
    seen, free = np.zeros((len(walks.cells), RAYS_SIZE), np.float32), free_moves(walks)
    for i in range(len(seen)):
        columns, x, y, z = walks.fields[i], walks.cells[i, 0], walks.cells[i, 1], walks.cells[i, 2]
        for ray in range(BEARINGS):
            for gone in range(1, RANGE + 1):
                column, row = x + round(gone * RAYS[ray, 0]), y + round(gone * RAYS[ray, 1])
                if not is_free(columns, column, row, z):
                    seen[i, ray] = (1 - (gone - 1) / RANGE) ** 2
                    if ray % 2 == 0:  # how near above and below there is a way past what it hit
                        seen[i, BEARINGS + ray] = _nearness(columns, column, row, z, 1, True)
                        seen[i, BEARINGS + ray + 1] = _nearness(columns, column, row, z, -1, True)
                    break
        for move in range(len(MOVES)):
            seen[i, 2 * BEARINGS + move] = not free[i, move]
        k = 2 * BEARINGS + len(MOVES)
        seen[i, k] = _nearness(columns, x, y, z, 1, False)
        seen[i, k + 1] = _nearness(columns, x, y, z, -1, False)
        for axis in range(3):
            seen[i, k + 2 + axis] = 0.5 * walks.courses[i, 0, axis]
            seen[i, k + 5 + axis] = walks.courses[i, 1, axis]
        seen[i, k + 8] = _describe_goal(walks, i, 1 / 3, seen[i, k + 9 :]) ** -0.5
    return seen


@kernel
def observe_slice(walks: Walks) -> Array:
    """For each walk: the nearby cells of its layer, whether it can sink and rise, and its goal."""
    seen = np.empty((len(walks.cells), SLICE_SIZE), np.float32)
    for i in range(len(seen)):
        columns, x, y, z = walks.fields[i], walks.cells[i, 0], walks.cells[i, 1], walks.cells[i, 2]
        k = 0
        for column in range(x - SIGHT, x + SIGHT + 1):
            for row in range(y - SIGHT, y + SIGHT + 1):
                seen[i, k] = not is_free(columns, column, row, z)
                k += 1
        seen[i, k], seen[i, k + 1] = z <= HEADROOM, z >= walks.goals[i, 2]
        _describe_goal(walks, i, 1.0, seen[i, k + 2 :])
    return seen


@jitable
def _nearness(columns: Array, x: int, y: int, z: int, up: int, free: bool) -> float:
    """From 1 to 0, how near the next free or blocked cell is, upward (1) or downward (-1)."""
    for gone in range(1, MOST_RISE + 1):
        if is_free(columns, x, y, z + up * gone) == free:
            return 1 - (gone - 1) / MOST_RISE
    return 0.0


@jitable
def _describe_goal(walks: Walks, i: int, scale: float, seen: Array) -> float:
    """Fill in the goal's distance, direction and offset. Returns the distance, of at least 1."""
    goal, cell = walks.goals[i], walks.cells[i]
    distance = max(norm(goal[0] - cell[0], goal[1] - cell[1], goal[2] - cell[2]), 1.0)
    seen[0] = scale * distance / 20
    for axis in range(3):
        seen[1 + axis] = 3 * (goal[axis] - cell[axis]) / distance
        seen[4 + axis] = scale * clamp(float(goal[axis] - cell[axis]), -3.0, 3.0)
    return distance


class Observation(NamedTuple):
    """What a network sees of each walk, as `size` values."""

    observe: Callable[[Walks], Array]
    size: int


FORMAT = "2"  # of a new network's observation; a model names the one that it was trained on
OBSERVATIONS = {
    "1": Observation(observe_slice, SLICE_SIZE),
    FORMAT: Observation(observe_rays, RAYS_SIZE),
}

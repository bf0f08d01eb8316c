"""Finds the drones near each drone, in time that grows linearly with the fleet."""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.world.kinematics import set_row
from swarm.world.records import Array

_FEW = 48  # in a world this small, a grid costs more than it saves


@kernel
def near(states: Array, reach: Array, world_starts: Array, once: bool) -> tuple[Array, Array]:
    """List the pairs of a world that are horizontally within the sum of their `reach`.

    Drone i's partners are `others[starts[i]:starts[i + 1]]`; with `once`, only those after it.
    A negative reach leaves a drone out. Returns `starts` and `others`.
    """
    starts = np.zeros(len(states) + 1, np.int64)
    others = np.empty(16 * len(states), np.int64)
    for world in range(len(world_starts) - 1):
        first, last = world_starts[world], world_starts[world + 1]
        if last - first > _FEW:
            others = _by_grid(states, reach, first, last, once, starts, others)
            continue
        others, count = _with_room(others, starts[first], (last - first) ** 2), starts[first]
        for i in range(first, last):
            x, y, own = states[i].x, states[i].y, reach[i]
            for j in range(i + 1 if once else first, last if own >= 0 else 0):
                gap, others[count] = (states[j].x - x) ** 2 + (states[j].y - y) ** 2, j
                count += (j != i) & (reach[j] >= 0) & (gap <= (own + reach[j]) ** 2)
            starts[i + 1] = count
    return starts, others[: starts[-1]]


@jitable
def _with_room(others: Array, count: int, more: int) -> Array:
    if count + more <= len(others):
        return others
    return np.concatenate((others, np.empty(len(others) + more, np.int64)))


@jitable
def _by_grid(
    states: Array, reach: Array, first: int, last: int, once: bool, starts: Array, others: Array
) -> Array:
    """Add one world's pairs to `starts` and `others`. Returns `others`, which may have grown."""
    x0, y0, size, columns, rows = _layout(states, reach, first, last)
    cells = np.zeros(columns * rows + 2, np.int64)
    homes, order = np.empty(last - first, np.int64), np.empty(last - first, np.int64)
    points = np.empty((last - first, 3))
    for i in range(first, last):
        if reach[i] >= 0:
            home = int((states[i].y - y0) / size) * columns + int((states[i].x - x0) / size)
            homes[i - first] = home
            cells[home + 2] += 1
    for cell in range(2, len(cells)):
        cells[cell] += cells[cell - 1]
    for i in range(first, last):
        if reach[i] >= 0:
            slot = cells[homes[i - first] + 1]
            order[slot] = i
            set_row(points, slot, (states[i].x, states[i].y, reach[i]))
            cells[homes[i - first] + 1] += 1
    count = starts[first]
    for i in range(first, last):
        x, y, own = states[i].x, states[i].y, reach[i]
        if own >= 0:
            others = _with_room(others, count, last - first)
            row, column = divmod(homes[i - first], columns)
            left, right = max(column - 1, 0), min(column + 2, columns)
            for line in range(max(row - 1, 0), min(row + 2, rows)):
                for slot in range(cells[line * columns + left], cells[line * columns + right]):
                    j = others[count] = order[slot]
                    gap = (points[slot, 0] - x) ** 2 + (points[slot, 1] - y) ** 2
                    listed = j > i if once else j != i
                    count += listed & (gap <= (own + points[slot, 2]) ** 2)
        starts[i + 1] = count
    return others


@jitable
def _layout(
    states: Array, reach: Array, first: int, last: int
) -> tuple[float, float, float, int, int]:
    """A grid's corner, cell size, columns and rows, such that partners are in adjacent cells."""
    x0 = y0 = math.inf
    x1 = y1 = -math.inf
    widest = 1e-9
    for i in range(first, last):
        if reach[i] >= 0:
            x0, x1 = min(x0, states[i].x), max(x1, states[i].x)
            y0, y1 = min(y0, states[i].y), max(y1, states[i].y)
            widest = max(widest, reach[i])
    if x0 > x1:
        return x0, y0, math.inf, 1, 1
    size = max(2 * widest, max(x1 - x0, y1 - y0) / (2 * math.sqrt(last - first)))
    return x0, y0, size, int((x1 - x0) / size) + 1, int((y1 - y0) / size) + 1

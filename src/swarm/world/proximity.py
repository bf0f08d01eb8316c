"""Finds the drones near each drone, in time that grows linearly with the fleet."""

import math

import numpy as np

from swarm.compiled import kernel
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
    order = np.empty(len(states), np.int64)
    points = np.empty((len(states), 3))
    count = 0
    for world in range(len(world_starts) - 1):
        first, last = world_starts[world], world_starts[world + 1]
        x0, y0, size, columns, rows = _layout(states, reach, first, last)
        cells = np.zeros(columns * rows + 2, np.int64)
        for i in range(first, last):
            if reach[i] >= 0:
                cells[
                    int((states[i].y - y0) / size) * columns + int((states[i].x - x0) / size) + 2
                ] += 1
        for cell in range(2, len(cells)):
            cells[cell] += cells[cell - 1]
        for i in range(first, last):
            if reach[i] >= 0:
                cell = int((states[i].y - y0) / size) * columns + int((states[i].x - x0) / size) + 1
                slot = cells[cell]
                order[slot], points[slot, 0], points[slot, 1] = i, states[i].x, states[i].y
                points[slot, 2] = reach[i]
                cells[cell] += 1
        i = first
        while i < last:
            if count + last - first > len(others):
                others = np.concatenate((others, np.empty(len(others) + last - first, np.int64)))
            full = len(others) - (last - first)
            while i < last and count <= full:
                x, y, own = states[i].x, states[i].y, reach[i]
                if own >= 0:
                    column, row = int((x - x0) / size), int((y - y0) / size)
                    left, right = max(column - 1, 0), min(column + 2, columns)
                    for line in range(max(row - 1, 0), min(row + 2, rows)):
                        for slot in range(
                            cells[line * columns + left], cells[line * columns + right]
                        ):
                            j = others[count] = order[slot]
                            gap = (points[slot, 0] - x) ** 2 + (points[slot, 1] - y) ** 2
                            listed = j > i if once else j != i
                            count += listed & (gap <= (own + points[slot, 2]) ** 2)
                i += 1
                starts[i] = count
    return starts, others[:count]


@kernel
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
    if x0 > x1 or last - first <= _FEW:
        return x0, y0, math.inf, 1, 1
    size = max(2 * widest, max(x1 - x0, y1 - y0) / (2 * math.sqrt(last - first)))
    return x0, y0, size, int((x1 - x0) / size) + 1, int((y1 - y0) / size) + 1

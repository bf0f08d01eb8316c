"""Who sees whom on a periodic plane, in time linear in the number of agents.

Points are complex numbers in [0, box)². They are sorted into square cells at least one vision
radius wide, so that each needs comparing only with those in the nine cells around it. Flocks grow
so dense that listing their links costs more than testing distances again, several at a time with
SIMD. The loops over candidates are therefore kept contiguous, free of branches, and in integers,
whose sums the compiler may reorder.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from swarm.common.compiled import jitable, kernel


class CellGrid(NamedTuple):
    """`side` × `side` cells, row by row; cell c holds the points `order[first[c]:first[c + 1]]`."""

    box: float
    radius: float
    side: int
    first: np.ndarray
    order: np.ndarray


class Band(NamedTuple):
    """A row of cells and the two beside it, column by column, with the far columns at each end.

    The row's n-th agent is `first + n`. It and all its neighbors are in `members[begin[n]:end[n]]`.
    """

    first: int
    begin: np.ndarray
    end: np.ndarray
    members: np.ndarray
    x: np.ndarray
    y: np.ndarray


@jitable
def sort_into_cells(position: np.ndarray, box: float, radius: float) -> CellGrid:
    """A counting sort, on a grid with at most four cells an agent."""
    fitting = box / (radius * (1 + 1e-9))  # with a margin for rounding at the cells' edges
    side = int(min(fitting, 2 * math.sqrt(len(position))))
    if side < 3:  # the cells to the left and to the right would be the same
        side = 1
    cell = np.empty(len(position), np.uint32)
    first = np.zeros(side * side + 2, np.uint32)
    for i, point in enumerate(position):
        column = min(max(int(point.real * (side / box)), 0), side - 1)
        row = min(max(int(point.imag * (side / box)), 0), side - 1)
        cell[i] = row * side + column
        first[cell[i] + 2] += 1
    for later in range(1, len(first)):
        first[later] += first[later - 1]
    order = np.empty(len(position), np.uint32)
    for i, c in enumerate(cell):  # moves each cell's cursor from its start to the next one's
        order[first[c + 1]] = i
        first[c + 1] += 1
    return CellGrid(box, radius, side, first[:-1], order)


@jitable
def band_of(row: int, grid: CellGrid, position: np.ndarray) -> Band:
    """The band around `row`, for points that are already in the grid's order."""
    side, first = grid.side, grid.first
    reach = min(side - 1, 1)
    rows = [(row + shift) % side * side for shift in range(-reach, reach + 1)]
    members = np.empty(2 * sum([first[r + side] - first[r] for r in rows]), np.uint32)
    starts = np.zeros(side + 2 * reach + 1, np.uint64)
    count = 0
    for place in range(side + 2 * reach):
        column = (place - reach) % side
        for r in rows:
            for i in range(first[r + column], first[r + column + 1]):
                members[count] = i
                count += 1
        starts[place + 1] = count
    members = members[:count]
    cells = first[row * side : (row + 1) * side + 1].astype(np.int64)
    begin, end = np.empty((2, cells[-1] - cells[0]), np.uint64)
    for column in range(side):
        for n in range(cells[column] - cells[0], cells[column + 1] - cells[0]):
            begin[n], end[n] = starts[column], starts[column + 2 * reach + 1]
    return Band(cells[0], begin, end, members, position.real[members], position.imag[members])


@jitable
def in_sight(own: complex, x: float, y: float, box: float, radius: float) -> bool:
    """Whether (x, y) is closer to `own` than `radius`, across the edge too."""
    dx, dy = x - own.real, y - own.imag
    if min(own.real, own.imag, box - own.real, box - own.imag) <= radius:  # hoisted out of loops
        dx, dy = min(abs(dx), box - abs(dx)), min(abs(dy), box - abs(dy))
    return dx * dx + dy * dy < radius * radius


def clustering(grid: CellGrid, position: np.ndarray, degree: np.ndarray) -> float:
    """The mean share of an agent's pairs of neighbors that are linked; 0 with fewer than two."""
    return float(np.mean(2 * _triangles(grid, position) / np.maximum(degree * (degree - 1), 1)))


@kernel
def _triangles(grid: CellGrid, position: np.ndarray) -> np.ndarray:
    """How many each agent is part of. Each is found once, from its first agent."""
    triangles = np.zeros(len(position), np.int64)
    for row in range(grid.side):
        first, begin, end, members, x, y = band_of(row, grid, position)
        later = np.empty(len(members) + 1, np.uint64)
        for n in range(len(begin)):
            own, count = position[first + n], 0
            for j in range(begin[n], end[n]):
                later[count] = j  # kept only if counted
                count += (members[j] > first + n) & in_sight(own, x[j], y[j], grid.box, grid.radius)
            if count > 1:
                links = _links_among(x[later[:count]], y[later[:count]], grid.box, grid.radius)
                triangles[first + n] += links.sum() // 2
                for k in range(count):
                    triangles[members[later[k]]] += links[k]
    return triangles


@jitable
def _links_among(x: np.ndarray, y: np.ndarray, box: float, radius: float) -> np.ndarray:
    """For each of these points, how many of the others it sees."""
    links = np.zeros(len(x), np.int64)
    for i in range(len(x)):
        own, count = complex(x[i], y[i]), 0
        for j in range(uint64(i)):
            visible = in_sight(own, x[j], y[j], box, radius)
            count += visible
            links[j] += visible
        links[i] = count
    return links

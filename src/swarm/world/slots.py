"""The shapes of a formation, and which follower takes which slot.

An offset is (forward, left, up) from the virtual leader.
"""

import math
from collections.abc import Callable

import numpy as np

from swarm.world.records import Array

DOWNWASH = 10.0  # radii; how far below a drone its downwash reaches


def _triangle(count: int) -> Array:
    """Rows of 1, 2, 3...; a short last row keeps its corners."""
    points: list[complex] = []
    row = 0
    while left := min(row + 1, count - len(points)):
        points += list(-row * math.sqrt(0.75) + 1j * np.linspace(row / 2, -row / 2, left))
        row += 1
    return np.array(points)


def _v(count: int) -> Array:
    k = np.arange(count)
    return np.asarray((k + 1) // 2 * (-1 - 1j * (-1) ** k))


def _diamond(count: int) -> Array:
    """A square stood on its corner, filled from the middle; a short last ring keeps its corners."""
    side = math.ceil(math.sqrt(count))
    points = (_grid(side**2) + (side - 1) / 2 * (1 + 1j)) * (1 + 1j)
    ring = abs(points.real) + abs(points.imag)
    return np.asarray(points[np.lexsort((-points.real, -abs(points).round(9), ring))[:count]])


def _grid(count: int) -> Array:
    row, column = np.divmod(np.arange(count), math.ceil(math.sqrt(count)))
    return np.asarray(-row - 1j * column)


SHAPES: dict[str, Callable[[int], Array]] = {
    "triangle": _triangle,
    "v": _v,
    "diamond": _diamond,
    "line": lambda count: -1j * np.arange(count),
    "column": lambda count: -np.arange(count) + 0j,
    "grid": _grid,
}
"""Each gives places as forward + i left, at any scale."""


def shape_offsets(shape: str, count: int, spacing: float) -> Array:
    """A level shape, front first, centered on the leader, its nearest slots `spacing` apart."""
    points = SHAPES[shape](count)
    points = points[np.lexsort((-points.imag, -points.real.round(9)))] - points.mean()
    if count > 1:
        points *= spacing / abs(points[:, None] - points)[np.triu_indices(count, 1)].min()
    return np.column_stack([points.real, points.imag, np.zeros(count)])


def heading(start: Array, goal: Array) -> complex:
    """The way that a formation faces at both ends, as east + i north; east if it only climbs."""
    way = complex(goal[0] - start[0], goal[1] - start[1])
    return way / abs(way) if abs(way) > 1e-6 else 1 + 0j


def placed(offsets: Array, at: Array, facing: complex) -> Array:
    """The slots round a leader that is `at` a place, as rows of (x, y, z)."""
    turned = (offsets[:, 0] + 1j * offsets[:, 1]) * facing
    return np.asarray(at + np.column_stack([turned.real, turned.imag, offsets[:, 2]]))


def assign(places: Array, slots: Array) -> Array:
    """The index of each place's slot, such that the total travel is least.

    Among equal totals it takes the most even, in which drones shift along and do not leapfrog.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    travel = np.linalg.norm(places[:, None] - slots, axis=2)
    return np.asarray(linear_sum_assignment(travel + 1e-6 * travel**2 / (travel.max() + 1e-9))[1])


def level_gaps(points: Array, radius: float) -> Array:
    """The horizontal distance of each pair; infinite for one that is clear of the downwash."""
    apart = points[:, None] - points
    gaps = np.hypot(apart[..., 0], apart[..., 1])
    gaps[(abs(apart[..., 2]) >= DOWNWASH * radius) | np.eye(len(points), dtype=bool)] = np.inf
    return np.asarray(gaps)

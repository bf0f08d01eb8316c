"""A map as a field of distances to the nearest obstacle."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.common.errors import InputError
from swarm.world.kinematics import Vector, clamp, norm, position_of
from swarm.world.obstacles import Grid
from swarm.world.records import Array, Record
from swarm.world.settings import Settings

MAX_CELLS = 25_000_000
SLACK = 1.02  # a path is sampled for this much more room than it needs, which bounds the samples
FAR = 1e9  # m; the clearance where there is no map


class DistanceField(NamedTuple):
    """A grid whose corner is at (x, y), with cells `cell` m wide."""

    empty: bool
    x: float
    y: float
    cell: float
    columns: int
    rows: int
    squares: Array
    """Squared distances, in cells, from each corner of a cell to the nearest occupied cell."""


EMPTY_FIELD = DistanceField(True, 0.0, 0.0, 1.0, 0, 0, np.zeros((2, 2), np.float32))


@lru_cache(maxsize=4)
def distance_field_of(grid: Grid | None) -> DistanceField:
    """The distance field of a grid. All that lies outside it is free."""
    if grid is None or not grid.occupied.any():
        return EMPTY_FIELD
    if grid.occupied.size > MAX_CELLS:
        raise InputError(f"the map has {grid.occupied.size:,} cells; the limit is {MAX_CELLS:,}")
    rows, columns = grid.occupied.shape
    squares = _squared_distances(np.ascontiguousarray(grid.occupied, bool))
    return DistanceField(
        False, float(grid.x), float(grid.y), float(grid.resolution), columns, rows, squares
    )


def seen_field_of(grid: Grid | None) -> DistanceField | None:
    """The distance field of a grid with its unseen cells as obstacles; None if it has none."""
    if grid is None or grid.unseen is None:
        return None
    return distance_field_of(Grid(grid.occupied | grid.unseen, grid.resolution, grid.x, grid.y))


@kernel
def clearance(field: DistanceField, point: Vector, height_margin: float) -> float:
    """A lower bound, in m, on the distance from a point to any obstacle.

    Each top counts as `height_margin` m higher, and each underside as that much lower.
    """
    return math.sqrt(squared_clearance(field, point[0], point[1])) if field.columns else FAR


@kernel
def own_clearance(field: DistanceField, me: Record) -> float:
    """The `clearance` of the drone with this REPORT."""
    return clearance(field, position_of(me), me.height_margin)


@kernel
def squared_clearance(field: DistanceField, x: float, y: float) -> float:
    """The square of `clearance`."""
    if field.columns == 0:
        return FAR * FAR
    inverse = 1 / field.cell
    u, v = (x - field.x) * inverse, (y - field.y) * inverse
    inside_u, inside_v = clamp(u, 0.0, field.columns - 1e-6), clamp(v, 0.0, field.rows - 1e-6)
    column, row = np.uint64(inside_u), np.uint64(inside_v)
    right, up = column + np.uint64(1), row + np.uint64(1)
    s, t = inside_u - np.floor(inside_u), inside_v - np.floor(inside_v)
    below = field.squares[row, column] * (1 - s) + field.squares[row, right] * s
    above = field.squares[up, column] * (1 - s) + field.squares[up, right] * s
    # A squared distance less x² + y² is concave, so this interpolation never exceeds it.
    square = max(below * (1 - t) + above * t - (s * (1 - s) + t * (1 - t)), 0.0)
    return field.cell**2 * (square + ((u - inside_u) ** 2 + (v - inside_v) ** 2))


@kernel
def _free_step(field: DistanceField, x: float, y: float, radius: float) -> float:
    """How far, in m, a disc at (x, y) can go before the next sample; 0 if it has no room there."""
    square = squared_clearance(field, x, y)
    step = math.sqrt(max(square - radius * radius, 1e-6))
    return 0.0 if square < (SLACK * radius) ** 2 else step


@kernel
def free_run(
    field: DistanceField, start: Vector, move: Vector, radius: float, height_margin: float
) -> float:
    """The share of a move that a sphere can make; 1 if it is all clear."""
    (x, y, _), (dx, dy, _) = start, move
    inverse, share = 1 / max(norm(dx, dy, 0.0), 1e-12), 0.0
    while True:
        step = _free_step(field, x + share * dx, y + share * dy, radius)
        if step == 0:
            return min(share, 0.999)
        if share >= 1:
            return 1.0
        share = min(1.0, share + step * inverse)


@kernel
def to_fence(x: float, y: float, ux: float, uy: float, settings: Settings) -> float:
    """How far the fence is from (x, y) in the direction (ux, uy), in m."""
    east = ((settings.x1 if ux > 0 else settings.x0) - x) / ux if ux else math.inf
    north = ((settings.y1 if uy > 0 else settings.y0) - y) / uy if uy else math.inf
    return max(min(east, north), 0.0)


@kernel
def _squared_distances(occupied: Array) -> Array:
    """An exact distance transform: down the columns, then lower envelopes along the rows."""
    rows, columns = occupied.shape
    field = np.full((rows + 1, columns + 1), 1e6, np.float32)
    for row in range(rows):
        for column in range(columns):
            if occupied[row, column]:
                field[row, column] = field[row, column + 1] = 0
                field[row + 1, column] = field[row + 1, column + 1] = 0
    for row in range(1, rows + 1):
        for column in range(columns + 1):
            field[row, column] = min(field[row, column], field[row - 1, column] + 1)
    for row in range(rows - 1, -1, -1):
        for column in range(columns + 1):
            field[row, column] = min(field[row, column], field[row + 1, column] + 1)
    apex, height = np.empty(columns + 1), np.empty(columns + 1)
    begins = np.empty(columns + 1)
    for row in range(rows + 1):
        top = -1
        for column in range(columns + 1):
            own, start = np.float64(field[row, column]) ** 2, -math.inf
            while top >= 0:
                start = (own + column**2 - height[top] - apex[top] ** 2) / (
                    2 * (column - apex[top])
                )
                if start > begins[top]:
                    break
                top -= 1
            top += 1
            apex[top], height[top], begins[top] = column, own, start if top else -math.inf
        for column in range(columns, -1, -1):
            while begins[top] > column:
                top -= 1
            field[row, column] = height[top] + (column - apex[top]) ** 2
    return field

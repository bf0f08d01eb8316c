"""A map as a field of distances to the nearest obstacle, in three dimensions."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.cell_index import CELL, LAYOUT, index_of
from swarm.mapping.prisms import (
    EDGE,
    boxes_of,
    from_edge,
    prisms_of,
    prisms_of_boxes,
)
from swarm.world.kinematics import Vector, clamp, moved, norm, position_of
from swarm.world.obstacles import Grid
from swarm.world.records import Array, Record
from swarm.world.schema import Obstacle
from swarm.world.settings import Settings

SLACK = 1.02  # a path is sampled for this much more room than it needs, which bounds the samples
FAR = 1e9  # m; the clearance where there is no map
EXACT = 10.0  # times a drone's reach: up to this distance, the clearance is exact
NOTHING = -1  # in place of a prism


class DistanceField(NamedTuple):
    """Prisms as EDGE records, and an index of them for each source, as in `CellIndex`."""

    empty: bool
    edges: Array
    layouts: Array
    cells: Array
    entries: Array


EMPTY_FIELD = DistanceField(
    True, np.zeros(0, EDGE), np.zeros(0, LAYOUT), np.zeros(0, CELL), np.zeros(0, np.uint32)
)


@lru_cache(maxsize=8)
def obstacle_field(obstacles: tuple[Obstacle, ...], reach: float) -> DistanceField:
    """The field of obstacles, for drones whose radius and margin come to about `reach` m."""
    edges = prisms_of(obstacles)
    return _indexed(edges, reach, 256 * len(edges) + 4096)


def box_field(boxes: Array, reach: float) -> DistanceField:
    """The same for rows of (x, y, x1, y1, bottom, top)."""
    edges = prisms_of_boxes(boxes)
    return _indexed(edges, reach, len(edges) + 1024)


def grid_field(grid: Grid | None, reach: float) -> DistanceField:
    """The same for a grid's occupied cells, at full height. All that lies outside it is free."""
    return box_field(boxes_of(grid), reach) if grid else EMPTY_FIELD


def union(fields: Iterable[DistanceField]) -> DistanceField:
    """The field of all their obstacles."""
    whole = EMPTY_FIELD
    for part in fields:
        if whole.empty or part.empty:
            whole = part if whole.empty else whole
            continue
        joined = DistanceField(False, *map(np.concatenate, zip(whole[1:], part[1:], strict=True)))
        joined.edges["prism"][len(whole.edges) :] += len(whole.edges)
        joined.layouts["first"][len(whole.layouts) :] += len(whole.cells)
        for end in ("start", "end"):
            joined.cells[end][len(whole.cells) :] += len(whole.entries)
        joined.entries[len(whole.entries) :] += len(whole.edges)
        whole = joined
    return whole


def _indexed(edges: Array, reach: float, cells: int) -> DistanceField:
    if not len(edges):
        return EMPTY_FIELD
    return DistanceField(False, edges, *index_of(edges, EXACT * reach, cells))


@jitable
def nearest(field: DistanceField, point: Vector, height_margin: float) -> tuple[float, int]:
    """The square of the `clearance`, and the nearest prism; `NOTHING` if none is near."""
    (x, y, z), best, prism = point, FAR * FAR, NOTHING
    edges, entries, one = field.edges, field.entries, np.uint64(1)
    for layer in range(len(field.layouts)):
        layout = field.layouts[layer]
        # A point beyond the index is measured from the nearest place on it.
        east, north = clamp(x, layout.x, layout.x1), clamp(y, layout.y, layout.y1)
        outside = (x - east) ** 2 + (y - north) ** 2
        column = np.uint64(int((east - layout.x) * layout.density))
        row = np.uint64(int((north - layout.y) * layout.density))
        cell = field.cells[np.uint64(layout.first) + row * np.uint64(layout.columns) + column]
        best, k, end = (
            min(best, outside + cell.bound**2),
            np.uint64(cell.start),
            np.uint64(cell.end),
        )
        while k < end:
            edge, k = edges[entries[k]], k + one
            least, within = from_edge(edge, east, north)
            while k < end and edges[entries[k]].prism == edge.prism:
                square, inside = from_edge(edges[entries[k]], east, north)
                least, within, k = min(least, square), inside if square < least else within, k + one
            if edge.swell:
                least = max(math.sqrt(least) - edge.swell, 0.0) ** 2
            elif within:
                least = 0.0
            least += outside + max(max(z - edge.top, edge.bottom - z) - height_margin, 0.0) ** 2
            best, prism = min(best, least), edge.prism if least < best else prism
    return best, prism


@kernel
def clearance(field: DistanceField, point: Vector, height_margin: float) -> float:
    """A lower bound, in m, on the distance from a point to any obstacle.

    Each top counts as `height_margin` m higher, and each underside as that much lower.
    """
    return math.sqrt(nearest(field, point, height_margin)[0])


@jitable
def own_clearance(field: DistanceField, me: Record) -> float:
    """The `clearance` of the drone with this REPORT."""
    return clearance(field, position_of(me), me.height_margin)


@kernel
def free_run(
    field: DistanceField, start: Vector, move: Vector, radius: float, height_margin: float
) -> float:
    """1 if a sphere can make a whole move. Else the share of it at which the sphere first
    touches, which may be too great by up to `radius`."""
    inverse, share = 1 / max(norm(move[0], move[1], move[2]), 1e-12), 0.0
    while True:
        square = nearest(field, moved(start, move, share), height_margin)[0]
        if not square > (SLACK * radius) ** 2:
            return min(share, 1 - 1e-9)
        if share >= 1:
            return 1.0
        share = min(1.0, share + math.sqrt(max(square - radius * radius, 1e-6)) * inverse)


@jitable
def to_fence(x: float, y: float, ux: float, uy: float, settings: Settings) -> float:
    """How far the fence is from (x, y) in the direction (ux, uy), in m."""
    east = ((settings.x1 if ux > 0 else settings.x0) - x) / ux if ux else math.inf
    north = ((settings.y1 if uy > 0 else settings.y0) - y) / uy if uy else math.inf
    return max(min(east, north), 0.0)

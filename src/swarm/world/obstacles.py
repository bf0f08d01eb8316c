"""Exact obstacle geometry, and the occupancy grid that shows it from above."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely

from swarm.common.documents import PlacedError
from swarm.world.records import Array
from swarm.world.schema import Obstacle

CELLS_PER_RADIUS = 6
RASTER_CELLS = 4_000_000  # a raster that would have more is made coarser
MAX_COVER = 1000  # times that the boxes round the obstacles may cover the box round them all

_FEW_CELLS = 2000  # for which shapely is quicker


@dataclass(frozen=True, eq=False)
class Grid:
    """An occupancy grid: `occupied[row, column]`, with rows along +y from the corner (x, y).

    `unseen` marks the cells that a sensor has not shown to be free: a route may cross them, but a
    drone must be able to stop short of them.
    """

    occupied: Array
    resolution: float
    x: float
    y: float
    unseen: Array | None = None


class Shapes:
    """Obstacles as shapely cores (a point or a polygon), each swollen by a radius."""

    def __init__(self, obstacles: Sequence[Obstacle]) -> None:
        self.cores = np.array([_core(obstacle) for obstacle in obstacles], dtype=object)
        self.radii = np.array([obstacle.radius or 0.0 for obstacle in obstacles])
        self.tops = np.array([obstacle.top for obstacle in obstacles])
        self.bottoms = np.array([obstacle.bottom for obstacle in obstacles])
        for index in np.flatnonzero(~shapely.is_valid(self.cores)):
            cause = f"not a simple polygon: {shapely.is_valid_reason(self.cores[index])}"
            raise PlacedError(["obstacles", int(index), "polygon"], cause)
        self.boxes = shapely.bounds(self.cores) + np.outer(self.radii, [-1, -1, 1, 1])
        if len(obstacles) > MAX_COVER and _cover(self.boxes) > MAX_COVER:
            cause = f"they lie over one another more than {MAX_COVER:,} deep; merge them"
            raise PlacedError(["obstacles"], cause)
        self._tree = shapely.STRtree(shapely.box(*self.boxes.T))

    def beside(self, centers: Array, radii: Array) -> tuple[Array, Array, Array]:
        """The pairs that touch as seen from above: the sphere, the obstacle, and their distance."""
        points = shapely.points(centers[:, :2])
        sphere, near = self._tree.query(points, "dwithin", radii)
        aside = np.maximum(shapely.distance(points[sphere], self.cores[near]) - self.radii[near], 0)
        kept = aside <= radii[sphere]
        return sphere[kept], near[kept], aside[kept]

    def touched(self, centers: Array, radii: Array, headroom: float = 0.0) -> Array:
        """For each sphere, the index of an obstacle that it touches, or -1.

        Each top counts as `headroom` m higher, and each underside as that much lower.
        """
        sphere, near, aside = self.beside(centers, radii)
        z = centers[sphere, 2]
        above = np.maximum(np.maximum(z - self.tops[near], self.bottoms[near] - z) - headroom, 0)
        hit = np.hypot(aside, above) <= radii[sphere]
        found = np.full(len(centers), -1)
        found[sphere[hit]] = near[hit]
        return found


def _cover(boxes: Array) -> float:
    whole = np.ptp(boxes.reshape(-1, 2), axis=0).prod()
    return float((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() / whole) if whole else 0.0


def _core(obstacle: Obstacle) -> shapely.Geometry:
    return shapely.Polygon(obstacle.polygon) if obstacle.polygon else shapely.Point(obstacle.center)


@lru_cache(maxsize=16)
def shapes(obstacles: tuple[Obstacle, ...]) -> Shapes:
    """The geometry of `obstacles`, which the seeds of a scenario share."""
    return Shapes(obstacles)


@lru_cache(maxsize=4)
def digest_of(obstacles: tuple[Obstacle, ...]) -> int:
    """A checksum of their shapes."""
    sizes = [(each.polygon, each.center, each.radius, each.height, each.base) for each in obstacles]
    return zlib.crc32(repr(sizes).encode())


def rasterize(obstacles: tuple[Obstacle, ...], radius: float) -> Grid | None:
    """Mark every cell that an obstacle touches at any height; None if there is none.

    The cells are sized for a drone of `radius`.
    """
    if not obstacles:
        return None
    found = shapes(obstacles)
    low, high = found.boxes[:, :2].min(axis=0), found.boxes[:, 2:].max(axis=0)
    fine = max(radius / CELLS_PER_RADIUS, math.sqrt((high - low).prod() / RASTER_CELLS))
    cell = float(np.float32(max(fine, (high - low).max() / 20_000)))  # as a ROS map carries it
    columns, rows = np.ceil((high - low) / cell).astype(int)
    occupied = np.zeros((rows, columns), dtype=bool)
    for core, swell, box in zip(found.cores, found.radii, found.boxes, strict=True):
        (c0, r0), (c1, r1) = np.floor((box[:2] - low) / cell), np.ceil((box[2:] - low) / cell)
        window = occupied[int(r0) : int(r1), int(c0) : int(c1)]
        xs = low[0] + (c0 + 0.5 + np.arange(window.shape[1])) * cell
        ys = low[1] + (r0 + 0.5 + np.arange(window.shape[0]))[:, None] * cell
        window |= touched_cells(core, swell, xs, ys, cell / 2)
    return Grid(occupied, cell, float(low[0]), float(low[1]))


def touched_cells(core: shapely.Geometry, swell: float, xs: Array, ys: Array, half: float) -> Array:
    """Which cells an obstacle touches; they are centered on the row `xs` and the column `ys`."""
    if swell:
        across, along = (
            np.maximum(abs(at - to) - half, 0) for at, to in ((xs, core.x), (ys, core.y))
        )
        return np.asarray(across**2 < swell**2 - along**2)
    # A cell touches a polygon when its center is within half a diagonal of it.
    swollen = core.buffer(half * math.sqrt(2), join_style="mitre", mitre_limit=2)
    if xs.size * ys.size < _FEW_CELLS:
        return np.asarray(shapely.intersects_xy(swollen, xs, ys))
    return _filled(swollen, xs, ys[:, 0])


def _filled(polygon: shapely.Geometry, xs: Array, ys: Array) -> Array:
    """`shapely.intersects_xy` for a grid, by counting the edges to the left of each point."""
    crossings = np.zeros((len(ys), len(xs) + 1), np.uint8)
    for ring in shapely.get_rings(shapely.get_parts(polygon)):
        x, y = shapely.get_coordinates(ring).T
        first, last = np.sort(ys.searchsorted([y[:-1], y[1:]]), axis=0)
        for k in np.flatnonzero(first < last):
            rows = np.arange(first[k], last[k])
            at = x[k] + (ys[rows] - y[k]) * ((x[k + 1] - x[k]) / (y[k + 1] - y[k]))
            crossings[rows, xs.searchsorted(at)] ^= 1
    return np.bitwise_xor.accumulate(crossings[:, :-1], axis=1).view(bool)

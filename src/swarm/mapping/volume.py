"""What a point cloud has shown above and below a drone, as a column of voxels on each cell."""

import math
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.memory import REFUTED_AFTER, SHORT, SIDE, copy_overlap
from swarm.world.records import Array, record

LAYERS = 62  # of a column, which moves up and down with the drone; each is one bit of a number
THICKNESS = 1.5  # cells, which is half a reach
BAND = 2  # layers above and below a drone, which it fills

# The layers that are hit, those hit in this span of `REFUTED_AFTER` and in the one before, those
# that were seen to be free, and the time of the last hit.
_MASKS = ("hit", "new", "recent", "free")
COLUMN = record("time", " ".join(_MASKS))


class Spans(NamedTuple):
    """For each cell, heights in m. Those of obstacles are infinite where there is none."""

    floor: Array
    """The top of what lies below the gap in which the drone could be; infinite if none fits."""
    ceiling: Array
    """The underside of what lies above that gap."""
    low: Array
    high: Array
    """With `low`, the space round the drone's height that is free; NaN if it has seen none."""


class Volume:
    """Columns on the cells of a `Memory`, whose first layer is `base` layers above z = 0."""

    def __init__(self, cell: float) -> None:
        self._cell, self._thickness = cell, THICKNESS * cell
        self._columns = np.zeros((SIDE, SIDE), COLUMN)
        self._corner, self._base, self._aged = np.zeros(2, int), 0, -math.inf

    def follow(self, corner: Array, height: float) -> None:
        """Move to a memory's corner, and to near a height. What falls outside is forgotten."""
        if (corner != self._corner).any():
            moved = np.zeros_like(self._columns)
            copy_overlap(self._columns, self._corner, moved, corner)
            self._columns, self._corner = moved, corner
        rise = math.floor(height / self._thickness) - LAYERS // 2 - self._base
        if abs(rise) > LAYERS // 8:
            for name in _MASKS:
                bits = self._columns[name]
                shifted = bits >> min(rise, LAYERS) if rise > 0 else bits << min(-rise, LAYERS)
                self._columns[name] = shifted & ((1 << LAYERS) - 1)
            self._base += rise

    def record(self, origin: Array, ends: Array, hits: Array, now: float) -> None:
        """Take the ends of clear rays from `origin`, and the points that were hit."""
        if now - self._aged > REFUTED_AFTER:
            pause = now - self._aged > 2 * REFUTED_AFTER
            self._columns["recent"], self._aged = 0 if pause else self._columns["new"], now
            self._columns["new"] = 0
        scale = np.array([self._cell, self._cell, self._thickness])
        offset = np.array([*self._corner, self._base], float)
        _record_hits(self._columns, np.ascontiguousarray(hits, float), 1 / scale, offset, now)
        _record_rays(self._columns, origin / scale - offset, ends / scale - offset)

    def spans(self, height: float, since: float) -> Spans:
        """As a drone at `height` finds them. Columns that were last hit before `since` are not."""
        layers = _spans(self._columns, height / self._thickness - self._base, since)
        return Spans(*((layers + self._base) * self._thickness))


@kernel
def _record_hits(columns: Array, hits: Array, density: Array, offset: Array, now: float) -> None:
    for k in range(len(hits)):
        x, y = hits[k, 0] * density[0] - offset[0], hits[k, 1] * density[1] - offset[1]
        z = hits[k, 2] * density[2] - offset[2]
        if _inside(x, y, z):
            column, bit = columns[int(y), int(x)], 1 << int(z)
            column.hit, column.new, column.time = column.hit | bit, column.new | bit, now
            column.free &= ~bit


@kernel
def _record_rays(columns: Array, origin: Array, ends: Array) -> None:
    for k in range(len(ends)):
        dx, dy, dz = ends[k, 0] - origin[0], ends[k, 1] - origin[1], ends[k, 2] - origin[2]
        length = math.sqrt(dx * dx + dy * dy + dz * dz)
        for step in range(int(2 * min(length - SHORT, SIDE))):
            share = step / (2 * length)
            x, y, z = origin[0] + share * dx, origin[1] + share * dy, origin[2] + share * dz
            if _inside(x, y, z):
                column = columns[int(y), int(x)]
                bit = (1 << int(z)) & ~(column.new | column.recent)
                column.hit, column.free = column.hit & ~bit, column.free | bit


@jitable
def _inside(x: float, y: float, z: float) -> bool:
    return 0 <= x < SIDE and 0 <= y < SIDE and 0 <= z < LAYERS


@kernel
def _spans(columns: Array, height: float, since: float) -> Array:
    """The fields of `Spans`, in layers."""
    spans, own = np.empty((4, SIDE, SIDE)), int(height)
    spans[0], spans[1], spans[2], spans[3] = -math.inf, math.inf, math.nan, math.nan
    body = ((1 << (2 * BAND + 1)) - 1) << (own - BAND)
    for j in range(SIDE):
        for i in range(SIDE):
            hit, free = columns[j, i].hit * (columns[j, i].time > since), columns[j, i].free
            if free >> own & 1:
                # A ray may only have grazed the outermost free layers.
                low, high = _run(free, own)
                spans[2, j, i], spans[3, j, i] = min(low + 0.5, height), max(high - 0.5, height)
            if hit:
                layer = _nearest_gap(free, own) if hit & body else own
                low, high = _run(~hit, layer) if layer >= 0 else (LAYERS, LAYERS)
                spans[0, j, i] = -math.inf if low == 0 else math.inf if low == LAYERS else low
                spans[1, j, i] = math.inf if high == LAYERS else high
    return spans


@jitable
def _run(bits: int, layer: int) -> tuple[int, int]:
    """The first of the set bits that adjoin `layer`, and the one after the last."""
    low, high = layer, layer + 1
    while low > 0 and bits >> (low - 1) & 1:
        low -= 1
    while high < LAYERS and bits >> high & 1:
        high += 1
    return low, high


@jitable
def _nearest_gap(free: int, own: int) -> int:
    """The nearest layer that is free with the one on each side of it, or -1."""
    middles = free & (free << 1) & (free >> 1)
    for apart in range(LAYERS):
        for layer in (own + apart, own - apart):
            if 0 <= layer < LAYERS and middles >> layer & 1:
                return layer
    return -1

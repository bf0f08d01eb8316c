"""What a sensor has shown of the cells round a drone."""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.world.records import Array, Record, record

SIDE = 400  # cells; the memory is a square that moves with the drone
REFUTED_AFTER = 1.0  # s without a hit, after which a ray that passes through clears a cell
SHORT = 1.5  # cells before its end at which a ray stops counting as clear

# When a cell was last hit, and the drone's height when it was last hit or seen through.
CELL = np.dtype([("hit", "f8"), ("height", "f4"), ("clear", "?")], align=True)
LOOK = record("x y z height band now")  # a sensor in cells; the drone's height ± band, in m


class Memory:
    """Cells of side `cell` m. `corner` is the first one's (column, row) from the origin."""

    def __init__(self, cell: float) -> None:
        self.cell = cell
        self.corner = np.zeros(2, int)
        self._cells = _blank()

    def center_on(self, position: Array) -> None:
        """Move the square, in steps of a tenth of it, and forget what falls outside."""
        corner = np.floor(position[:2] / self.cell).astype(int) - SIDE // 2
        if abs(corner - self.corner).max() > SIDE // 10:
            moved = _blank()
            copy_overlap(self._cells, self.corner, moved, corner)
            self._cells, self.corner = moved, corner

    def record(
        self, origin: Array, ends: Array, hits: Array, height: float, band: float, now: float
    ) -> None:
        """Take rays and hits from a drone at `height`, which cares for `band` m above and below."""
        look = np.void((*self._in_cells(origin), height, band, now), LOOK)
        _record(self._cells, look, self._in_cells(ends), self._in_cells(hits))

    def presume_clear(self, position: Array, radius: float) -> None:
        """Count a disc as seen. Its hits stay."""
        disc = self.disc(position, radius)
        self._cells["clear"][disc], self._cells["height"][disc] = True, position[2]

    def disc(self, position: Array, radius: float) -> Array:
        """Which cells are within `radius` m of a position."""
        x, y, _ = self._in_cells(position)
        rows, columns = np.ogrid[:SIDE, :SIDE]
        return np.asarray(
            (columns + 0.5 - x) ** 2 + (rows + 0.5 - y) ** 2 <= (radius / self.cell) ** 2
        )

    def is_clear(self, position: Array, band: float) -> bool:
        """Whether the cell at a position inside the square has been seen, near that height."""
        x, y, z = self._in_cells(position)
        cell = self._cells[int(y), int(x)]
        return bool(cell["clear"] and abs(cell["height"] - z) <= band)

    def view(self, height: float, band: float, since: float) -> tuple[Array, Array]:
        """The cells that were hit after `since`, and those seen to be free, near this height."""
        return _view(self._cells, height, band, since)

    def _in_cells(self, points: Array) -> Array:
        return np.ascontiguousarray(points / [self.cell, self.cell, 1] - [*self.corner, 0], float)


def copy_overlap(source: Array, source_corner: Array, target: Array, target_corner: Array) -> None:
    """Copy the cells that two grids share. Each corner is a (column, row) of one lattice."""
    low = np.maximum(source_corner, target_corner)
    ends = source_corner + source.shape[::-1], target_corner + target.shape[::-1]
    high = np.maximum(np.minimum(*ends), low)
    (c0, r0), (c1, r1) = low - source_corner, high - source_corner
    (d0, s0), (d1, s1) = low - target_corner, high - target_corner
    target[s0:s1, d0:d1] = source[r0:r1, c0:c1]


def _blank() -> Array:
    cells = np.zeros((SIDE, SIDE), CELL)
    cells["hit"] = -np.inf
    return cells


@kernel
def _record(cells: Array, look: Record, ends: Array, hits: Array) -> None:
    for k in range(len(ends)):
        dx, dy, dz = ends[k, 0] - look.x, ends[k, 1] - look.y, ends[k, 2] - look.z
        length = math.hypot(dx, dy)
        for step in range(int(2 * min(length - SHORT, SIDE))):
            share = step / (2 * length)
            x, y = look.x + share * dx, look.y + share * dy
            if _inside(x, y) and abs(look.z + share * dz - look.height) <= look.band:
                cell = cells[int(y), int(x)]
                if look.now - cell.hit > REFUTED_AFTER:
                    cell.hit, cell.height, cell.clear = -math.inf, look.height, True
    for k in range(len(hits)):
        if _inside(hits[k, 0], hits[k, 1]):
            cell = cells[int(hits[k, 1]), int(hits[k, 0])]
            cell.hit, cell.height, cell.clear = look.now, look.height, False


@jitable
def _inside(x: float, y: float) -> bool:
    """The outermost cells are never seen, so that the edge of the map stops a drone."""
    return 1 <= x < SIDE - 1 and 1 <= y < SIDE - 1


@kernel
def _view(cells: Array, height: float, band: float, since: float) -> tuple[Array, Array]:
    occupied, clear = np.zeros((SIDE, SIDE), np.bool_), np.zeros((SIDE, SIDE), np.bool_)
    for row in range(SIDE):
        for column in range(SIDE):
            cell = cells[row, column]
            if abs(cell.height - height) <= band:
                occupied[row, column], clear[row, column] = cell.hit > since, cell.clear
    return occupied, clear

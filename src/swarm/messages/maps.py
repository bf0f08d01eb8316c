"""nav_msgs/OccupancyGrid."""

import math
from functools import lru_cache

import numpy as np

from swarm.messages.cdr import MessageError, Reader, Writer, require_shared_frame
from swarm.messages.motion import level, rotation
from swarm.world.obstacles import Grid
from swarm.world.records import Array
from swarm.world.schema import MAX_COORDINATE

OCCUPIED = 50  # percent, from which a cell is an obstacle; an unknown cell (-1) is free
UNSEEN = -2  # a cell that a drone may plan through, but must be able to stop short of
MAX_CELLS = 25_000_000

EMPTY = Grid(np.zeros((1, 1), bool), 1.0, 0.0, 0.0)


def encode_map(stamp: int, grid: Grid | None) -> bytes:
    """An OccupancyGrid; for None, a single free cell."""
    grid = grid or EMPTY
    rows, columns = grid.occupied.shape
    message = Writer().header(stamp).time(stamp).numbers("f", grid.resolution)
    message.numbers("I", columns, rows).numbers("d", grid.x, grid.y, 0, *level(0.0))
    cells = grid.occupied.astype(np.int8) * np.int8(100)
    if grid.unseen is not None:
        cells[grid.unseen & ~grid.occupied] = UNSEEN
    return message.numbers("I", cells.size).octets(cells.tobytes()).done()


@lru_cache(maxsize=1)  # the nodes of one process are mostly given the same map
def decode_map(raw: bytes) -> Grid:
    """Read an OccupancyGrid. One whose origin is turned is redrawn along the frame's axes."""
    message = Reader(raw)
    require_shared_frame(message.header()[1])
    message.time()
    (resolution,), (columns, rows) = message.numbers("f"), message.numbers("I", 2)
    x, y, _, *attitude = message.numbers("d", 7)
    if (count := message.length()) != rows * columns:
        raise MessageError(f"it has {count:,} cells, not {columns:,} × {rows:,}")
    if not count:
        return EMPTY
    if not (1e-4 <= resolution <= 1e4 and abs(x) + abs(y) <= 2 * MAX_COORDINATE):
        raise MessageError("its resolution or origin is absurd")
    _require_small(count)
    cells = np.frombuffer(message.octets(count), np.int8).reshape(rows, columns)
    occupied = cells >= OCCUPIED
    turn = np.array(rotation(attitude))
    if abs(turn[2, 2]) < 0.999:
        raise MessageError("it is not horizontal")
    if np.allclose(turn, np.eye(3), rtol=0, atol=1e-9):
        return Grid(occupied, resolution, x, y, cells == UNSEEN if UNSEEN in cells else None)
    return _upright(Grid(occupied, resolution, x, y), turn[:2, :2])


def _upright(grid: Grid, turn: Array) -> Grid:
    """Mark every upright cell that the box round a turned, occupied cell reaches into."""
    rows, columns = np.nonzero(grid.occupied)
    if not len(rows):
        return EMPTY
    centers = turn @ np.stack([columns + 0.5, rows + 0.5])
    half = np.abs(turn[0]).sum() / 2 - 1e-6
    low, high = np.floor(centers - half).astype(int), np.floor(centers + half).astype(int)
    corner = low.min(axis=1, keepdims=True)
    low, high = low - corner, high - corner
    shape = high.max(axis=1)[::-1] + 1
    _require_small(math.prod(shape.tolist()))
    occupied = np.zeros(shape, bool)
    spans = (low, (low + high) // 2, high)
    for across in spans:
        for along in spans:
            occupied[along[1], across[0]] = True
    dx, dy = (corner[:, 0] * grid.resolution).tolist()
    return Grid(occupied, grid.resolution, grid.x + dx, grid.y + dy)


def _require_small(cells: int) -> None:
    if cells > MAX_CELLS:
        raise MessageError(f"it has {cells:,} cells; the limit is {MAX_CELLS:,}")

"""nav_msgs/OccupancyGrid."""

import math
import zlib
from functools import lru_cache

import numpy as np

from swarm.messages.cdr import SECOND, MessageError, require_shared_frame
from swarm.messages.motion import level, rotation
from swarm.messages.typestore import deserialize, header, message_class, ros_time, serialize
from swarm.world.obstacles import Grid
from swarm.world.records import Array
from swarm.world.schema import MAX_COORDINATE

OCCUPIED = 50  # percent, from which a cell is an obstacle
UNSEEN = -2  # as is any cell below 0: a route may cross it, but a drone stops short of it
SENSED = 1  # in place of a digest: the map is a picture of the one on /NAME/map_3d
MAX_CELLS = 25_000_000

EMPTY = Grid(np.zeros((1, 1), bool), 1.0, 0.0, 0.0)


def encode_map(stamp: int, grid: Grid | None, digest: int | None = None) -> bytes:
    """An OccupancyGrid; for None, a single free cell.

    With the `digest` of some obstacles, it is marked as a mere picture of them: see `is_picture`.
    """
    grid = grid or EMPTY
    rows, columns = grid.occupied.shape
    origin = message_class("geometry_msgs/Pose")(
        message_class("geometry_msgs/Point")(grid.x, grid.y, 0.0),
        message_class("geometry_msgs/Quaternion")(*level(0.0)),
    )
    cells = grid.occupied.astype(np.int8) * np.int8(100)
    if grid.unseen is not None:
        cells[grid.unseen & ~grid.occupied] = UNSEEN
    loaded = stamp if digest is None else stamp - stamp % SECOND + _mark(cells.ravel(), digest)
    layout = message_class("nav_msgs/MapMetaData")
    info = layout(ros_time(loaded), grid.resolution, columns, rows, origin)
    return serialize("nav_msgs/OccupancyGrid", header(stamp), info, cells.ravel())


def is_picture(raw: bytes, digest: int) -> bool:
    """Whether an OccupancyGrid only shows, without their heights, the obstacles with this digest.

    The mark is a checksum in `map_load_time`, so a copy that someone has edited has lost it.
    """
    message = deserialize("nav_msgs/OccupancyGrid", raw)
    return bool(message.info.map_load_time.nanosec == _mark(message.data, digest))


def _mark(cells: Array, digest: int) -> int:
    return 1 + zlib.crc32(cells.data, digest) % (SECOND - 1)


@lru_cache(maxsize=1)  # the nodes of one process are mostly given the same map
def decode_map(raw: bytes) -> Grid:
    """Read an OccupancyGrid. A rotated one is resampled along the frame's axes."""
    message = deserialize("nav_msgs/OccupancyGrid", raw)
    require_shared_frame(message.header.frame_id)
    info = message.info
    resolution, columns, rows = info.resolution, info.width, info.height
    x, y, q = info.origin.position.x, info.origin.position.y, info.origin.orientation
    if (count := len(message.data)) != rows * columns:
        raise MessageError(f"it has {count:,} cells, not {columns:,} × {rows:,}")
    if not count:
        return EMPTY
    if not (1e-4 <= resolution <= 1e4 and abs(x) + abs(y) <= 2 * MAX_COORDINATE):
        raise MessageError("its resolution or origin is absurd")
    _require_small(count)
    cells = message.data.reshape(rows, columns)
    grid = Grid(cells >= OCCUPIED, resolution, x, y, cells < 0 if cells.min() < 0 else None)
    turn = np.array(rotation((q.x, q.y, q.z, q.w)))
    if abs(turn[2, 2]) < 0.999:
        raise MessageError("it is not horizontal")
    if np.allclose(turn, np.eye(3), rtol=0, atol=1e-9):
        return grid
    return _axis_aligned(grid, turn[:2, :2])


def _axis_aligned(grid: Grid, turn: Array) -> Grid:
    """Mark each axis-aligned cell that the bounding box of a marked, rotated cell overlaps."""
    rows, columns = np.nonzero(
        grid.occupied if grid.unseen is None else grid.occupied | grid.unseen
    )
    if not len(rows):
        return EMPTY
    centers = turn @ np.stack([columns + 0.5, rows + 0.5])
    half = np.abs(turn[0]).sum() / 2 - 1e-6
    low, high = np.floor(centers - half).astype(int), np.floor(centers + half).astype(int)
    corner = low.min(axis=1, keepdims=True)
    low, high = low - corner, high - corner
    shape = high.max(axis=1)[::-1] + 1
    _require_small(math.prod(shape.tolist()))
    marked, hit = np.zeros((2, *shape), bool), grid.occupied[rows, columns].astype(int)
    spans = (low, (low + high) // 2, high)
    for across in spans:
        for along in spans:
            marked[hit, along[1], across[0]] = True
    dx, dy = (corner[:, 0] * grid.resolution).tolist()
    unseen = None if grid.unseen is None else marked[0] & ~marked[1]
    return Grid(marked[1], grid.resolution, grid.x + dx, grid.y + dy, unseen)


def _require_small(cells: int) -> None:
    if cells > MAX_CELLS:
        raise MessageError(f"it has {cells:,} cells; the limit is {MAX_CELLS:,}")

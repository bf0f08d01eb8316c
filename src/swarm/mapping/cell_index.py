"""A grid whose cells list the edges that can be the nearest to a point in them."""

import math
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.prisms import from_edge, signed_distance
from swarm.world.records import Array, Record, record

MAX_CELLS = 1 << 18
MAX_ENTRIES = 1 << 24  # an index that would have more is made coarser
LONG_LIST = 16  # edges; a cell that is far from all of them keeps only its distance

# Square cells, `density` to a meter, that cover (x, y) to (x1, y1), in rows from `first` on.
# Distances of up to `exact` m are exact, and a greater one may be taken as less.
LAYOUT = record("x y x1 y1 density exact", "columns rows first")

# Its edges are `entries[start:end]`. Whatever it leaves out is at least `bound` m away.
CELL = np.dtype([("start", "u4"), ("end", "u4"), ("bound", "f8")])


class CellIndex(NamedTuple):
    """One LAYOUT record, its CELL records, and their rows of the edges."""

    layout: Array
    cells: Array
    entries: Array


def index_of(edges: Array, exact: float, cells: int) -> CellIndex:
    """An index of EDGE records with about so many cells, which is exact within `exact` m."""
    real = edges[np.isfinite(edges["swell"])]
    low = np.array([(real[axis] - real["swell"]).min() for axis in "xy"]) - exact
    size = np.array([(real[axis] + real["swell"]).max() for axis in "xy"]) + exact - low
    cells = min(cells, MAX_CELLS)
    cell = max(math.sqrt(size.prod() / cells), size.max() / cells)
    while True:
        columns, rows = (np.floor(size / cell + 1e-6).astype(int) + 1).tolist()
        layout = np.array(
            [(*low, *low + size, 1 / cell, max(exact, cell), columns, rows, 0)], LAYOUT
        )
        listed = np.zeros((rows, columns), CELL)
        if len(entries := _fill(edges, layout[0], listed)):
            return CellIndex(layout, listed.ravel(), entries)
        cell *= 2


@kernel
def _fill(edges: Array, layout: Record, cells: Array) -> Array:
    """Quarter the grid again and again, and thin each part's list. Returns none if too many."""
    lists, squares = np.empty(4 * len(edges) + 64, np.uint32), np.empty(len(edges))
    signed, count = np.empty(len(edges)), 0
    bottom, top = math.inf, -math.inf
    for k in range(len(edges)):
        bottom, top = min(bottom, edges[k].bottom), max(top, edges[k].top)
        if edges[k].swell < math.inf:
            lists[count], count = k, count + 1
    entries, used = np.zeros(4 * len(edges), np.uint32), 1
    waiting = [(0, 0, layout.columns, layout.rows, 0, count)]
    while waiting:
        left, near, right, far, start, end = waiting.pop()
        x, y = (
            (left + right) / 2 / layout.density + layout.x,
            (near + far) / 2 / layout.density + layout.y,
        )
        half = math.hypot(right - left, far - near) / layout.density / 2
        lists = _with_room(lists, 2 * end - start)
        nearest, tallest = _measure(edges, lists[start:end], x, y, bottom, top, squares, signed)
        # Nothing beyond an obstacle that spans every height can be the nearest.
        bound = max(layout.exact, nearest + half)
        limit = min(max(tallest + half, 0.0), bound)
        count = _thin(edges, lists[start:end], x, y, half, limit, squares, signed, lists[end:])
        distant = nearest - half > layout.exact
        if (
            count > 1
            and (right - left) * (far - near) > 1
            and not (distant and 16 * half < nearest)
        ):
            column, row = (left + right + 1) // 2, (near + far + 1) // 2
            for a, b in ((left, column), (column, right)):
                for c, d in ((near, row), (row, far)):
                    if a < b and c < d:
                        waiting.append((a, c, b, d, end, end + count))
            continue
        if distant and count > LONG_LIST:
            count, bound = 0, nearest - half
        if used + count > MAX_ENTRIES:
            return entries[:0]
        entries = _with_room(entries, used + count)
        for k in range(count):
            entries[used + k] = lists[end + k]
        for row in range(near, far):
            for column in range(left, right):
                cell = cells[row, column]
                cell.start, cell.end, cell.bound = used, used + count, bound
        used += count
    return entries[:used]


@jitable
def _with_room(values: Array, size: int) -> Array:
    return values if size <= len(values) else np.concatenate((values, np.empty(size, np.uint32)))


@jitable
def _measure(
    edges: Array,
    listed: Array,
    x: float,
    y: float,
    bottom: float,
    top: float,
    squares: Array,
    signed: Array,
) -> tuple[float, float]:
    """Put each listed edge's squared distance in `squares`, and each prism's in `signed`.

    Returns the distance to the nearest prism, and to the nearest that spans `bottom` to `top`.
    """
    nearest = tallest = least = math.inf
    within = False
    for k in range(len(listed)):
        edge = edges[listed[k]]
        squares[k], inside = from_edge(edge, x, y)
        if squares[k] < least:
            least, within = squares[k], inside
        if k + 1 == len(listed) or edges[listed[k + 1]].prism != edge.prism:
            distance = signed[edge.prism] = signed_distance(edge, least, within)
            nearest, least = min(nearest, distance), math.inf
            if edge.bottom == bottom and edge.top == top:
                tallest = min(tallest, distance)
    return nearest, tallest


@jitable
def _thin(
    edges: Array,
    listed: Array,
    x: float,
    y: float,
    half: float,
    limit: float,
    squares: Array,
    signed: Array,
    kept: Array,
) -> int:
    """Copy to `kept` what can be nearest within `half` m of (x, y), and nearer than `limit`."""
    count = 0
    for k in range(len(listed)):
        edge = edges[listed[k]]
        distance, row = signed[edge.prism], np.int64(listed[k])
        if distance < -half:
            row = edge.prism + edge.count
            keep = count == 0 or kept[count - 1] != row
        else:
            faces = distance < half or (x - edge.x) * edge.uy - (y - edge.y) * edge.ux > -half
            keep = edge.swell > 0 or (faces and squares[k] <= (abs(distance) + 2 * half) ** 2)
        if keep and distance - half <= limit:
            kept[count], count = row, count + 1
    return count

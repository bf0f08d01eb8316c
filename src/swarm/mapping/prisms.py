"""Obstacles as upright prisms, which are rows of the edges of their outlines."""

import math
from collections.abc import Sequence

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.world.obstacles import Grid
from swarm.world.records import Array, Record, record
from swarm.world.schema import Obstacle

MAX_BOXES = 200_000  # into which a grid is cut; one that needs more is made coarser

# An edge runs from (x, y) in the direction (ux, uy), with its prism on the left. `before` and
# `after` are the tangents of half the turns at its ends, which are positive at a convex corner. A
# cylinder is one edge without length, and `swell` is its radius. `prism` is the row of the first of
# the prism's `count` edges. One more row follows them, whose infinite swell stands for the inside.
EDGE = record("x y ux uy length before after swell bottom top", "prism count")


def prisms_of(obstacles: Sequence[Obstacle]) -> Array:
    """The EDGE records of obstacles."""
    rings = [obstacle.polygon or (obstacle.center,) for obstacle in obstacles]
    points = np.array([point for ring in rings for point in ring], float).reshape(-1, 2)
    sizes = np.array([(each.radius or 0.0, each.bottom, each.top) for each in obstacles], float)
    return _outline(points, np.cumsum([0, *map(len, rings)]), sizes.reshape(-1, 3))


def boxes_of(grid: Grid, spans: Array | None = None) -> Array:
    """Rows of (x, y, x1, y1, bottom, top), of boxes that cover a grid's occupied cells.

    `spans[row, column]` is the bottom and the top of a cell; without it, all are of full height.
    """
    occupied, stride = np.ascontiguousarray(grid.occupied, bool), 1
    spans = np.zeros((0, 0, 2)) if spans is None else np.ascontiguousarray(spans, float)
    while len(boxes := _boxes(occupied, spans, stride)) > MAX_BOXES:
        stride *= 2
    return np.hstack([boxes[:, :4] * grid.resolution + 2 * [grid.x, grid.y], boxes[:, 4:]])


def prisms_of_boxes(boxes: Array) -> Array:
    """The EDGE records of rows like those of `boxes_of`."""
    corners = np.ascontiguousarray(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 2))
    sizes = np.ascontiguousarray(np.column_stack([np.zeros(len(boxes)), boxes[:, 4:6]]))
    return _outline(corners, 4 * np.arange(len(boxes) + 1), sizes)


@jitable
def from_edge(edge: Record, x: float, y: float) -> tuple[float, bool]:
    """The squared distance to an edge; and whether (x, y) is inside, if no other edge is nearer."""
    x, y = x - edge.x, y - edge.y
    along, across = x * edge.ux + y * edge.uy, x * edge.uy - y * edge.ux
    short, past = max(-along, 0.0), max(along - edge.length, 0.0)
    inside = across + short * edge.before + past * edge.after < 0
    return across * across + (short + past) ** 2, inside


@jitable
def signed_distance(edge: Record, square: float, inside: bool) -> float:
    """The distance to a prism's outline, below 0 inside it, given `from_edge` of its nearest."""
    distance = math.sqrt(square)
    return -distance if inside and not edge.swell else distance - edge.swell


@jitable
def from_outline(edges: Array, prism: int, x: float, y: float) -> float:
    """The `signed_distance` of (x, y) from one prism."""
    least, within = math.inf, False
    for k in range(prism, prism + edges[prism].count):
        square, inside = from_edge(edges[k], x, y)
        if square < least:
            least, within = square, inside
    return signed_distance(edges[prism], least, within)


@kernel
def _outline(points: Array, starts: Array, sizes: Array) -> Array:
    """Prism i has the corners `points[starts[i]:starts[i + 1]]`, and a swell, bottom and top."""
    edges, row = np.zeros(len(points) + len(sizes), EDGE), 0
    for i in range(len(sizes)):
        ring, first = points[starts[i] : starts[i + 1]], row
        area = 0.0
        for k in range(len(ring)):
            area += (ring[k - 1, 0] - ring[k, 0]) * (ring[k - 1, 1] + ring[k, 1] - 2 * ring[0, 1])
        for k in range(len(ring)):
            a, b = (k - 1, k) if area >= 0 else (-k, -k - 1)
            dx, dy = ring[b, 0] - ring[a, 0], ring[b, 1] - ring[a, 1]
            length = math.hypot(dx, dy)
            if length or (row == first and k == len(ring) - 1):
                edge, row = edges[row], row + 1
                edge.x, edge.y, edge.length = ring[a, 0], ring[a, 1], length
                edge.ux, edge.uy = (dx / length, dy / length) if length else (1.0, 0.0)
        for k in range(first, row):
            edge, last = edges[k], edges[k - 1 if k > first else row - 1]
            cos, sin = last.ux * edge.ux + last.uy * edge.uy, last.ux * edge.uy - last.uy * edge.ux
            edge.before = last.after = math.tan(math.atan2(sin, cos) / 2)
        for k in range(first, row + 1):
            edge = edges[k]
            edge.swell = sizes[i, 0] if k < row else math.inf
            edge.bottom, edge.top = sizes[i, 1], sizes[i, 2]
            edge.prism, edge.count = first, row - first
        row += 1
    return edges[:row]


@kernel
def _boxes(occupied: Array, spans: Array, stride: int) -> Array:
    """Rows of (left, near, right, far, bottom, top) in cells; it stops once there are too many.

    Each run of like cells in a row lengthens the box of the same run in the row before, if any.
    """
    rows, columns = occupied.shape
    boxes, count = np.empty((min(occupied.size, MAX_BOXES + columns), 6)), 0
    open_at = np.full(columns, -1)
    bottoms, tops = np.empty(columns + stride), np.empty(columns + stride)
    for row in range(0, rows, stride):
        bottoms[:], tops[:] = math.inf, -math.inf
        for j in range(row, min(row + stride, rows)):
            for i in range(columns):
                if occupied[j, i]:
                    k = i - i % stride if stride > 1 else i
                    bottoms[k] = min(bottoms[k], spans[j, i, 0]) if spans.size else -math.inf
                    tops[k] = max(tops[k], spans[j, i, 1]) if spans.size else math.inf
        left = 0
        for right in range(stride, columns + stride, stride):
            if bottoms[right] == bottoms[left] and tops[right] == tops[left]:
                continue
            if bottoms[left] < tops[left]:
                k = open_at[left]
                same = k >= 0 and boxes[k, 2] == right and boxes[k, 3] == row
                if not (same and boxes[k, 4] == bottoms[left] and boxes[k, 5] == tops[left]):
                    k = open_at[left] = count
                    boxes[k, 0], boxes[k, 1], boxes[k, 2] = left, row, right
                    boxes[k, 4], boxes[k, 5], count = bottoms[left], tops[left], count + 1
                boxes[k, 3] = row + stride
            left = right
        if count > MAX_BOXES:
            break
    return boxes[:count]

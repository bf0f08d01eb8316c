"""An any-angle route search (Lazy Theta*) that can stop after a budget and go on later."""

import heapq
import math
from typing import Any

import numpy as np
from numba import typed, types

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import SLACK, DistanceField, clearance, free_run
from swarm.planning.route import ZONE
from swarm.world.kinematics import clamp, norm, passing_distance, segment_gap
from swarm.world.records import Array, Record, record

GREED = 1.05  # the weight of the distance to go: routes are at most this much longer than the best

# The lattice has a node in each square of side `pitch`, within the box from (x0, y0) to (x1, y1).
JOB = record("start_x start_y goal_x goal_y radius pitch x0 y0 x1 y1 " + " ".join(ZONE))

_NODE = types.Tuple((types.f8, types.f8, types.f8, types.i8, types.i8))  # x, y, cost, parent, via
_ENTRY = types.Tuple((types.f8, types.i8))
_START, _CLOSED, _WIDE = -1, -2, 1 << 24
_PAUSED, _EXHAUSTED = -3, -4


class Search:
    """A search for a way from `start` to `goal` for a disc of `radius`, inside `fence`.

    It also keeps out of `zone`, which holds the values of the `ZONE` fields.
    """

    def __init__(
        self,
        field: DistanceField,
        start: Array,
        goal: Array,
        radius: float,
        fence: Array,
        zone: tuple[float, ...] = (0.0,) * len(ZONE),
    ) -> None:
        pitch, points = radius, [start, goal]
        if field.columns:
            pitch, corner = max(radius, field.cell), np.array([field.x, field.y])
            points = [corner, corner + np.array([field.columns, field.rows]) * field.cell]
        if width := zone[4]:
            ends = np.cumsum(np.reshape(zone[:4], (2, 2)), axis=0)
            points += [*(ends - width), *(ends + width)]
        low = np.maximum(np.min(points, axis=0) - 4 * pitch, fence[:, 0])
        high = np.minimum(np.max(points, axis=0) + 4 * pitch, fence[:, 1])
        self._field = field
        self._job = np.void((*start, *goal, radius, pitch, *low, *high, *zone), JOB)
        self._nodes, self._frontier = _begin(field, self._job)

    def advance(self, budget: int) -> Array | None:
        """Expand up to `budget` nodes. Returns the corners (empty: no route), or None so far."""
        last = _expand(self._field, self._job, self._nodes, self._frontier, budget)
        if last == _PAUSED:
            return None
        if last == _EXHAUSTED:
            return np.zeros((0, 2))
        return _corners(self._field, self._job, self._nodes, last)


@kernel
def _begin(field: DistanceField, job: Record) -> tuple[Any, Any]:
    nodes, frontier = typed.Dict.empty(types.i8, _NODE), typed.List.empty_list(_ENTRY)
    nodes[_START] = (job.start_x, job.start_y, 0.0, _START, _CLOSED)
    column = int((clamp(job.start_x, job.x0, job.x1) - job.x0) / job.pitch)
    row = int((clamp(job.start_y, job.y0, job.y1) - job.y0) / job.pitch)
    _open_round(field, job, nodes, frontier, _START, (column, row))
    return nodes, frontier


@kernel
def _expand(field: DistanceField, job: Record, nodes: Any, frontier: Any, budget: int) -> int:
    """Returns the key of a node that sees the goal, or `_PAUSED` or `_EXHAUSTED`."""
    for _ in range(budget):
        if not frontier:
            return _EXHAUSTED
        key = heapq.heappop(frontier)[1]
        x, y, cost, parent, via = nodes[key]
        if via == _CLOSED:
            continue
        if parent != via and not _sees(field, job, nodes[parent][0], nodes[parent][1], x, y):
            parent, cost = via, nodes[via][2] + norm(nodes[via][0] - x, nodes[via][1] - y, 0.0)
        nodes[key] = (x, y, cost, parent, _CLOSED)
        if _sees(field, job, x, y, job.goal_x, job.goal_y):
            return key
        _open_round(field, job, nodes, frontier, key, (key % _WIDE, key // _WIDE))
    return _PAUSED


@kernel
def _open_round(
    field: DistanceField, job: Record, nodes: Any, frontier: Any, via: int, square: tuple[int, int]
) -> None:
    """Offer the nodes round `via` a way through its parent, which is checked when they expand."""
    (column, row), span = square, 2 if via == _START else 1
    from_x, from_y, _, parent, _ = nodes[via]
    parent_x, parent_y, parent_cost, _, _ = nodes[parent]
    for j in range(max(row - span, 0), row + span + 1):
        for i in range(max(column - span, 0), column + span + 1):
            if job.x0 + i * job.pitch > job.x1 or job.y0 + j * job.pitch > job.y1:
                continue
            key = j * _WIDE + i
            if key not in nodes:
                x, y, fits = _roomiest(field, job, i, j)
                nodes[key] = (x, y, math.inf, _START, _START if fits else _CLOSED)
            x, y, known, _, state = nodes[key]
            cost = parent_cost + norm(x - parent_x, y - parent_y, 0.0)
            if state != _CLOSED and cost < known and _sees(field, job, from_x, from_y, x, y):
                nodes[key] = (x, y, cost, parent, via)
                rank = cost + GREED * norm(job.goal_x - x, job.goal_y - y, 0.0)
                heapq.heappush(frontier, (rank, key))


@kernel
def _roomiest(
    field: DistanceField, job: Record, column: int, row: int
) -> tuple[float, float, bool]:
    """A square's node: its center or, near a wall, its point of most room, which finds doors."""
    left, bottom = job.x0 + column * job.pitch, job.y0 + row * job.pitch
    x, y = min(left + job.pitch / 2, job.x1), min(bottom + job.pitch / 2, job.y1)
    room = room_at(field, job, x, y)
    if job.radius - 0.71 * job.pitch < room < job.radius + job.pitch / 2:
        for j in range(6):
            for i in range(6):
                px = min(left + (i + 0.5) * job.pitch / 6, job.x1)
                py = min(bottom + (j + 0.5) * job.pitch / 6, job.y1)
                there = room_at(field, job, px, py)
                if there > room:
                    x, y, room = px, py, there
    return x, y, room >= SLACK * job.radius


@kernel
def _sees(field: DistanceField, job: Record, x: float, y: float, to_x: float, to_y: float) -> bool:
    return in_sight(field, job, x, y, to_x, to_y, job.radius)


@kernel
def in_sight(
    field: DistanceField, route: Record, x: float, y: float, to_x: float, to_y: float, radius: float
) -> bool:
    """Whether a disc can go straight there; one that has too little room here need only keep it.

    `route` is a ROUTE or a JOB, for its keep-out zone.
    """
    move = (to_x - x, to_y - y, 0.0)
    if route.zone_width:
        start, axis = (x - route.zone_x, y - route.zone_y, 0.0), (route.zone_dx, route.zone_dy, 0.0)
        least = route.zone_width + min(radius, _off_zone(route, x, y) - 0.03 * radius)
        if segment_gap(start, move, axis) < least:
            return False
    radius = min(radius, 0.97 * clearance(field, (x, y, 0.0), math.inf))
    return radius > 0 and free_run(field, (x, y, 0.0), move, radius, math.inf) == 1


@kernel
def room_at(field: DistanceField, route: Record, x: float, y: float) -> float:
    """The distance, in m, to the nearest obstacle or to the keep-out zone of a ROUTE or a JOB."""
    room = clearance(field, (x, y, 0.0), math.inf)
    return min(room, _off_zone(route, x, y)) if route.zone_width else room


@kernel
def run_to_zone(route: Record, x: float, y: float, ux: float, uy: float, radius: float) -> float:
    """About how far, in m, a disc can go in the direction (ux, uy) before a ROUTE's zone."""
    run = 0.0
    for _ in range(12):
        run += max(_off_zone(route, x + run * ux, y + run * uy) - radius, 0.0)
    return run


@kernel
def _off_zone(route: Record, x: float, y: float) -> float:
    x, y = route.zone_x - x, route.zone_y - y
    return passing_distance(x, y, 0.0, route.zone_dx, route.zone_dy, 0.0) - route.zone_width


@kernel
def _corners(field: DistanceField, job: Record, nodes: Any, last: int) -> Array:
    """The route to `last` and on to the goal, less the corners that it can do without."""
    points = [(job.goal_x, job.goal_y)]
    while last != _START:
        points.append((nodes[last][0], nodes[last][1]))
        last = nodes[last][3]
    corners, count = np.empty((len(points), 2)), 0
    x, y = job.start_x, job.start_y
    for k in range(len(points) - 1, 0, -1):
        ahead_x, ahead_y = points[k - 1]
        if not _sees(field, job, x, y, ahead_x, ahead_y):
            x, y = _widened(field, job, x, y, points[k], points[k - 1])
            corners[count, 0], corners[count, 1] = x, y
            count += 1
    corners[count, 0], corners[count, 1] = points[0]
    return corners[: count + 1]


@kernel
def _widened(
    field: DistanceField,
    job: Record,
    from_x: float,
    from_y: float,
    corner: tuple[float, float],
    ahead: tuple[float, float],
) -> tuple[float, float]:
    """Move a corner off the wall, if both of its legs stay clear, to leave room to turn."""
    x, y = corner
    room = room_at(field, job, x, y)
    for k in range(8):
        px = clamp(corner[0] + 0.5 * job.radius * math.cos(k * math.pi / 4), job.x0, job.x1)
        py = clamp(corner[1] + 0.5 * job.radius * math.sin(k * math.pi / 4), job.y0, job.y1)
        there = room_at(field, job, px, py)
        reached = there > room and _sees(field, job, from_x, from_y, px, py)
        if reached and _sees(field, job, px, py, ahead[0], ahead[1]):
            x, y, room = px, py, there
    return x, y

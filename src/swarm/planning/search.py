"""A search for the quickest route, which can stop after a budget and go on later.

It is A* on a visibility graph that is built as it is needed. Each node tries the line to the goal.
A line that is blocked gives rise to lines round, over and under the obstacle that blocks it. So
the work depends on the obstacles in the way, and not on the size of the map or of the drone.
Once it has no more such lines, it follows the walls that it has met, so that it misses no way.
"""

import heapq
import math
from typing import Any

import numpy as np
from numba import typed, types

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import NOTHING, DistanceField, clearance, nearest
from swarm.planning.detours import BERTH, rim, ways_along, ways_round
from swarm.planning.sight import (
    CLEAR,
    fenced,
    first_blocker,
    flight_cost,
    is_clear,
    nearest_fit,
    room_at,
)
from swarm.planning.tighten import tightened
from swarm.world.kinematics import Vector, moved, norm
from swarm.world.records import Array, Record

GREED = 1.02  # the first weight of the cost to go: a route costs at most so much more than the best
HASTE_EVERY = 4000  # lines, after which that weight grows
HASTE = 0.03  # by this much
MOST_GREED = 2.0
BACKWARD = 5  # lines are tried from the start for each one from the goal, which may be shut in
STEPS = 12  # directions in which it tries a short step along a ragged wall
BANDS = 0.1  # of the straight way: nodes at one place are the same within this much height

_POINT = types.UniTuple(types.f8, 3)
# A node: its place, its cost, its parent's key, and the prism that it is beside.
_NODE = types.Tuple((_POINT, types.f8, types.i8, types.i8))
# A line to be tried: its rank, the key and place of its end, the node at its start, and the prism
# that its end is beside.
_LINE = types.Tuple((types.f8, types.i8, _POINT, types.i8, types.i8))
_START, _GOAL = 0, 1
_PAUSED, _EXHAUSTED, _FOUND = range(3)


class Search:
    """A search for a way from `start` to `goal`. `job` is a JOB record."""

    def __init__(self, field: DistanceField, job: Record, start: Vector, goal: Vector) -> None:
        self._field, self._job, self._start = field, job, start
        self._ends = ends = _with_room(field, job, start), goal
        self._trees = _begin(*ends), _begin(*ends[::-1])
        self._lines = 0

    def advance(self, budget: int) -> Array | None:
        """Try up to `budget` lines. Returns the corners (none: no route), or None so far."""
        field, job = self._field, self._job
        state, points = _grow(field, job, self._ends, self._trees, self._lines, budget)
        self._lines += budget
        if state == _FOUND:
            return tightened(field, job, points)[int(self._ends[0] == self._start) :]
        return None if state == _PAUSED else points


@kernel
def _with_room(field: DistanceField, job: Record, start: Vector) -> Vector:
    """The nearest place to `start` with room. If there is none, the job's sphere shrinks to fit."""
    room = room_at(field, job, start, job.height_margin)
    if room > job.radius:
        return start
    reach = 2 * job.radius + min(job.height_margin, 1e3) * (not room)
    size = max(0.5 * min(clearance(field, start, 0.0), job.radius), 1e-6)
    found, place = nearest_fit(field, job, start, reach + max(-room, 0.0), size)
    if not found and room > 0:
        job.radius = 0.99 * room
    return place


@kernel
def _begin(start: Vector, goal: Vector) -> tuple[Any, Any, Any, Any]:
    """A tree: its nodes, the lines to try, all that was offered, and where to follow walls from."""
    nodes, lines = typed.Dict.empty(types.i8, _NODE), typed.List.empty_list(_LINE)
    nodes[_START] = (start, 0.0, _START, NOTHING)
    lines.append((0.0, _GOAL, goal, _START, NOTHING))
    unfollowed = typed.List.empty_list(types.i8)
    unfollowed.append(_START)
    return nodes, lines, typed.Dict.empty(types.i8, types.b1), unfollowed


@kernel
def _grow(
    field: DistanceField, job: Record, ends: tuple[Vector, Vector], trees: Any, done: int, more: int
) -> tuple[int, Array]:
    """Grow the trees from both ends. Returns the state, and the route from its start if found."""
    places = [(0.0, 0.0) for _ in range(0)]
    for count in range(done, done + more):
        greed = _greed(count)
        if greed != _greed(count - 1):
            for way in range(2):
                _rank_anew(job, trees[way], ends[1 - way], greed)
        way = int(count % (BACKWARD + 1) == BACKWARD)
        nodes, lines, _, unfollowed = tree = trees[way]
        if lines:
            _try_line(field, job, tree, ends[1 - way], greed, places)
        elif unfollowed:
            _follow_wall(field, job, tree, ends[1 - way], greed, places)
        else:
            return _EXHAUSTED, np.zeros((0, 3))
        if _GOAL in nodes:
            keys = [_GOAL]
            while keys[-1] != _START:
                keys.append(nodes[keys[-1]][2])
            points = np.empty((len(keys), 3))
            for k in range(len(keys)):
                points[k, 0], points[k, 1], points[k, 2] = nodes[keys[k if way else -1 - k]][0]
            return _FOUND, points
    return _PAUSED, np.zeros((0, 3))


@jitable
def _greed(lines: int) -> float:
    return min(GREED + HASTE * (max(lines, 0) // HASTE_EVERY), MOST_GREED)


@jitable
def _rank_anew(job: Record, tree: Any, goal: Vector, greed: float) -> None:
    nodes, lines, _, _ = tree
    for k in range(len(lines)):
        _, key, place, via, prism = lines[k]
        lines[k] = (_rank(job, nodes[via], place, goal, greed), key, place, via, prism)
    heapq.heapify(lines)


@jitable
def _rank(job: Record, node: Any, place: Vector, goal: Vector, greed: float) -> float:
    return node[1] + flight_cost(job, node[0], place) + greed * flight_cost(job, place, goal)


@jitable
def _try_line(
    field: DistanceField, job: Record, tree: Any, goal: Vector, greed: float, places: Any
) -> None:
    """Take the best line. If it is clear its end becomes a node, and if not it leads to others."""
    nodes, lines, offered, unfollowed = tree
    _, key, there, via, beside = heapq.heappop(lines)
    if key in nodes:
        return
    here, _, parent, _ = nodes[via]
    prism, share = first_blocker(field, job, here, there)
    if prism == CLEAR:
        if via != _START and is_clear(field, job, nodes[parent][0], there):
            via = parent
        nodes[key] = (there, nodes[via][1] + flight_cost(job, nodes[via][0], there), via, beside)
        unfollowed.append(key)
        _offer(job, tree, (0.0, _GOAL, goal, key, NOTHING), goal, greed)
        here, via, prism = there, key, beside
    elif prism >= 0:
        hit, edge = moved(here, moved(there, here, -1.0), share), field.edges[prism]
        lift = job.height_margin + BERTH * job.radius
        for z in (edge.top + lift, edge.bottom - lift):
            if job.z0 <= z <= job.z1 and math.isfinite(z):
                near, far = (
                    rim(field.edges, job, prism, hit, here),
                    rim(field.edges, job, prism, hit, there),
                )
                span = norm(far[0] - near[0], far[1] - near[1], 0.0)
                grain = 2.0 ** math.floor(math.log2(max(span / 4, job.radius / 2)))
                for x, y, _ in (near, far, there):
                    place = fenced(job, (x, y, z))
                    end = _key(place, grain, job.radius / 2)
                    _offer(job, tree, (0.0, end, place, via, NOTHING), goal, greed)
    pair = _mix(_mix(via, prism), NOTHING)
    if prism == NOTHING or pair in offered:
        return
    offered[pair] = True
    places.clear()
    ways_round(field.edges, job, prism, here, places)
    band = _band(job, tree, goal)
    for x, y in places:
        gone, left = norm(x - here[0], y - here[1], 0.0), norm(goal[0] - x, goal[1] - y, 0.0)
        place = fenced(job, (x, y, here[2] + (goal[2] - here[2]) * gone / max(gone + left, 1e-9)))
        _offer(job, tree, (0.0, _key(place, job.radius / 8, band), place, via, prism), goal, greed)


@jitable
def _follow_wall(
    field: DistanceField, job: Record, tree: Any, goal: Vector, greed: float, places: Any
) -> None:
    """From one node, go as far as may be along its prism, and toward the goal."""
    via = tree[3].pop()
    here, _, _, beside = tree[0][via]
    places.clear()
    if beside >= 0:
        ways_along(field.edges, job, beside, here, places)
    ragged = False
    for k in range(len(places) + 1):
        there = fenced(job, (places[k][0], places[k][1], here[2])) if k < len(places) else goal
        prism, share = first_blocker(field, job, here, there)
        if prism >= 0:
            there = rim(field.edges, job, prism, moved(here, moved(there, here, -1.0), share), here)
            ragged |= k < len(places) and flight_cost(job, here, there) < job.radius
        if prism >= 0 or (prism == CLEAR and beside >= 0):
            prism = prism if prism >= 0 else beside
            key = _mix(_key(there, job.radius, _band(job, tree, goal)), prism)
            _offer(job, tree, (0.0, key, there, via, prism), goal, greed)
    # Among many small prisms, such as the cells of a grid, it feels its way.
    for k in range(STEPS * ragged):
        turn = 2 * math.pi * k / STEPS
        there = fenced(job, moved(here, (math.cos(turn), math.sin(turn), 0.0), job.radius))
        square, prism = nearest(field, there, job.height_margin)
        if 1 < square / job.radius**2 < 3:
            key = _key(there, 0.7 * job.radius, _band(job, tree, goal))
            _offer(job, tree, (0.0, key, there, via, prism), goal, greed)


@jitable
def _band(job: Record, tree: Any, goal: Vector) -> float:
    return max(BANDS * flight_cost(job, tree[0][_START][0], goal) / job.steep, 2 * job.radius)


@jitable
def _offer(job: Record, tree: Any, line: Any, goal: Vector, greed: float) -> None:
    """Rank a line and queue it, unless its end has been reached or it has been offered before."""
    (nodes, lines, offered, _), (_, key, place, via, prism) = tree, line
    if key not in nodes and _mix(key, via) not in offered:
        offered[_mix(key, via)] = True
        heapq.heappush(lines, (_rank(job, nodes[via], place, goal, greed), key, place, via, prism))


@jitable
def _key(place: Vector, grain: float, band: float) -> int:
    """A hash of the box, `grain` m wide and `band` m high, that a place is in."""
    column, row = round(place[0] / grain), round(place[1] / grain)
    return _mix(_mix(_mix(round(1e6 * (grain + band)), column), row), round(place[2] / band))


@jitable
def _mix(first: int, second: int) -> int:
    mixed = (first + 0x2545F4914F6CDD1D) * 0x369DEA0F31A53F85
    mixed = ((mixed ^ (mixed >> 29)) + second) * 0x5851F42D4C957F2D
    return mixed ^ (mixed >> 32)

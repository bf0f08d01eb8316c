"""Finds drones that touch an obstacle or leave the bounds, between ticks too."""

import math
from functools import lru_cache

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.rules.events import EVENT, EventType
from swarm.world.kinematics import norm, passing_distance
from swarm.world.records import Array, Record, record
from swarm.world.schema import Obstacle

# An obstacle is the ring `corners[first:last]`, inflated by `inflation`, within the box x0..y1.
OBSTACLE_SHAPE = record("x0 y0 x1 y1 inflation bottom top", "first last")

_MIN_STEP = 1e-3  # m, along a path that grazes an obstacle


@lru_cache(maxsize=16)
def obstacle_shapes(obstacles: tuple[Obstacle, ...]) -> tuple[Array, Array]:
    """The OBSTACLE_SHAPE records of `obstacles`, and the corners that they index."""
    rings = [np.array(obstacle.polygon or [obstacle.center], float) for obstacle in obstacles]
    table, first = np.zeros(len(rings), OBSTACLE_SHAPE), 0
    for index, (obstacle, ring) in enumerate(zip(obstacles, rings, strict=True)):
        inflation = obstacle.radius or 0.0
        box = (*(ring.min(axis=0) - inflation), *(ring.max(axis=0) + inflation))
        table[index] = (*box, inflation, obstacle.bottom, obstacle.top, first, first + len(ring))
        first += len(ring)
    return table, np.vstack([*rings, np.zeros((0, 2))])


@kernel
def find_contacts(
    states: Array,
    watched: Array,
    table: Array,
    corners: Array,
    fence: tuple[Array, Array],
    span: tuple[float, float],
) -> Array:
    """An EVENT record for each contact that began in the time `span`.

    `fence` holds the box as rows of (low, high), and the corners of any polygon inside it.
    """
    found, (box, ring) = [(0, 0, 0, 0.0) for _ in range(0)], fence
    for i in range(len(states)):
        now, was = states[i], watched[i]
        if not was.present:
            continue
        if (len(ring) or _outside_box(now, box)) and _leaves(was, now, box, ring):
            found.append((EventType.FENCE.value, i, -1, 1.0))
        was.room -= was.moved
        if was.room > 0:  # it cannot have reached the nearest obstacle yet
            continue
        was.room = math.inf
        for k in range(len(table)):
            shape = table[k]
            gap = max(shape.x0 - now.x, now.x - shape.x1, shape.y0 - now.y, now.y - shape.y1)
            if gap <= was.radius + was.moved:
                gap = _distance(shape, corners, now.x, now.y, now.z)
                share = (
                    _first_touch(shape, corners, was, now)
                    if gap <= was.radius + was.moved
                    else -1.0
                )
                if share >= 0:
                    found.append((EventType.OBSTACLE.value, i, k, share))
            was.room = min(was.room, gap - was.radius)
    events = np.zeros(len(found), EVENT)
    for k in range(len(found)):
        event = events[k]
        event.what, event.a, event.b, share = found[k]
        event.time = span[1] - (1 - share) * (span[1] - span[0])
    return events


@jitable
def _leaves(was: Record, now: Record, box: Array, ring: Array) -> bool:
    """Whether a move goes out through the fence; it may cut a corner and come back."""
    if not was.fresh and _outside(was, box, ring):
        return False
    dx, dy = now.x - was.x, now.y - was.y
    for k in range(len(ring)):
        px, py = ring[k - 1, 0] - was.x, ring[k - 1, 1] - was.y
        qx, qy = ring[k, 0] - was.x, ring[k, 1] - was.y
        if (dx * py - dy * px) * (dx * qy - dy * qx) < 0:  # the edge spans the line of the move
            share = (px * qy - py * qx) / (dx * (qy - py) - dy * (qx - px))
            if 0 < share < 1:
                return True
    return _outside(now, box, ring)


@jitable
def _outside(at: Record, box: Array, ring: Array) -> bool:
    return _outside_box(at, box) or (len(ring) > 0 and _aside(ring, 0, len(ring), at.x, at.y) > 0)


@jitable
def _outside_box(at: Record, box: Array) -> bool:
    inside_x, inside_y = box[0, 0] <= at.x <= box[0, 1], box[1, 0] <= at.y <= box[1, 1]
    return not (inside_x and inside_y and box[2, 0] <= at.z <= box[2, 1])


@jitable
def _first_touch(shape: Record, corners: Array, was: Record, now: Record) -> float:
    """How far from `was` to `now`, from 0 to 1, the drone first touches `shape`; or -1."""
    gap = _distance(shape, corners, was.x, was.y, was.z) - was.radius
    if gap <= 0:
        return 1.0 if was.fresh else -1.0
    share = 0.0
    while share < 1 and gap > 0:
        share = min(1.0, share + max(gap, _MIN_STEP) / was.moved)
        x, y = was.x + share * (now.x - was.x), was.y + share * (now.y - was.y)
        gap = _distance(shape, corners, x, y, was.z + share * (now.z - was.z)) - was.radius
    return share if gap <= 0 else -1.0


@jitable
def _distance(shape: Record, corners: Array, x: float, y: float, z: float) -> float:
    aside = _aside(corners, shape.first, shape.last, x, y) - shape.inflation
    return norm(max(aside, 0.0), max(z - shape.top, shape.bottom - z, 0.0), 0.0)


@jitable
def _aside(corners: Array, first: int, last: int, x: float, y: float) -> float:
    """The distance from (x, y) to the polygon `corners[first:last]`; 0 inside it."""
    aside, inside = math.inf, False
    px, py = corners[last - 1, 0] - x, corners[last - 1, 1] - y
    for k in range(first, last):
        qx, qy = corners[k, 0] - x, corners[k, 1] - y
        aside = min(aside, passing_distance(px, py, 0.0, qx - px, qy - py, 0.0))
        if (py > 0) != (qy > 0) and px - py * (qx - px) / (qy - py) > 0:
            inside = not inside
        px, py = qx, qy
    return 0.0 if inside else aside

"""Finds drones that touch an obstacle or leave the bounds, between ticks too."""

import math
from functools import lru_cache

import numpy as np

from swarm.common.compiled import kernel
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
    fence: Array,
    span: tuple[float, float],
) -> Array:
    """An EVENT record for each contact that began in the time `span`."""
    found = [(0, 0, 0, 0.0) for _ in range(0)]
    for i in range(len(states)):
        now, was = states[i], watched[i]
        if not was.present:
            continue
        if _outside(now, fence) and (was.fresh or not _outside(was, fence)):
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


@kernel
def _outside(at: Record, fence: Array) -> bool:
    inside_x, inside_y = fence[0, 0] <= at.x <= fence[0, 1], fence[1, 0] <= at.y <= fence[1, 1]
    return not (inside_x and inside_y and fence[2, 0] <= at.z <= fence[2, 1])


@kernel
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


@kernel
def _distance(shape: Record, corners: Array, x: float, y: float, z: float) -> float:
    aside, inside = math.inf, False
    px, py = corners[shape.last - 1, 0] - x, corners[shape.last - 1, 1] - y
    for k in range(shape.first, shape.last):
        qx, qy = corners[k, 0] - x, corners[k, 1] - y
        aside = min(aside, passing_distance(px, py, 0.0, qx - px, qy - py, 0.0))
        if (py > 0) != (qy > 0) and px - py * (qx - px) / (qy - py) > 0:
            inside = not inside
        px, py = qx, qy
    vertical = max(z - shape.top, shape.bottom - z, 0.0)
    return norm(0.0 if inside else max(aside - shape.inflation, 0.0), vertical, 0.0)

"""Finds drones that touch an obstacle or leave the bounds, between ticks too."""

import math
from functools import lru_cache

import numpy as np

from swarm.compiled import kernel
from swarm.rules.events import What
from swarm.world.records import Array, Phase, Record, record
from swarm.world.schema import Obstacle
from swarm.world.vehicle import norm, passing_distance

# An obstacle is the ring `corners[first:last]`, swollen by `swell`, within the box x0..y1.
SOLID = record("x0 y0 x1 y1 swell top", "first last")

_LEAST_STEP = 1e-3  # m, along a path that grazes an obstacle


@lru_cache(maxsize=16)
def solids(obstacles: tuple[Obstacle, ...]) -> tuple[Array, Array]:
    """The SOLID records of `obstacles`, and the corners that they index."""
    rings = [np.array(obstacle.polygon or [obstacle.center], float) for obstacle in obstacles]
    table, first = np.zeros(len(rings), SOLID), 0
    for index, (obstacle, ring) in enumerate(zip(obstacles, rings, strict=True)):
        swell = obstacle.radius or 0.0
        box = (*(ring.min(axis=0) - swell), *(ring.max(axis=0) + swell))
        table[index] = (*box, swell, obstacle.top, first, first + len(ring))
        first += len(ring)
    return table, np.vstack([*rings, np.zeros((0, 2))])


@kernel
def find_contacts(
    states: Array,
    watched: Array,
    table: Array,
    corners: Array,
    fence: Array,
    time: float,
    events: Array,
) -> int:
    """Write an event for each contact that began since the last tick, and return their number."""
    count = 0
    for i in range(len(states)):
        now, was = states[i], watched[i]
        if now.phase == Phase.LANDED:
            continue
        if _outside(now, fence) and (was.fresh or not _outside(was, fence)):
            count = _note(events, count, What.FENCE, i, -1, time)
        was.room -= was.moved
        if was.room > 0:  # it cannot have reached the nearest obstacle yet
            continue
        was.room = math.inf
        for k in range(len(table)):
            solid = table[k]
            gap = max(solid.x0 - now.x, now.x - solid.x1, solid.y0 - now.y, now.y - solid.y1)
            if gap <= was.radius + was.moved:
                gap = _distance(solid, corners, now.x, now.y, now.z)
                if gap <= was.radius + was.moved and _begins(solid, corners, was, now):
                    count = _note(events, count, What.OBSTACLE, i, k, time)
            was.room = min(was.room, gap - was.radius)
    return count


@kernel
def _note(events: Array, count: int, what: What, drone: int, obstacle: int, time: float) -> int:
    if count == len(events):
        return count
    event = events[count]
    event.what, event.a, event.b, event.time = what.value, drone, obstacle, time
    return count + 1


@kernel
def _outside(at: Record, fence: Array) -> bool:
    inside_x, inside_y = fence[0, 0] <= at.x <= fence[0, 1], fence[1, 0] <= at.y <= fence[1, 1]
    return not (inside_x and inside_y and fence[2, 0] <= at.z <= fence[2, 1])


@kernel
def _begins(solid: Record, corners: Array, was: Record, now: Record) -> bool:
    """Whether the move from `was` to `now` touches a solid that it was not touching before."""
    gap = _distance(solid, corners, was.x, was.y, was.z) - was.radius
    if gap <= 0:
        return bool(was.fresh)
    share = 0.0
    while share < 1 and gap > 0:
        share = min(1.0, share + max(gap, _LEAST_STEP) / was.moved)
        x, y = was.x + share * (now.x - was.x), was.y + share * (now.y - was.y)
        gap = _distance(solid, corners, x, y, was.z + share * (now.z - was.z)) - was.radius
    return gap <= 0


@kernel
def _distance(solid: Record, corners: Array, x: float, y: float, z: float) -> float:
    aside, inside = math.inf, False
    px, py = corners[solid.last - 1, 0] - x, corners[solid.last - 1, 1] - y
    for k in range(solid.first, solid.last):
        qx, qy = corners[k, 0] - x, corners[k, 1] - y
        aside = min(aside, passing_distance(px, py, 0.0, qx - px, qy - py, 0.0))
        if (py > 0) != (qy > 0) and px - py * (qx - px) / (qy - py) > 0:
            inside = not inside
        px, py = qx, qy
    return norm(0.0 if inside else max(aside - solid.swell, 0.0), max(z - solid.top, 0.0), 0.0)

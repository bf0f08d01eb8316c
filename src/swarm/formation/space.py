"""The room that a follower has among obstacles and inside the fence, and paths through it."""

from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import DistanceField, clearance
from swarm.world.kinematics import Vector, moved, norm
from swarm.world.records import Array

BERTH = 1.07  # times a follower's radius and margin: the least room on a path
EASE = 0.5  # scales more, where there is space for it
MOST_STEPS = 40  # of half a scale, in which a way out of an obstacle is sought


class Space(NamedTuple):
    """A map, a fence (rows of low and high for x and y), and the room that a follower needs."""

    field: DistanceField
    fence: Array
    radius: float
    scale: float
    """m; half the separation, to which paths and lanes are drawn."""
    berth: float
    ease: float
    discs: Array
    """Rows of (x, y, radius): drones that have stopped, and are in the way."""
    z: float = 0.0
    height_margin: float = np.inf
    """With `z`, the heights at which obstacles count."""

    @classmethod
    def of(
        cls, field: DistanceField, fence: Array, radius: float, margin: float, separation: float
    ) -> "Space":
        """The space of a follower whose position may be `margin` out."""
        berth, scale = BERTH * (radius + margin), separation / 2
        return cls(
            field,
            np.array(fence[:2], float),
            radius,
            scale,
            berth,
            berth + EASE * scale,
            np.zeros((0, 3)),
        )


@jitable
def at_height(space: Space, z: float, height_margin: float) -> Space:
    """The space as a follower at that height finds it."""
    field, fence, radius, scale, berth, ease, discs, _, _ = space
    return Space(field, fence, radius, scale, berth, ease, discs, z, height_margin)


@jitable
def with_discs(space: Space, discs: Array) -> Space:
    """The space with these discs in place of its own."""
    field, fence, radius, scale, berth, ease, _, z, height_margin = space
    return Space(field, fence, radius, scale, berth, ease, discs, z, height_margin)


@jitable
def room(space: Space, x: float, y: float) -> float:
    """The distance in m to the nearest obstacle. The fence binds only a drone's center."""
    fence = space.fence
    inside = min(x - fence[0, 0], fence[0, 1] - x, y - fence[1, 0], fence[1, 1] - y)
    least = min(clearance(space.field, (x, y, space.z), space.height_margin), inside + space.radius)
    for k in range(len(space.discs)):
        apart = norm(x - space.discs[k, 0], y - space.discs[k, 1], 0.0)
        least = min(least, apart - space.discs[k, 2])
    return least


@kernel
def rooms(space: Space, points: Array) -> Array:
    """The `room` at each row of (x, y)."""
    found = np.empty(len(points))
    for k in range(len(points)):
        found[k] = room(space, points[k, 0], points[k, 1])
    return found


@jitable
def first_free(space: Space, place: Vector, way: Vector) -> Vector:
    """The first point from `place` on, along `way`, with a berth; `place` if none is near."""
    step = space.scale / 2 / max(norm(way[0], way[1], way[2]), 1e-9)
    for k in range(MOST_STEPS):
        x, y, z = moved(place, way, k * step)
        if room(at_height(space, z, 0.0), x, y) > space.berth:
            return x, y, z
    return place


@kernel
def relax(space: Space, points: Array, rounds: int) -> None:
    """Smooth a path as an elastic band with fixed ends, which obstacles push to `ease` away."""
    probe = 0.2 * space.scale
    for _ in range(rounds):
        for k in range(1, len(points) - 1):
            old_x, old_y = points[k, 0], points[k, 1]
            x = 0.5 * old_x + 0.25 * (points[k - 1, 0] + points[k + 1, 0])
            y = 0.5 * old_y + 0.25 * (points[k - 1, 1] + points[k + 1, 1])
            short = min(space.ease - room(space, x, y), probe)
            if short > 0:  # the slope fades to nothing in the middle of a gap
                east = room(space, x + probe, y) - room(space, x - probe, y)
                north = room(space, x, y + probe) - room(space, x, y - probe)
                x, y = x + short * east / (2 * probe), y + short * north / (2 * probe)
                if room(space, x, y) < min(room(space, old_x, old_y), space.berth):
                    continue
            points[k, 0], points[k, 1] = x, y


@jitable
def is_clear(space: Space, a: Array, b: Array, least: float) -> bool:
    """Whether there is at least this much room all the way from `a` to `b`."""
    length, gone = max(norm(b[0] - a[0], b[1] - a[1], 0.0), 1e-9), 0.0
    while True:
        share = min(gone / length, 1.0)
        spare = room(space, a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])) - least
        if spare < 0 or share == 1:
            return spare >= 0
        gone += max(spare, 0.02 * space.radius)


@kernel
def is_flyable(space: Space, points: Array) -> bool:
    """Whether a path has a follower's berth throughout, but next to an end that has less."""
    first, last = room(space, points[0, 0], points[0, 1]), room(space, points[-1, 0], points[-1, 1])
    clear = True
    for k in range(len(points) - 1):
        gone = norm(points[k, 0] - points[0, 0], points[k, 1] - points[0, 1], 0.0)
        left = norm(points[k + 1, 0] - points[-1, 0], points[k + 1, 1] - points[-1, 1], 0.0)
        least = 0.96 * min(space.berth, first + 0.1 * gone, last + 0.1 * left)
        clear = clear and is_clear(space, points[k], points[k + 1], least)
    return clear


@kernel
def pulled_taut(space: Space, points: Array) -> Array:
    """A path less the corners that it can do without."""
    kept, at = [0], 0
    while at < len(points) - 1:
        to = len(points) - 1
        while to > at + 1 and not is_clear(space, points[at], points[to], 0.96 * space.berth):
            to -= 1
        kept.append(to)
        at = to
    return points[np.array(kept)]


def between(rows: Array, index: float) -> Array:
    """Interpolate `rows` at a fractional index; beyond the last, it is the last."""
    before = min(int(index), len(rows) - 2)
    share = min(index - before, 1.0)
    return np.asarray((1 - share) * rows[before] + share * rows[before + 1])

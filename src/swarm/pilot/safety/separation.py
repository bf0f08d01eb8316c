"""The shape that two drones keep between them: their bodies, downwash and margins.

Heights are measured so that the shape becomes a sphere: a difference of height first loses the
`slack`, which covers both errors of height, and the rest is scaled by `squeeze`.
"""

import math
from typing import NamedTuple

from swarm.common.compiled import jitable, kernel
from swarm.world.kinematics import Vector, norm, segment_gap
from swarm.world.records import Record


class Separation(NamedTuple):
    """Lengths are in m."""

    size: float
    """The sphere's radius: both radii and both margins."""
    squeeze: float
    slack: float


@kernel
def separation(me: Record, other: Record) -> Separation:
    """Of two REPORT or ENVELOPE records."""
    bodies, margins = me.radius + other.radius, me.margin + other.margin
    size, taller = bodies + margins, (max(me.downwash, other.downwash) - 1) * bodies
    # An ellipsoid with a margin all round bulges past the ellipsoid of the summed axes.
    bulge = taller * margins / size
    return Separation(size, size / (size + taller), me.height_margin + other.height_margin + bulge)


@jitable
def level(shape: Separation, dz: float) -> float:
    """What a difference of height counts for, in m. It never changes faster than `dz` does."""
    return math.copysign(max(abs(dz) - shape.slack, 0.0) * shape.squeeze, dz)


@jitable
def height_scale(shape: Separation) -> float:
    """One factor for all differences of height, by which the whole shape is as high as wide."""
    return shape.size / (shape.size / shape.squeeze + shape.slack)


@kernel
def apart(shape: Separation, dx: float, dy: float, dz: float) -> float:
    """The length of an offset between two drones, to be compared with `size`."""
    return norm(dx, dy, level(shape, dz))


@kernel
def least_apart(shape: Separation, start: Vector, move: Vector, axis: Vector) -> float:
    """A lower bound on `apart` between two segments, given as for `segment_gap`."""
    low = start[2] + min(move[2], 0.0) - max(axis[2], 0.0)
    high = start[2] + max(move[2], 0.0) - min(axis[2], 0.0)
    if low >= shape.slack or high <= -shape.slack:
        return _scaled_gap(start, move, axis, math.copysign(shape.slack, low + high), shape.squeeze)
    from_above = _scaled_gap(start, move, axis, 0.0, 0.0)
    if max(high, -low) <= shape.slack:
        return from_above
    exact = _scaled_gap(start, move, axis, 0.0, shape.squeeze)
    return max(from_above, exact - shape.slack * shape.squeeze)


@jitable
def receding(
    shape: Separation, step: Vector, start: Vector, move: Vector, axis: Vector, width: float
) -> float:
    """A lower bound on half the growth of `apart` squared, when a drone is moved by `step`.

    It is on the first of two segments, given as for `least_apart`, and the other drone is within
    `width` of the second.
    """
    x, y, up = step[0], step[1], math.copysign(1.0, step[2])
    away = x * start[0] + y * start[1] - width * norm(x, y, 0.0)
    away += min(x * move[0] + y * move[1], 0.0) - max(x * axis[0] + y * axis[1], 0.0)
    above = up * start[2] + min(up * move[2], 0.0) - max(up * axis[2], 0.0) - width
    return away + abs(step[2]) * shape.squeeze * level(shape, above)


@jitable
def _scaled_gap(start: Vector, move: Vector, axis: Vector, shift: float, scale: float) -> float:
    return segment_gap(
        (start[0], start[1], (start[2] - shift) * scale),
        (move[0], move[1], move[2] * scale),
        (axis[0], axis[1], axis[2] * scale),
    )

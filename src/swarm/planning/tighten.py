"""Pulls a route taut, and gives it one corner for each turn."""

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import DistanceField
from swarm.planning.sight import fenced, is_clear, room_at
from swarm.world.kinematics import Vector, dot, moved, norm, scaled
from swarm.world.records import Array, Record

ROUNDS = 6  # at most
HALVINGS = 5  # of a corner's move
ONE_TURN = 3.0  # radii; corners that are nearer together than this become one
EASE = 0.5  # radii by which a corner moves off the wall, where that gives it more room to turn


@kernel
def tightened(field: DistanceField, job: Record, points: Array) -> Array:
    """A shorter route with the same ends. Both are rows of (x, y, z), joined by clear lines."""
    path = [(points[k, 0], points[k, 1], points[k, 2]) for k in range(len(points))]
    for _ in range(ROUNDS):
        k, most = 1, 0.0
        while k < len(path) - 1:
            if is_clear(field, job, path[k - 1], path[k + 1]):
                path.pop(k)
                most = np.inf
                continue
            before, path[k] = path[k], _pulled(field, job, path[k - 1], path[k], path[k + 1])
            k, most = k + 1, max(most, _distance(before, path[k]))
        if most < job.radius / 2:
            break
    k = 1
    while k < len(path) - 1:
        if k < len(path) - 2 and _distance(path[k], path[k + 1]) < ONE_TURN * job.radius:
            place = _crossing(path[k - 1], path[k], path[k + 1], path[k + 2])
            near = _distance(place, path[k]) < ONE_TURN * job.radius
            if near and _joins(field, job, path[k - 1], place, path[k + 2]):
                path[k] = place
                path.pop(k + 1)
                continue
        k += 1
    for k in range(1, len(path) - 1):
        path[k] = _eased(field, job, path[k - 1], path[k], path[k + 1])
    return np.array(path)


@jitable
def _pulled(field: DistanceField, job: Record, before: Vector, at: Vector, after: Vector) -> Vector:
    """A corner, moved toward the line between its neighbors: first in height, then across."""
    for upright in (True, False):
        gone = norm(at[0] - before[0], at[1] - before[1], 0.0)
        left = norm(after[0] - at[0], after[1] - at[1], 0.0)
        x, y, z = moved(before, moved(after, before, -1.0), gone / max(gone + left, 1e-9))
        move = (0.0, 0.0, z - at[2]) if upright else (x - at[0], y - at[1], 0.0)
        for halving in range(HALVINGS + 1):
            if norm(move[0], move[1], move[2]) * 0.5**halving < job.radius / 20:
                break
            if _joins(field, job, before, moved(at, move, 0.5**halving), after):
                at = moved(at, move, 0.5**halving)
                if not halving:
                    break
    return at


@jitable
def _crossing(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """The point of the line through a and b that is nearest to the line through d and c."""
    u, v, gap = moved(b, a, -1.0), moved(c, d, -1.0), moved(c, b, -1.0)
    skew = dot(u, u) * dot(v, v) - dot(u, v) ** 2
    return moved(b, u, (dot(gap, u) * dot(v, v) - dot(gap, v) * dot(u, v)) / max(skew, 1e-18))


@jitable
def _eased(field: DistanceField, job: Record, before: Vector, at: Vector, after: Vector) -> Vector:
    out = scaled(moved(at, before, -1.0), 1 / max(_distance(at, before), 1e-9))
    out = moved(out, moved(at, after, -1.0), 1 / max(_distance(at, after), 1e-9))
    scale = EASE * job.radius / max(norm(out[0], out[1], out[2]), 1e-9)
    room = room_at(field, job, at, job.height_margin)
    for share in (1.0, 0.5):
        place = moved(at, out, share * scale)
        roomier = room_at(field, job, place, job.height_margin) > room
        if roomier and _joins(field, job, before, place, after):
            return place
    return at


@jitable
def _joins(field: DistanceField, job: Record, before: Vector, at: Vector, after: Vector) -> bool:
    inside = at == fenced(job, at)
    return inside and is_clear(field, job, at, before) and is_clear(field, job, at, after)


@jitable
def _distance(a: Vector, b: Vector) -> float:
    return norm(a[0] - b[0], a[1] - b[1], a[2] - b[2])

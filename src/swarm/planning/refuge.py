"""Chooses where a drone waits while aircraft that yield to nobody go by.

Each aircraft is taken to hold its velocity, and the drone to fly straight lines at its limits.
Separation is measured in stand-offs: at 1, the drone is on the surface of an aircraft's cylinder.
"""

import cmath
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.world.kinematics import Vector, clamp, nearest_share, norm
from swarm.world.records import Array, Record, record

# An aircraft now, its stand-off, and the s before a loss of that at which a drone acts.
THREAT = record("x y z vx vy vz horizontal vertical lookahead")

STEPS = 48  # of a prediction
REACTION = 0.5  # s before a drone begins to move
SPARE = 1.1  # stand-offs that a refuge keeps, so that an error of prediction is no news
RISK = 2000.0  # s of flying that are worth one stand-off of separation
CROWDED, DETOUR, SWITCH = 100.0, 300.0, 5.0  # s that are worth a place of its own, or progress
CLIMB_COST = 3.0  # times that of sinking, since crewed aircraft avoid by climbing
HOVERING = 1.0  # m/s, below which an aircraft is not expected to pass
BELOW = 3.0  # m; a drone climbs away only from what will pass at least this far below it

_RINGS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.15, 1.35, 1.7, 2.3)  # stand-offs
_OFFSETS = np.array([0, *(cmath.rect(r, k * math.tau / 16) for r in _RINGS for k in range(16))])


class Mover(NamedTuple):
    """A drone's state and limits."""

    position: Vector
    velocity: Vector
    max_speed: float
    max_accel: float
    max_climb: float


class Outlook(NamedTuple):
    """How a way of flying turns out."""

    separation: float
    """The least, in stand-offs."""
    risk: float
    """0 if it keeps `SPARE`. It grows with the depth and the length of the loss."""
    lasting: bool
    """Whether the stand-off is still lost when the prediction ends."""


class Room(NamedTuple):
    """Where a refuge may be."""

    low: Vector
    high: Vector
    is_open: Callable[[Vector], bool]
    """Whether the straight line to a point is free of obstacles."""
    taken: Array
    """Rows of (x, y, distance): where other drones are or will be, and how far to keep off."""


def all_hover(threats: Array) -> bool:
    """Whether none of these aircraft is going anywhere."""
    return bool((threats["vx"] ** 2 + threats["vy"] ** 2 + threats["vz"] ** 2 < HOVERING**2).all())


def on_the_way(me: Mover, goal: Vector, threats: Array, reach: float) -> Outlook:
    """The worst outlook of a flight that may be held up anywhere. `reach` is in lookaheads."""
    stops = np.linspace(me.position, goal, 5).tolist()
    outlooks = [outlook(me, tuple(stop), tuple(stop), False, threats, reach) for stop in stops]
    return min(outlooks)._replace(lasting=any(each.lasting for each in outlooks))


def choose_refuge(
    me: Mover, goal: Vector, threats: Array, room: Room, kept: Vector | None
) -> tuple[Vector, Outlook]:
    """The place that keeps the stand-offs at the least cost in time, or else comes nearest to it.

    `threats` begins with the most urgent. `kept` is the last choice, which is not lightly changed.
    """
    places = np.vstack([kept or me.position, _candidates(me, goal, threats, room)])
    # What stays in the way is flown round, where one that passes is waited for.
    round_it = all_hover(threats[:1]) or on_the_way(me, goal, threats, 2.0).lasting
    costs = _costs(me, goal, threats, places, round_it)
    costs[0] -= SWITCH
    for x, y, distance in room.taken.tolist():
        costs += CROWDED * (1 - np.hypot(places[:, 0] - x, places[:, 1] - y) / distance).clip(0)
    ranked: Sequence[list[float]] = places[costs.argsort(kind="stable")].tolist()
    best = next(((x, y, z) for x, y, z in ranked if room.is_open((x, y, z))), me.position)
    return best, outlook(me, best, best, False, threats, 2.0)


def _candidates(me: Mover, goal: Vector, threats: Array, room: Room) -> Array:
    """Rings round the drone, lined up with the first threat's course, at a few heights."""
    (x, y, z), first = me.position, threats[0]
    along = cmath.rect(first["horizontal"], math.atan2(first["vy"], first["vx"]))
    points = complex(x, y) + _OFFSETS * along
    speeds = np.maximum(threats["vx"] ** 2 + threats["vy"] ** 2, 1e-9)
    due = ((x - threats["x"]) * threats["vx"] + (y - threats["y"]) * threats["vy"]) / speeds
    levels = threats["z"] + threats["vz"] * due.clip(0, threats["lookahead"])
    gaps = 1.02 * SPARE * threats["vertical"]
    heights = {z, min(goal[2], z), float((levels - gaps).min()), float(levels[0] - gaps[0])}
    heights = {min(height, z) for height in heights}
    if levels[0] < z - BELOW:
        heights.add(float(levels[0] + gaps[0]))
    low, high = (*room.low[:2], min(room.low[2], z)), (*room.high[:2], max(room.high[2], z))
    rings = [np.column_stack([points.real, points.imag, np.full(len(points), h)]) for h in heights]
    return np.unique(np.vstack(rings).clip(low, high), axis=0)


@kernel
def outlook(
    me: Mover, via: Vector, end: Vector, lands: bool, threats: Array, reach: float
) -> Outlook:
    """Of a flight through `via` to `end`, where the drone stays or `lands`."""
    first, second = _duration(me, me.position, via), _duration(me, via, end)
    start = me.position
    turn = norm(
        (via[0] - start[0]) / first - me.velocity[0],
        (via[1] - start[1]) / first - me.velocity[1],
        0.0,
    )
    delay = REACTION + turn / me.max_accel / 2
    separation, risk, lasting = math.inf, 0.0, False
    for threat in threats:
        span = reach * threat.lookahead
        step = (min(span, delay + first + second) if lands else span) / STEPS
        least = nearest = math.inf
        inside = x = y = z = 0.0
        for k in range(STEPS + 1):
            time = k * step
            a = clamp((time - delay) / first, 0.0, 1.0)
            b = clamp((time - delay - first) / second, 0.0, 1.0)
            east = start[0] + a * (via[0] - start[0]) + b * (end[0] - via[0])
            north = start[1] + a * (via[1] - start[1]) + b * (end[1] - via[1])
            up = start[2] + a * (via[2] - start[2]) + b * (end[2] - via[2])
            dx = (threat.x + threat.vx * time - east) / threat.horizontal - x
            dy = (threat.y + threat.vy * time - north) / threat.horizontal - y
            dz = (threat.z + threat.vz * time - up) / threat.vertical - z
            share = nearest_share(x, y, z, dx, dy, dz) if k else 1.0
            aside, above = norm(x + share * dx, y + share * dy, 0.0), abs(z + share * dz)
            least, nearest = min(least, max(aside, above)), min(nearest, norm(aside, above, 0.0))
            inside += max(SPARE - max(aside, above), 0.0) * step / span
            lasting = lasting or (k == STEPS and not lands and max(aside, above) < 1)
            x, y, z = x + dx, y + dy, z + dz
        separation = min(separation, least)
        if least < SPARE:  # where neither distance can be kept, each still counts
            risk += SPARE - least + max(SPARE - nearest, 0.0) / 4 + inside
    return Outlook(separation, risk, lasting)


@jitable
def _duration(me: Mover, start: Vector, end: Vector) -> float:
    level = norm(end[0] - start[0], end[1] - start[1], 0.0)
    rise = abs(end[2] - start[2])
    return max(norm(level, rise, 0.0) / me.max_speed, rise / me.max_climb, 1e-3)


@kernel
def _costs(me: Mover, goal: Vector, threats: Array, places: Array, round_it: bool) -> Array:
    """In s, for each row of `places`."""
    costs = np.zeros(len(places))
    for row in range(len(places)):
        place = places[row, 0], places[row, 1], places[row, 2]
        cost = RISK * outlook(me, place, place, False, threats, 2.0).risk
        cost += _duration(me, me.position, place) + 0.9 * _duration(me, place, goal)
        cost += (CLIMB_COST - 1) * max(place[2] - max(me.position[2], goal[2]), 0.0) / me.max_climb
        there = Mover(place, (0.0, 0.0, 0.0), me.max_speed, me.max_accel, me.max_climb)
        if round_it and outlook(there, goal, goal, False, threats, 3.0).separation < SPARE:
            cost += DETOUR * (1 + _angle_between(place, goal, threats[0]) / math.pi)
        costs[row] = cost
    return costs


@jitable
def _angle_between(place: Vector, goal: Vector, threat: Record) -> float:
    """How far round an aircraft, seen from above, a drone has still to go."""
    ax, ay, bx, by = (
        place[0] - threat.x,
        place[1] - threat.y,
        goal[0] - threat.x,
        goal[1] - threat.y,
    )
    return abs(math.atan2(ax * by - ay * bx, ax * bx + ay * by))

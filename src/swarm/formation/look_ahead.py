"""The tangential force, which turns a follower round what lies ahead in good time.

It sums the potential field along the way that the follower is about to fly, and turns that way to
where the sum is least. The attraction resists the turn, and the repulsions ask for it.
"""

import math
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable
from swarm.formation.potential import attraction_gain, field_distance, repulsion
from swarm.formation.space import Space, at_height, room
from swarm.world.kinematics import Vector, norm, passing_distance
from swarm.world.records import Array, Record

STRIDE = math.radians(10)  # between the turns that are tried first
STRIDES = 13  # to each side
HALVINGS = 5  # of the stride, round the best of them
INSIDE = 1.0  # the distance at which a way that has hit an obstacle is repelled from there on
RESISTANCE = 0.7  # obstacle ranges; the attraction resists the miss that a turn makes that far on
MATE_HORIZON = 1.2  # s, at most, for which a neighbor is taken to hold its velocity
PARKED = 0.05  # of a follower's own speed; a slower neighbor is an obstacle
LAWFUL = 0.02  # the share by which a turn to the lawful side is cheaper


class Way(NamedTuple):
    """What a follower would fly if nothing were ahead."""

    move: Vector
    """m, to the end of its look-ahead."""
    speed: float
    planned: bool
    """Whether it follows a route or a lane. Only an obstacle that it hits then repels it."""
    weight: float
    """Of the repulsions."""
    neighbors: Array
    """NEIGHBOR records. Those that are `PARKED` must be among the discs of the space."""


@jitable
def best_turn(me: Record, way: Way, space: Space, gains: Record, side: float) -> float:
    """The angle, counter-clockwise, by which to turn the way."""
    if norm(way.move[0], way.move[1], 0.0) < 0.1 * space.radius:
        return 0.0
    best, least = 0.0, _repelled(me, way, 0.0, space, gains)
    if least == 0:
        return 0.0
    least, reach = least + _resisted(me, way, 0.0, gains, side), 0.0
    for k in range(2 * (STRIDES + HALVINGS)):
        if k % 2 == 0:
            finer = k // 2 - STRIDES + 1
            middle, reach = (best, STRIDE / 2**finer) if finer > 0 else (0.0, reach + STRIDE)
        turn = middle + reach * (1 - 2 * (k % 2))
        cost = _resisted(me, way, turn, gains, side)
        if cost < least:
            cost += _repelled(me, way, turn, space, gains)
        if cost < least:
            best, least = turn, cost
    return best


@jitable
def turned(vector: Vector, angle: float) -> Vector:
    """A vector, turned counter-clockwise as seen from above."""
    (x, y, z), cos, sin = vector, math.cos(angle), math.sin(angle)
    return cos * x - sin * y, sin * x + cos * y, z


@jitable
def _resisted(me: Record, way: Way, turn: float, gains: Record, side: float) -> float:
    """The attraction's potential for a turn, and the same for leaving the present course."""
    miss = abs(turn) * gains.obstacle_range * RESISTANCE
    cost = 0.5 * attraction_gain(gains, miss) * miss**2 * (1 + LAWFUL * side * np.sign(turn))
    x, y, _ = turned(way.move, turn)
    swerve = norm(me.vx, me.vy, 0.0) - (x * me.vx + y * me.vy) / norm(x, y, 0.0)
    return cost + gains.k_att * gains.obstacle_range**2 * swerve / me.max_speed


@jitable
def _repelled(me: Record, way: Way, turn: float, space: Space, gains: Record) -> float:
    """The repulsion of the obstacles along the turned way, and of the neighbors that it nears."""
    x, y, _ = turned(way.move, turn)
    length, gone, cost, touching = max(norm(x, y, 0.0), 1e-9), 0.0, 0.0, 0.0
    while gone < length:
        share = gone / length
        level = at_height(space, me.z + share * way.move[2], me.height_margin)
        there = room(level, me.x + share * x, me.y + share * y)
        if gone == 0:
            touching = min(space.radius + me.margin, there - 0.02 * space.radius)
        step = min(max(0.5 * (there - space.radius), 0.5 * space.radius), length - gone)
        distance = max(field_distance(space, gains, there), INSIDE)
        if way.planned:
            distance = gains.obstacle_range
        if there < touching:
            distance, step = INSIDE, length - gone
        cost += repulsion(gains, distance, gains.obstacle_range) * step / gains.unit
        gone += step
    vx, vy, time = (
        way.speed * x / length,
        way.speed * y / length,
        min(gains.look_ahead, MATE_HORIZON),
    )
    for it in way.neighbors:
        if norm(it.vx, it.vy, 0.0) > PARKED * way.speed:
            dx, dy = (it.vx - vx) * time / 3, (it.vy - vy) * time / 3
            gap = passing_distance(it.x + dx, it.y + dy, 0.0, 2 * dx, 2 * dy, 0.0) - it.least
            distance = max(gap / gains.unit + INSIDE, INSIDE / 2)
            cost += repulsion(gains, distance, gains.mate_range + INSIDE)
    return way.weight * cost

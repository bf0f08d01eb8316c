"""Turns the forces on one follower into its velocity."""

import numpy as np

from swarm.common.compiled import jitable
from swarm.formation.look_ahead import PARKED, Way, best_turn, turned
from swarm.formation.neighbors import among_stopped
from swarm.formation.potential import (
    SEPARATION,
    attraction_gain,
    nearest_wall,
    repulsion,
    step_size,
)
from swarm.formation.space import Space, at_height
from swarm.mapping.distance_field import to_fence
from swarm.pilot.context import Context
from swarm.world.kinematics import Vector, approach_speed, dot, limited, moved, norm, scaled
from swarm.world.records import TICK, Array, Record, record

# A force, and how fast it changes with a move in the plane, as a symmetric matrix.
_FORCE = record("x y xx xy yy")

CRUISING = 0.3  # of the top speed; beside a slower slot a follower heads more directly for it
LEAST_LOOK = 0.7  # s; the look-ahead along a route or a lane
LOOK_SHARE = 0.7  # of the way that is left to the goal, beyond which it does not look
FAR_LOOK = 1.5  # s at the top speed, for which it may always look toward a distant slot


@jitable
def field_velocity(
    context: Context,
    i: int,
    to_go: Vector,
    lead: Vector,
    routed: bool,
    neighbors: Array,
    space: Space,
    gains: Record,
) -> Vector:
    """The field's velocity for drone `i`, whose slot is `to_go` away and moves at `lead`.

    For one that is `routed`, `lead` is the velocity along its route.
    """
    me, unit, forces = context.own[i], gains.unit, np.zeros(1, _FORCE)
    force, weight = forces[0], 1.0
    if gains.enhanced:
        to_go, lead, way = _way_ahead(context, i, to_go, lead, routed, neighbors, gains)
        ahead = among_stopped(space, me, neighbors, PARKED * way.speed, 0.0)
        turn, weight = best_turn(me, way, ahead, gains, context.settings.side), way.weight
        to_go, lead = turned(to_go, turn), turned(lead, turn)
    distance = norm(to_go[0], to_go[1], to_go[2])
    pull = attraction_gain(gains, distance / unit)
    force.x, force.y = pull * to_go[0] / unit, pull * to_go[1] / unit
    force.xx, force.xy, force.yy = pull, 0.0, pull
    nearest, east, north = nearest_wall(at_height(space, me.z, me.height_margin), gains, me.x, me.y)
    _repel(force, gains, weight, nearest, gains.obstacle_range, east, north)
    for it in neighbors:
        apart = max(norm(it.x, it.y, 0.0), 1e-9)
        gap, reach = (apart - it.least, gains.mate_range) if gains.enhanced else (apart, SEPARATION)
        _repel(force, gains, weight, gap / unit, reach, -it.x / apart, -it.y / apart)
    if not gains.enhanced:
        rise = pull * to_go[2] / unit
        speed = step_size(gains, distance / unit, nearest) * unit / TICK
        speed /= max(norm(force.x, force.y, rise), 1e-12)
        return force.x * speed, force.y * speed, rise * speed
    # Step toward the point where the forces balance, which in open air is the slot. A step along
    # the force itself would overshoot that point wherever a repulsion is steep.
    determinant = force.xx * force.yy - force.xy**2
    x = (force.yy * force.x - force.xy * force.y) / determinant
    y = (force.xx * force.y - force.xy * force.x) / determinant
    length = max(norm(x, y, to_go[2] / unit), 1e-12)
    speed = step_size(gains, length, min(nearest, 2 * gains.obstacle_range)) * unit / TICK
    scale = min(speed, approach_speed(length * unit, 0.5 * me.max_accel)) / length
    level = limited(lead[0] + scale * x, lead[1] + scale * y, 0.0, me.max_speed)
    return level[0], level[1], lead[2] + scale * to_go[2] / unit


@jitable
def _way_ahead(
    context: Context,
    i: int,
    to_go: Vector,
    lead: Vector,
    routed: bool,
    neighbors: Array,
    gains: Record,
) -> tuple[Vector, Vector, Way]:
    """`to_go` and `lead` for a follower that aims at where its slot will be, and its way there.

    So it rejoins its slot at a slant. The repulsions weaken as that pull to the side does.
    """
    me, drone, scale = context.own[i], context.drones[i], SEPARATION * gains.unit / 2
    speed = max(norm(lead[0], lead[1], 0.0), 1e-9)
    left = 0.0 if routed else norm(drone.goal_x - me.x, drone.goal_y - me.y, 0.0)
    time = gains.look_ahead
    if LOOK_SHARE * left < speed * time:  # an aircraft's record has NaN for its goal
        time = min(max(LOOK_SHARE * left / speed, LEAST_LOOK), time)
    move, aside = moved(to_go, lead, time), (-lead[1] / speed, lead[0] / speed, 0.0)
    cruising = min(speed / (CRUISING * me.max_speed), 1.0)
    off, weight = cruising * dot(to_go, aside), 1 - cruising * max(1 - LEAST_LOOK / time, 0.0)
    to_go, lead = moved(to_go, aside, -off), moved(lead, aside, off / time)
    length = max(norm(move[0], move[1], 0.0), 1e-9)
    fence = to_fence(me.x, me.y, move[0] / length, move[1] / length, context.settings)
    reach = min(max(time, FAR_LOOK) * me.max_speed, max(fence - scale, scale))
    speed = min(norm(lead[0] + to_go[0], lead[1] + to_go[1], 0.0), me.max_speed)
    move = scaled(move, min(reach / length, 1.0))
    return (
        to_go,
        lead,
        Way(move, speed, routed or gains.look_ahead <= LEAST_LOOK, weight, neighbors),
    )


@jitable
def _repel(
    force: Record,
    gains: Record,
    weight: float,
    distance: float,
    reach: float,
    east: float,
    north: float,
) -> None:
    push = repulsion(gains, distance, reach)
    if push > 0:
        distance = max(distance, 0.1)
        push = min(push, repulsion(gains, distance, reach))
        slope = (push - repulsion(gains, 1.1 * distance, reach)) / (0.1 * distance)
        push, slope = weight * push, weight * slope
        force.x, force.y = force.x + push * east, force.y + push * north
        force.xx, force.yy = force.xx + slope * east * east, force.yy + slope * north * north
        force.xy += slope * east * north

"""Swerves a follower round a mate that has stopped faster than any drone can brake.

This alone acts after the safety filter, and only where braking is sure to end in a collision, which
cannot happen while the filter's assumptions hold. No guarantee covers it.
"""

import math

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import clearance
from swarm.pilot.context import Context, Intent, Reason, steer
from swarm.pilot.safety.envelope import coasting
from swarm.pilot.traffic import heard_by, is_silent
from swarm.world.kinematics import norm, passing_distance
from swarm.world.records import REST_SPEED, TICK, Phase

TOUCHING = 1.015  # times the summed radii: within the least margin that the filter keeps
DIRECTIONS = 6  # to each side of straight back, up to a right angle


@kernel
def swerve(context: Context, intent: Intent) -> None:
    """The `Behavior` that accelerates whichever way passes all others most widely."""
    for i in range(len(context.own)):
        me = context.own[i]
        ticks = _doomed(context, i) if me.formation and me.phase < Phase.UNYIELDING else 0
        if not ticks:
            continue
        back, step, best = math.atan2(-me.vy, -me.vx), me.max_accel * TICK, -math.inf
        for k in range(-DIRECTIONS, DIRECTIONS + 1):
            angle = back + k * math.pi / (2 * DIRECTIONS)
            dx, dy = step * math.cos(angle), step * math.sin(angle)
            gap = _least_gap(context, i, dx, dy, ticks)
            if gap > best:
                best = gap
                steer(intent, i, (me.vx + dx, me.vy + dy, me.vz), Reason.TRAFFIC)


@jitable
def _doomed(context: Context, i: int) -> int:
    """If braking would hit a drone that is at rest, the ticks that it takes to get past; else 0."""
    me = context.own[i]
    speed, step = norm(me.vx, me.vy, 0.0), me.max_accel * TICK
    time = coasting(speed, step, math.inf) - TICK
    for row in heard_by(context.traffic, i):
        other = context.traffic.reports[row]
        if other.phase == Phase.LANDED or norm(other.vx, other.vy, other.vz) >= REST_SPEED:
            continue
        x, y, z = me.x - other.x, me.y - other.y, me.z - other.z
        miss = passing_distance(x, y, z, me.vx * time, me.vy * time, me.vz * time)
        if miss < min(TOUCHING * (me.radius + other.radius), norm(x, y, z)):
            return 1 + int(min(1.5 * norm(x, y, 0.0) / (speed * TICK), speed / step))
    return 0


@jitable
def _least_gap(context: Context, i: int, dx: float, dy: float, ticks: int) -> float:
    """The least gap to anything, in m, of a drone that gains (dx, dy) of velocity on each tick."""
    me, settings, least = context.own[i], context.settings, math.inf
    x, y = me.x, me.y
    for tick in range(ticks):
        vx, vy = me.vx + (tick + 1) * dx, me.vy + (tick + 1) * dy
        for row in heard_by(context.traffic, i):
            other = context.traffic.reports[row]
            if other.phase != Phase.LANDED:
                silent = is_silent(other, context.now, settings)
                age = (settings.silence if silent else context.now - other.stamp) + tick * TICK
                east, north = x - other.x - other.vx * age, y - other.y - other.vy * age
                move = ((vx - other.vx) * TICK, (vy - other.vy) * TICK)
                gap = passing_distance(east, north, me.z - other.z, move[0], move[1], 0.0)
                least = min(least, gap - me.radius - other.radius)
        x, y = x + vx * TICK, y + vy * TICK
        fence = min(x - settings.x0, settings.x1 - x, y - settings.y0, settings.y1 - y)
        room = clearance(context.field, (x, y, me.z), me.height_margin)
        least = min(least, fence, room - me.radius)
    return least

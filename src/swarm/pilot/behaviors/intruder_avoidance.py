"""Dodges aircraft that yield to nobody. This is a best effort: no guarantee covers them."""

import math

from swarm.common.compiled import jitable, kernel
from swarm.pilot.context import Context, Intent, Reason, steer, velocity_of
from swarm.pilot.traffic import heard_by, is_intruder, joint_size
from swarm.world.kinematics import Vector, limited, look_ahead, norm, passing_distance
from swarm.world.records import Array, Phase, Record

HORIZON = 5.0  # s for which an intruder is taken to hold its velocity
BERTH = 2.0  # times the summed radii: the distance at which to pass one
DIRECTIONS = 16


@kernel
def avoid_intruders(context: Context, intent: Intent) -> None:
    """The `Behavior` that flies the nearest velocity that passes no intruder closely."""
    traffic, now = context.traffic, context.now
    for i in range(len(context.own)):
        me, w, heard = context.own[i], velocity_of(intent, i), heard_by(traffic, i)
        x, y, _ = limited(w[0], w[1], 0.0, me.max_speed)
        if me.phase < Phase.UNYIELDING and _shortfall(me, x, y, traffic.reports, heard, now) > 0:
            steer(intent, i, _dodge(me, w, traffic.reports, heard, now), Reason.INTRUDER)


@jitable
def _dodge(me: Record, w: Vector, reports: Array, heard: Array, now: float) -> Vector:
    x, y, _ = limited(w[0], w[1], 0.0, me.max_speed)
    best = _shortfall(me, x, y, reports, heard, now)
    for change in (0.05, 0.15, 0.35, 0.7, 1.4):  # of top speed
        for k in range(DIRECTIONS):
            angle, size = 2 * math.pi * k / DIRECTIONS, change * me.max_speed
            vx, vy = x + size * math.cos(angle), y + size * math.sin(angle)
            vx, vy, _ = limited(vx, vy, 0.0, me.max_speed)
            # Staying near the present velocity keeps it to one side from tick to tick.
            detour = norm(vx - x, vy - y, 0.0) + norm(vx - me.vx, vy - me.vy, 0.0)
            cost = _shortfall(me, vx, vy, reports, heard, now) + 0.1 * detour / me.max_speed
            if cost < best:
                best, w = cost, (vx, vy, w[2])
    return w


@jitable
def _shortfall(me: Record, vx: float, vy: float, reports: Array, heard: Array, now: float) -> float:
    """By how many summed radii turning to (vx, vy) would miss `BERTH` of the worst intruder."""
    worst = 0.0
    for row in heard:
        other = reports[row]
        if is_intruder(other) and _in_sight(me, other):
            size = joint_size(me, other)
            worst = max(worst, BERTH - _least_gap(me, vx, vy, other, now) / size)
    return worst


@jitable
def _in_sight(me: Record, other: Record) -> bool:
    sight = look_ahead(me.radius, me.max_speed, me.max_accel)
    speed = max(other.max_speed, norm(other.vx, other.vy, other.vz))
    sight += look_ahead(other.radius, speed, other.max_accel)
    return norm(other.x - me.x, other.y - me.y, 0.0) < sight


@jitable
def _least_gap(me: Record, vx: float, vy: float, other: Record, now: float) -> float:
    """The closest approach while speeding up in three straight pieces, then holding (vx, vy)."""
    age = max(now - other.stamp, 0.0)
    x, y = me.x - other.x - other.vx * age, me.y - other.y - other.vy * age
    z = me.z - other.z - other.vz * age
    turning = norm(vx - me.vx, vy - me.vy, 0.0) / me.max_accel
    least = math.inf
    for share, time in (
        (1 / 6, turning / 3),
        (1 / 2, turning / 3),
        (5 / 6, turning / 3),
        (1.0, HORIZON),
    ):
        dx = (me.vx + share * (vx - me.vx) - other.vx) * time
        dy = (me.vy + share * (vy - me.vy) - other.vy) * time
        dz = (me.vz - other.vz) * time
        least = min(least, passing_distance(x, y, z, dx, dy, dz))
        x, y, z = x + dx, y + dy, z + dz
    return least

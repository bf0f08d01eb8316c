"""Steers a drone that climbs or sinks steeply round those in its column.

The policy sees only its own layer, and steers only as fast as the drone has to go across.
"""

import math

from swarm.common.compiled import jitable, kernel
from swarm.pilot.context import Context, Intent, Reason, steer, velocity_of
from swarm.pilot.traffic import heard_by, joint_size
from swarm.world.kinematics import approach_speed, clamp, limited, look_ahead, norm, set_row
from swarm.world.records import TICK, Phase, Record

BERTH = 1.6  # times the summed radii: how far to the side of another it passes
TWIST = 0.3  # of its push, sideways, so that a stack of three does not part along one line


@kernel
def leave_column(context: Context, intent: Intent) -> None:
    """The `Behavior` that moves a drone out from under or over each one that it has to pass."""
    traffic = context.traffic
    for i in range(len(context.own)):
        me, route = context.own[i], context.routes[i]
        if abs(route.climb) <= route.pace or me.phase > Phase.BLOCKED or me.formation:
            continue
        if me.phase == Phase.CRUISE and not context.settings.layered:
            continue
        x = y = 0.0
        for row in heard_by(traffic, i):
            dx, dy = _push(me, route, traffic.reports[row], context.settings.side)
            x, y = x + dx, y + dy
        urge = norm(x, y, 0.0)
        if urge > 0:
            scale = min(approach_speed(urge, me.max_accel / 2), me.max_speed / 2) / urge
            keep, w = max(1 - urge / (0.5 * me.radius), 0.0), velocity_of(intent, i)
            w = (keep * w[0] + scale * x, keep * w[1] + scale * y, w[2])
            steer(intent, i, w, Reason.MAKING_WAY)


@jitable
def _push(me: Record, route: Record, other: Record, side: float) -> tuple[float, float]:
    """How far, in m, the drone has yet to move across to clear `other`."""
    size, up = joint_size(me, other), math.copysign(1.0, route.climb)
    x, y, ahead = me.x - other.x, me.y - other.y, up * (other.z - me.z)
    gap, oncoming = norm(x, y, 0.0), -up * other.vz
    # Where the other could stop, it must lie short of this drone's goal.
    nearest = ahead - oncoming * (abs(oncoming) / (2 * other.max_accel) + 1)
    if other.phase == Phase.LANDED or gap >= BERTH * size or ahead <= 0:
        return 0.0, 0.0
    sight = route.look + look_ahead(other.radius, other.max_speed, other.max_accel)
    if ahead > sight or nearest > abs(route.leg_z - me.z):
        return 0.0, 0.0
    # Exactly in line, those that climb go east and those that sink go west.
    x, y = (x / gap, y / gap) if gap > 1e-3 * size else (up, 0.0)
    lack = BERTH * size - gap
    return lack * (x - TWIST * side * y), lack * (y + TWIST * side * x)


@kernel
def level_off(context: Context, intent: Intent) -> None:
    """The `Behavior` that gives the end of a climb the acceleration that it needs, before turns."""
    for i in range(len(context.own) if context.settings.layered else 0):
        me, w = context.own[i], velocity_of(intent, i)
        step, rise = me.max_accel * TICK, w[2] - me.vz
        if rise * me.vz < 0 and me.phase < Phase.UNYIELDING and not me.formation:
            rise = clamp(rise, -step, step)
            x, y, _ = limited(w[0] - me.vx, w[1] - me.vy, 0.0, math.sqrt(step * step - rise * rise))
            set_row(intent.velocities, i, (me.vx + x, me.vy + y, me.vz + rise))

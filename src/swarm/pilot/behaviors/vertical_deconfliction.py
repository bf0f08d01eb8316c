"""Steers a drone that climbs or sinks steeply round those in its column.

The policy sees only its own layer, and steers only as fast as the drone has to go across.
"""

import math

from swarm.common.compiled import kernel
from swarm.pilot.records import Reason
from swarm.pilot.traffic import joint_size, look_ahead
from swarm.world.kinematics import Vector, approach_speed, clamp, limited, norm
from swarm.world.records import TICK, Array, Phase, Record

BERTH = 1.6  # times the summed radii: how far to the side of another it passes
TWIST = 0.3  # of its push, sideways, so that a stack of three does not part along one line


@kernel
def leave_column(
    me: Record, plan: Record, reports: Array, heard: Array, side: float, w: Vector
) -> Vector:
    """The velocity `w`, amended to move out from under or over each drone that it has to pass."""
    if abs(plan.climb) <= plan.pace:
        return w
    x = y = 0.0
    for row in heard:
        dx, dy = _push(me, plan, reports[row], side)
        x, y = x + dx, y + dy
    urge = norm(x, y, 0.0)
    if urge == 0:
        return w
    scale = min(approach_speed(urge, me.max_accel / 2), me.max_speed / 2) / urge
    plan.reason, keep = Reason.MAKING_WAY.value, max(1 - urge / (0.5 * me.radius), 0.0)
    return keep * w[0] + scale * x, keep * w[1] + scale * y, w[2]


@kernel
def _push(me: Record, plan: Record, other: Record, side: float) -> tuple[float, float]:
    """How far, in m, the drone has yet to move across to clear `other`."""
    size, up = joint_size(me, other), math.copysign(1.0, plan.climb)
    x, y, ahead = me.x - other.x, me.y - other.y, up * (other.z - me.z)
    gap, oncoming = norm(x, y, 0.0), -up * other.vz
    # Where the other could stop, it must lie short of this drone's goal.
    nearest = ahead - oncoming * (abs(oncoming) / (2 * other.max_accel) + 1)
    if other.phase == Phase.LANDED or gap >= BERTH * size or ahead <= 0:
        return 0.0, 0.0
    sight = plan.look + look_ahead(other.radius, other.max_speed, other.max_accel)
    if ahead > sight or nearest > abs(plan.leg_z - me.z):
        return 0.0, 0.0
    # Exactly in line, those that climb go east and those that sink go west.
    x, y = (x / gap, y / gap) if gap > 1e-3 * size else (up, 0.0)
    lack = BERTH * size - gap
    return lack * (x - TWIST * side * y), lack * (y + TWIST * side * x)


@kernel
def level_off(me: Record, w: Vector) -> Vector:
    """`w`, less the change across that would take the acceleration needed to end a climb."""
    step, rise = me.max_accel * TICK, w[2] - me.vz
    if rise * me.vz >= 0:
        return w
    rise = clamp(rise, -step, step)
    x, y, _ = limited(w[0] - me.vx, w[1] - me.vy, 0.0, math.sqrt(step * step - rise * rise))
    return me.vx + x, me.vy + y, me.vz + rise

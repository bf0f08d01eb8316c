"""The classical baseline: a searched route, and potential fields against whatever is near."""

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import clearance, own_clearance
from swarm.pilot.context import Context
from swarm.pilot.traffic import heard_by
from swarm.world.kinematics import norm
from swarm.world.records import Array, Phase

TRAFFIC_REACH = 0.5  # of a drone's look ahead
WALL_REACH = 2.0  # radii


@kernel
def astar_apf(context: Context, velocities: Array) -> None:
    """See `Guidance`."""
    own, routes, field, now = context.own, context.routes, context.field, context.now
    for i in range(len(own)):
        me, pace = own[i], routes[i].pace
        if me.phase > Phase.BLOCKED or me.formation:
            continue
        for row in heard_by(context.traffic, i):
            other = context.traffic.reports[row]
            age = now - other.stamp
            x, y = me.x - other.x - other.vx * age, me.y - other.y - other.vy * age
            distance, size = max(norm(x, y, 0.0), 1e-6), me.radius + other.radius
            gap = norm(x, y, me.z - other.z) - size
            push = 3 * pace * _strength(gap / size, TRAFFIC_REACH * routes[i].look / size)
            if other.phase != Phase.LANDED:
                velocities[i, 0] += push * x / distance
                velocities[i, 1] += push * y / distance
        room, step = own_clearance(field, me), 0.1 * me.radius
        push = 0.3 * pace * _strength(room / me.radius - 1, WALL_REACH) / step
        for axis, point in enumerate(((me.x + step, me.y, me.z), (me.x, me.y + step, me.z))):
            velocities[i, axis] += push * (clearance(field, point, me.height_margin) - room)


@jitable
def _strength(gap: float, reach: float) -> float:
    return max(1 / max(gap, 0.05) - 1 / reach, 0.0)

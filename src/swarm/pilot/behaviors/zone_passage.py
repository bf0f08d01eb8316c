"""Takes a drone along its route round a silent drone's zone, whose size the policy cannot see."""

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context, Intent, Reason, steer
from swarm.pilot.lost_peer_zones import from_axis
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.traffic import heard_by, joint_size
from swarm.world.kinematics import approach_speed, norm
from swarm.world.records import TICK, Phase

NEAR = 2.0  # times the joint size, from the edge of the zone


@kernel
def pass_zone(context: Context, intent: Intent) -> None:
    """The `Behavior` that leaves the zone that a route goes round, and then keeps to that route."""
    scratch = np.empty(1, ENVELOPE)
    for i in range(len(context.own)):
        me, route, zone = context.own[i], context.routes[i], scratch[0]
        if not (route.zone_width or route.cut_off) or me.phase > Phase.BLOCKED or me.formation:
            continue
        for row in heard_by(context.traffic, i):
            other = context.traffic.reports[row]
            if other.rank != route.zone_rank:
                continue
            widen(other, context.now, context.settings, zone)
            x, y = from_axis(zone, me.x, me.y)
            distance, climb = max(norm(x, y, 0.0), 1e-9), intent.velocities[i, 2]
            room = (distance - zone.width) / joint_size(me, other)
            if room < 1:
                scale = me.max_accel * TICK / distance  # the filter lets it only creep out
                steer(intent, i, (scale * x, scale * y, climb), Reason.TOO_CLOSE)
            elif room < NEAR and not intent.waiting[i]:
                speed = min(route.pace, approach_speed(2 * me.radius, me.max_accel))
                steer(intent, i, (speed * route.dir_x, speed * route.dir_y, climb), Reason.NONE)

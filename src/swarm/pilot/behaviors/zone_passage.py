"""Takes a drone out of and round a silent drone's zone, whose size the policy cannot see."""

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context, Intent, Reason, steer
from swarm.pilot.lost_peer_zones import from_axis
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.safety.separation import level, separation
from swarm.pilot.traffic import heard_by, is_silent, joint_size
from swarm.world.kinematics import approach_speed, norm
from swarm.world.records import TICK, Phase

NEAR = 2.0  # times the joint size, from the edge of the zone


@kernel
def pass_zone(context: Context, intent: Intent) -> None:
    """The `Behavior` that keeps to a route round a zone.

    A drone that is too near the zone to follow that route, or to make way, first backs off.
    """
    scratch = np.empty(1, ENVELOPE)
    for i in range(len(context.own)):
        me, route, zone = context.own[i], context.routes[i], scratch[0]
        planned = (route.zone_width > 0 or route.cut_off != 0) and me.phase <= Phase.BLOCKED
        asked = intent.reasons[i] == Reason.MAKING_WAY
        if me.formation or not (planned or asked):
            continue
        for row in heard_by(context.traffic, i):
            other = context.traffic.reports[row]
            size, avoided = joint_size(me, other), planned and other.rank == route.zone_rank
            if other.phase == Phase.LANDED or not is_silent(other, context.now, context.settings):
                continue
            if abs(level(separation(me, other), other.z - me.z)) >= size:
                continue
            widen(other, context.now, context.settings, zone)
            x, y = from_axis(zone, me.x, me.y)
            distance, climb = max(norm(x, y, 0.0), 1e-9), intent.velocities[i, 2]
            room = (distance - zone.width) / size
            if room < 1 and (avoided or (asked and room > 0)):
                scale = me.max_accel * TICK / distance  # the filter lets it only creep out
                steer(intent, i, (scale * x, scale * y, climb), Reason.TOO_CLOSE)
            elif room < NEAR and avoided and intent.reasons[i] == Reason.NONE:
                speed = min(route.pace, approach_speed(2 * me.radius, me.max_accel))
                steer(intent, i, (speed * route.dir_x, speed * route.dir_y, climb), Reason.NONE)

"""Limits the jerk with which a drone takes up a velocity."""

import math

from swarm.common.compiled import kernel
from swarm.world.kinematics import Vector, limited, moved, norm, within_limits
from swarm.world.records import TICK, Record

RAMP = 0.4  # s that it takes to go from no acceleration to its greatest
SETTLING = 0.25  # s; the time constant with which a small difference of velocity fades


@kernel
def smoothed(me: Record, tracking: Record, route: Record, wanted: Vector) -> Vector:
    """The velocity for the coming tick, on the way to `wanted`.

    Two changes are made at once: setting off from rest, and slowing as the route requires.
    """
    velocity, (x, y, z) = (me.vx, me.vy, me.vz), within_limits(me, *wanted)
    last = (tracking.change_x, tracking.change_y, tracking.change_z)
    step, lack = me.max_accel * TICK, norm(x - me.vx, y - me.vy, z - me.vz)
    jerk = step * TICK / RAMP
    easing = min(math.sqrt(jerk * jerk / 4 + 2 * jerk * lack) - jerk / 2, lack * TICK / SETTLING)
    change = limited(x - me.vx, y - me.vy, z - me.vz, min(step, easing))
    if norm(*velocity) + norm(*last) > 0.01 * me.max_speed:
        x, y, z = moved(change, last, -1.0)
        change = moved(last, limited(x, y, z, jerk), 1.0)
    x, y, z = moved(velocity, change, 1.0)
    pace = max(norm(route.pace, route.climb, 0.0), 1e-9)
    along = (route.dir_x * route.pace / pace, route.dir_y * route.pace / pace, route.climb / pace)
    excess = x * along[0] + y * along[1] + z * along[2] - max(pace, norm(*wanted))
    return moved((x, y, z), along, -max(excess, 0.0))

"""Limits the jerk with which a drone takes up a velocity."""

import math

from swarm.common.compiled import jitable, kernel
from swarm.pilot.context import Reason
from swarm.planning.route import route_velocity
from swarm.world.kinematics import Vector, dot, limited, moved, norm, scaled, within_limits
from swarm.world.records import TICK, Array, Record

JERK = 26.0  # m/s³
RAMP = 0.5  # s; a more agile vehicle may still reach its greatest acceleration in this time


@jitable
def smoothed(me: Record, tracking: Record, route: Record, wanted: Vector) -> Vector:
    """The velocity for the coming tick, on the way to `wanted`.

    Two changes are made at once: setting off from rest, and slowing as the route requires.
    """
    velocity, last = (
        (me.vx, me.vy, me.vz),
        (tracking.change_x, tracking.change_y, tracking.change_z),
    )
    if norm(*velocity) + norm(*last) < 0.01 * me.max_speed:
        return wanted
    lack, jerk = moved(within_limits(me, *wanted), velocity, -1.0), TICK * TICK
    jerk *= max(JERK, me.max_accel / RAMP)
    easing = math.sqrt(jerk * jerk / 4 + 2 * jerk * norm(*lack)) - jerk / 2
    change = moved(limited(*lack, min(me.max_accel * TICK, easing)), last, -1.0)
    velocity = moved(moved(velocity, last, 1.0), limited(*change, jerk), 1.0)
    pace = max(norm(route.pace, route.climb, 0.0), 1e-9)
    along = scaled(route_velocity(route), 1 / pace)
    return moved(velocity, along, -max(dot(velocity, along) - max(pace, norm(*wanted)), 0.0))


@kernel
def forget_deflections(trackings: Array, reasons: Array) -> None:
    """Drop the last acceleration of each drone that the filter turned along a wall.

    Carried on from tick to tick, it would speed the drone up along that wall.
    """
    for i in range(len(reasons)):
        if reasons[i] == Reason.OBSTACLE or reasons[i] == Reason.UNSEEN:
            trackings[i].change_x = trackings[i].change_y = trackings[i].change_z = 0.0

"""The velocity that follows a route, as fast as its turns and the stop at its end allow."""

import math

from swarm.common.compiled import jitable
from swarm.world.kinematics import approach_speed, clamp, moved, norm, position_of
from swarm.world.records import Array, Phase, Record

SWING = 3.0  # radii by which a drone may overshoot a corner
CAREFUL = 0.3  # the same, for one that is getting nowhere: it may be missing a narrow opening


@jitable
def set_pace(me: Record, route: Record, corners: Array) -> None:
    """Fill in a ROUTE's waypoint, distances and speeds, given the corners that are left."""
    way = (corners[0, 0], corners[0, 1], corners[0, 2]) if len(corners) else position_of(me)
    route.way_x, route.way_y, route.way_z = at = way
    x, y, z = last = moved(way, position_of(me), -1.0)
    route.distance = route.remaining = norm(x, y, 0.0)
    route.length = slant = norm(x, y, z)
    if route.distance > 1e-6:
        route.dir_x, route.dir_y = x / route.distance, y / route.distance
    route.turn_cos, route.turn_sin = 1.0, 0.0
    speed = min(me.max_speed, me.max_climb * max(slant, 1e-9) / max(abs(z), 1e-18))
    swing = (CAREFUL if me.phase == Phase.BLOCKED else SWING) * me.radius
    after = route.after_x - route.leg_x, route.after_y - route.leg_y, route.after_z - route.leg_z
    for k in range(1, len(corners) + 1):
        onward = k < len(corners)
        move = moved((corners[k, 0], corners[k, 1], corners[k, 2]), at, -1.0) if onward else after
        across, length = norm(move[0], move[1], 0.0), norm(move[0], move[1], move[2])
        if k == 1 and across > 1e-6:
            route.turn_cos = (route.dir_x * move[0] + route.dir_y * move[1]) / across
            route.turn_sin = (route.dir_x * move[1] - route.dir_y * move[0]) / across
        if length > 1e-6 and 2 * me.max_accel * route.length < speed * speed:
            cos = last[0] * move[0] + last[1] * move[1] + last[2] * move[2]
            cos /= length * max(norm(last[0], last[1], last[2]), 1e-9)
            squared = me.max_accel * swing / clamp(1 - cos, 1e-6, 2.0)
            # It must also be slow enough for the slope that comes next.
            squared = min(squared, (me.max_climb * length / max(abs(move[2]), 1e-9)) ** 2)
            speed = min(speed, math.sqrt(squared + 2 * me.max_accel * route.length))
        if onward:
            route.remaining, route.length = route.remaining + across, route.length + length
            at, last = moved(at, move, 1.0), move
    route.remaining, route.length = route.remaining + route.rest, route.length + route.rest
    to_stop = route.length + norm(after[0], after[1], after[2])
    speed = min(speed, approach_speed(to_stop, me.max_accel)) / max(slant, 1e-9)
    route.pace, route.climb = speed * route.distance, speed * z

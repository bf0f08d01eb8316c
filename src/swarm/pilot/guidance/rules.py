"""A rule-based pilot: samples velocities, and scores progress, danger and the passing side."""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.pilot.context import Context
from swarm.pilot.traffic import heard_by, joint_size
from swarm.world.kinematics import norm
from swarm.world.records import REST_SPEED, Array, Phase, Record, record

WATCHED = 10  # neighbors, the most urgent
BERTH = 1.5  # times the summed radii: the distance at which to pass
WRONG_SIDE = 2.5  # times the summed radii: how wide a wrong-side pass must be to be left alone
MOST_BIAS = math.radians(40)

_SAMPLES = np.array(
    [
        (speed * math.cos(angle), speed * math.sin(angle))
        for speed in (1.0, 0.85, 0.6, 0.3)
        for angle in np.radians([0, -3, 3, -7, 7, -13, 13, -21, 21, -32, 32, -50, 50, -80])
    ]
)
_OTHER = record("urgency x y vx vy size")


@kernel
def rules(context: Context, velocities: Array) -> None:
    """See `Guidance`."""
    own, routes, side, now = context.own, context.routes, context.settings.side, context.now
    others = np.empty(WATCHED, _OTHER)
    for i in range(len(own)):
        me, route = own[i], routes[i]
        if me.phase > Phase.BLOCKED or me.formation:
            continue
        heard = heard_by(context.traffic, i)
        count, crowd = _survey(me, route, context.traffic.reports, heard, now, others)
        bias = -side * MOST_BIAS * crowd / (crowd + 4) * min(1.0, route.distance / route.look)
        wx = route.pace * (route.dir_x * math.cos(bias) - route.dir_y * math.sin(bias))
        wy = route.pace * (route.dir_y * math.cos(bias) + route.dir_x * math.sin(bias))
        horizon = min(2 * route.look / me.max_speed, 2 * route.remaining / max(route.pace, 1e-6))
        best = math.inf
        for k in range(len(_SAMPLES)):
            ahead, left = _SAMPLES[k, 0], side * _SAMPLES[k, 1]
            vx, vy = wx * ahead - wy * left, wy * ahead + wx * left
            cost = (
                1
                - ahead
                + 0.1 * abs(left)
                + 0.05 * norm(vx - me.vx, vy - me.vy, 0.0) / me.max_speed
            )
            for j in range(count):
                if cost < best:
                    cost += _danger(others[j], vx, vy, horizon, side)
            if cost < best:
                best, velocities[i, 0], velocities[i, 1] = cost, vx, vy


@jitable
def _survey(
    me: Record, route: Record, reports: Array, heard: Array, now: float, others: Array
) -> tuple[int, float]:
    """Keep the most urgent neighbors in `others`. Returns their count, and the crowd to meet."""
    count, crowd = 0, 0.0
    for row in heard:
        other = reports[row]
        age, size = now - other.stamp, joint_size(me, other)
        x, y = other.x + other.vx * age - me.x, other.y + other.vy * age - me.y
        distance = norm(x, y, 0.0)
        if (
            other.phase == Phase.LANDED
            or distance > 2 * route.look
            or abs(other.z - me.z) > 2 * size
        ):
            continue
        vx, vy = other.vx - route.dir_x * route.pace, other.vy - route.dir_y * route.pace
        time = max(-(x * vx + y * vy) / (vx * vx + vy * vy + 1e-4), 0.0)
        miss = norm(x + vx * time, y + vy * time, 0.0)
        if time > 0 and miss < 3 * size and norm(other.vx, other.vy, 0.0) >= REST_SPEED:
            crowd += 1
        slot = count
        if count == WATCHED:
            slot = 0
            for j in range(WATCHED):
                slot = j if others[j].urgency > others[slot].urgency else slot
            if others[slot].urgency <= miss + distance / 3:
                continue
        kept, count = others[slot], min(count + 1, WATCHED)
        kept.urgency, kept.x, kept.y, kept.size = miss + distance / 3, x, y, size
        kept.vx, kept.vy = other.vx, other.vy
    return count, max(crowd - 1, 0.0)


@jitable
def _danger(other: Record, vx: float, vy: float, horizon: float, side: float) -> float:
    """The cost of passing a neighbor too near or on the wrong side: the sooner, the greater."""
    rx, ry = other.vx - vx, other.vy - vy
    square = rx * rx + ry * ry + 1e-4
    time = -(other.x * rx + other.y * ry) / square
    if not 0 < time < horizon:
        return 0.0
    miss = side * (other.x * ry - other.y * rx) / math.sqrt(square) / other.size
    if norm(other.vx, other.vy, 0.0) < REST_SPEED:
        miss = abs(miss)
    return 0.6 * (BERTH - miss) / (time + 0.5) if -WRONG_SIDE < miss < BERTH else 0.0

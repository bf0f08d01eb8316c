"""Routes a drone round the zones in which silent neighbors must have stopped.

It aims along the edge of the nearest zone in its way. If walls make that fail, it has the router
search for a way round.
"""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Context
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.traffic import heard_by, is_silent, joint_size
from swarm.planning.route import keep_out
from swarm.world.kinematics import norm
from swarm.world.records import TICK, Array, Phase, Record

SEARCH_AFTER = 2.0  # s without progress
ATTEMPT = 8.0  # s for which it tries one way round


class LostPeerZones:
    """The last stage of routing. `state` holds the rank of the drone that each route goes round."""

    def __init__(self, count: int) -> None:
        self.state = np.zeros(count, np.int64)

    def __call__(self, context: Context) -> None:
        """Turn each route's direction, or ask for a new route."""
        _avoid_zones(context, self.state)


@kernel
def _avoid_zones(context: Context, avoided: Array) -> None:
    now, settings, traffic = context.now, context.settings, context.traffic
    scratch = np.empty(1, ENVELOPE)
    for i in range(len(avoided)):
        me, route, stuck, zone = (
            context.own[i],
            context.routes[i],
            context.progress[i].stuck,
            scratch[0],
        )
        if me.phase > Phase.BLOCKED:
            continue
        nearest, x, y, radius = route.look, 0.0, 0.0, 0.0
        closest, kept = route.look, False
        due = stuck > SEARCH_AFTER and (stuck - SEARCH_AFTER) % ATTEMPT < TICK
        for row in heard_by(traffic, i):
            other = traffic.reports[row]
            if not is_silent(other, now, settings) or other.phase == Phase.LANDED:
                continue
            widen(other, now, settings, zone)
            middle = (zone.early + zone.late) / 2
            dx, dy = other.x + other.vx * middle - me.x, other.y + other.vy * middle - me.y
            size = zone.width + norm(other.vx, other.vy, 0.0) * (zone.late - middle)
            size += 1.2 * joint_size(me, other)
            if abs(other.z - me.z) >= size:
                continue
            if due and context.field.columns and norm(dx, dy, 0.0) - size < closest:
                closest, avoided[i] = norm(dx, dy, 0.0) - size, other.rank
                _route_round(route, other, zone)
            if route.zone_width > 0 and avoided[i] == other.rank:
                kept = True
                continue
            along, aside = dx * route.dir_x + dy * route.dir_y, dy * route.dir_x - dx * route.dir_y
            if 0 < along < route.distance and abs(aside) < size and along - size < nearest:
                nearest, x, y, radius = along - size, dx, dy, size
        if radius:
            _skirt(route, stuck, x, y, radius, settings.side)
        if not kept and norm(route.zone_x - me.x, route.zone_y - me.y, 0.0) < route.look:
            keep_out(route, (0.0, 0.0, 0.0, 0.0, 0.0))  # its drone is heard again, or was cleared


@kernel
def _route_round(route: Record, other: Record, zone: Record) -> None:
    x, y, span = (
        zone.x + zone.vx * zone.early,
        zone.y + zone.vy * zone.early,
        zone.late - zone.early,
    )
    keep_out(
        route, (x, y, zone.vx * span, zone.vy * span, zone.width + other.radius + other.margin)
    )


@kernel
def _skirt(route: Record, stuck: float, x: float, y: float, radius: float, side: float) -> None:
    """Aim along the nearer tangent to the circle at (x, y) from the drone, or out of it."""
    to_left = route.dir_x * y - route.dir_y * x + 0.1 * radius * side > 0
    # While that gets it nowhere, it tries in turn the other tangent and the straight way.
    attempt = int(stuck / ATTEMPT) % 3
    if attempt == 2:
        return
    to_left = to_left != (attempt == 1)
    inside = radius / max(norm(x, y, 0.0), 1e-9)
    spread = math.asin(inside) if inside < 1 else math.pi / 2 + min(4 * (inside - 1), 1.2)
    angle = math.atan2(y, x) + (-spread if to_left else spread)
    route.dir_x, route.dir_y = math.cos(angle), math.sin(angle)

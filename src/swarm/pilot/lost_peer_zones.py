"""Routes a drone round the zones in which silent neighbors must have stopped.

It aims along the edge of the nearest zone in its way. If that gets it nowhere, or the zone lies on
its goal, it has the router plan round the zone, which may find that the drone is cut off.
"""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.pilot.context import Context
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.safety.separation import level, separation
from swarm.pilot.traffic import heard_by, is_silent, joint_size
from swarm.planning.route import RouteStatus, keep_out, lift_zone
from swarm.world.kinematics import nearest_share, norm
from swarm.world.records import TICK, Phase, Record
from swarm.world.settings import Settings

SEARCH_AFTER = 2.0  # s without progress
ATTEMPT = 8.0  # s for which it tries one way round, or waits before it looks for one again


@kernel
def avoid_zones(context: Context) -> None:
    """The last stage of routing: turn each route's direction, or ask for a new route."""
    now, settings, traffic = context.now, context.settings, context.traffic
    scratch = np.empty(1, ENVELOPE)
    for i in range(len(context.own)):
        me, route, zone = context.own[i], context.routes[i], scratch[0]
        if me.phase > Phase.HOVER:
            continue
        stuck, planned = context.progress[i].stuck, route.zone_width > 0 or route.cut_off != 0
        nearest, x, y, radius = route.look, 0.0, 0.0, 0.0
        closest, kept = route.look, False
        due = me.phase == Phase.BLOCKED and stuck > SEARCH_AFTER and not me.formation
        due = due and (stuck - SEARCH_AFTER) % ATTEMPT < TICK
        for row in heard_by(traffic, i):
            other = traffic.reports[row]
            if not is_silent(other, now, settings) or other.phase == Phase.LANDED:
                continue
            widen(other, now, settings, zone)
            middle = (zone.early + zone.late) / 2
            dx, dy = other.x + other.vx * middle - me.x, other.y + other.vy * middle - me.y
            size = zone.width + norm(other.vx, other.vy, 0.0) * (zone.late - middle)
            size += 1.2 * joint_size(me, other)
            if abs(level(separation(me, other), other.z - me.z)) >= size:
                continue
            gap, avoided = norm(dx, dy, 0.0) - size, planned and route.zone_rank == other.rank
            again = avoided and now % ATTEMPT < TICK and _outdated(route, other, zone)
            if again or (gap < closest and (due or (not planned and _covers(me, route, zone)))):
                if again or not avoided:
                    keep_out(route, other.rank, _extent(other, zone))
                closest, avoided = gap, True
            kept = kept or avoided
            along, aside = dx * route.dir_x + dy * route.dir_y, dy * route.dir_x - dx * route.dir_y
            ahead = 0 < along < route.distance and abs(aside) < size and me.phase != Phase.HOVER
            if ahead and not avoided and along - size < nearest:
                nearest, x, y, radius = along - size, dx, dy, size
        if radius:
            _skirt(route, stuck, x, y, radius, settings.side)
        near = route.cut_off or norm(route.zone_x - me.x, route.zone_y - me.y, 0.0) < route.look
        if planned and near and not kept:  # its drone is heard again, or was cleared
            lift_zone(route)


@jitable
def off_zone(report: Record, x: float, y: float, now: float, settings: Settings) -> float:
    """How far, in m, (x, y) is from every place where a silent drone's reference may be."""
    scratch = np.empty(1, ENVELOPE)
    widen(report, now, settings, scratch[0])
    return _distance(scratch[0], x, y)


@jitable
def from_axis(zone: Record, x: float, y: float) -> tuple[float, float]:
    """The vector to (x, y) from the nearest point on the axis of an ENVELOPE, seen from above."""
    x, y = x - zone.x - zone.vx * zone.early, y - zone.y - zone.vy * zone.early
    dx, dy = zone.vx * (zone.late - zone.early), zone.vy * (zone.late - zone.early)
    share = nearest_share(-x, -y, 0.0, dx, dy, 0.0)
    return x - share * dx, y - share * dy


@jitable
def _distance(zone: Record, x: float, y: float) -> float:
    x, y = from_axis(zone, x, y)
    return norm(x, y, 0.0) - zone.width


@jitable
def _covers(me: Record, route: Record, zone: Record) -> bool:
    """Whether a zone leaves a free drone no room at the end of its leg."""
    size = joint_size(me, zone)
    near = abs(level(separation(me, zone), zone.z - route.leg_z)) < size and not me.formation
    return near and _distance(zone, route.target_x, route.target_y) < size


@jitable
def _outdated(route: Record, other: Record, zone: Record) -> bool:
    """Whether a new plan could be better: the last one failed, or the zone has changed."""
    known = (route.zone_x, route.zone_y, route.zone_dx, route.zone_dy, route.zone_width)
    return route.status == RouteStatus.FOUND and _extent(other, zone) != known


@jitable
def _extent(other: Record, zone: Record) -> tuple[float, float, float, float, float]:
    """An ENVELOPE, and the drone in it, as the values of a route's `ZONE`."""
    x, y = zone.x + zone.vx * zone.early, zone.y + zone.vy * zone.early
    span = zone.late - zone.early
    return x, y, zone.vx * span, zone.vy * span, zone.width + other.radius + other.margin


@jitable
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

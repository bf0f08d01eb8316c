"""Gets a drone round the patches in which silent neighbors must have stopped.

It aims along the edge of the nearest one in its way. If walls make that fail, it has the router
search for a way round, and keeps that patch in its NAV as `patch_*`.
"""

import math

from swarm.common.compiled import kernel
from swarm.pilot.records import Route
from swarm.pilot.traffic import is_silent, joint_size, widen
from swarm.world.kinematics import norm
from swarm.world.records import TICK, Array, Phase, Record

SEARCH_AFTER = 2.0  # s without progress
ATTEMPT = 8.0  # s for which it tries one way round


@kernel
def avoid_patches(
    me: Record,
    plan: Record,
    reports: Array,
    heard: Array,
    mapped: bool,
    settings: Record,
    now: float,
    zone: Record,
) -> None:
    """Turn `plan`'s direction, or ask for a new route. `zone` is a scratch ENVELOPE."""
    nearest, x, y, radius = plan.look, 0.0, 0.0, 0.0
    closest, kept = plan.look, False
    due = mapped and plan.stuck > SEARCH_AFTER and (plan.stuck - SEARCH_AFTER) % ATTEMPT < TICK
    for row in heard:
        other = reports[row]
        if not is_silent(other, now, settings) or other.phase == Phase.LANDED:
            continue
        widen(other, now, settings, zone)
        middle = (zone.early + zone.late) / 2
        dx, dy = other.x + other.vx * middle - me.x, other.y + other.vy * middle - me.y
        size = zone.width + norm(other.vx, other.vy, 0.0) * (zone.late - middle)
        size += 1.2 * joint_size(me, other)
        if abs(other.z - me.z) >= size:
            continue
        if due and norm(dx, dy, 0.0) - size < closest:
            closest = norm(dx, dy, 0.0) - size
            _route_round(plan, other, zone)
        if plan.patch_width > 0 and plan.patch_rank == other.rank:
            kept = True
            continue
        along, aside = dx * plan.dir_x + dy * plan.dir_y, dy * plan.dir_x - dx * plan.dir_y
        if 0 < along < plan.distance and abs(aside) < size and along - size < nearest:
            nearest, x, y, radius = along - size, dx, dy, size
    if radius:
        _skirt(plan, x, y, radius, settings.side)
    if not kept and norm(plan.patch_x - me.x, plan.patch_y - me.y, 0.0) < plan.look:
        plan.patch_width = 0.0  # its drone has been heard again, or cleared


@kernel
def _route_round(plan: Record, other: Record, zone: Record) -> None:
    plan.patch_x, plan.patch_y = zone.x + zone.vx * zone.early, zone.y + zone.vy * zone.early
    plan.patch_dx = zone.vx * (zone.late - zone.early)
    plan.patch_dy = zone.vy * (zone.late - zone.early)
    plan.patch_width, plan.patch_rank = zone.width + other.radius + other.margin, other.rank
    plan.route = Route.WANTED.value


@kernel
def _skirt(plan: Record, x: float, y: float, radius: float, side: float) -> None:
    """Aim along the nearer tangent to the circle at (x, y) from the drone, or out of it."""
    to_left = plan.dir_x * y - plan.dir_y * x + 0.1 * radius * side > 0
    # While that gets it nowhere, it tries in turn the other tangent and the straight way.
    attempt = int(plan.stuck / ATTEMPT) % 3
    if attempt == 2:
        return
    to_left = to_left != (attempt == 1)
    inside = radius / max(norm(x, y, 0.0), 1e-9)
    spread = math.asin(inside) if inside < 1 else math.pi / 2 + min(4 * (inside - 1), 1.2)
    angle = math.atan2(y, x) + (-spread if to_left else spread)
    plan.dir_x, plan.dir_y = math.cos(angle), math.sin(angle)

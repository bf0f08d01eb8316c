"""Finds the places on a drone's route that are too narrow for two, and the ways out of them."""

import math
from typing import NamedTuple

from swarm.common.compiled import jitable
from swarm.mapping.distance_field import DistanceField, clearance, free_run, to_fence
from swarm.pilot.traffic import elbow_room
from swarm.planning.sight import run_to_zone
from swarm.world.kinematics import Vector, moved, nearest_share, norm, position_of
from swarm.world.records import Array, Record
from swarm.world.settings import Settings

PROBE = 0.8  # of a drone's radius: the disc with which it feels for walls
SLACK = 1.1  # times the width that two need abreast: a passage under this is narrow
PASSING_PLACE = 2.0  # times the room that two need: the shortest wide stretch in which they pass
ASIDE = 1.4  # times that room: how far to the side of another's way a drone is out of it
SWING = 1.0  # radii
DIRECTIONS = 16


class Lane(NamedTuple):
    """A drone's REPORT, its ROUTE, the corners that are left of it, and the walls round it."""

    me: Record
    route: Record
    corners: Array
    field: DistanceField
    settings: Settings


@jitable
def point_on(lane: Lane, distance: float) -> tuple[Vector, float, float]:
    """The point so many m along the route, and its direction there; zero beyond its end."""
    point = position_of(lane.me)
    for corner in lane.corners:
        x, y, z = corner[0] - point[0], corner[1] - point[1], corner[2] - point[2]
        length = norm(x, y, 0.0)
        if distance < length:
            return moved(point, (x, y, z), distance / length), x / length, y / length
        point, distance = (corner[0], corner[1], corner[2]), distance - length
    return point, 0.0, 0.0


@jitable
def locate(lane: Lane, place: Vector, within: float) -> float:
    """How far along the route, in m, `place` is, if it is `within` m of it and in sight; or -1."""
    point, before, found, nearest = position_of(lane.me), 0.0, -1.0, place
    for corner in lane.corners:
        move = (corner[0] - point[0], corner[1] - point[1], corner[2] - point[2])
        x, y, z = moved(point, place, -1.0)
        share, length = nearest_share(x, y, z, *move), norm(move[0], move[1], 0.0)
        gap = norm(*moved((x, y, z), move, share))
        if gap < within and before + share > 0:
            within, found, nearest = gap, before + share * length, moved(point, move, share)
        point, before = moved(point, move, 1.0), before + length
    return found if found >= 0 and in_view(lane, nearest, place) else -1.0


@jitable
def in_view(lane: Lane, start: Vector, end: Vector) -> bool:
    """Whether no wall stands between two points."""
    return free_run(lane.field, start, moved(end, start, -1.0), 0.1 * lane.me.radius, 0.0) == 1


@jitable
def next_narrow(lane: Lane, start: float, end: float) -> float:
    """The first distance along the route, from `start` on, where it is narrow; or `end`."""
    while start < end:
        point, ux, uy = point_on(lane, start)
        if not (ux or uy):
            break
        spare = _spare_room(lane, point)
        if spare <= 0 and is_narrow(lane, point, ux, uy):
            return start
        start += max(spare, lane.me.radius)
    return end


@jitable
def cornering_speed(lane: Lane, room: float) -> float:
    """The speed from which a drone swings no more than `SWING` wide of the bends just ahead."""
    me, speed = lane.me, math.inf
    pace = max(norm(me.vx, me.vy, 0.0), 1e-9)
    for k in range(3):
        _, x, y = point_on(lane, (k + 0.5) * room)
        bend = max(1 - (me.vx * x + me.vy * y) / pace, 1e-6) if x or y else 1e-6
        speed = min(speed, math.sqrt(me.max_accel * (SWING * me.radius / bend + k * room)))
    return speed


@jitable
def has_passing_place(lane: Lane, start: float, end: float) -> bool:
    """Whether two could pass between one narrow place and another, on this part of the route."""
    need = PASSING_PLACE * elbow_room(lane.me, lane.me, lane.settings)
    while start < end:
        narrow = next_narrow(lane, start, end)
        if narrow - start > need and narrow < end:
            return True
        start = narrow + lane.me.radius
    return False


@jitable
def is_narrow(lane: Lane, point: Vector, ux: float, uy: float) -> bool:
    """Whether two drones like this one have no room to pass at `point`, going along (ux, uy)."""
    me, settings = lane.me, lane.settings
    radius, need = PROBE * me.radius, _needed_width(lane)
    width = _reach(lane, point, -uy, ux, need, radius)
    if width + _reach(lane, point, uy, -ux, need, radius) >= need:
        return False
    if settings.layered:
        return True
    need, height = me.downwash * need + 2 * me.height_margin, 0.0
    for rise in (min(settings.z1 - point[2], need), max(settings.z0 - point[2], -need)):
        height += abs(rise) * free_run(lane.field, point, (0.0, 0.0, rise), radius, 0.0)
    return height < need


@jitable
def _needed_width(lane: Lane) -> float:
    """How far, in m, the probe must be able to move across a passage that is wide."""
    me = lane.me
    return SLACK * (elbow_room(me, me, lane.settings) + 2 * (1 - PROBE) * me.radius + 2 * me.margin)


@jitable
def _spare_room(lane: Lane, point: Vector) -> float:
    """For how many m from `point` no place can be narrow."""
    room = clearance(lane.field, point, lane.me.height_margin) - _needed_width(lane)
    return 0.0 if lane.route.zone_width else room


@jitable
def way_out(
    lane: Lane, x: float, y: float, ux: float, uy: float, room: float
) -> tuple[float, float]:
    """The direction that leads out of another's way, or else on along it; zero once it is out.

    The other goes along (ux, uy), and this drone is at (x, y) from it.
    """
    me, best, best_x, best_y = lane.me, -math.inf, 0.0, 0.0
    if abs(y * ux - x * uy) >= ASIDE * room:
        return 0.0, 0.0
    most, radius = (ASIDE + 0.2) * room, 0.95 * (me.radius + me.margin)
    for k in range(DIRECTIONS):
        cos, sin = math.cos(2 * math.pi * k / DIRECTIONS), math.sin(2 * math.pi * k / DIRECTIONS)
        dx, dy = ux * cos - uy * sin, uy * cos + ux * sin
        reach = _reach(lane, position_of(me), dx, dy, most, radius)
        aside = abs((y + dy * reach) * ux - (x + dx * reach) * uy)
        score = norm(x + dx * reach, y + dy * reach, 0.0)
        score += 2 * aside if aside >= ASIDE * room and cos >= 0 else 0.0
        if score > best and cos > -0.5:
            best, best_x, best_y = score, dx, dy
    return best_x, best_y


@jitable
def _reach(lane: Lane, point: Vector, ux: float, uy: float, most: float, radius: float) -> float:
    """How far, up to `most` m, a disc can go from `point` in the direction (ux, uy)."""
    me, x, y = lane.me, point[0], point[1]
    most = min(most, to_fence(x, y, ux, uy, lane.settings) + me.radius - radius)
    if lane.route.zone_width:
        most = min(most, run_to_zone(lane.route, x, y, ux, uy, radius))
    move = (ux * most, uy * most, 0.0)
    share = free_run(lane.field, point, move, radius, me.height_margin)
    if share == 1:
        return most
    depth = radius - clearance(lane.field, moved(point, move, share), me.height_margin)
    return max(most * share - max(depth, 0.0), 0.0)  # a run ends a little way into the wall

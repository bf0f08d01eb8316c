"""The room round a point and along a line, among obstacles and outside a keep-out zone.

`route` is a ROUTE or a JOB, for its `ZONE`. A zone is of full height.
"""

import math

from swarm.common.compiled import jitable
from swarm.mapping.distance_field import SLACK, DistanceField, clearance, free_run, nearest
from swarm.planning.route import ZONE
from swarm.world.kinematics import Vector, clamp, moved, norm, passing_distance, scaled, segment_gap
from swarm.world.records import Record, record

# What a route is sought for: a sphere, whose center stays within the box from (x0, y0, z0) to
# (x1, y1, z1). A meter of climb takes as long as `steep` m of level flight.
JOB = record("radius height_margin steep x0 y0 z0 x1 y1 z1 " + " ".join(ZONE))

CLEAR, IN_ZONE = -2, -3  # in place of a prism
RINGS, BEARINGS = 12, 32  # of the places that are tried round a point


@jitable
def room_at(field: DistanceField, route: Record, point: Vector, height_margin: float) -> float:
    """The distance, in m, to the nearest obstacle or to the zone."""
    room = clearance(field, point, height_margin)
    return min(room, _off_zone(route, point[0], point[1])) if route.zone_width else room


@jitable
def in_sight(
    field: DistanceField, route: Record, here: Vector, to: Vector, radius: float, margin: float
) -> bool:
    """Whether a sphere can go straight there; one with too little room here need only keep it."""
    move = moved(to, here, -1.0)
    if route.zone_width:
        least = min(radius, _off_zone(route, here[0], here[1]) - 0.03 * radius)
        if _zone_gap(route, here, move) < least:
            return False
    room = clearance(field, here, margin)
    if not room:  # it is within its margin of height over a roof
        room, margin = clearance(field, here, 0.0), 0.0
    return room > 0 and free_run(field, here, move, min(radius, 0.97 * room), margin) == 1


@jitable
def first_blocker(field: DistanceField, job: Record, here: Vector, to: Vector) -> tuple[int, float]:
    """The first prism in the way, or `IN_ZONE` or `CLEAR`; and the share of the way before it."""
    move = moved(to, here, -1.0)
    share = free_run(field, here, move, job.radius / SLACK, job.height_margin)
    if job.zone_width and _zone_gap(job, here, scaled(move, share)) < job.radius:
        return IN_ZONE, share
    if share == 1:
        return CLEAR, share
    return nearest(field, moved(here, move, share), job.height_margin)[1], share


@jitable
def is_clear(field: DistanceField, job: Record, here: Vector, to: Vector) -> bool:
    """Whether the job's sphere can go straight there."""
    return first_blocker(field, job, here, to)[0] == CLEAR


@jitable
def fenced(job: Record, point: Vector) -> Vector:
    """The nearest point in the job's box."""
    x, y, z = point
    return clamp(x, job.x0, job.x1), clamp(y, job.y0, job.y1), clamp(z, job.z0, job.z1)


@jitable
def nearest_fit(
    field: DistanceField, job: Record, point: Vector, reach: float, size: float
) -> tuple[bool, Vector]:
    """Whether the job's sphere fits within `reach` of a point, and the nearest place where it does.

    A sphere of radius `size` must be able to go straight there, unless that is 0.
    """
    for ring in range(RINGS + 1):
        best, found, place, step = 1.03 * job.radius, False, point, reach * ring / RINGS
        for k in range(3 * BEARINGS + 2 if ring else 1):
            # Level places come first; then those up and down a slope, and straight up and down.
            rise = (0.0, 0.7, -0.7)[k // BEARINGS] if k < 3 * BEARINGS else 1.0 - 2 * (k % 2)
            across, turn = math.sqrt(1 - rise * rise), 2 * math.pi * k / BEARINGS
            there = moved(point, (across * math.cos(turn), across * math.sin(turn), rise), step)
            if found and k == BEARINGS:
                break
            if there != fenced(job, there):
                continue
            room, move = room_at(field, job, there, job.height_margin), moved(there, point, -1.0)
            if room > best and (not size or free_run(field, point, move, size, 0.0) == 1):
                best, found, place = room, True, there
        if found:
            return True, place
    return False, point


@jitable
def flight_cost(job: Record, here: Vector, to: Vector) -> float:
    """The time that a straight flight takes, as the m of level flight that take as long."""
    x, y, z = moved(to, here, -1.0)
    length = norm(x, y, z)
    return length + 0.99 * max(job.steep * abs(z) - length, 0.0)  # length still breaks ties


@jitable
def run_to_zone(route: Record, x: float, y: float, ux: float, uy: float, radius: float) -> float:
    """About how far, in m, a disc can go in the direction (ux, uy) before a ROUTE's zone."""
    run = 0.0
    for _ in range(12):
        run += max(_off_zone(route, x + run * ux, y + run * uy) - radius, 0.0)
    return run


@jitable
def _off_zone(route: Record, x: float, y: float) -> float:
    x, y = route.zone_x - x, route.zone_y - y
    return passing_distance(x, y, 0.0, route.zone_dx, route.zone_dy, 0.0) - route.zone_width


@jitable
def _zone_gap(route: Record, here: Vector, move: Vector) -> float:
    start = (here[0] - route.zone_x, here[1] - route.zone_y, 0.0)
    axis = (route.zone_dx, route.zone_dy, 0.0)
    return segment_gap(start, (move[0], move[1], 0.0), axis) - route.zone_width

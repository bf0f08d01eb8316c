"""What the policy sees: ratios only, so that one model flies vehicles of any size and speed.

Vectors are in the route frame; the grid is level, and aligned with the drone's heading.
docs/policy.md lists the fields.
"""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import DistanceField, clearance, free_run, own_clearance, to_fence
from swarm.pilot.context import Context
from swarm.pilot.layout import CELL, GRID, OBSERVATION, RAY_ANGLES, SIZE, SPATIAL_SIZE
from swarm.pilot.neighbors import LANES, MIDDLE, Ego, describe_neighbors, squash
from swarm.pilot.route_frame import frame_of, into, out_of, turned
from swarm.pilot.traffic import heard_by
from swarm.world.kinematics import clamp, norm, position_of
from swarm.world.records import REST_SPEED, TICK, Array, Record, record
from swarm.world.settings import Settings

_TURNS = np.array([(math.cos(angle), math.sin(angle)) for angle in RAY_ANGLES])
_RAY = record("x y z length run")  # its direction, and how far, in m, it may go and has come


@kernel
def observe(context: Context, rows: Array, places: Array, out: Array) -> None:
    """Write what each drone in `rows` sees into the row of `out` that `places` gives for it.

    The width of `out` chooses the format.
    """
    whole, lanes = np.zeros(SPATIAL_SIZE, np.float32), np.zeros(1, LANES)
    view, spatial = whole.view(OBSERVATION)[0], out.shape[1] > SIZE
    rays, settings, traffic = np.empty(len(_TURNS) + 1, _RAY), context.settings, context.traffic
    for k in range(len(rows)):
        i, whole[:] = rows[k], 0
        me, route = context.own[i], context.routes[i]
        frame = frame_of(me, route, settings.side, spatial)
        ego = Ego(me, route, context.tracking[i], frame, context.now)
        _describe_self(ego, context.progress[i].stuck, context.drones[i].max_yaw_rate, view)
        if spatial:
            _describe_height(ego, context.field, settings, view)
        _describe_walls(ego, context.field, settings, rays, view)
        describe_neighbors(ego, traffic.reports, heard_by(traffic, i), settings, lanes[0], view)
        row = out[places[k]]
        for j in range(len(row)):
            row[j] = whole[j]


@jitable
def _describe_self(ego: Ego, stuck: float, max_yaw_rate: float, view: Record) -> None:
    me, route, tracking, frame, _ = ego
    size, top, side = me.radius + me.margin, me.max_speed, frame.side
    vx, vy, vz = into(frame, me.vx, me.vy, me.vz)
    rise, climb = (route.leg_z - me.z, route.climb) if frame.squeeze else (0.0, 0.0)
    remaining = norm(route.remaining, rise, 0.0)
    view.pace = norm(route.pace, climb, 0.0) / top
    view.vx, view.vy, view.vz = vx / top, vy / top, vz / top
    view.drift, view.drift_z = squash(vy, 0.2 * top), squash(vz, 0.2 * top)
    view.heading_x, view.heading_y = turned(
        tracking.course_x, tracking.course_y, route.dir_x, route.dir_y, side
    )
    view.waypoint = squash(
        norm(route.distance, route.way_z - me.z if frame.squeeze else 0.0, 0.0), route.look
    )
    view.goal_far = squash(remaining, 2 * route.look)
    view.goal_near = 1 - squash(remaining, 6 * size)
    view.turn_x, view.turn_y = 1 - route.turn_cos, side * route.turn_sin
    view.braking = math.log1p(top * top / (2 * me.max_accel * me.radius)) / 3
    view.stride = math.log(top * TICK / me.radius) / 3
    view.margin = squash(me.margin, me.radius)
    view.yaw_step = min(max_yaw_rate * TICK, 1.0)
    view.stuck = squash(max(stuck - 0.5, 0.0), 1.0)


@jitable
def _describe_height(ego: Ego, field: DistanceField, settings: Settings, view: Record) -> None:
    """Fill in the fields that the second format adds about the drone itself."""
    me, route, tracking, frame, _ = ego
    size, step = me.radius + me.margin, min(me.max_accel * TICK, me.max_speed)
    x, y, z = into(frame, tracking.change_x, tracking.change_y, tracking.change_z)
    view.accel_x, view.accel_y, view.accel_z = x / step, y / step, z / step
    view.slope_x, view.slope_z = 1 - frame.cos, frame.sin
    view.squeeze, view.slack = 2 * frame.squeeze - 1, squash(me.height_margin, size)
    view.climb = 1 - me.max_climb / me.max_speed
    view.tolerance = squash(settings.tolerance, 2 * size) - 0.5
    view.free = not settings.layered
    if view.free:
        reach = route.look / frame.squeeze
        view.above = _closeness(me, field, min(settings.z1 - me.z, reach), reach)
        view.below = _closeness(me, field, -min(me.z - settings.z0, reach), reach)


@jitable
def _closeness(me: Record, field: DistanceField, rise: float, reach: float) -> float:
    """1 where a drone has no room to move by `rise` m, and 0 where it can move by `reach` m."""
    if not field.empty:
        rise *= free_run(field, position_of(me), (0.0, 0.0, rise), me.radius, me.height_margin)
    return 1 - math.sqrt(abs(rise) / reach)


@jitable
def _describe_walls(
    ego: Ego, field: DistanceField, settings: Settings, rays: Array, view: Record
) -> None:
    """Fill in the rays, and the grid's static cells, from the map and the fence."""
    me, route = ego.me, ego.route
    room = own_clearance(field, me)
    edge = min(me.x - settings.x0, settings.x1 - me.x, me.y - settings.y0, settings.y1 - me.y)
    if ego.frame.sin:
        edge = min(edge, me.z - settings.z0, settings.z1 - me.z)
    if min(room - me.radius, edge) > route.look and min(room, edge) > GRID * CELL * me.radius:
        return
    _aim_rays(ego, settings, rays)
    radius = min(me.radius + me.margin, 0.95 * room)
    if room - radius < route.look:
        _cast_rays(me, field, radius, rays)
    for k in range(len(rays)):
        share = rays[k].run / route.look
        view.rays[k] = 1 - math.sqrt(share)
    if share < 1:
        braking = (me.vx**2 + me.vy**2) / (2 * me.max_accel) + me.radius
        view.wall_ahead = 2 * squash(braking, share * route.look + me.radius)
    if room < 8 * me.radius:
        x = room - clearance(field, (me.x + me.radius / 4, me.y, me.z), me.height_margin)
        y = room - clearance(field, (me.x, me.y + me.radius / 4, me.z), me.height_margin)
        scale = 2 * (1 - room / (8 * me.radius)) ** 2 / max(norm(x, y, 0.0), me.radius / 8)
        view.wall_x, view.wall_y = turned(
            x * scale, y * scale, route.dir_x, route.dir_y, settings.side
        )
    if min(room, edge) <= 1.42 * (MIDDLE + 0.5) * CELL * me.radius:
        _mark_walls(ego, field, settings, view)


@jitable
def _aim_rays(ego: Ego, settings: Settings, rays: Array) -> None:
    """Run each ray to the fence, or as far as the drone looks. The last lies along its course."""
    me, route, tracking, frame, _ = ego
    for k in range(len(rays)):
        ray = rays[k]
        if k < len(_TURNS):
            ray.x, ray.y, ray.z = out_of(frame, _TURNS[k, 0], _TURNS[k, 1], 0.0)
        elif frame.squeeze and abs(me.vz) >= REST_SPEED:
            speed = norm(me.vx, me.vy, me.vz)
            ray.x, ray.y, ray.z = me.vx / speed, me.vy / speed, me.vz / speed
        else:
            ray.x, ray.y, ray.z = tracking.course_x, tracking.course_y, 0.0
        ray.length = min(to_fence(me.x, me.y, ray.x, ray.y, settings), route.look)
        if ray.z:
            level = settings.z1 if ray.z > 0 else settings.z0
            ray.length = clamp((level - me.z) / ray.z, 0.0, ray.length)
        ray.run = ray.length


@jitable
def _cast_rays(me: Record, field: DistanceField, radius: float, rays: Array) -> None:
    """Cut the rays short at the map."""
    for ray in rays:
        move = (ray.length * ray.x, ray.length * ray.y, ray.length * ray.z)
        ray.run = ray.length * free_run(field, position_of(me), move, radius, me.height_margin)


@jitable
def _mark_walls(ego: Ego, field: DistanceField, settings: Settings, view: Record) -> None:
    me, tracking = ego.me, ego.tracking
    cell = CELL * me.radius
    left_x, left_y = (
        -settings.side * tracking.course_y * cell,
        settings.side * tracking.course_x * cell,
    )
    for row in range(GRID):
        free = 0.0  # how far on along this row nothing can be
        for column in range(GRID):
            free -= cell
            if free > 0:
                continue
            x = me.x + (row - MIDDLE) * cell * tracking.course_x + (column - MIDDLE) * left_x
            y = me.y + (row - MIDDLE) * cell * tracking.course_y + (column - MIDDLE) * left_y
            edge = min(x - settings.x0, settings.x1 - x, y - settings.y0, settings.y1 - y)
            free = min(clearance(field, (x, y, me.z), me.height_margin) - cell / 2, edge)
            if free <= 0:
                view.grid[row, column] = 1.0

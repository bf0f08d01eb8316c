"""What the policy sees: ratios only, so that one model flies vehicles of any size and speed.

Vectors are in the waypoint frame, with x toward the next waypoint and y to its left; the grid is
aligned with the drone's heading. Keep-left traffic is seen in a mirror. docs/policy.md lists the
fields.
"""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import DistanceField, clearance, free_run, own_clearance, to_fence
from swarm.pilot.context import Context
from swarm.pilot.layout import CELL, GRID, OBSERVATION, RAY_ANGLES
from swarm.pilot.neighbors import LANES, MIDDLE, Ego, describe_neighbors, squash, turned
from swarm.pilot.traffic import heard_by
from swarm.world.kinematics import norm, position_of
from swarm.world.records import TICK, Array, Record, record
from swarm.world.settings import Settings

_TURNS = np.array([(math.cos(angle), math.sin(angle)) for angle in RAY_ANGLES])
_RAY = record("x y length run")  # its direction, and how far, in m, it may go and has come


@kernel
def observe(context: Context, rows: Array, places: Array, out: Array) -> None:
    """Write what each drone in `rows` sees into the row of `out` that `places` gives for it."""
    views, lanes = out.reshape(-1).view(OBSERVATION), np.zeros(1, LANES)
    rays, settings, traffic = np.empty(len(_TURNS) + 1, _RAY), context.settings, context.traffic
    for k in range(len(rows)):
        i, view = rows[k], views[places[k]]
        out[places[k]] = 0
        ego = Ego(
            context.own[i], context.routes[i], context.tracking[i], settings.side, context.now
        )
        _describe_self(ego, context.progress[i].stuck, context.drones[i].max_yaw_rate, view)
        _describe_walls(ego, context.field, settings, rays, view)
        describe_neighbors(ego, traffic.reports, heard_by(traffic, i), settings, lanes[0], view)


@kernel
def _describe_self(ego: Ego, stuck: float, max_yaw_rate: float, view: Record) -> None:
    me, route, tracking, side, _ = ego
    size, top = me.radius + me.margin, me.max_speed
    vx, vy = turned(me.vx, me.vy, route.dir_x, route.dir_y, side)
    view.pace, view.vx, view.vy = route.pace / top, vx / top, vy / top
    view.drift = squash(vy, 0.2 * top)
    view.heading_x, view.heading_y = turned(
        tracking.course_x, tracking.course_y, route.dir_x, route.dir_y, side
    )
    view.waypoint = squash(route.distance, route.look)
    view.goal_far = squash(route.remaining, 2 * route.look)
    view.goal_near = 1 - squash(route.remaining, 6 * size)
    view.turn_x, view.turn_y = 1 - route.turn_cos, side * route.turn_sin
    view.braking = math.log1p(top * top / (2 * me.max_accel * me.radius)) / 3
    view.stride = math.log(top * TICK / me.radius) / 3
    view.margin = squash(me.margin, me.radius)
    view.yaw_step = min(max_yaw_rate * TICK, 1.0)
    view.stuck = squash(max(stuck - 0.5, 0.0), 1.0)


@kernel
def _describe_walls(
    ego: Ego, field: DistanceField, settings: Settings, rays: Array, view: Record
) -> None:
    """Fill in the rays, and the grid's static cells, from the map and the fence."""
    me, route = ego.me, ego.route
    room = own_clearance(field, me)
    edge = min(me.x - settings.x0, settings.x1 - me.x, me.y - settings.y0, settings.y1 - me.y)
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


@kernel
def _aim_rays(ego: Ego, settings: Settings, rays: Array) -> None:
    """Run each ray to the fence, or as far as the drone looks. The last lies along its course."""
    me, route, tracking, _, _ = ego
    for k in range(len(rays)):
        ray = rays[k]
        ray.x, ray.y = tracking.course_x, tracking.course_y
        if k < len(_TURNS):
            cos, sin = _TURNS[k, 0], settings.side * _TURNS[k, 1]
            ray.x, ray.y = (
                route.dir_x * cos - route.dir_y * sin,
                route.dir_y * cos + route.dir_x * sin,
            )
        ray.length = ray.run = min(to_fence(me.x, me.y, ray.x, ray.y, settings), route.look)


@kernel
def _cast_rays(me: Record, field: DistanceField, radius: float, rays: Array) -> None:
    """Cut the rays short at the map."""
    for ray in rays:
        move = (ray.length * ray.x, ray.length * ray.y, 0.0)
        ray.run = ray.length * free_run(field, position_of(me), move, radius, me.height_margin)


@kernel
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

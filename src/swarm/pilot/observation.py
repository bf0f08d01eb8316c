"""What the policy sees: ratios only, so that one model flies vehicles of any size and speed.

Vectors are in the waypoint frame, with x toward the next waypoint and y to its left; the grid is
aligned with the drone's heading. Keep-left traffic is seen in a mirror. docs/policy.md lists the
fields.
"""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import clearance, free_step, to_fence
from swarm.pilot.layout import CELL, GRID, OBSERVATION, RAY_ANGLES
from swarm.pilot.neighbors import COMPANY, MIDDLE, describe_neighbors, squash, turned
from swarm.world.kinematics import norm
from swarm.world.records import TICK, Array, Record, record

_TURNS = np.array([(math.cos(angle), math.sin(angle)) for angle in RAY_ANGLES])
_RAY = record("x y length run")  # its direction, and how far, in m, it may go and has come


@kernel
def observe(
    own: Array,
    nav: Array,
    reports: Array,
    starts: Array,
    heard: Array,
    frame: Record,
    field: Array,
    settings: Record,
    now: float,
    rows: Array,
    places: Array,
    out: Array,
) -> None:
    """Write what each drone in `rows` sees into the row of `out` that `places` gives for it."""
    views, company = out.reshape(-1).view(OBSERVATION), np.zeros(1, COMPANY)
    rays = np.empty(len(_TURNS) + 1, _RAY)
    for k in range(len(rows)):
        i, view = rows[k], views[places[k]]
        out[places[k]] = 0
        me, plan, others = own[i], nav[i], heard[starts[i] : starts[i + 1]]
        _describe_self(me, plan, settings.side, view)
        _describe_walls(me, plan, frame, field, settings, rays, view)
        describe_neighbors(me, plan, reports, others, settings, now, company[0], view)


@kernel
def _describe_self(me: Record, plan: Record, side: float, view: Record) -> None:
    size, top = me.radius + me.margin, me.max_speed
    vx, vy = turned(me.vx, me.vy, plan.dir_x, plan.dir_y, side)
    view.pace, view.vx, view.vy = plan.pace / top, vx / top, vy / top
    view.drift = squash(vy, 0.2 * top)
    view.heading_x, view.heading_y = turned(
        plan.course_x, plan.course_y, plan.dir_x, plan.dir_y, side
    )
    view.waypoint = squash(plan.distance, plan.look)
    view.goal_far = squash(plan.remaining, 2 * plan.look)
    view.goal_near = 1 - squash(plan.remaining, 6 * size)
    view.turn_x, view.turn_y = 1 - plan.turn_cos, side * plan.turn_sin
    view.braking = math.log1p(top * top / (2 * me.max_accel * me.radius)) / 3
    view.stride = math.log(top * TICK / me.radius) / 3
    view.margin = squash(me.margin, me.radius)
    view.yaw_step = min(plan.max_yaw_rate * TICK, 1.0)
    view.stuck = squash(max(plan.stuck - 0.5, 0.0), 1.0)


@kernel
def _describe_walls(
    me: Record,
    plan: Record,
    frame: Record,
    field: Array,
    settings: Record,
    rays: Array,
    view: Record,
) -> None:
    """Fill in the rays, and the grid's static cells, from the map and the fence."""
    room = clearance(frame, field, me.x, me.y)
    edge = min(me.x - settings.x0, settings.x1 - me.x, me.y - settings.y0, settings.y1 - me.y)
    if min(room - me.radius, edge) > plan.look and min(room, edge) > GRID * CELL * me.radius:
        return
    _aim_rays(me, plan, settings, rays)
    radius = min(me.radius + me.margin, 0.95 * room)
    if room - radius < plan.look:
        _cast_rays(me, frame, field, radius, rays)
    for k in range(len(rays)):
        share = rays[k].run / plan.look
        view.rays[k] = 1 - math.sqrt(share)
    if share < 1:
        braking = (me.vx**2 + me.vy**2) / (2 * me.max_accel) + me.radius
        view.wall_ahead = 2 * squash(braking, share * plan.look + me.radius)
    if room < 8 * me.radius:
        x = room - clearance(frame, field, me.x + me.radius / 4, me.y)
        y = room - clearance(frame, field, me.x, me.y + me.radius / 4)
        scale = 2 * (1 - room / (8 * me.radius)) ** 2 / max(norm(x, y, 0.0), me.radius / 8)
        view.wall_x, view.wall_y = turned(
            x * scale, y * scale, plan.dir_x, plan.dir_y, settings.side
        )
    if min(room, edge) <= 1.42 * (MIDDLE + 0.5) * CELL * me.radius:
        _mark_walls(me, plan, frame, field, settings, view)


@kernel
def _aim_rays(me: Record, plan: Record, settings: Record, rays: Array) -> None:
    """Run each ray to the fence, or as far as the drone looks. The last lies along its course."""
    for k in range(len(rays)):
        ray = rays[k]
        ray.x, ray.y = plan.course_x, plan.course_y
        if k < len(_TURNS):
            cos, sin = _TURNS[k, 0], settings.side * _TURNS[k, 1]
            ray.x, ray.y = plan.dir_x * cos - plan.dir_y * sin, plan.dir_y * cos + plan.dir_x * sin
        ray.length = ray.run = min(to_fence(me.x, me.y, ray.x, ray.y, settings), plan.look)


@kernel
def _cast_rays(me: Record, frame: Record, field: Array, radius: float, rays: Array) -> None:
    """Cut the rays short at the map. They take their steps in turn, which overlaps their waits."""
    for ray in rays:
        ray.run = 0.0
    going = True
    while going:
        going = False
        for ray in rays:
            if ray.run < ray.length:
                x, y = me.x + ray.run * ray.x, me.y + ray.run * ray.y
                step = free_step(frame, field, x, y, radius)
                ray.length = ray.length if step else ray.run
                ray.run, going = min(ray.run + step, ray.length), True


@kernel
def _mark_walls(
    me: Record, plan: Record, frame: Record, field: Array, settings: Record, view: Record
) -> None:
    cell = CELL * me.radius
    left_x, left_y = -settings.side * plan.course_y * cell, settings.side * plan.course_x * cell
    for row in range(GRID):
        free = 0.0  # how far on along this row nothing can be
        for column in range(GRID):
            free -= cell
            if free > 0:
                continue
            x = me.x + (row - MIDDLE) * cell * plan.course_x + (column - MIDDLE) * left_x
            y = me.y + (row - MIDDLE) * cell * plan.course_y + (column - MIDDLE) * left_y
            edge = min(x - settings.x0, settings.x1 - x, y - settings.y0, settings.y1 - y)
            free = min(clearance(frame, field, x, y) - cell / 2, edge)
            if free <= 0:
                view.grid[row, column] = 1.0

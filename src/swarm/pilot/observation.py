"""What the policy sees: ratios only, so that one model flies vehicles of any size and speed.

Vectors are in the waypoint frame, with x toward the next waypoint and y to its left; the grid is
aligned with the drone's heading. Keep-left traffic is seen in a mirror. docs/policy.md lists the
fields.
"""

import math

import numpy as np

from swarm.compiled import kernel
from swarm.pilot.chart import clearance, free_run
from swarm.pilot.layout import CELL, GRID, NEIGHBORS, OBSERVATION, RAY_ANGLES
from swarm.pilot.traffic import is_silent, look_ahead
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record, record
from swarm.world.vehicle import clamp, norm, passing_distance

_RAYS = np.array([(math.cos(angle), math.sin(angle)) for angle in RAY_ANGLES])
_MIDDLE = GRID // 2

# A neighbor's place and velocity in the waypoint frame, with the lowest `urgency` the most urgent.
# `fade` falls from 1 to 0 at the edge of sight.
_SEEN = record("urgency fade x y vx vy", "report")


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
) -> Array:
    """The OBSERVATION record of each drone in `rows`."""
    views = np.zeros(len(rows), OBSERVATION)
    nearest = np.empty(NEIGHBORS + 1, _SEEN)
    for k in range(len(rows)):
        i, view = rows[k], views[k]
        me, plan = own[i], nav[i]
        _describe_self(me, plan, settings.side, view)
        _describe_walls(me, plan, frame, field, settings, view)
        count = 0
        for slot in range(starts[i], starts[i + 1]):
            other = reports[heard[slot]]
            if other.phase == Phase.LANDED or is_silent(other, now, settings):
                continue
            age = max(now - other.stamp, 0.0)
            dx, dy = other.x + other.vx * age - me.x, other.y + other.vy * age - me.y
            distance = norm(dx, dy, 0.0)
            apart = max(settings.layer_height, me.radius + other.radius)
            sight = plan.look + look_ahead(other.radius, other.max_speed, other.max_accel)
            if distance > sight or abs(other.z - me.z) > apart:
                continue
            seen = nearest[count]
            seen.report, seen.fade = heard[slot], 1 - distance / sight
            seen.x, seen.y = _turned(dx, dy, plan.dir_x, plan.dir_y, settings.side)
            seen.vx, seen.vy = _turned(other.vx, other.vy, plan.dir_x, plan.dir_y, settings.side)
            _weigh(me, plan, other, distance, seen, view)
            if distance < 1.5 * (_MIDDLE + 1) * CELL * me.radius + other.radius:
                _mark(me, plan, dx, dy, other.radius, settings.side, view)
            count = _rank(nearest, count, reports)
        for rank in range(count):
            seen = nearest[rank]
            _describe_other(me, plan, reports[seen.report], seen, settings.side, now, view, rank)
        crowd = view.crowd
        for j in range(len(crowd)):
            crowd[j] = _squash(crowd[j] / 4) * 2
    return views


@kernel
def _turned(x: float, y: float, ahead_x: float, ahead_y: float, side: float) -> tuple[float, float]:
    return x * ahead_x + y * ahead_y, side * (y * ahead_x - x * ahead_y)


@kernel
def _squash(value: float) -> float:
    return value / (1 + abs(value))


@kernel
def _describe_self(me: Record, plan: Record, side: float, view: Record) -> None:
    size, top = me.radius + me.margin, me.max_speed
    vx, vy = _turned(me.vx, me.vy, plan.dir_x, plan.dir_y, side)
    view.pace, view.vx, view.vy = plan.pace / top, vx / top, vy / top
    view.drift = _squash(vy / (0.2 * top))
    view.heading_x, view.heading_y = _turned(
        plan.course_x, plan.course_y, plan.dir_x, plan.dir_y, side
    )
    view.waypoint = _squash(plan.distance / plan.look)
    view.goal_far = _squash(plan.remaining / (2 * plan.look))
    view.goal_near = 1 - _squash(plan.remaining / (6 * size))
    view.turn_x, view.turn_y = 1 - plan.turn_cos, side * plan.turn_sin
    view.braking = math.log1p(top * top / (2 * me.max_accel * me.radius)) / 3
    view.stride = math.log(top * TICK / me.radius) / 3
    view.margin = _squash(me.margin / me.radius)
    view.yaw_step = min(plan.max_yaw_rate * TICK, 1.0)
    view.stuck = _squash(max(plan.stuck - 0.5, 0.0))


@kernel
def _describe_walls(
    me: Record, plan: Record, frame: Record, field: Array, settings: Record, view: Record
) -> None:
    """Fill in the rays, and the grid's static cells, from the map and the fence."""
    room = clearance(frame, field, me.x, me.y)
    edge = min(me.x - settings.x0, settings.x1 - me.x, me.y - settings.y0, settings.y1 - me.y)
    if min(room - me.radius, edge) > plan.look and min(room, edge) > GRID * CELL * me.radius:
        return
    radius = min(me.radius + me.margin, 0.95 * room)
    for k in range(len(_RAYS) + 1):
        ux, uy = plan.course_x, plan.course_y
        if k < len(_RAYS):
            cos, sin = _RAYS[k, 0], settings.side * _RAYS[k, 1]
            ux, uy = plan.dir_x * cos - plan.dir_y * sin, plan.dir_y * cos + plan.dir_x * sin
        dx, dy = ux * plan.look, uy * plan.look
        share = min(
            _to_fence(me.x, dx, settings.x0, settings.x1),
            _to_fence(me.y, dy, settings.y0, settings.y1),
        )
        if room - radius < plan.look:
            share *= free_run(frame, field, me.x, me.y, dx * share, dy * share, radius)
        view.rays[k] = 1 - math.sqrt(share)
    if share < 1:
        braking = (me.vx**2 + me.vy**2) / (2 * me.max_accel) + me.radius
        view.wall_ahead = 2 * _squash(braking / (share * plan.look + me.radius))
    if room < 8 * me.radius:
        x = room - clearance(frame, field, me.x + me.radius / 4, me.y)
        y = room - clearance(frame, field, me.x, me.y + me.radius / 4)
        scale = 2 * (1 - room / (8 * me.radius)) ** 2 / max(norm(x, y, 0.0), me.radius / 8)
        view.wall_x, view.wall_y = _turned(
            x * scale, y * scale, plan.dir_x, plan.dir_y, settings.side
        )
    if min(room, edge) <= 1.42 * (_MIDDLE + 0.5) * CELL * me.radius:
        _mark_walls(me, plan, frame, field, settings, view)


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
            x = me.x + (row - _MIDDLE) * cell * plan.course_x + (column - _MIDDLE) * left_x
            y = me.y + (row - _MIDDLE) * cell * plan.course_y + (column - _MIDDLE) * left_y
            edge = min(x - settings.x0, settings.x1 - x, y - settings.y0, settings.y1 - y)
            free = min(clearance(frame, field, x, y) - cell / 2, edge)
            if free <= 0:
                view.grid[row, column] = 1.0


@kernel
def _to_fence(at: float, move: float, low: float, high: float) -> float:
    return clamp(((high if move > 0 else low) - at) / move, 0.0, 1.0) if move != 0 else 1.0


@kernel
def _mark(
    me: Record, plan: Record, dx: float, dy: float, radius: float, side: float, view: Record
) -> None:
    """Mark the grid cells that a neighbor covers as moving obstacles."""
    cell = CELL * me.radius
    x, y = _turned(dx / cell, dy / cell, plan.course_x, plan.course_y, side)
    x, y, reach = x + _MIDDLE, y + _MIDDLE, max(radius / cell, 0.71)
    for row in range(max(math.ceil(x - reach), 0), min(math.floor(x + reach) + 1, GRID)):
        for column in range(max(math.ceil(y - reach), 0), min(math.floor(y + reach) + 1, GRID)):
            if (row - x) ** 2 + (column - y) ** 2 <= reach * reach and view.grid[row, column] == 0:
                view.grid[row, column] = 0.5


@kernel
def _approach(x: float, y: float, vx: float, vy: float) -> tuple[float, float]:
    """The time to closest approach, and the miss distance: positive on the lawful side."""
    square = vx * vx + vy * vy + 1e-4
    return -(x * vx + y * vy) / square, (x * vy - y * vx) / math.sqrt(square)


@kernel
def _weigh(
    me: Record, plan: Record, other: Record, distance: float, seen: Record, view: Record
) -> None:
    """Rate a neighbor's urgency, and add it to the summary of the crowd."""
    size, top = me.radius + me.margin + other.radius + other.margin, me.max_speed
    # Judged halfway between the present velocity and the wanted one, since either may be flown.
    vx, vy = seen.vx - (view.vx * top + plan.pace) / 2, seen.vy - view.vy * top / 2
    time = clamp(
        -(seen.x * vx + seen.y * vy) / (vx * vx + vy * vy + 1e-4), 0.0, 2 * plan.look / top
    )
    miss = norm(seen.x + vx * time, seen.y + vy * time, 0.0)
    seen.urgency = np.float32(0.75 * miss + 0.25 * distance - size)
    ux, uy = seen.x / max(distance, 1e-6), seen.y / max(distance, 1e-6)
    wide = seen.fade * size / (size + 0.05 * distance)
    close = max(1 - distance / (6 * size), 0.0) * 4
    threat = 2 * seen.fade / (1 + (miss / (3 * size)) ** 2) if time > 0 else 0.0
    for k, weight in enumerate((wide, close, threat)):
        # Whole 1024ths add up exactly, so the order in which drones were heard changes nothing.
        for j, value in enumerate((1.0, ux, uy, _squash(seen.vx / top), _squash(seen.vy / top))):
            view.crowd[5 * k + j] += np.float32(np.rint(1024 * weight * value) / 1024)


@kernel
def _rank(nearest: Array, count: int, reports: Array) -> int:
    """Sort the entry at `count` into those before it, and return how many are kept."""
    k = count
    while k and (nearest[k].urgency, reports[nearest[k].report].rank) < (
        nearest[k - 1].urgency,
        reports[nearest[k - 1].report].rank,
    ):
        a, b = nearest[k], nearest[k - 1]
        a.urgency, b.urgency, a.report, b.report = b.urgency, a.urgency, b.report, a.report
        a.fade, b.fade = b.fade, a.fade
        a.x, b.x, a.y, b.y, a.vx, b.vx, a.vy, b.vy = b.x, a.x, b.y, a.y, b.vx, a.vx, b.vy, a.vy
        k -= 1
    return min(count + 1, NEIGHBORS)


@kernel
def _describe_other(
    me: Record,
    plan: Record,
    other: Record,
    seen: Record,
    side: float,
    now: float,
    view: Record,
    rank: int,
) -> None:
    size, top = me.radius + me.margin + other.radius + other.margin, me.max_speed
    distance, speed = max(norm(seen.x, seen.y, 0.0), 1e-6), norm(seen.vx, seen.vy, 0.0)
    if speed >= REST_SPEED:
        course = (seen.vx / speed, seen.vy / speed)
    else:
        course = _turned(math.cos(other.yaw), math.sin(other.yaw), plan.dir_x, plan.dir_y, side)
    vx, vy = seen.vx - view.vx * top, seen.vy - view.vy * top
    time, miss = _approach(seen.x, seen.y, vx, vy)
    direct_time, direct_miss = _approach(seen.x, seen.y, seen.vx - plan.pace, seen.vy)
    # The time that it takes to get out of each other's way.
    agility = math.sqrt(2 * size / me.max_accel) + size / top + TICK
    age = max(now - other.stamp, 0.0) + TICK
    blur = min(other.max_accel * age, other.max_speed) * (speed / (2 * other.max_accel) + age)
    # How near the two would come if both braked now, which is what the safety filter guards.
    own_stop = top * norm(view.vx, view.vy, 0.0) / (2 * me.max_accel) + TICK
    stop = speed / (2 * other.max_accel) + TICK
    stop_x = seen.vx * stop - view.vx * top * own_stop
    stop_y = seen.vy * stop - view.vy * top * own_stop
    braked = passing_distance(seen.x, seen.y, 0.0, stop_x, stop_y, 0.0)
    features = (
        1.0,
        seen.x / distance,
        seen.y / distance,
        _squash(seen.x / (3 * size)),
        _squash(seen.y / (3 * size)),
        min(2 * size / distance, 2.0),
        seen.fade,
        2 * _squash(vx / top),
        2 * _squash(vy / top),
        course[0],
        course[1],
        2 * _squash(speed / top),
        _squash(miss / size),
        _squash(miss / (3 * size)),
        _squash(time / (2 * agility)),
        _squash(direct_miss / (1.5 * size)),
        _squash(direct_time / (2 * agility)),
        _squash((plan.remaining - direct_time * plan.pace) / (4 * size)),
        (other.radius - me.radius) / (other.radius + me.radius),
        (other.max_speed - top) / (other.max_speed + top),
        _squash(2 * (age - TICK)),
        _squash(blur / size),
        _squash((seen.x + stop_x) / (2 * size)),
        _squash((seen.y + stop_y) / (2 * size)),
        min(2 * (size + 2 * blur) / max(braked, 1e-6), 2.5),
        (other.max_accel - me.max_accel) / (other.max_accel + me.max_accel),
        1.0 if other.phase >= Phase.HOVER else 0.0,
        1.0 if other.phase == Phase.UNYIELDING else 0.0,
    )
    for j in range(len(features)):
        view.neighbors[rank, j] = features[j]

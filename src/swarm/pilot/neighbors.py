"""The observation's account of other drones: the crowd, the most urgent few, and their cells.

Neighbors are worked on `_WIDTH` at a time, by loops that compile to vector instructions. For that,
such a loop must touch no memory but the `LANES` record, and call nothing but arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable
from swarm.pilot.layout import (
    CELL,
    CROWD,
    CROWD_3D,
    GRID,
    NEIGHBOR_FIELDS,
    NEIGHBOR_FIELDS_3D,
    NEIGHBORS,
)
from swarm.pilot.route_frame import RouteFrame, into, turned
from swarm.pilot.safety.separation import height_scale, separation
from swarm.pilot.traffic import is_silent, joint_size
from swarm.world.kinematics import Vector, clamp, look_ahead, norm, passing_distance
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record
from swarm.world.settings import Settings

MIDDLE = GRID // 2

_WIDTH = 8
_NOBODY = 2**63 - 1
_PLACES = 2**17  # more than the drones that one can hear

LANES = np.dtype(
    [
        # Each lane's drone: its place, velocity, course and aim in the route frame, and its report.
        *((name, "f8", (_WIDTH,)) for name in ("x", "y", "z", "vx", "vy", "vz")),
        *((name, "f8", (_WIDTH,)) for name in ("course_x", "course_y", "aim_x", "aim_y", "aim_z")),
        *((name, "f8", (_WIDTH,)) for name in ("radius", "margin", "max_speed", "max_accel")),
        *((name, "f8", (_WIDTH,)) for name in ("age", "phase", "sight")),
        # Sorts by urgency, then by rank, and ends in the drone's place among those heard.
        ("key", "i8", (_WIDTH,)),
        ("urgent", "i8", (_WIDTH,)),  # the lowest keys so far, in order
        ("crowd", "f8", (CROWD + CROWD_3D, _WIDTH)),
        ("features", "f8", (NEIGHBOR_FIELDS + NEIGHBOR_FIELDS_3D, _WIDTH)),
    ]
)
"""Scratch space for `describe_neighbors`."""


class Ego(NamedTuple):
    """The drone that observes: its REPORT, ROUTE and TRACKING, its frame and the time."""

    me: Record
    route: Record
    tracking: Record
    frame: RouteFrame
    now: float


@jitable
def squash(value: float, scale: float) -> float:
    """`value` in units of `scale`, bent to lie within (-1, 1)."""
    return value / (scale + abs(value))


@jitable
def describe_neighbors(
    ego: Ego, reports: Array, heard: Array, settings: Settings, lanes: Record, view: Record
) -> None:
    """Fill in `view` from the rows `heard` of `reports`. Its own velocity must be there already."""
    me, _, _, frame, now = ego
    for lane in range(_WIDTH):
        lanes.urgent[lane] = _NOBODY
        for j in range(CROWD + CROWD_3D):
            lanes.crowd[j, lane] = 0.0
    lane = 0
    for place in range(len(heard)):
        other = reports[heard[place]]
        if other.phase == Phase.LANDED or is_silent(other, now, settings):
            continue
        dx, dy = _load(ego, other, lanes, lane)
        square, rise = dx * dx + dy * dy, abs(other.z - me.z)
        if square + (frame.squeeze * rise) ** 2 > lanes.sight[lane] ** 2:
            continue
        if not frame.squeeze and rise > max(settings.layer_height, _height(me, other)):
            continue
        near = square < (1.5 * (MIDDLE + 1) * CELL * me.radius + other.radius) ** 2
        if near and frame.squeeze * rise < joint_size(me, other):
            _mark(ego, dx, dy, other.radius, view)
        lanes.key[lane] = other.rank // _PLACES * _PLACES + place
        lane = (lane + 1) % _WIDTH
        if lane == 0:
            _weigh(ego, view, lanes, _WIDTH)
    if lane:
        _weigh(ego, view, lanes, lane)
    if lanes.urgent[0] != _NOBODY:
        _sum_up(lanes, view)
        _describe_urgent(ego, reports, heard, lanes, view)


@jitable
def _height(me: Record, other: Record) -> float:
    """The difference of height, in m, beyond which the safety filter parts no two drones."""
    shape = separation(me, other)
    return shape.size / height_scale(shape)


@jitable
def _load(ego: Ego, other: Record, lanes: Record, lane: int) -> tuple[float, float]:
    """Put a report in a lane, brought up to `now`. Returns its offset seen from above."""
    me, route, _, frame, now = ego
    age = max(now - other.stamp, 0.0)
    dx, dy = other.x + other.vx * age - me.x, other.y + other.vy * age - me.y
    place = into(frame, dx, dy, other.z + other.vz * age - me.z)
    lanes.x[lane], lanes.y[lane], lanes.z[lane] = place
    lanes.vx[lane], lanes.vy[lane], lanes.vz[lane] = into(frame, other.vx, other.vy, other.vz)
    lanes.radius[lane], lanes.margin[lane] = other.radius, other.margin
    lanes.sight[lane] = route.look + look_ahead(other.radius, other.max_speed, other.max_accel)
    lanes.age[lane], lanes.max_accel[lane] = age, other.max_accel
    return dx, dy


@jitable
def _mark(ego: Ego, dx: float, dy: float, radius: float, view: Record) -> None:
    """Mark the grid cells that a neighbor covers as moving obstacles."""
    cell = CELL * ego.me.radius
    x, y = turned(
        dx / cell, dy / cell, ego.tracking.course_x, ego.tracking.course_y, ego.frame.side
    )
    x, y, reach = x + MIDDLE, y + MIDDLE, max(radius / cell, 0.71)
    for row in range(max(math.ceil(x - reach), 0), min(math.floor(x + reach) + 1, GRID)):
        for column in range(max(math.ceil(y - reach), 0), min(math.floor(y + reach) + 1, GRID)):
            if (row - x) ** 2 + (column - y) ** 2 <= reach * reach and view.grid[row, column] == 0:
                view.grid[row, column] = 0.5


@jitable
def _weigh(ego: Ego, view: Record, lanes: Record, count: int) -> None:
    """Rate the urgency of the first `count` lanes, and add them to the summary of the crowd."""
    me, route, _, frame, _ = ego
    own_size, top, horizon = me.radius + me.margin, me.max_speed, 2 * route.look / me.max_speed
    # Judged halfway between the present velocity and the wanted one, since either may be flown.
    own_x, own_y, own_z = (view.vx * top + frame.pace) / 2, view.vy * top / 2, view.vz * top / 2
    own_stop = norm(own_x, own_y, own_z) / (2 * me.max_accel) + TICK
    grain, unheeded = 2**16 / me.radius, own_size if frame.squeeze else math.inf
    for lane in range(_WIDTH):
        x, y, z = lanes.x[lane], lanes.y[lane], lanes.z[lane]
        size, distance = own_size + lanes.radius[lane] + lanes.margin[lane], norm(x, y, z)
        its_x, its_y, its_z = lanes.vx[lane], lanes.vy[lane], lanes.vz[lane]
        vx, vy, vz = its_x - own_x, its_y - own_y, its_z - own_z
        time = -(x * vx + y * vy + z * vz) / (vx * vx + vy * vy + vz * vz + 1e-4)
        time = clamp(time, 0.0, horizon)
        miss = norm(x + vx * time, y + vy * time, z + vz * time)
        # The safety filter also minds one that will be gone in time, but might stop in the way.
        stop = norm(its_x, its_y, its_z) / (2 * lanes.max_accel[lane]) + TICK
        vx, vy = its_x * stop - own_x * own_stop, its_y * stop - own_y * own_stop
        braked = passing_distance(x, y, z, vx, vy, its_z * stop - own_z * own_stop)
        urgency = 0.75 * min(miss, braked + unheeded) + 0.25 * distance - size
        lanes.key[lane] += np.int64(np.int32(clamp(grain * urgency, -2e9, 2e9))) * 2**32
        fade = 1 - distance / lanes.sight[lane]
        wide = fade * size / (size + 0.05 * distance)
        close = max(1 - distance / (6 * size), 0.0) * 4
        threat = 18 * fade * size * size / (9 * size * size + miss * miss) if time > 0 else 0.0
        inverse = 1 / max(distance, 1e-6)
        level = (1.0, x * inverse, y * inverse, squash(its_x, top), squash(its_y, top))
        vertical = (z * inverse, squash(its_z, top))
        _add(lanes, lane, 0, wide if lane < count else 0.0, level, vertical)
        _add(lanes, lane, 1, close if lane < count else 0.0, level, vertical)
        _add(lanes, lane, 2, threat if lane < count else 0.0, level, vertical)
    for lane in range(count):
        key = lanes.key[lane]
        for k in range(NEIGHBORS):
            lanes.urgent[k], key = min(lanes.urgent[k], key), max(lanes.urgent[k], key)


@jitable
def _add(
    lanes: Record,
    lane: int,
    group: int,
    weight: float,
    level: tuple[float, ...],
    vertical: tuple[float, float],
) -> None:
    # Whole 1024ths add up exactly, so the order in which drones were heard changes nothing.
    for j in range(5):
        lanes.crowd[5 * group + j, lane] += np.rint(1024 * weight * level[j])
    for j in range(2):
        lanes.crowd[CROWD + 2 * group + j, lane] += np.rint(1024 * weight * vertical[j])


@jitable
def _sum_up(lanes: Record, view: Record) -> None:
    for j in range(CROWD + CROWD_3D):
        total = 0.0
        for lane in range(_WIDTH):
            total += lanes.crowd[j, lane]
        if j < CROWD:
            view.crowd[j] = 2 * squash(total, 4 * 1024)
        else:
            view.crowd_3d[j - CROWD] = 2 * squash(total, 4 * 1024)


@jitable
def _describe_urgent(ego: Ego, reports: Array, heard: Array, lanes: Record, view: Record) -> None:
    frame, count = ego.frame, 0
    while count < NEIGHBORS and lanes.urgent[count] != _NOBODY:
        other = reports[heard[lanes.urgent[count] % _PLACES]]
        _load(ego, other, lanes, count)
        lanes.max_speed[count], lanes.phase[count] = other.max_speed, other.phase
        x, y, z = lanes.vx[count], lanes.vy[count], lanes.vz[count]
        if x * x + y * y + z * z < REST_SPEED**2:
            x, y, _ = into(frame, math.cos(other.yaw), math.sin(other.yaw), 0.0)
        lanes.course_x[count], lanes.course_y[count] = x, y
        aim = into(frame, other.aim_x - other.x, other.aim_y - other.y, other.aim_z - other.z)
        stated = other.phase <= Phase.BLOCKED and not other.formation
        lanes.aim_x[count], lanes.aim_y[count], lanes.aim_z[count] = (
            aim if stated else (0.0, 0.0, 0.0)
        )
        count += 1
    _features(ego, view, lanes)
    if frame.squeeze:
        _aim_features(ego, lanes)
    for lane in range(count):
        for j in range(NEIGHBOR_FIELDS):
            view.neighbors[lane, j] = lanes.features[j, lane]
        for j in range(NEIGHBOR_FIELDS_3D):
            view.neighbors_3d[lane, j] = lanes.features[NEIGHBOR_FIELDS + j, lane]


@jitable
def _approach(place: Vector, vx: float, vy: float, vz: float) -> Vector:
    """The time to the closest approach, and the miss then: on the lawful side, and above."""
    (x, y, z), inverse = place, 1 / math.sqrt(vx * vx + vy * vy + vz * vz + 1e-4)
    time = -(x * vx + y * vy + z * vz) * inverse * inverse
    return time, (x * vy - y * vx) * inverse, z + vz * time


@jitable
def _nearness(aside: float, above: float, size: float) -> float:
    """2 for a miss of nothing, 1 for one of `size`, and 0 for a wide one."""
    return 2 * size * size / (size * size + aside * aside + above * above)


@jitable
def _features(ego: Ego, view: Record, lanes: Record) -> None:
    """Work out the numbers that describe the drone of each lane."""
    me, route, _, frame, _ = ego
    radius, own_size, top, accel = me.radius, me.radius + me.margin, me.max_speed, me.max_accel
    own_x, own_y, own_z, pace = view.vx * top, view.vy * top, view.vz * top, frame.pace
    own_stop = norm(own_x, own_y, own_z) / (2 * accel) + TICK
    remaining = norm(route.remaining, frame.squeeze * (route.leg_z - me.z), 0.0)
    for lane in range(_WIDTH):
        place = x, y, z = lanes.x[lane], lanes.y[lane], lanes.z[lane]
        its_x, its_y, its_z = lanes.vx[lane], lanes.vy[lane], lanes.vz[lane]
        its_radius, its_top = lanes.radius[lane], lanes.max_speed[lane]
        its_accel, age = lanes.max_accel[lane], lanes.age[lane]
        size, distance = own_size + its_radius + lanes.margin[lane], norm(x, y, z)
        inverse, speed = 1 / max(distance, 1e-6), norm(its_x, its_y, its_z)
        unit = 1 / speed if speed >= REST_SPEED else 1.0
        time, miss, over = _approach(place, its_x - own_x, its_y - own_y, its_z - own_z)
        direct_time, direct_miss, direct_over = _approach(place, its_x - pace, its_y, its_z)
        # The time that it takes to get out of each other's way.
        agility = math.sqrt(2 * size / accel) + size / top + TICK
        stop = speed / (2 * its_accel) + TICK
        blur = min(its_accel * (age + TICK), its_top) * (stop + age)
        # How near the two would come if both braked now, which is what the safety filter guards.
        stop_x, stop_y = its_x * stop - own_x * own_stop, its_y * stop - own_y * own_stop
        stop_z = its_z * stop - own_z * own_stop
        braked = passing_distance(x, y, z, stop_x, stop_y, stop_z)
        _put(lanes, lane, 0, (1.0, x * inverse, y * inverse))
        _put(lanes, lane, 3, (squash(x, 3 * size), squash(y, 3 * size)))
        _put(lanes, lane, 5, (min(2 * size * inverse, 2.0), 1 - distance / lanes.sight[lane]))
        _put(lanes, lane, 7, (2 * squash(its_x - own_x, top), 2 * squash(its_y - own_y, top)))
        course = lanes.course_x[lane] * unit, lanes.course_y[lane] * unit
        _put(lanes, lane, 9, (*course, 2 * squash(speed, top)))
        _put(lanes, lane, 12, (squash(miss, size), squash(miss, 3 * size)))
        _put(lanes, lane, 14, (squash(time, 2 * agility), squash(direct_miss, 1.5 * size)))
        left = remaining - direct_time * pace
        _put(lanes, lane, 16, (squash(direct_time, 2 * agility), squash(left, 4 * size)))
        _put(lanes, lane, 18, (_contrast(its_radius, radius), _contrast(its_top, top)))
        _put(lanes, lane, 20, (squash(age, 0.5), squash(blur, size)))
        _put(lanes, lane, 22, (squash(x + stop_x, 2 * size), squash(y + stop_y, 2 * size)))
        _put(lanes, lane, 24, (min(2 * (size + 2 * blur) / max(braked, 1e-6), 2.5),))
        idle = 1.0 if lanes.phase[lane] >= Phase.HOVER.value else 0.0
        unyielding = 1.0 if lanes.phase[lane] == Phase.UNYIELDING.value else 0.0
        _put(lanes, lane, 25, (_contrast(its_accel, accel), idle, unyielding))
        _put(
            lanes, lane, 28, (2 * z * inverse, 2 * squash(z, size), 2 * squash(its_z - own_z, top))
        )
        _put(lanes, lane, 31, (2 * squash(over, size), 2 * squash(direct_over, 1.5 * size)))
        _put(lanes, lane, 33, (2 * squash(z + stop_z, size), _nearness(miss, over, size)))
        _put(lanes, lane, 35, (_nearness(direct_miss, direct_over, size),))


@jitable
def _aim_features(ego: Ego, lanes: Record) -> None:
    """Add where each lane's drone is going, and the miss if both flew straight at their aims."""
    own_size, pace = ego.me.radius + ego.me.margin, ego.frame.pace
    for lane in range(_WIDTH):
        place = lanes.x[lane], lanes.y[lane], lanes.z[lane]
        x, y, z = lanes.aim_x[lane], lanes.aim_y[lane], lanes.aim_z[lane]
        size, distance = own_size + lanes.radius[lane] + lanes.margin[lane], norm(x, y, z)
        unit, top = 1 / (distance + size / 2), lanes.max_speed[lane]
        x, y, z = x * unit, y * unit, z * unit
        time, miss, over = _approach(place, x * top - pace, y * top, z * top)
        due = 1.0 if time > 0 else 0.0
        _put(lanes, lane, 36, (x, y, z, squash(distance, 4 * size)))
        _put(lanes, lane, 40, (2 * due * squash(miss, size), 2 * due * squash(over, size)))
        _put(lanes, lane, 42, (due * _nearness(miss, over, size),))
        _put(lanes, lane, 43, (squash(distance - time * top, 2 * size),))


@jitable
def _contrast(its: float, own: float) -> float:
    return (its - own) / (its + own)


@jitable
def _put(lanes: Record, lane: int, first: int, values: tuple[float, ...]) -> None:
    """Write features from `first` on: a few at a time, or the loop would not be unrolled."""
    for j in range(len(values)):
        lanes.features[first + j, lane] = values[j]

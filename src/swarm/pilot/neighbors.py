"""The observation's account of other drones: the crowd, the most urgent few, and their cells.

Neighbors are worked on `_WIDTH` at a time, by loops that compile to vector instructions. For that,
such a loop must touch no memory but the `LANES` record, and call nothing but arithmetic.
"""

import math
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.layout import CELL, CROWD, GRID, NEIGHBOR_FIELDS, NEIGHBORS
from swarm.pilot.traffic import is_silent
from swarm.world.kinematics import clamp, look_ahead, norm, passing_distance
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record
from swarm.world.settings import Settings

MIDDLE = GRID // 2

_WIDTH = 8
_NOBODY = 2**63 - 1
_PLACES = 2**17  # more than the drones that one can hear

LANES = np.dtype(
    [
        # Each lane's drone: its place, velocity and course in the waypoint frame, and its report.
        *((name, "f8", (_WIDTH,)) for name in ("x", "y", "vx", "vy", "course_x", "course_y")),
        *((name, "f8", (_WIDTH,)) for name in ("radius", "margin", "max_speed", "max_accel")),
        *((name, "f8", (_WIDTH,)) for name in ("age", "phase", "sight")),
        # Sorts by urgency, then by rank, and ends in the drone's place among those heard.
        ("key", "i8", (_WIDTH,)),
        ("urgent", "i8", (_WIDTH,)),  # the lowest keys so far, in order
        ("crowd", "f8", (CROWD, _WIDTH)),
        ("features", "f8", (NEIGHBOR_FIELDS, _WIDTH)),
    ]
)
"""Scratch space for `describe_neighbors`."""


class Ego(NamedTuple):
    """The drone that observes: its REPORT, ROUTE and TRACKING, the traffic side and the time."""

    me: Record
    route: Record
    tracking: Record
    side: float
    now: float


@kernel
def turned(x: float, y: float, ahead_x: float, ahead_y: float, side: float) -> tuple[float, float]:
    """A vector in the frame whose x is `ahead`, mirrored if `side` is -1."""
    return x * ahead_x + y * ahead_y, side * (y * ahead_x - x * ahead_y)


@kernel
def squash(value: float, scale: float) -> float:
    """`value` in units of `scale`, bent to lie within (-1, 1)."""
    return value / (scale + abs(value))


@kernel
def describe_neighbors(
    ego: Ego, reports: Array, heard: Array, settings: Settings, lanes: Record, view: Record
) -> None:
    """Fill in `view` from the rows `heard` of `reports`. Its own velocity must be there already."""
    me, route, _, _, now = ego
    for lane in range(_WIDTH):
        lanes.urgent[lane] = _NOBODY
        for j in range(CROWD):
            lanes.crowd[j, lane] = 0.0
    lane = 0
    for place in range(len(heard)):
        other = reports[heard[place]]
        if other.phase == Phase.LANDED or is_silent(other, now, settings):
            continue
        dx, dy = _load(ego, other, lanes, lane)
        square, apart = dx * dx + dy * dy, max(settings.layer_height, me.radius + other.radius)
        if square > lanes.sight[lane] ** 2 or abs(other.z - me.z) > apart:
            continue
        if square < (1.5 * (MIDDLE + 1) * CELL * me.radius + other.radius) ** 2:
            _mark(ego, dx, dy, other.radius, view)
        lanes.key[lane] = other.rank // _PLACES * _PLACES + place
        lane = (lane + 1) % _WIDTH
        if lane == 0:
            _weigh(me, route, view, lanes, _WIDTH)
    if lane:
        _weigh(me, route, view, lanes, lane)
    if lanes.urgent[0] != _NOBODY:
        _sum_up(lanes, view)
        _describe_urgent(ego, reports, heard, lanes, view)


@kernel
def _load(ego: Ego, other: Record, lanes: Record, lane: int) -> tuple[float, float]:
    """Put a report in a lane, brought up to `now`. Returns its offset in the world frame."""
    me, route, _, side, now = ego
    age = max(now - other.stamp, 0.0)
    dx, dy = other.x + other.vx * age - me.x, other.y + other.vy * age - me.y
    lanes.x[lane], lanes.y[lane] = turned(dx, dy, route.dir_x, route.dir_y, side)
    lanes.vx[lane], lanes.vy[lane] = turned(other.vx, other.vy, route.dir_x, route.dir_y, side)
    lanes.radius[lane], lanes.margin[lane] = other.radius, other.margin
    lanes.sight[lane] = route.look + look_ahead(other.radius, other.max_speed, other.max_accel)
    lanes.age[lane] = age
    return dx, dy


@kernel
def _mark(ego: Ego, dx: float, dy: float, radius: float, view: Record) -> None:
    """Mark the grid cells that a neighbor covers as moving obstacles."""
    cell = CELL * ego.me.radius
    x, y = turned(dx / cell, dy / cell, ego.tracking.course_x, ego.tracking.course_y, ego.side)
    x, y, reach = x + MIDDLE, y + MIDDLE, max(radius / cell, 0.71)
    for row in range(max(math.ceil(x - reach), 0), min(math.floor(x + reach) + 1, GRID)):
        for column in range(max(math.ceil(y - reach), 0), min(math.floor(y + reach) + 1, GRID)):
            if (row - x) ** 2 + (column - y) ** 2 <= reach * reach and view.grid[row, column] == 0:
                view.grid[row, column] = 0.5


@kernel
def _weigh(me: Record, route: Record, view: Record, lanes: Record, count: int) -> None:
    """Rate the urgency of the first `count` lanes, and add them to the summary of the crowd."""
    own_size, top, horizon = me.radius + me.margin, me.max_speed, 2 * route.look / me.max_speed
    # Judged halfway between the present velocity and the wanted one, since either may be flown.
    own_x, own_y = (view.vx * top + route.pace) / 2, view.vy * top / 2
    grain = 2**16 / me.radius
    for lane in range(_WIDTH):
        x, y = lanes.x[lane], lanes.y[lane]
        size, distance = own_size + lanes.radius[lane] + lanes.margin[lane], norm(x, y, 0.0)
        vx, vy = lanes.vx[lane] - own_x, lanes.vy[lane] - own_y
        time = clamp(-(x * vx + y * vy) / (vx * vx + vy * vy + 1e-4), 0.0, horizon)
        miss = norm(x + vx * time, y + vy * time, 0.0)
        urgency = clamp(grain * (0.75 * miss + 0.25 * distance - size), -2e9, 2e9)
        lanes.key[lane] += np.int64(np.int32(urgency)) * 2**32
        fade = 1 - distance / lanes.sight[lane]
        wide = fade * size / (size + 0.05 * distance)
        close = max(1 - distance / (6 * size), 0.0) * 4
        threat = 18 * fade * size * size / (9 * size * size + miss * miss) if time > 0 else 0.0
        inverse = 1 / max(distance, 1e-6)
        flow = squash(lanes.vx[lane], top), squash(lanes.vy[lane], top)
        values = (1.0, x * inverse, y * inverse, *flow)
        _add(lanes, lane, 0, wide if lane < count else 0.0, values)
        _add(lanes, lane, 5, close if lane < count else 0.0, values)
        _add(lanes, lane, 10, threat if lane < count else 0.0, values)
    for lane in range(count):
        key = lanes.key[lane]
        for k in range(NEIGHBORS):
            lanes.urgent[k], key = min(lanes.urgent[k], key), max(lanes.urgent[k], key)


@kernel
def _add(lanes: Record, lane: int, first: int, weight: float, values: tuple[float, ...]) -> None:
    # Whole 1024ths add up exactly, so the order in which drones were heard changes nothing.
    for j in range(5):
        lanes.crowd[first + j, lane] += np.rint(1024 * weight * values[j])


@kernel
def _sum_up(lanes: Record, view: Record) -> None:
    for j in range(CROWD):
        total = 0.0
        for lane in range(_WIDTH):
            total += lanes.crowd[j, lane]
        view.crowd[j] = 2 * squash(total, 4 * 1024)


@kernel
def _describe_urgent(ego: Ego, reports: Array, heard: Array, lanes: Record, view: Record) -> None:
    me, route, side, count = ego.me, ego.route, ego.side, 0
    while count < NEIGHBORS and lanes.urgent[count] != _NOBODY:
        other = reports[heard[lanes.urgent[count] % _PLACES]]
        _load(ego, other, lanes, count)
        lanes.max_speed[count], lanes.max_accel[count] = other.max_speed, other.max_accel
        lanes.phase[count] = other.phase
        x, y = other.vx, other.vy
        if x * x + y * y < REST_SPEED**2:
            x, y = math.cos(other.yaw), math.sin(other.yaw)
        course = turned(x, y, route.dir_x, route.dir_y, side)
        lanes.course_x[count], lanes.course_y[count] = course
        count += 1
    _features(me, route, view, lanes)
    for lane in range(count):
        for j in range(NEIGHBOR_FIELDS):
            view.neighbors[lane, j] = lanes.features[j, lane]


@kernel
def _approach(x: float, y: float, vx: float, vy: float) -> tuple[float, float]:
    """The time to closest approach, and the miss distance: positive on the lawful side."""
    inverse = 1 / math.sqrt(vx * vx + vy * vy + 1e-4)
    return -(x * vx + y * vy) * inverse * inverse, (x * vy - y * vx) * inverse


@kernel
def _features(me: Record, route: Record, view: Record, lanes: Record) -> None:
    """Work out the numbers that describe the drone of each lane."""
    radius, own_size, top, accel = me.radius, me.radius + me.margin, me.max_speed, me.max_accel
    own_x, own_y, pace, remaining = view.vx * top, view.vy * top, route.pace, route.remaining
    own_stop = norm(own_x, own_y, 0.0) / (2 * accel) + TICK
    for lane in range(_WIDTH):
        x, y, its_x, its_y = lanes.x[lane], lanes.y[lane], lanes.vx[lane], lanes.vy[lane]
        its_radius, its_top = lanes.radius[lane], lanes.max_speed[lane]
        its_accel, age = lanes.max_accel[lane], lanes.age[lane]
        size, distance = own_size + its_radius + lanes.margin[lane], norm(x, y, 0.0)
        inverse, speed = 1 / max(distance, 1e-6), norm(its_x, its_y, 0.0)
        unit = 1 / speed if speed >= REST_SPEED else 1.0
        time, miss = _approach(x, y, its_x - own_x, its_y - own_y)
        direct_time, direct_miss = _approach(x, y, its_x - pace, its_y)
        # The time that it takes to get out of each other's way.
        agility = math.sqrt(2 * size / accel) + size / top + TICK
        stop = speed / (2 * its_accel) + TICK
        blur = min(its_accel * (age + TICK), its_top) * (stop + age)
        # How near the two would come if both braked now, which is what the safety filter guards.
        stop_x, stop_y = its_x * stop - own_x * own_stop, its_y * stop - own_y * own_stop
        braked = passing_distance(x, y, 0.0, stop_x, stop_y, 0.0)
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


@kernel
def _contrast(its: float, own: float) -> float:
    return (its - own) / (its + own)


@kernel
def _put(lanes: Record, lane: int, first: int, values: tuple[float, ...]) -> None:
    """Write features from `first` on: a few at a time, or the loop would not be unrolled."""
    for j in range(len(values)):
        lanes.features[first + j, lane] = values[j]

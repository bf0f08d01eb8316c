"""Brings a drone to rest short of a goal that it cannot have yet, and names who is in the way.

Drones that share a goal queue for it, the nearest first. A drone also waits if a silent one cuts
it off from its goal, or if one that does not make way stands there.
"""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import free_run
from swarm.pilot.context import NOBODY, Context, Intent, Reason, steer, velocity_of
from swarm.pilot.lost_peer_zones import off_zone
from swarm.pilot.progress import arrival_tolerance
from swarm.pilot.safety.separation import apart, separation
from swarm.pilot.traffic import Traffic, heard_by, is_silent, joint_size
from swarm.world.kinematics import approach_speed, limited, norm, position_of
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record, record
from swarm.world.settings import Settings

GAP = 1.1  # times the room that two need: how far from another a drone stops
QUEUE_STEP = 0.5  # times that gap: how much further out each next place in a queue is
NEAR = 3.0  # times that gap: from here on, it flies straight to its place
GIVE_UP_AFTER = 20.0  # s for which it asks one that stands still on its goal to leave
SLANT = math.radians(50)  # to the lawful side, as on a roundabout, on the way to its place
BRAKING = 0.7  # of its acceleration

# For how long one on its goal has ignored it, the rank of the drone in its way, and its urgency.
WAIT = record("ignored", "blocker urgent")


class GoalWait:
    """The `Behavior` that waits for a goal. `state` holds WAIT records."""

    def __init__(self, count: int) -> None:
        self.state = np.zeros(count, WAIT)
        self.state["blocker"] = NOBODY

    def __call__(self, context: Context, intent: Intent) -> None:
        """See `Behavior`."""
        _wait(context, intent, self.state)


@kernel
def _wait(context: Context, intent: Intent, state: Array) -> None:
    for i in _contested(context.own, context.routes, context.traffic, context.settings, state):
        route, wait = context.routes[i], state[i]
        (row, ahead), slant = _fixed_blocker(context, i, wait), 0.0
        if row == NOBODY and route.last_leg and not wait.urgent:
            (row, ahead), slant = _queue(context, i), -context.settings.side * SLANT
        if row != NOBODY:
            _stop_short(context, intent, i, context.traffic.reports[row], ahead, slant, wait)


@jitable
def _resting_gap(me: Record, other: Record, settings: Settings) -> float:
    """About how near, in m, the safety filter lets a drone come to another that is at rest."""
    unknown = max(settings.delay, settings.listen / 2) + 2 * TICK  # s
    return joint_size(me, other) + other.max_accel * unknown**2


@jitable
def _contested(
    own: Array, routes: Array, traffic: Traffic, settings: Settings, state: Array
) -> Array:
    """The rows of the drones that may have to wait, by a quick test. The others' waits end."""
    rows, count = np.empty(len(own), np.int64), 0
    for i in range(len(own)):
        me, route, contested = own[i], routes[i], routes[i].cut_off != 0
        if route.remaining < 2 * route.look and route.corner + 1 == route.corners:
            for row in heard_by(traffic, i):
                other = traffic.reports[row]
                aim = max(abs(other.aim_x - route.target_x), abs(other.aim_y - route.target_y))
                place = max(abs(other.x - route.target_x), abs(other.y - route.target_y))
                contested |= min(aim, place) < _resting_gap(me, other, settings)
        state[i].blocker = NOBODY
        if contested and me.phase <= Phase.HOVER and not me.formation:
            rows[count], count = i, count + 1
        else:
            state[i].ignored = 0.0
    return rows[:count]


@jitable
def _fixed_blocker(context: Context, i: int, wait: Record) -> tuple[int, float]:
    """The row of a drone that will not leave, and how far, in m, drone `i` may yet fly."""
    me, route, settings = context.own[i], context.routes[i], context.settings
    ignored, wait.ignored = wait.ignored, 0.0
    for row in heard_by(context.traffic, i):
        other = context.traffic.reports[row]
        if route.cut_off and other.rank == route.zone_rank:
            gap = GAP * _resting_gap(me, other, settings)
            return row, max(off_zone(other, me.x, me.y, context.now, settings) - gap, 0.0)
        if other.phase == Phase.LANDED:
            continue
        shape = separation(me, other)
        off = apart(
            shape, other.x - route.target_x, other.y - route.target_y, other.z - route.leg_z
        )
        still = norm(other.vx, other.vy, other.vz) < REST_SPEED
        if still and off < joint_size(me, other) - arrival_tolerance(settings):
            wait.ignored = 0.0 if wait.urgent else ignored + TICK * (me.phase == Phase.BLOCKED)
            if wait.ignored > GIVE_UP_AFTER or other.phase == Phase.UNYIELDING:
                distance = apart(shape, other.x - me.x, other.y - me.y, other.z - me.z)
                return row, max(distance - GAP * _resting_gap(me, other, settings), 0.0)
    return NOBODY, 0.0


@jitable
def _queue(context: Context, i: int) -> tuple[int, float]:
    """The row of the first in the queue, and how far, in m, drone `i` is from its own place.

    Two that can both be within tolerance of their goals do not queue until they hover.
    """
    me, route, settings = context.own[i], context.routes[i], context.settings
    tolerance, rise = arrival_tolerance(settings), route.leg_z - me.z
    distance = norm(route.remaining, rise, 0.0)
    arrived = context.progress[i].arrived != 0 and not settings.lands
    first, nearest, before, standoff = NOBODY, (math.inf, 0), 0, 0.0
    for row in heard_by(context.traffic, i):
        other = context.traffic.reports[row]
        x, y = other.aim_x - route.target_x, other.aim_y - route.target_y
        size = _resting_gap(me, other, settings) if arrived else joint_size(me, other)
        if abs(x) >= size or other.phase > Phase.HOVER or other.formation:
            continue
        shape = separation(me, other)
        offset, level = (
            apart(shape, x, y, other.z - route.leg_z),
            apart(shape, 0.0, 0.0, rise) < size,
        )
        offset = max(offset, apart(shape, x, y, other.aim_z - route.leg_z))
        shared = offset < size - (0.0 if arrived else 2 * tolerance) and abs(other.vz) < REST_SPEED
        if not shared or is_silent(other, context.now, settings):
            continue
        age = max(context.now - other.stamp, 0.0)
        x, y = other.aim_x - other.x - other.vx * age, other.aim_y - other.y - other.vy * age
        place = (norm(x, y, 0.0), other.rank)
        sooner = place < (route.remaining, me.rank) if level else other.phase == Phase.HOVER
        way = (x, y, route.leg_z - other.z)
        if sooner and free_run(context.field, position_of(other), way, 0.1 * me.radius, 0.0) == 1:
            gap, before = GAP * _resting_gap(me, other, settings), before + 1
            standoff = max(standoff, gap * (1 + QUEUE_STEP * (before - 1)) - offset)
        elif not arrived:
            continue
        if place < nearest:
            first, nearest = row, place
    if not before or (arrived and distance < tolerance):
        return first, distance
    # Only one that leaves the first no room backs out.
    crowding = distance < joint_size(me, context.traffic.reports[first]) < standoff
    return first, distance - standoff if crowding else max(distance - standoff, 0.0)


@jitable
def _stop_short(
    context: Context,
    intent: Intent,
    i: int,
    blocker: Record,
    ahead: float,
    slant: float,
    wait: Record,
) -> None:
    """Slow drone `i` so that it stops `ahead` m on, or behind whoever is already there."""
    me, route = context.own[i], context.routes[i]
    gap = GAP * _resting_gap(me, blocker, context.settings)
    wanted, near = norm(route.pace, route.climb, 0.0), ahead < NEAR * gap
    slant = slant if 0 < ahead < route.remaining - gap / 2 else 0.0
    cos, sin = math.cos(slant), math.sin(slant)
    way = (route.dir_x * cos - route.dir_y * sin, route.dir_y * cos + route.dir_x * sin, 0.0)
    if wanted > 0:
        way = (way[0] * route.pace / wanted, way[1] * route.pace / wanted, route.climb / wanted)
    if near and ahead > 0:
        ahead = min(ahead, _free_ahead(context, i, way))
    speed = approach_speed(max(abs(ahead) - 0.05 * me.radius, 0.0), BRAKING * me.max_accel)
    distance = norm(route.leg_x - me.x, route.leg_y - me.y, route.leg_z - me.z)
    there = context.progress[i].arrived and distance < context.settings.tolerance
    if ahead > 0 and (speed > wanted or ahead >= distance):
        return
    w = velocity_of(intent, i)
    if near:
        speed = math.copysign(min(speed, me.max_speed), ahead)
        w = (speed * way[0], speed * way[1], speed * way[2])
    steer(
        intent, i, limited(w[0], w[1], w[2], abs(speed)), Reason.NONE if there else Reason.WAITING
    )
    intent.waiting[i], wait.blocker = True, NOBODY if there else blocker.rank


@jitable
def _free_ahead(context: Context, i: int, way: tuple[float, float, float]) -> float:
    """How far, in m, drone `i` can go along `way` and stay clear of where the others would stop."""
    me, free = context.own[i], math.inf
    for row in heard_by(context.traffic, i):
        other = context.traffic.reports[row]
        if other.phase == Phase.LANDED or is_silent(other, context.now, context.settings):
            continue
        time = norm(other.vx, other.vy, other.vz) / (2 * other.max_accel)
        x, y = other.x + other.vx * time - me.x, other.y + other.vy * time - me.y
        z = other.z + other.vz * time - me.z
        along, gap = x * way[0] + y * way[1] + z * way[2], _resting_gap(me, other, context.settings)
        depth = (GAP * gap) ** 2 - (x * x + y * y + z * z - along * along)
        if along > 0 and depth > 0:
            free = min(free, max(along - math.sqrt(depth), 0.0))
    return free

"""Keeps a drone able to stop within the part of its map that has been seen."""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import (
    FAR,
    SLACK,
    DistanceField,
    clearance,
    free_run,
    own_clearance,
)
from swarm.pilot.context import Context, Intent, Reason, steer
from swarm.pilot.safety.envelope import coasting
from swarm.pilot.safety.filter import filter_commands
from swarm.planning.route import lowest
from swarm.world.kinematics import approach_speed, clamp, moved, norm, position_of
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record

REACH = 3.0  # times its size: how far a drone creeps through unseen cells to get out of them
STEPS, DIRECTIONS = 24, 32  # of the places that it considers


def filter_within(
    seen: DistanceField, headroom: Array | None, context: Context, intent: Intent
) -> Array:
    """Run the filter on `seen`, the map with its unseen cells as obstacles.

    A drone that already stands in such cells creeps to seen space if some is near, or else waits.
    Returns which drones were kept from climbing or sinking, for want of `headroom`.
    """
    level = np.zeros(len(context.own), bool)
    if headroom is not None:
        floor, ceiling = _limit_climbs(headroom, context, intent, level)
        context = context._replace(
            settings=context.settings._replace(z0=floor, z1=ceiling, layered=False)
        )
    creeping = Intent(*map(np.copy, intent))
    inside = _creep_out(seen, context, creeping)
    filter_commands(context._replace(field=seen), intent)
    _blame_unseen(seen, context, intent)
    if inside.any():
        filter_commands(context, creeping)
        for kept, found in zip(intent, creeping, strict=True):
            kept[inside] = found[inside]
    intent.reasons[level & np.isin(intent.reasons, (Reason.NONE, Reason.FENCE))] = (
        Reason.UNSEEN.value
    )
    return level


@kernel
def _limit_climbs(
    headroom: Array, context: Context, intent: Intent, limited: Array
) -> tuple[float, float]:
    """Slow each climb that would end in unseen space. Returns a fence's floor and ceiling for it.

    Any sensor is trusted for one reach of height, so a drone may settle at a goal's within that.
    """
    floor, ceiling = -math.inf, context.settings.z1
    for i in range(len(limited)):
        me, route, w = context.own[i], context.routes[i], intent.velocities[i]
        size, speed = me.radius + me.margin, norm(me.vx, me.vy, me.vz) + me.max_accel * TICK
        time = coasting(speed, me.max_accel * TICK, math.inf) + context.settings.reaction
        low, high = _headroom(headroom, me, (me.vx * time, me.vy * time))
        low, high = min(low + size, me.z), max(high - size, me.z)
        if abs(route.leg_z - me.z) < size:
            low, high = min(low, route.leg_z - me.margin), max(high, route.leg_z + me.margin)
        most = approach_speed(min(high - me.z if w[2] > 0 else me.z - low, FAR), me.max_accel / 2)
        limited[i] = abs(w[2]) > most + REST_SPEED / 4
        w[2] = clamp(w[2], -most, most)
        floor = max(floor, max(low, lowest(me, route, context.settings)) - me.margin)
        ceiling = min(ceiling, high + me.margin)
    return floor, ceiling


@jitable
def _headroom(boxes: Array, me: Record, path: tuple[float, float]) -> tuple[float, float]:
    """The heights between which all is free, under a drone that flies on along `path`."""
    low, high, size = -math.inf, math.inf, me.radius + me.margin
    steps = int(2 * norm(path[0], path[1], 0.0) / size) + 1
    for step in range(steps + 1):
        x, y = me.x + path[0] * step / steps, me.y + path[1] * step / steps
        for box in boxes:
            if (box[4] > low or box[5] < high) and box[1] - size < y < box[3] + size:
                gap = norm(x - clamp(x, box[0], box[2]), y - clamp(y, box[1], box[3]), 0.0)
                if gap < size:
                    low, high = max(low, box[4]), min(high, box[5])
    return low, high


@kernel
def _creep_out(seen: DistanceField, context: Context, intent: Intent) -> Array:
    """Steer the drones that want to move and overlap unseen cells. Returns which those are."""
    inside = np.zeros(len(context.own), np.bool_)
    for i in range(len(inside)):
        me, w = context.own[i], intent.velocities[i]
        size, room = SLACK * (me.radius + me.margin), own_clearance(seen, me)
        inside[i] = room < min(size, own_clearance(context.field, me))
        inside[i] &= me.phase < Phase.UNYIELDING and norm(w[0], w[1], 0.0) > REST_SPEED / 4
        if inside[i]:
            x, y = _way_out(seen, context.field, me, size)
            speed = min(me.max_accel * TICK, me.max_speed)
            steer(intent, i, (speed * x, speed * y, w[2]), Reason.UNSEEN)
    return inside


@jitable
def _way_out(
    seen: DistanceField, field: DistanceField, me: Record, size: float
) -> tuple[float, float]:
    """The direction of the nearest seen place at which a disc fits; zero if none is in reach."""
    for step in range(1, STEPS + 1):
        reach, most, way = REACH * size * step / STEPS, 1.01 * size, (0.0, 0.0)
        for k in range(DIRECTIONS):
            ux, uy = math.cos(2 * math.pi * k / DIRECTIONS), math.sin(2 * math.pi * k / DIRECTIONS)
            here, move = position_of(me), (reach * ux, reach * uy, 0.0)
            room = clearance(seen, moved(here, move, 1.0), me.height_margin)
            if room > most and free_run(field, here, move, size / 2, 0.0) == 1:
                most, way = room, (ux, uy)
        if way != (0.0, 0.0):
            return way
    return 0.0, 0.0


@kernel
def _blame_unseen(seen: DistanceField, context: Context, intent: Intent) -> None:
    """Tell the drones that unseen cells hold back from those that an obstacle does."""
    for i in range(len(context.own)):
        me = context.own[i]
        if intent.reasons[i] == Reason.OBSTACLE:
            time = coasting(norm(me.vx, me.vy, 0.0), me.max_accel * TICK, math.inf)
            end, margin = moved(position_of(me), (me.vx, me.vy, me.vz), time), me.height_margin
            if clearance(seen, end, margin) < clearance(context.field, end, margin):
                intent.reasons[i] = Reason.UNSEEN.value

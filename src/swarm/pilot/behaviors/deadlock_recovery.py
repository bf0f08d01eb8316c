"""Clears jams: drones part when too close, make way for a blocked one, and back off when wedged."""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import FAR, own_clearance
from swarm.pilot.context import NOBODY, Context, Intent, Reason, steer, velocity_of
from swarm.pilot.lost_peer_zones import off_zone
from swarm.pilot.safety.separation import apart, height_scale, separation
from swarm.pilot.traffic import elbow_room, heard_by, is_silent, joint_size
from swarm.planning.route import route_velocity
from swarm.world.kinematics import Vector, approach_speed, clamp, dot, moved, norm, scaled
from swarm.world.records import TICK, Array, Phase, Record
from swarm.world.settings import Settings

PUSH_AFTER = 4.0  # s without progress, after which a drone follows its route, through the filter
PUSH_CYCLE = 8.0  # s; it takes turns with the guidance, in case either is what is stuck
BACK_OFF_AFTER = 12.0  # s, after which it now and then backs off from all its neighbors
BACK_OFF = 2.0  # s; how long for
CROWD = 5.0  # times the room that two need: how far from a blocked drone idle ones spread out
SPREAD = 8.0  # s for which they do
SPELLS = 4  # after which they take it to have broken down


@kernel
def make_way(context: Context, intent: Intent) -> None:
    """The `Behavior` that leaves a neighbor that is too close, or a blocked one's lane."""
    for i in range(len(context.own)):
        me, route, progress = context.own[i], context.routes[i], context.progress[i]
        if me.phase >= Phase.UNYIELDING:
            continue
        pushing = (progress.stuck - PUSH_AFTER) % PUSH_CYCLE < PUSH_CYCLE / 2
        if me.phase == Phase.BLOCKED and pushing and not intent.waiting[i]:
            w = route_velocity(route)
            steer(intent, i, w, Reason.NONE)
        w, slow = velocity_of(intent, i), _slow_speed(me)
        away, aside, cause = _pushes(context, i, intent.waiting[i])
        level = (0.0, 0.0, w[2] if context.settings.layered else 0.0)
        if norm(*away):
            steer(intent, i, moved(level, away, 0.5 * slow / norm(*away)), Reason.TOO_CLOSE, cause)
        elif norm(*aside) and not (me.ticket and intent.reasons[i] == Reason.MAKING_WAY):
            keep = max(1 - 4 * norm(*aside), 0.0) * min(1.0, slow / max(norm(*w), 1e-9))
            w = moved(level, moved(w, level, -1.0), keep)
            w = moved(w, aside, slow * min(2.0, 1 / norm(*aside)))
            steer(intent, i, w, Reason.MAKING_WAY, cause)


@jitable
def _pushes(context: Context, i: int, waiting: bool) -> tuple[Vector, Vector, int]:
    """The way from those too close, the way out of blocked ones' lanes, and the nearest of them."""
    now, settings, traffic, me = context.now, context.settings, context.traffic, context.own[i]
    away = aside = (0.0, 0.0, 0.0)
    heard, nearest = heard_by(traffic, i), (math.inf, NOBODY)
    for row in heard:
        other = traffic.reports[row]
        age = max(now - other.stamp, 0.0)
        x, y = me.x - other.x - other.vx * age, me.y - other.y - other.vy * age
        if other.phase != Phase.BLOCKED and x * x + y * y >= joint_size(me, other) ** 2:
            continue
        if other.phase == Phase.LANDED or is_silent(other, now, settings):
            continue
        shape, z, push = separation(me, other), me.z - other.z - other.vz * age, (0.0, 0.0, 0.0)
        place, distance = (x, y, z * height_scale(shape)), apart(shape, x, y, z)
        if distance < shape.size:
            push = scaled(place, 1 / max(norm(*place), 1e-9))
            away = moved(away, push, 1.0)
        elif _owes_way(me, context.progress[i], other, waiting):
            room = _off_zones(me, traffic.reports, heard, now, settings)
            hemmed = min(room, own_clearance(context.field, me)) < 1.5 * (me.radius + me.margin)
            lane = elbow_room(me, other, settings)
            push = _step_aside(other, place, height_scale(shape), lane, settings.side, hemmed)
            aside = moved(aside, push, 1.0)
        if norm(*push) and distance < nearest[0]:
            nearest = (distance, other.rank)
    up = 0.0 if settings.layered else 1.0
    return (away[0], away[1], up * away[2]), (aside[0], aside[1], up * aside[2]), nearest[1]


class BackOff:
    """The `Behavior` that now and then takes a wedged drone straight away from its neighbors.

    Idle drones also spread out if they pen a blocked one against a silent drone's zone. `state`
    holds the s for which each has done that.
    """

    def __init__(self, count: int) -> None:
        self.state = np.zeros(count)

    def __call__(self, context: Context, intent: Intent) -> None:
        """See `Behavior`."""
        _back_off(context, intent, self.state)


@kernel
def _back_off(context: Context, intent: Intent, penning: Array) -> None:
    now, settings, traffic = context.now, context.settings, context.traffic
    for i in range(len(context.own)):
        me, overdue = context.own[i], context.progress[i].stuck - BACK_OFF_AFTER
        idle = me.phase == Phase.HOVER or intent.waiting[i] or context.progress[i].arrived != 0
        if me.formation or me.phase > Phase.HOVER:
            continue
        if penning[i] or (idle and now % 1 < TICK):  # once a second is often enough to begin
            pens = idle and _pens(me, traffic.reports, heard_by(traffic, i), now, settings)
            penning[i] = penning[i] + TICK if pens else 0.0
        period = 9 + me.rank % 64 / 16  # s; its own, so that no two drones keep in step
        wedged = me.phase <= Phase.BLOCKED and not intent.waiting[i] and overdue > 0
        spell, time = divmod(penning[i], BACK_OFF_AFTER + SPREAD)
        if not (wedged and overdue % period < BACK_OFF) and (
            time < BACK_OFF_AFTER or spell >= SPELLS
        ):
            continue
        x, y, z = _away(me, traffic.reports, heard_by(traffic, i), settings)
        z = z if context.routes[i].climb or not settings.layered else 0.0
        if x or y or z:
            scale = _slow_speed(me) / norm(x, y, z)
            steer(intent, i, (scale * x, scale * y, scale * z), Reason.MAKING_WAY)


@jitable
def _pens(me: Record, reports: Array, heard: Array, now: float, settings: Settings) -> bool:
    """Whether both a silent drone and a blocked one are near."""
    silent = blocked = False
    for row in heard:
        other = reports[row]
        if is_silent(other, now, settings):
            silent |= other.phase != Phase.LANDED
        elif other.phase == Phase.BLOCKED:
            gap = apart(separation(me, other), me.x - other.x, me.y - other.y, me.z - other.z)
            blocked |= gap < CROWD * elbow_room(me, other, settings)
    return silent and blocked


@jitable
def _off_zones(me: Record, reports: Array, heard: Array, now: float, settings: Settings) -> float:
    """How far, in m, a drone is from the nearest place where it could touch a silent one."""
    room = FAR
    for row in heard:
        other = reports[row]
        if is_silent(other, now, settings) and other.phase != Phase.LANDED:
            size = other.radius + other.margin
            room = min(room, off_zone(other, me.x, me.y, now, settings) - size)
    return room


@jitable
def _away(me: Record, reports: Array, heard: Array, settings: Settings) -> Vector:
    x = y = z = 0.0
    for row in heard:
        other = reports[row]
        dx, dy, dz = me.x - other.x, me.y - other.y, me.z - other.z
        distance = max(apart(separation(me, other), dx, dy, dz), 1e-9)
        weight = max(1.5 * elbow_room(me, other, settings) / distance - 1, 0.0) / distance
        if other.phase != Phase.LANDED:
            x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
    return x, y, z


@jitable
def _slow_speed(me: Record) -> float:
    return min(me.max_speed, approach_speed(me.radius, me.max_accel))


@jitable
def _owes_way(me: Record, progress: Record, other: Record, waiting: bool) -> bool:
    """Idle drones yield to a blocked one; in a long stand-off, so does the one of higher rank."""
    if other.phase != Phase.BLOCKED:
        return False
    idle = me.phase >= Phase.HOVER or (progress.arrived != 0 and me.phase != Phase.BLOCKED)
    return idle or waiting or (progress.stuck > PUSH_AFTER and me.rank > other.rank)


@jitable
def _step_aside(
    other: Record, place: Vector, scale: float, size: float, side: float, hemmed: bool
) -> Vector:
    """A push, of length 0 to 1, out of the lane ahead of `other`, from which we are at `place`.

    Heights are times `scale`.
    """
    aim = (other.aim_x - other.x, other.aim_y - other.y, scale * (other.aim_z - other.z))
    length = max(norm(*aim), 1e-9)
    ahead, length = scaled(aim, 1 / length), min(length, 2 * size)
    along = clamp(dot(place, ahead), 0.0, length)
    # The lane is laid a little to the lawful side, so that a drone dead ahead has a way to go.
    off = moved(
        moved(place, ahead, -along), (-ahead[1] + ahead[2], ahead[0], 0.0), 0.1 * size * side
    )
    gap = max(norm(*off), 1e-9)
    urge = clamp(2 - gap / size, 0.0, 1.0)
    # Hemmed in by a wall, as in a doorway, it has to go on ahead until there is room.
    sideways, onward = (0.5, 1.0) if hemmed and along > 0 else (1.0, 0.0)
    push = moved(scaled(off, urge * sideways / gap), ahead, urge * onward)
    return moved(push, place, 0.5 * urge / max(norm(*place), 1e-9))

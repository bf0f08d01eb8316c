"""Clears jams: drones part when too close, make way for a blocked one, and back off when wedged."""

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import FAR, own_clearance
from swarm.pilot.context import Context, Intent, Reason, steer, velocity_of
from swarm.pilot.lost_peer_zones import off_zone
from swarm.pilot.traffic import elbow_room, heard_by, is_silent, joint_size
from swarm.world.kinematics import Vector, approach_speed, clamp, nearest_share, norm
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
    now, settings, field, traffic = context.now, context.settings, context.field, context.traffic
    for i in range(len(context.own)):
        me, route, progress = context.own[i], context.routes[i], context.progress[i]
        if me.phase >= Phase.UNYIELDING:
            continue
        w = velocity_of(intent, i)
        pushing = (progress.stuck - PUSH_AFTER) % PUSH_CYCLE < PUSH_CYCLE / 2
        if me.phase == Phase.BLOCKED and pushing and not intent.waiting[i]:
            w = (route.dir_x * route.pace, route.dir_y * route.pace, w[2])
            steer(intent, i, w, Reason.NONE)
        apart_x = apart_y = way_x = way_y = 0.0
        heard, waiting = heard_by(traffic, i), intent.waiting[i]
        for row in heard:
            other = traffic.reports[row]
            age = max(now - other.stamp, 0.0)
            x, y = me.x - other.x - other.vx * age, me.y - other.y - other.vy * age
            size = joint_size(me, other)
            if other.phase == Phase.CRUISE and x * x + y * y >= size * size:
                continue
            level = abs(me.z - other.z - other.vz * age) < size
            if other.phase == Phase.LANDED or not level or is_silent(other, now, settings):
                continue
            distance = max(norm(x, y, 0.0), 1e-9)
            if norm(distance, me.z - other.z, 0.0) < size:
                apart_x, apart_y = apart_x + x / distance, apart_y + y / distance
            if _owes_way(me, progress, other, waiting):
                room = _off_zones(me, traffic.reports, heard, now, settings)
                hemmed = min(room, own_clearance(field, me)) < 1.5 * (me.radius + me.margin)
                lane = elbow_room(me, other, settings)
                dx, dy = _step_aside(other, x, y, lane, settings.side, hemmed)
                way_x, way_y = way_x + dx, way_y + dy
        if apart_x != 0 or apart_y != 0:
            scale = 0.5 * _slow_speed(me) / norm(apart_x, apart_y, 0.0)
            steer(intent, i, (scale * apart_x, scale * apart_y, w[2]), Reason.TOO_CLOSE)
        elif way_x != 0 or way_y != 0:
            urge = norm(way_x, way_y, 0.0)
            keep = max(1 - 4 * urge, 0.0) * min(1.0, _slow_speed(me) / max(route.pace, 1e-9))
            scale = _slow_speed(me) * min(2.0, 1 / urge)
            w = (keep * w[0] + scale * way_x, keep * w[1] + scale * way_y, w[2])
            steer(intent, i, w, Reason.MAKING_WAY)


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
        z = z if context.routes[i].climb else 0.0  # one that is on its layer stays there
        if x or y or z:
            scale = _slow_speed(me) / norm(x, y, z)
            steer(intent, i, (scale * x, scale * y, scale * z), Reason.MAKING_WAY)


@kernel
def _pens(me: Record, reports: Array, heard: Array, now: float, settings: Settings) -> bool:
    """Whether both a silent drone and a blocked one are near."""
    silent = blocked = False
    for row in heard:
        other = reports[row]
        if is_silent(other, now, settings):
            silent |= other.phase != Phase.LANDED
        elif other.phase == Phase.BLOCKED:
            apart = norm(me.x - other.x, me.y - other.y, me.z - other.z)
            blocked |= apart < CROWD * elbow_room(me, other, settings)
    return silent and blocked


@kernel
def _off_zones(me: Record, reports: Array, heard: Array, now: float, settings: Settings) -> float:
    """How far, in m, a drone is from the nearest place where it could touch a silent one."""
    room = FAR
    for row in heard:
        other = reports[row]
        if is_silent(other, now, settings) and other.phase != Phase.LANDED:
            size = other.radius + other.margin
            room = min(room, off_zone(other, me.x, me.y, now, settings) - size)
    return room


@kernel
def _away(me: Record, reports: Array, heard: Array, settings: Settings) -> Vector:
    x = y = z = 0.0
    for row in heard:
        other = reports[row]
        dx, dy, dz = me.x - other.x, me.y - other.y, me.z - other.z
        distance = max(norm(dx, dy, dz), 1e-9)
        weight = max(1.5 * elbow_room(me, other, settings) / distance - 1, 0.0) / distance
        if other.phase != Phase.LANDED:
            x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
    return x, y, z


@kernel
def _slow_speed(me: Record) -> float:
    return min(me.max_speed, approach_speed(me.radius, me.max_accel))


@kernel
def _owes_way(me: Record, progress: Record, other: Record, waiting: bool) -> bool:
    """Idle drones yield to a blocked one; in a long stand-off, so does the one of higher rank."""
    if other.phase != Phase.BLOCKED:
        return False
    idle = me.phase >= Phase.HOVER or (progress.arrived != 0 and me.phase != Phase.BLOCKED)
    return idle or waiting or (progress.stuck > PUSH_AFTER and me.rank > other.rank)


@kernel
def _step_aside(
    other: Record, x: float, y: float, size: float, side: float, hemmed: bool
) -> tuple[float, float]:
    """A push, of length 0 to 1, out of the lane ahead of `other`, from which we are at (x, y)."""
    ux, uy = other.aim_x - other.x, other.aim_y - other.y
    length = max(norm(ux, uy, 0.0), 1e-9)
    ux, uy, length = ux / length, uy / length, min(length, 2 * size)
    along = length * nearest_share(-x, -y, 0.0, ux * length, uy * length, 0.0)
    # The lane is laid a little to the lawful side, so that a drone dead ahead has a way to go.
    dx, dy = x - along * ux - 0.1 * size * side * uy, y - along * uy + 0.1 * size * side * ux
    gap, distance = max(norm(dx, dy, 0.0), 1e-9), max(norm(x, y, 0.0), 1e-9)
    urge = clamp(2 - gap / size, 0.0, 1.0)
    # Hemmed in by a wall, as in a doorway, it has to go on ahead until there is room.
    aside, ahead = (0.5, 1.0) if hemmed and along > 0 else (1.0, 0.0)
    push_x = aside * dx / gap + 0.5 * x / distance + ahead * ux
    push_y = aside * dy / gap + 0.5 * y / distance + ahead * uy
    return urge * push_x, urge * push_y

"""Settles who goes first through a place too narrow for two.

A drone outside it waits aside for one that is coming out. Of two inside, the one further east backs
out, which depends on no names, so a whole queue decides alike. If it cannot, the other does. One
that has reached its goal there leaves for any that it blocks.
"""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import DistanceField, free_run, to_fence
from swarm.pilot.context import Context, Intent, Reason, steer
from swarm.pilot.traffic import elbow_room, heard_by, is_silent
from swarm.planning.search import run_to_zone
from swarm.world.kinematics import approach_speed, norm, position_of
from swarm.world.records import REST_SPEED, TICK, Array, Phase, Record, record
from swarm.world.settings import Settings

EAST = (math.cos(0.4), math.sin(0.4))  # askew, since corridors tend to run along an axis
LANE = 1.4  # times the room that two need: how far to the side a drone waits
NEAR = 6.0  # times that room: it heeds no drone that is further
PATIENCE = 6.0  # s for which it waits on a drone that stands still
RESPITE = 12.0  # s for which it then waits on none
DIRECTIONS = 16


# The direction of the drone that this one waits for, that drone's rank, and how much longer it
# will wait; below zero, for how long it will wait for none.
YIELD = record("x y time", "rank")

Walls = tuple[DistanceField, Settings, Record]  # the map, the fence, and a ROUTE for its zone


class CorridorYield:
    """The `Behavior` that waits aside, or backs out, for a drone that comes the other way."""

    def __init__(self, count: int) -> None:
        self.state = np.zeros(count, YIELD)

    def __call__(self, context: Context, intent: Intent) -> None:
        """See `Behavior`."""
        if not context.field.empty or context.routes["zone_width"].any():
            _take_turns(context, intent, self.state)


@kernel
def _take_turns(context: Context, intent: Intent, state: Array) -> None:
    traffic = context.traffic
    for i in range(len(state)):
        me, turn, route = context.own[i], state[i], context.routes[i]
        walls = (context.field, context.settings, route)
        if context.field.empty and not route.zone_width:
            continue
        if me.phase >= Phase.UNYIELDING or me.formation or intent.reasons[i] == Reason.TOO_CLOSE:
            continue
        slow = min(me.max_speed, approach_speed(2 * me.radius, me.max_accel))
        waiting, turn.time = turn.time, min(turn.time + TICK, 0.0)
        if waiting < 0 or (waiting == 0 and norm(me.vx, me.vy, 0.0) > slow):
            continue
        if waiting == 0:
            turn.rank = _first_due(context, i, turn, intent.waiting[i])
        for row in heard_by(traffic, i):
            other = traffic.reports[row]
            if other.rank != turn.rank or is_silent(other, context.now, context.settings):
                continue
            room = elbow_room(me, other, context.settings)
            if _still_due(me, turn, other, room, walls):
                moving = norm(other.vx, other.vy, 0.0) >= REST_SPEED
                left = PATIENCE if moving or waiting == 0 else waiting - TICK
                turn.time, intent.waiting[i] = left if left > 0 else -RESPITE, True
                x, y = _way_out(me, turn, other, room, walls)
                steer(intent, i, (slow * x, slow * y, intent.velocities[i, 2]), Reason.MAKING_WAY)
            break


@kernel
def _first_due(context: Context, i: int, turn: Record, waiting: bool) -> int:
    """The rank of the nearest drone to which drone `i` must give way, or -1."""
    me, route, progress = context.own[i], context.routes[i], context.progress[i]
    nearest, walls = (math.inf, -1), (context.field, context.settings, route)
    idle = waiting or progress.arrived != 0 or me.phase >= Phase.HOVER
    for row in heard_by(context.traffic, i):
        other = context.traffic.reports[row]
        place = (norm(other.x - me.x, other.y - me.y, 0.0), other.rank)
        heeded = place < nearest and not is_silent(other, context.now, context.settings)
        if heeded and _must_yield(me, route, progress.stuck, idle, turn, other, walls):
            nearest = place
    return nearest[1]


@kernel
def _still_due(me: Record, turn: Record, other: Record, room: float, walls: Walls) -> bool:
    """Whether the drone that it waits for has yet to pass. Round a bend, its course misleads."""
    due, x, y = _oncoming(me, turn, other, 1.5 * room), me.x - other.x, me.y - other.y
    distance = max(norm(x, y, 0.0), 1e-9)
    coming = other.phase == Phase.BLOCKED or x * other.vx + y * other.vy > -REST_SPEED * distance
    near = other.phase <= Phase.BLOCKED and distance < NEAR * room
    if coming and near and _narrow(me, x / distance, y / distance, 2.8 * room, walls):
        turn.x, turn.y, due = x / distance, y / distance, True
    return due


@kernel
def _oncoming(me: Record, turn: Record, other: Record, room: float) -> bool:
    """Whether `other` is near, and has yet to pass. Keeps the way that it is going in `turn`."""
    x, y = me.x - other.x, me.y - other.y
    if other.phase > Phase.BLOCKED or norm(x, y, 0.0) > NEAR * room or abs(me.z - other.z) > room:
        return False
    ux, uy = other.vx, other.vy
    if other.phase == Phase.BLOCKED:
        ux, uy = other.aim_x - other.x, other.aim_y - other.y
    length = norm(ux, uy, 0.0)
    if length >= REST_SPEED:
        turn.x, turn.y = ux / length, uy / length
    return x * turn.x + y * turn.y > 0


@kernel
def _must_yield(
    me: Record, route: Record, stuck: float, idle: bool, turn: Record, other: Record, walls: Walls
) -> bool:
    x, y, room = other.x - me.x, other.y - me.y, elbow_room(me, other, walls[1])
    turn.x = turn.y = 0.0
    if not _oncoming(me, turn, other, room):
        return False
    ux, uy, need = turn.x, turn.y, 1.05 * (room + me.radius + other.radius)
    if idle:
        due = other.phase == Phase.BLOCKED and _ahead(-x, -y, ux, uy, room)
        due = due and _narrow(me, ux, uy, need, walls)
    else:
        due = (
            _ahead(x, y, route.dir_x, route.dir_y, room)
            and ux * route.dir_x + uy * route.dir_y < -0.3
        )
        due = due and _narrow(other, ux, uy, need, walls)
        refused = other.phase == Phase.BLOCKED and stuck > PATIENCE
        loses = refused or x * EAST[0] + y * EAST[1] < 0
        due = due and (loses or not _narrow(me, ux, uy, need, walls))
    sight = (x, y, other.z - me.z)
    return due and free_run(walls[0], position_of(me), sight, 0.1 * me.radius, 0.0) == 1


@kernel
def _ahead(x: float, y: float, ux: float, uy: float, room: float) -> bool:
    """Whether (x, y) is in the way of a drone at the origin that is going (ux, uy)."""
    along = x * ux + y * uy
    return along > 0 and abs(y * ux - x * uy) < room + along / 2


@kernel
def _narrow(drone: Record, ux: float, uy: float, need: float, walls: Walls) -> bool:
    """Whether the passage across the way of a drone that is going (ux, uy) is under `need` m."""
    width = _reach(drone, -uy, ux, need, 0.01 * need, walls)
    return width + _reach(drone, uy, -ux, need, 0.01 * need, walls) < need


@kernel
def _reach(drone: Record, ux: float, uy: float, most: float, radius: float, walls: Walls) -> float:
    """How far, up to `most` m, a disc can go from a drone in the direction (ux, uy)."""
    most = min(most, to_fence(drone.x, drone.y, ux, uy, walls[1]) + drone.radius - radius)
    if walls[2].zone_width:
        most = min(most, run_to_zone(walls[2], drone.x, drone.y, ux, uy, radius))
    move = (ux * most, uy * most, 0.0)
    return most * free_run(walls[0], position_of(drone), move, radius, drone.height_margin)


@kernel
def _way_out(
    me: Record, turn: Record, other: Record, room: float, walls: Walls
) -> tuple[float, float]:
    """The direction that leads out of `other`'s lane, or else away from it; zero once it is out."""
    x, y, ux, uy = me.x - other.x, me.y - other.y, turn.x, turn.y
    best, best_x, best_y = -math.inf, 0.0, 0.0
    if abs(y * ux - x * uy) >= LANE * room:
        return 0.0, 0.0
    for k in range(DIRECTIONS):
        cos, sin = math.cos(2 * math.pi * k / DIRECTIONS), math.sin(2 * math.pi * k / DIRECTIONS)
        dx, dy = ux * cos - uy * sin, uy * cos + ux * sin
        reach = _reach(me, dx, dy, (LANE + 0.2) * room, 0.95 * (me.radius + me.margin), walls)
        aside = abs((y + dy * reach) * ux - (x + dx * reach) * uy)
        score = norm(x + dx * reach, y + dy * reach, 0.0)
        score += 2 * aside if aside >= LANE * room and cos >= 0 else 0.0
        if score > best:
            best, best_x, best_y = score, dx, dy
    return best_x, best_y

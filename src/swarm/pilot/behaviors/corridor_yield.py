"""Settles who goes first where there is one lane: the drone with the earliest ticket.

A drone takes a ticket as it comes up to a narrow place, broadcasts it, and keeps it until its way
is wide again. docs/policy.md gives the argument that every drone gets its turn.
"""

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.behaviors.corridor import (
    ASIDE,
    Lane,
    has_passing_place,
    in_view,
    is_narrow,
    locate,
    next_narrow,
    point_on,
    way_out,
)
from swarm.pilot.context import NOBODY, Context, Intent, Reason, steer, velocity_of
from swarm.pilot.traffic import elbow_room, heard_by, is_silent
from swarm.world.kinematics import approach_speed, limited, moved, norm, position_of
from swarm.world.records import TICK, Array, Phase, Record, record

STANDOFF = 1.5  # times the room that two need: how far short of a narrow place a drone waits
NEAR = 5.0  # times that room: how far ahead of a drone with a ticket others get out of its way
AIM = 2.5  # times that room: the least distance along its route that such a drone states as its aim
CONVOY = 15.0  # s after a ticket was taken, in which others may join it although some wait
PATIENCE = 8.0  # s without progress, after which a ticket lapses
SERIALS = 2**16  # tickets to a tick
CHAIN = 64  # of them are kept after each that is taken, for those that it pushes ahead of it

# How far the route is known to be wide, and the waypoint that it led to then; the drone's own
# ticket, or 0; the last that lapsed; and the rank of the drone whose way it is leaving.
TURN = record("wide way_x way_y", "ticket lapsed pusher")


class CorridorYield:
    """The `Behavior` that gives way to earlier tickets. It writes each drone's `ticket` and aim."""

    def __init__(self, corners: Array, held: Array) -> None:
        self.state = np.zeros(len(corners), TURN)
        self._corners, self._held = corners, held

    def __call__(self, context: Context, intent: Intent) -> None:
        """See `Behavior`."""
        walls = not context.field.empty or context.routes["zone_width"].any()
        if walls or context.own["ticket"].any():
            _take_turns(context, intent, self._corners, self._held, self.state)


@kernel
def _take_turns(
    context: Context, intent: Intent, corners: Array, held: Array, state: Array
) -> None:
    for i in range(len(state)):
        me, route, turn = context.own[i], context.routes[i], state[i]
        walls = not context.field.empty or route.zone_width > 0
        if not walls or me.phase >= Phase.UNYIELDING or me.formation or held[i]:
            me.ticket = turn.ticket = 0
            continue
        left = corners[i, route.corner : route.corners]
        lane = Lane(me, route, left, context.field, context.settings)
        idle = me.phase > Phase.BLOCKED or intent.waiting[i]
        _renew(lane, turn, idle, context.progress[i].stuck, context.now)
        first = _first_oncoming(context, i, lane, turn) if turn.ticket else NOBODY
        room = elbow_room(me, me, context.settings)
        me.ticket, aim = turn.ticket, point_on(lane, max(route.distance, AIM * room))[0]
        if first != NOBODY:
            _wait(lane, turn, intent, i, context.traffic.reports[first])
        stopped = idle or first != NOBODY or me.phase == Phase.BLOCKED
        pusher, turn.pusher = _pusher(context, i, lane, turn, stopped), NOBODY
        if pusher != NOBODY:
            other = context.traffic.reports[pusher]
            x, y = _get_out(lane, intent, i, other)
            turn.pusher = other.rank
            aim = moved(position_of(me), (x, y, 0.0), AIM * room) if x or y else aim
        if me.ticket and norm(*moved(aim, (me.aim_x, me.aim_y, me.aim_z), -1.0)) > room:
            me.aim_x, me.aim_y, me.aim_z = aim


@kernel
def _renew(lane: Lane, turn: Record, idle: bool, stuck: float, now: float) -> None:
    """Look along the route for a narrow place, and take, keep or give up the drone's ticket."""
    me, route = lane.me, lane.route
    sight = (STANDOFF + 1) * elbow_room(me, me, lane.settings) + me.max_speed**2 / me.max_accel
    turn.wide = max(turn.wide - 1.5 * norm(me.vx, me.vy, 0.0) * TICK, 0.0)
    if (turn.way_x, turn.way_y) != (route.way_x, route.way_y):
        turn.wide, turn.way_x, turn.way_y = 0.0, route.way_x, route.way_y
    turn.wide = 0.0 if idle else next_narrow(lane, turn.wide, sight)
    if turn.ticket and stuck > PATIENCE and stuck % PATIENCE < TICK:
        turn.lapsed, turn.ticket = turn.ticket, 0
    if idle or turn.wide >= sight:
        turn.ticket = 0
    elif not turn.ticket:
        tick = round(now / TICK) + 1  # ties go by a part of the rank, another on each tick
        turn.ticket = tick * SERIALS + (me.rank >> tick % 22) * CHAIN % SERIALS


@kernel
def _heading(other: Record) -> tuple[float, float, float]:
    """The direction of a drone's aim, seen from above, and its distance."""
    x, y = other.aim_x - other.x, other.aim_y - other.y
    length = max(norm(x, y, 0.0), 1e-9)
    return x / length, y / length, length


@kernel
def _first_oncoming(context: Context, i: int, lane: Lane, turn: Record) -> int:
    """The row of a drone to wait for, which is coming the other way through the same narrows.

    First it joins the earliest convoy that is going its own way there, if it may.
    """
    me, reports = lane.me, context.traffic.reports
    first, earliest, convoy, inside = NOBODY, turn.ticket, turn.ticket, NOBODY
    for row in heard_by(context.traffic, i):
        other = reports[row]
        if not other.ticket or is_silent(other, context.now, context.settings):
            continue
        room, (ux, uy, length) = elbow_room(me, other, context.settings), _heading(other)
        distance = locate(lane, position_of(other), room)
        entered = distance >= turn.wide > 0
        if distance < 0:
            ahead = moved(position_of(other), (ux, uy, 0.0), min(length, NEAR * room))
            distance = locate(lane, ahead, room)
        if distance < max(turn.wide - room, 0.0) or not (other.ticket < turn.ticket or entered):
            continue
        point, tx, ty = point_on(lane, distance)
        if abs(ux * tx + uy * ty) < 0.3 or has_passing_place(lane, turn.wide, distance):
            continue
        if ux * tx + uy * ty > 0:
            near = distance < turn.wide + 2 * NEAR * room and other.ticket % CHAIN == 0
            convoy = min(convoy, other.ticket) if near and other.ticket > turn.lapsed else convoy
        elif other.ticket == turn.ticket and other.rank < me.rank:  # a convoy has met itself
            turn.lapsed, turn.ticket = turn.ticket, 0
            return row
        elif other.ticket < earliest:
            first, earliest = row, other.ticket
        elif entered and other.phase == Phase.CRUISE and is_narrow(lane, point, tx, ty):
            inside = row if other.vx * tx + other.vy * ty < 0 else inside
    if convoy < earliest and (first == NOBODY or turn.ticket - convoy < CONVOY / TICK * SERIALS):
        first, turn.ticket = NOBODY, convoy
    return inside if first == NOBODY else first


@kernel
def _wait(lane: Lane, turn: Record, intent: Intent, i: int, other: Record) -> None:
    """Stop short of the narrow place, or back out of it."""
    me, route = lane.me, lane.route
    room = elbow_room(me, other, lane.settings)
    spare, w = turn.wide - STANDOFF * room, velocity_of(intent, i)
    if spare > -room / 2:
        w = limited(*w, approach_speed(max(spare, 0.0), me.max_accel / 2))
        steer(intent, i, w, Reason.WAITING, other.rank)
    else:
        ux, uy = -route.dir_x, -route.dir_y
        x, y = way_out(lane, room * ux, room * uy, ux, uy, room)
        steer(intent, i, (_slow(me) * x, _slow(me) * y, 0.0), Reason.MAKING_WAY, other.rank)
    intent.waiting[i] = True


@kernel
def _pusher(context: Context, i: int, lane: Lane, turn: Record, stopped: bool) -> int:
    """The row of the earliest drone in whose way this one is, unless it can fly on ahead of it."""
    me, route, reports = lane.me, lane.route, context.traffic.reports
    first, earliest = NOBODY, turn.ticket if turn.ticket else 2**62
    for row in heard_by(context.traffic, i):
        other = reports[row]
        if not 0 < other.ticket < earliest or is_silent(other, context.now, context.settings):
            continue
        room, (ux, uy, length) = elbow_room(me, other, context.settings), _heading(other)
        x, y = me.x - other.x, me.y - other.y
        along, aside = x * ux + y * uy, abs(y * ux - x * uy)
        ahead = 0 < along < min(length + room, NEAR * room) and aside < ASIDE * room
        if not ahead or abs(me.z - other.z) > me.downwash * room:
            continue
        if not in_view(lane, position_of(me), position_of(other)):
            continue
        onward = ux * route.dir_x + uy * route.dir_y > 0
        if turn.ticket and onward and other.ticket > turn.lapsed and other.ticket % CHAIN == 0:
            if is_narrow(lane, position_of(me), ux, uy):  # nobody can overtake it, so it leads
                me.ticket = turn.ticket = other.ticket
        elif stopped or (not onward and (other.rank == turn.pusher or turn.wide < room)):
            first, earliest = row, other.ticket
    return first


@kernel
def _get_out(lane: Lane, intent: Intent, i: int, other: Record) -> tuple[float, float]:
    """Leave another's way. In a narrow place it does so on that one's ticket, to clear its own."""
    me, (ux, uy, _) = lane.me, _heading(other)
    room = elbow_room(me, other, lane.settings)
    x, y = way_out(lane, me.x - other.x, me.y - other.y, ux, uy, room)
    steer(intent, i, (_slow(me) * x, _slow(me) * y, 0.0), Reason.MAKING_WAY, other.rank)
    intent.waiting[i] = True
    if is_narrow(lane, position_of(me), ux, uy):
        me.ticket = other.ticket + 1
    return x, y


@kernel
def _slow(me: Record) -> float:
    return min(me.max_speed, approach_speed(2 * me.radius, me.max_accel))

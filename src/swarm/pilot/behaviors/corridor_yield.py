"""Settles who goes first where there is one lane: the drone with the earliest ticket.

A drone takes a ticket as it comes up to a narrow place, broadcasts it, and keeps it until its way
is wide again. docs/policy.md gives the argument that every drone gets its turn.
"""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.pilot.behaviors.convoy import (
    HEADWAY,
    NEAR,
    following_speed,
    heading_of,
    keep_in_line,
    leads,
    on_route,
    yielding_speed,
)
from swarm.pilot.behaviors.corridor import (
    ASIDE,
    Lane,
    has_passing_place,
    in_view,
    is_narrow,
    next_narrow,
    point_on,
    way_out,
)
from swarm.pilot.context import NOBODY, Context, Intent, Reason, steer, velocity_of
from swarm.pilot.traffic import elbow_room, heard_by, is_silent
from swarm.world.kinematics import approach_speed, limited, moved, norm, position_of, scaled
from swarm.world.records import TICK, Array, Phase, Record, record

STANDOFF = 1.5  # times the room that two need: how far short of a narrow place a drone waits
AIM = 2.5  # times that room: the least distance along its route that such a drone states as its aim
CONVOY = 15.0  # s after a ticket was taken, in which others may join it although some wait
PATIENCE = 8.0  # s without progress, after which a ticket lapses
SERIALS = 2**16  # tickets to a tick
CHAIN = 64  # of them are kept after each that is taken, for those that it pushes ahead of it

Level = tuple[float, float]  # a vector seen from above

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
        if idle or len(left):  # it keeps its turn while its route is sought again
            _renew(lane, turn, idle, context.progress[i].stuck, context.now)
        first, speed = NOBODY, math.inf
        if turn.ticket and me.ticket:  # which it has broadcast
            first, speed = _survey(context, i, lane, turn)
        room = elbow_room(me, me, context.settings)
        me.ticket, aim = turn.ticket, point_on(lane, max(route.distance, AIM * room))[0]
        if first != NOBODY:
            _wait(lane, turn, intent, i, context.traffic.reports[first])
            aim = point_on(lane, turn.wide + AIM * room)[0]  # which shows the far end that it waits
        elif turn.ticket and not intent.reasons[i]:
            keep_in_line(context, intent, i, lane, turn.wide, speed)
        stopped = idle or first != NOBODY or me.phase == Phase.BLOCKED
        pusher, turn.pusher = _pusher(context, i, lane, turn, stopped), NOBODY
        if pusher != NOBODY:
            other = context.traffic.reports[pusher]
            x, y = _get_out(lane, intent, i, other)
            turn.pusher = other.rank
            if me.ticket % CHAIN and (x or y):
                aim = moved(position_of(me), (x, y, 0.0), AIM * room)
        if me.ticket and norm(*moved(aim, (me.aim_x, me.aim_y, me.aim_z), -1.0)) > room:
            me.aim_x, me.aim_y, me.aim_z = aim


@jitable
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
        tick = round((now + turn.wide / me.max_speed) / TICK) + 1
        # Ties go by a part of the rank, and by another part on the next tick.
        turn.ticket = tick * SERIALS + (me.rank >> tick % 22) * CHAIN % SERIALS


@jitable
def _survey(context: Context, i: int, lane: Lane, turn: Record) -> tuple[int, float]:
    """The row of an oncoming drone to wait for, and the speed that keeps behind those ahead.

    It also joins the earliest convoy that is going its own way, if it may.
    """
    me, reports, speed = lane.me, context.traffic.reports, math.inf
    first, earliest, convoy, inside = NOBODY, turn.ticket, turn.ticket, NOBODY
    for row in heard_by(context.traffic, i):
        other = reports[row]
        if not other.ticket or is_silent(other, context.now, context.settings):
            continue
        room, taken = elbow_room(me, other, context.settings), other.ticket % CHAIN == 0
        distance, way, joined = on_route(lane, other, room)
        if way > 0 and 0.1 * room < distance < turn.wide + 2 * NEAR * room and taken:
            if other.ticket <= turn.ticket and turn.wide < distance + room and leads(other, me):
                speed = min(speed, following_speed(me, other, distance - HEADWAY * room))
            convoy = min(convoy, other.ticket) if other.ticket > turn.lapsed else convoy
        if way >= 0 or distance < turn.wide - room or has_passing_place(lane, turn.wide, distance):
            continue
        point, x, y = point_on(lane, distance)
        if other.ticket < earliest:
            first, earliest = row, other.ticket
        elif joined and turn.wide > 0 and other.vx * x + other.vy * y < 0:
            inside = row if other.phase == Phase.CRUISE and is_narrow(lane, point, x, y) else inside
    if convoy < earliest and (first == NOBODY or turn.ticket - convoy < CONVOY / TICK * SERIALS):
        first, turn.ticket = NOBODY, convoy
    return inside if first == NOBODY else first, speed


@jitable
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
        _leave(lane, intent, i, other, (room * ux, room * uy), (ux, uy))
    intent.waiting[i] = True


@jitable
def _pusher(context: Context, i: int, lane: Lane, turn: Record, stopped: bool) -> int:
    """The row of the earliest drone in whose way this one is, unless it can fly on ahead of it."""
    me, route, reports = lane.me, lane.route, context.traffic.reports
    first, earliest = NOBODY, turn.ticket if turn.ticket else 2**62
    for row in heard_by(context.traffic, i):
        other = reports[row]
        if not 0 < other.ticket < earliest or is_silent(other, context.now, context.settings):
            continue
        room, (ux, uy, length) = elbow_room(me, other, context.settings), heading_of(other)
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


@jitable
def _get_out(lane: Lane, intent: Intent, i: int, other: Record) -> Level:
    """Leave another's way. In a narrow place it does so on that one's ticket, to clear its own."""
    me, (ux, uy, _) = lane.me, heading_of(other)
    x, y = _leave(lane, intent, i, other, (me.x - other.x, me.y - other.y), (ux, uy))
    intent.waiting[i] = True
    if is_narrow(lane, position_of(me), ux, uy):
        me.ticket = other.ticket + 1
    return x, y


@jitable
def _leave(
    lane: Lane, intent: Intent, i: int, other: Record, place: Level, heading: Level
) -> Level:
    """Steer out of a way that has this `heading`, from a `place` on it. Returns the direction."""
    me = lane.me
    x, y = way_out(lane, *place, *heading, elbow_room(me, other, lane.settings))
    steer(intent, i, scaled((x, y, 0.0), yielding_speed(me)), Reason.MAKING_WAY, other.rank)
    return x, y

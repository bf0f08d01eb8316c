"""Flies the user's own velocities: as they are in the clear, and by the guidance near traffic."""

import math

from swarm.common.compiled import jitable, kernel
from swarm.pilot.context import NOBODY, Context, Guidance, Intent, Reason, intent_of, steer
from swarm.pilot.safety.separation import apart, separation
from swarm.pilot.traffic import elbow_room, heard_by, is_intruder, is_silent
from swarm.planning.route import floor_of
from swarm.world.kinematics import (
    LOOK_TIME,
    Vector,
    clamp,
    limited,
    look_ahead,
    moved,
    norm,
    position_of,
    within_limits,
)
from swarm.world.records import TICK, Array, Phase, Record, snapshot
from swarm.world.settings import Settings

BERTH = 1.3  # times the room that two drones need: a narrower pass is left to the guidance
STILL = 0.02  # of top speed; a slower command has no direction to steer from
SLOWEST = 0.2  # of top speed; the least that the guidance takes for the drone's own
REACH = 4.0  # look aheads; how far along its command a drone's route ends
DRIFT = 0.2  # of that reach; a drone broadcasts a new aim when that end has moved so far


def follow_stream(context: Context, guidance: Guidance, commands: Array) -> Intent:
    """The intent of drones that are told these rows of (vx, vy, vz).

    It takes the place of the router and the progress checker, and writes their records. The
    guidance sees a level route along each command, and a drone whose top speed is that command's.
    """
    intent, conflicts = _take(context, commands)
    if conflicts:
        own, routes = snapshot(context.own), snapshot(context.routes)
        steered = _slow_down(intent, own, routes)
        guidance(context._replace(own=own, routes=routes), steered)
        _adopt(intent, steered)
    return intent


@kernel
def _take(context: Context, commands: Array) -> tuple[Intent, int]:
    """Each command within its drone's limits, and the number that head into a conflict."""
    intent, conflicts = intent_of(commands.copy()), 0
    for i in range(len(commands)):
        me, x, y, z = context.own[i], commands[i, 0], commands[i, 1], commands[i, 2]
        if not math.isfinite(norm(x, y, z)):
            intent.velocities[i], x, y, z = math.nan, 0.0, 0.0, 0.0  # which ends in braking
        else:
            x, y, z = within_limits(me, x, y, z)
            steer(intent, i, (x, y, z), Reason.NONE)
        if me.phase >= Phase.UNYIELDING:
            continue
        inside = _fenced(me, (x, y, z), context.settings)
        if inside != (x, y, z):
            x, y, z = inside
            steer(intent, i, inside, Reason.FENCE)
        if _aim(me, context.routes[i], (x, y, z), floor_of(me, context.settings)):
            cause = _conflict(context, i, (x, y, z))
            if cause != NOBODY:
                steer(intent, i, (x, y, z), Reason.MAKING_WAY, cause)
                conflicts += 1
    return intent, conflicts


@jitable
def _fenced(me: Record, wanted: Vector, settings: Settings) -> Vector:
    """Less what heads into the fence or the ground, so that a drone flies on along it."""
    speed = max(norm(wanted[0], wanted[1], wanted[2]), norm(me.vx, me.vy, me.vz))
    rate, margin = 1 / (speed / (1.6 * me.max_accel) + settings.reaction + 3 * TICK), me.margin
    return (
        _inside(wanted[0], settings.x0 + margin - me.x, settings.x1 - margin - me.x, rate),
        _inside(wanted[1], settings.y0 + margin - me.y, settings.y1 - margin - me.y, rate),
        _inside(wanted[2], floor_of(me, settings) - me.z, settings.z1 - margin - me.z, rate),
    )


@jitable
def _inside(speed: float, low: float, high: float, rate: float) -> float:
    return clamp(speed, min(low, 0.0) * rate, max(high, 0.0) * rate)


@jitable
def _aim(me: Record, route: Record, wanted: Vector, floor: float) -> bool:
    """Point a drone's route and broadcast along its command. Returns whether that goes anywhere."""
    route.pace, route.climb = norm(wanted[0], wanted[1], 0.0), 0.0
    moving = route.pace > STILL * me.max_speed
    if moving:
        route.dir_x, route.dir_y = wanted[0] / route.pace, wanted[1] / route.pace
    reach = REACH * route.look if moving else 0.0
    x, y, z = moved(position_of(me), (route.dir_x, route.dir_y, 0.0), reach)
    route.leg_x, route.leg_y, route.leg_z = route.way_x, route.way_y, route.way_z = x, y, z
    route.leg_z = max(z, floor + me.radius / 2)  # the filter lets a drone sink to a lower leg
    route.distance = route.remaining = route.length = reach
    route.turn_cos, route.turn_sin = 1.0, 0.0
    me.phase = Phase.CRUISE.value if moving else Phase.HOVER.value
    if norm(x - me.aim_x, y - me.aim_y, z - me.aim_z) > max(DRIFT * reach, me.radius):
        me.aim_x, me.aim_y, me.aim_z = x, y, z
    return bool(moving)


@jitable
def _conflict(context: Context, i: int, wanted: Vector) -> int:
    """The rank of the first drone that this velocity would soon pass too closely, or `NOBODY`."""
    me, settings, cause, first = context.own[i], context.settings, NOBODY, math.inf
    speed = norm(wanted[0], wanted[1], wanted[2])
    for row in heard_by(context.traffic, i):
        other = context.traffic.reports[row]
        unmoved = is_intruder(other) or is_silent(other, context.now, settings)
        if unmoved or other.phase == Phase.LANDED:
            continue
        velocity = (other.vx, other.vy, other.vz)
        place = moved(position_of(other), velocity, max(context.now - other.stamp, 0.0))
        (x, y, z), (vx, vy, vz) = moved(place, position_of(me), -1.0), moved(velocity, wanted, -1.0)
        closing = norm(vx, vy, vz) + 1e-9
        time = -(x * vx + y * vy + z * vz) / closing**2
        if not 0 < time < first:
            continue
        # It needs time to stop or to step aside, whichever of the two is faster.
        berth, fastest = BERTH * elbow_room(me, other, settings), max(speed, norm(*velocity))
        notice = fastest / (2 * min(me.max_accel, other.max_accel)) + settings.reaction + LOOK_TIME
        soon = min(time, notice + berth / fastest)
        if apart(separation(me, other), x + vx * soon, y + vy * soon, z + vz * soon) < berth:
            cause, first = other.rank, time
    return cause


@kernel
def _slow_down(intent: Intent, own: Array, routes: Array) -> Array:
    """Edit copies of the records for the guidance, and return the velocities that it is to edit."""
    velocities = intent.velocities.copy()
    for i in range(len(own)):
        me, route, velocities[i, 2] = own[i], routes[i], 0.0
        if intent.reasons[i] != Reason.MAKING_WAY:
            me.phase = max(me.phase, Phase.HOVER.value)  # no guidance steers these
        else:
            speed = norm(me.vx, me.vy, 0.0)
            me.max_speed = min(max(route.pace, speed, SLOWEST * me.max_speed), me.max_speed)
            me.max_climb = min(me.max_climb, me.max_speed)
            route.look = look_ahead(me.radius, me.max_speed, me.max_accel)
            route.pace = me.max_speed
    return velocities


@kernel
def _adopt(intent: Intent, steered: Array) -> None:
    """Take the guidance's velocities, no faster than was wanted. The climb stays the user's."""
    for i in range(len(steered)):
        if intent.reasons[i] == Reason.MAKING_WAY:
            wanted = intent.velocities[i]
            pace = norm(wanted[0], wanted[1], 0.0)
            wanted[0], wanted[1], _ = limited(steered[i, 0], steered[i, 1], 0.0, pace)

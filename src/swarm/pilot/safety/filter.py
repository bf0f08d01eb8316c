"""The safety filter: passes a command only if braking after it would touch nothing.

docs/safety.md gives the argument. Braking keeps a drone on a path that was cleared on an earlier
tick, so it is always allowed.
"""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import SLACK, DistanceField, clearance, free_run, own_clearance
from swarm.pilot.context import NOBODY, Context, Intent, Reason, steer, velocity_of
from swarm.pilot.safety.alternatives import OFFER, OFFERS, alternatives
from swarm.pilot.safety.envelope import ENVELOPE, coasting, widen
from swarm.pilot.safety.separation import apart, separation
from swarm.pilot.safety.traffic_check import clear_of
from swarm.pilot.traffic import heard_by, is_intruder
from swarm.planning.route import lowest
from swarm.world.kinematics import (
    Vector,
    moved,
    norm,
    position_of,
    toward,
    within_limits,
)
from swarm.world.records import TICK, Array, Phase, Record
from swarm.world.settings import Settings

HALVINGS = 3  # of the way from a safe velocity to the one that was wanted
SWERVE = math.radians(60)  # toward the lawful side


@kernel
def filter_commands(context: Context, intent: Intent) -> None:
    """Replace each velocity with the nearest one that is safe for the coming tick."""
    own, traffic, settings, most = context.own, context.traffic, context.settings, 0
    for i in range(len(own)):
        most = max(most, traffic.starts[i + 1] - traffic.starts[i])
    envelopes = np.empty(most + 1, ENVELOPE)
    offers = np.empty(OFFERS, OFFER)
    for i in range(len(own)):
        me, (x, y, z) = own[i], velocity_of(intent, i)
        wanted = within_limits(me, x, y, z)
        w = toward(me, wanted[0], wanted[1], wanted[2], me.max_accel)
        brake = toward(me, 0.0, 0.0, 0.0, me.max_accel)
        braking = norm(w[0] - brake[0], w[1] - brake[1], w[2] - brake[2]) < 1e-9
        if braking or me.phase >= Phase.UNYIELDING:
            continue
        count = _gather(me, traffic.reports, heard_by(traffic, i), context.now, settings, envelopes)
        threats, floor = envelopes[:count], lowest(me, context.routes[i], settings)
        reason, cause = _refusal(me, w, threats, context.field, settings, floor)
        if reason == Reason.NONE:
            continue
        # A fine correction is bent as little as may be; any other command turns to the lawful side.
        fine = norm(*moved(w, wanted, -1.0)) < 1e-9
        fine = fine and norm(w[0] - me.vx, w[1] - me.vy, w[2] - me.vz) > 0
        swerve = -settings.side * SWERVE if reason == Reason.TRAFFIC and not fine else 0.0
        target = alternatives(me, context.tracking[i], wanted, swerve, settings.layered, offers)
        w = brake
        for _ in range(len(offers)):
            offer = offers[offers["cost"].argmin()]
            if offer.cost == math.inf:
                break
            offer.cost, option = math.inf, (offer.x, offer.y, offer.z)
            if _refusal(me, option, threats, context.field, settings, floor)[0] == Reason.NONE:
                w = option
                break
        for _ in range(HALVINGS):  # what lies between the two is within its limits too
            middle = moved(w, moved(target, w, -1.0), 0.5)
            if _refusal(me, middle, threats, context.field, settings, floor)[0] == Reason.NONE:
                w = middle
            else:
                target = middle
        steer(intent, i, w, reason, cause)


@jitable
def _gather(
    me: Record, reports: Array, heard: Array, now: float, settings: Settings, threats: Array
) -> int:
    """Put in `threats` the envelopes that any command could reach, and return their number."""
    step, speed = me.max_accel * TICK, norm(me.vx, me.vy, me.vz)
    braking = (
        coasting(min(speed + step, max(me.max_speed, speed)), step, math.inf) + settings.reaction
    )
    half = braking / 2
    x, y, z = me.x + me.vx * half, me.y + me.vy * half, me.z + me.vz * half
    reach = speed * half + min(step, me.max_speed + speed) * braking + me.radius + me.margin
    count = 0
    for row in heard:
        other = reports[row]
        pace, age = norm(other.vx, other.vy, other.vz), max(now - other.stamp, 0.0)
        # A quick bound rules most neighbors out, and most of those as seen from above.
        top = min(pace + other.max_accel * (age + TICK), max(other.max_speed, pace))
        furthest = top * (age + TICK + settings.reaction + top / (2 * other.max_accel))
        furthest += reach + other.radius + other.margin
        dx, dy = other.x - x, other.y - y
        if dx * dx + dy * dy > furthest**2 or other.phase == Phase.LANDED or is_intruder(other):
            continue
        shape = separation(me, other)
        if apart(shape, dx, dy, other.z - z) > furthest:
            continue
        threat = threats[count]
        widen(other, now, settings, threat)
        middle = (threat.early + threat.late) / 2
        between = apart(
            shape,
            other.x + other.vx * middle - x,
            other.y + other.vy * middle - y,
            other.z + other.vz * middle - z,
        )
        bulk = pace * (threat.late - middle) + threat.width + other.radius + other.margin
        if between <= reach + bulk:
            count += 1
    return count


@jitable
def _refusal(
    me: Record, w: Vector, threats: Array, field: DistanceField, settings: Settings, floor: float
) -> tuple[Reason, int]:
    """What flying `w` for a tick and then braking could touch, and its rank if that is a drone."""
    speed = norm(w[0], w[1], w[2])
    time = coasting(speed, me.max_accel * TICK, math.inf) + settings.reaction
    path = (w[0] * time, w[1] * time, w[2] * time)
    if not (
        _within(me.x, path[0], settings.x0 + me.margin, settings.x1 - me.margin)
        and _within(me.y, path[1], settings.y0 + me.margin, settings.y1 - me.margin)
        and _within(me.z, path[2], floor, settings.z1 - me.margin)
    ):
        return Reason.FENCE, NOBODY
    for threat in threats:
        if not clear_of(me, w, path, threat, settings.reaction):
            return Reason.TRAFFIC, threat.rank
    if not field.empty and not _clear_of_walls(me, path, speed, field):
        return Reason.OBSTACLE, NOBODY
    return Reason.NONE, NOBODY


@jitable
def _within(at: float, move: float, low: float, high: float) -> bool:
    """Whether a move ends between the limits, or at least no further outside than it began."""
    return min(low, at) - 1e-9 <= at + move <= max(high, at) + 1e-9


@jitable
def _clear_of_walls(me: Record, path: Vector, speed: float, field: DistanceField) -> bool:
    radius, room, margin = me.radius + me.margin, own_clearance(field, me), me.height_margin
    if not room:  # it is within its margin of height over a roof, or under an underside
        room, margin = clearance(field, position_of(me), 0.0), 0.0
        radius = max(radius, room)
    if room < SLACK * radius:  # too near already: it may creep to where there is more room
        ahead = clearance(field, moved(position_of(me), path, 1.0), margin)
        if speed > 1.001 * me.max_accel * TICK or ahead < room or ahead == 0:
            return False
        radius = room / (SLACK * 1.001)
    return free_run(field, position_of(me), path, radius, margin) == 1

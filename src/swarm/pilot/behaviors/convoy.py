"""Tells where others are on a drone's route, and keeps it in line behind those of its convoy."""

from swarm.common.compiled import jitable, kernel
from swarm.pilot.behaviors.corridor import Lane, cornering_speed, locate, point_on
from swarm.pilot.context import Context, Intent, Reason, steer, velocity_of
from swarm.pilot.traffic import elbow_room, heard_by
from swarm.planning.route import route_velocity
from swarm.world.kinematics import (
    approach_speed,
    limited,
    moved,
    norm,
    position_of,
    scaled,
    set_row,
)
from swarm.world.records import Record

NEAR = 5.0  # times the room that two need: how far ahead of a drone its way is heeded
HEADWAY = 1.5  # times that room: how far behind another of its convoy a drone would stop


@jitable
def heading_of(other: Record) -> tuple[float, float, float]:
    """The direction of a drone's aim, seen from above, and its distance."""
    x, y = other.aim_x - other.x, other.aim_y - other.y
    length = max(norm(x, y, 0.0), 1e-9)
    return x / length, y / length, length


@jitable
def on_route(lane: Lane, other: Record, room: float) -> tuple[float, int, bool]:
    """How far along the route another drone is, and its way: 1 with it, -1 against it, or 0.

    One that is about to join the route counts from where it will. Last is whether it has joined.
    """
    place, (ux, uy, length) = position_of(other), heading_of(other)
    length = min(length, NEAR * room)
    here, there = locate(lane, place, room), locate(lane, moved(place, (ux, uy, 0.0), length), room)
    if max(here, there) < 0:
        return 0.0, 0, False
    _, x, y = point_on(lane, here if here >= 0 else there)
    along = (there - here) / length if min(here, there) >= 0 else ux * x + uy * y
    way = int(along > 0.3) - int(along < -0.3)
    return here if here >= 0 else there - way * length, way, here >= 0


@jitable
def leads(other: Record, me: Record) -> bool:
    """Whether one drone is ahead of another. Of two that converge, this holds for one alone."""
    (x, y, _), (ux, uy, _) = heading_of(other), heading_of(me)
    return (other.x - me.x) * (x + ux) + (other.y - me.y) * (y + uy) > 0


@jitable
def following_speed(me: Record, ahead: Record, gap: float) -> float:
    """The speed from which a drone stops `gap` m beyond where the one ahead would."""
    braking = (ahead.vx**2 + ahead.vy**2) / (2 * ahead.max_accel)
    return approach_speed(max(gap + braking, 0.0), me.max_accel)


@kernel
def keep_in_line(
    context: Context, intent: Intent, i: int, lane: Lane, wide: float, speed: float
) -> None:
    """Fly no faster than `speed`: along the route where it is narrow, and back from a jam ahead.

    The route is known to be `wide` for so many m.
    """
    me, route, w = lane.me, lane.route, velocity_of(intent, i)
    room = elbow_room(me, me, lane.settings)
    if wide < 2 * room:
        speed = min(speed, cornering_speed(lane, room))
    if wide < room:
        w = route_velocity(route)
    set_row(intent.velocities, i, limited(*w, speed))
    for row in heard_by(context.traffic, i):
        other = context.traffic.reports[row]
        away = moved(position_of(me), position_of(other), -1.0)
        if not other.ticket or norm(*away) > HEADWAY * elbow_room(me, other, lane.settings):
            continue
        x, y, _ = heading_of(other)
        stalled = other.vx * x + other.vy * y < 0.1 * yielding_speed(other)
        if stalled and x * route.dir_x + y * route.dir_y > -0.3 and leads(other, me):
            w = scaled((away[0], away[1], 0.0), 0.4 * yielding_speed(me) / norm(*away))
            steer(intent, i, w, Reason.MAKING_WAY, other.rank)


@jitable
def yielding_speed(me: Record) -> float:
    """The speed at which a drone backs out or steps aside."""
    return min(me.max_speed, approach_speed(2 * me.radius, me.max_accel))

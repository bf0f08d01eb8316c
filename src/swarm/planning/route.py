"""What the router tells the rest of the pilot about each drone's route."""

from enum import IntEnum

from swarm.common.compiled import jitable, kernel
from swarm.world.kinematics import Vector
from swarm.world.records import Record, record
from swarm.world.settings import Settings


class RouteStatus(IntEnum):
    """How far the router has come."""

    NEW = 0  # the goal or the map has changed
    WANTED = 1  # it needs a search
    SEARCHING = 2
    FOUND = 3
    NONE = 4  # the goal cannot be reached


class Caution(IntEnum):
    """Whether a route may cross the cells that have not been seen."""

    NONE = 0
    SEEN_ONLY = 1
    FAILED = 2  # it has to, since this map has no way that is all seen


# A keep-out zone: all that lies within `zone_width` of the line from (x, y) along (dx, dy). A width
# of 0 is no zone.
ZONE = ["zone_x", "zone_y", "zone_dx", "zone_dy", "zone_width"]

ROUTE = record(
    # The current leg's end, and the end of the leg after it (the same, on the last leg).
    "leg_x leg_y leg_z after_x after_y after_z "
    # The nearest point to the leg's end at which the drone fits.
    "target_x target_y target_z "
    # The next waypoint; and, seen from above, its direction, its distance and the turn after it.
    "way_x way_y way_z dir_x dir_y distance turn_cos turn_sin "
    # The distance left, seen from above and in 3-D; the horizontal and vertical speeds to fly if
    # nothing were in the way; and the look-ahead distance.
    "remaining length pace climb look "
    # The length of the route beyond the last of `Router.corners`.
    "rest " + " ".join(ZONE),
    # The index of the next corner, their number, and the ticks for which it has been out of sight.
    "status corner corners hidden last_leg "
    # The rank of the drone whose zone it keeps out of, and whether that leaves it no way.
    "zone_rank cut_off "
    # Its `Caution`, and whether it may no longer leave the heights of this leg's ends.
    "caution level",
)


@jitable
def route_velocity(route: Record) -> Vector:
    """The velocity that follows a ROUTE, if nothing is in the way."""
    return route.dir_x * route.pace, route.dir_y * route.pace, route.climb


@kernel
def floor_of(me: Record, settings: Settings) -> float:
    """The least height for a drone's center: inside the fence or, without one, off the ground."""
    return me.margin + (me.radius + me.height_margin if settings.layered else settings.z0)


@jitable
def lowest(me: Record, route: Record, settings: Settings) -> float:
    """How low a drone may sink. The ground is at z = 0, unless its leg ends lower down."""
    floor = floor_of(me, settings)
    return min(floor, route.leg_z - me.radius / 2) if settings.layered else floor


@jitable
def retarget(route: Record, place: Vector, final: bool) -> None:
    """End the route at a place that moves, such as a formation's slot. `final`: it has stopped."""
    if place != (route.leg_x, route.leg_y, route.leg_z):
        route.leg_x, route.leg_y, route.leg_z = place
        route.after_x, route.after_y, route.after_z = place
        route.status = RouteStatus.NEW.value
    route.last_leg = final


@jitable
def keep_out(route: Record, rank: int, zone: tuple[float, float, float, float, float]) -> None:
    """Plan anew, round the `ZONE` of the drone with this rank."""
    route.zone_x, route.zone_y, route.zone_dx, route.zone_dy, route.zone_width = zone
    route.zone_rank, route.status = rank, RouteStatus.NEW.value


@jitable
def lift_zone(route: Record) -> None:
    """Plan anew, with no zone."""
    route.zone_width, route.cut_off, route.status = 0.0, False, RouteStatus.NEW.value

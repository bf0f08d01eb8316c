"""Gives each drone its next waypoint, and the speed at which to make for it."""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import EMPTY_FIELD, SLACK, DistanceField, clearance
from swarm.planning.route import ROUTE, ZONE, Caution, RouteStatus
from swarm.planning.search import Search, in_sight, room_at
from swarm.world.itinerary import Itinerary
from swarm.world.kinematics import Vector, approach_speed, clamp, look_ahead, norm
from swarm.world.records import Array, Phase, Record
from swarm.world.roster import Roster
from swarm.world.settings import Settings

BUDGET = 1500  # nodes that one drone's search may expand in a tick
MAX_CORNERS = 32  # kept of a route; a longer one is searched again from the last of them
PATIENCE = 5  # ticks for which a waypoint may be out of sight before a new search


class Router:
    """Follows routes on every tick, and searches for them a slice at a time.

    It reads each drone's REPORT from `own`. `routes` holds ROUTE records.
    """

    def __init__(self, own: Array, roster: Roster, settings: Settings) -> None:
        self.field = EMPTY_FIELD
        self.seen: DistanceField | None = None
        """The map with its unseen cells as obstacles, if it has any."""
        self.routes = np.zeros(len(own), ROUTE)
        self.routes["look"] = look_ahead(own["radius"], own["max_speed"], own["max_accel"])
        self.routes["dir_x"] = 1.0
        self.corners = np.zeros((len(own), MAX_CORNERS, 3))
        """Drone i has the points `corners[i, route.corner : route.corners]` left of its leg."""
        self._own, self._settings = own, settings
        self._goals = np.column_stack([roster.drones[f"goal_{axis}"] for axis in "xyz"])
        self._itinerary = Itinerary(roster, settings.tolerance)
        self._searches: dict[int, Search] = {}
        self._begin_leg(np.arange(len(own)))

    def set_fields(self, field: DistanceField, seen: DistanceField | None) -> None:
        """Take a new map. Routes are kept while they stay clear, and failures are retried."""
        self.field, self.seen = field, seen
        status, caution = self.routes["status"], self.routes["caution"]
        caution[caution == Caution.FAILED.value] = Caution.NONE
        status[status == RouteStatus.NONE] = RouteStatus.NEW
        _aim_all(self._own, self.routes, field, self._settings)

    def keep_to_seen(self, chosen: Array) -> None:
        """Seek the drones that are `chosen` a way through seen cells alone, if it could exist."""
        _keep_to_seen(self._own, self.routes, self.seen or self.field, chosen)

    def set_goal(self, row: int, goal: Vector) -> None:
        """Send a drone to a new goal, in place of any waypoints."""
        self._goals[row], self._itinerary.next[row] = goal, self._itinerary.end[row]
        self._begin_leg(np.array([row]))

    def set_onward(self, row: int, place: Vector | None) -> None:
        """Have a drone pass its goal on the way to `place`, or with None, stop there."""
        route = self.routes[row]
        route["after_x"], route["after_y"], route["after_z"] = place or self._goals[row]
        route["last_leg"] = place is None

    def replan(self, row: int) -> None:
        """Find a drone's route anew."""
        self.routes["status"][row] = RouteStatus.NEW

    @property
    def searching(self) -> bool:
        """Whether a search is under way."""
        return bool(self._searches)

    def states(self) -> dict[str, Array]:
        """Its state while it is not `searching`."""
        waypoints = self._itinerary.next
        return {
            "routes": self.routes,
            "corners": self.corners,
            "goals": self._goals,
            "next": waypoints,
        }

    def follow(self) -> Array:
        """Update each waypoint and pace, in a short time. Returns the rows that began a new leg."""
        if len(passed := self._itinerary.advance(self._own)):
            self._begin_leg(passed)
        fields = self.field, self.seen or self.field
        _follow(self._own, self.routes, self.corners, *fields, self._settings)
        return passed

    def plan(self) -> None:
        """Spend one tick's budget on each search. Call it once the command has gone out."""
        status = self.routes["status"]
        for row in (status == RouteStatus.WANTED.value).nonzero()[0].tolist():
            self._searches[row] = self._search(row)
            status[row] = RouteStatus.SEARCHING
        for row, search in list(self._searches.items()):
            if status[row] != RouteStatus.SEARCHING:  # the goal changed, or it came into sight
                del self._searches[row]
            elif (corners := search.advance(BUDGET)) is not None:
                del self._searches[row]
                route, kept = self.routes[row], corners[:MAX_CORNERS]
                if route["caution"] == Caution.SEEN_ONLY and not len(kept):
                    route["caution"], status[row] = Caution.FAILED, RouteStatus.NEW
                    continue
                if route["zone_width"] and not len(kept):  # the drone waits as near as it can get
                    route["zone_width"], route["cut_off"], status[row] = 0.0, True, RouteStatus.NEW
                    continue
                self.corners[row, : len(kept), :2] = kept
                route["corner"], route["corners"], route["hidden"] = 0, len(kept), 0
                status[row] = RouteStatus.FOUND if len(kept) else RouteStatus.NONE

    def _begin_leg(self, rows: Array) -> None:
        routes, stops = self.routes, self._itinerary
        for end, ahead in (("leg", stops.next[rows]), ("after", stops.next[rows] + 1)):
            points = stops.points[np.minimum(ahead, len(stops.points) - 1)]
            points = np.where((ahead < stops.end[rows])[:, None], points, self._goals[rows])
            for axis, values in zip("xyz", points.T, strict=True):
                routes[f"{end}_{axis}"][rows] = values
        routes["last_leg"][rows] = stops.next[rows] == stops.end[rows]
        routes["status"][rows], routes["cut_off"][rows] = RouteStatus.NEW, False
        routes["caution"][rows] = Caution.NONE

    def _search(self, row: int) -> Search:
        own, route, settings = self._own[row], self.routes[row], self._settings
        fence = np.array([[settings.x0, settings.x1], [settings.y0, settings.y1]])
        fence += [2 * own["margin"], -2 * own["margin"]]
        start = np.array([own["x"], own["y"]])
        goal = np.array([route["target_x"], route["target_y"]])
        field = self.seen if route["caution"] == Caution.SEEN_ONLY else None
        return Search(field or self.field, start, goal, berth(own), fence, route[ZONE].item())


@kernel
def preferred_velocities(routes: Array) -> Array:
    """Rows of the (vx, vy, vz) that follow each route, if nothing is in the way."""
    velocities = np.empty((len(routes), 3))
    for i in range(len(routes)):
        route = routes[i]
        velocities[i] = route.dir_x * route.pace, route.dir_y * route.pace, route.climb
    return velocities


@kernel
def berth(own: Record) -> float:
    """The room that a route leaves round a drone's center: a little more than the filter needs."""
    return 1.03 * (own.radius + own.margin)


@kernel
def _keep_to_seen(own: Array, routes: Array, seen: DistanceField, chosen: Array) -> None:
    for i in range(len(own)):
        me, route = own[i], routes[i]
        if chosen[i] and route.caution == Caution.NONE:
            fits = clearance(seen, (route.target_x, route.target_y, 0.0), math.inf) > SLACK * berth(
                me
            )
            if fits and clearance(seen, (me.x, me.y, 0.0), math.inf) > me.radius:
                route.caution, route.status = Caution.SEEN_ONLY.value, RouteStatus.WANTED.value


@kernel
def _follow(
    own: Array,
    routes: Array,
    corners: Array,
    known: DistanceField,
    seen: DistanceField,
    settings: Settings,
) -> None:
    for i in range(len(own)):
        me, route = own[i], routes[i]
        field = seen if route.caution == Caution.SEEN_ONLY else known
        if me.phase == Phase.LANDED:
            continue
        if route.status == RouteStatus.NEW:
            route.corner = route.corners = route.hidden = 0
            route.status = RouteStatus.FOUND.value
            _aim(me, route, known, settings)
        obstructed = not field.empty or route.zone_width > 0
        if obstructed and route.status != RouteStatus.NONE and me.phase != Phase.UNYIELDING:
            _advance(me, route, corners[i], field)
            if route.zone_width and route.corners:
                route.cut_off = False
        else:
            route.corners = 1 if route.status != RouteStatus.NONE else 0
            route.corner, corners[i, 0, 0], corners[i, 0, 1] = 0, route.target_x, route.target_y
        corners[i, :, 2] = route.way_z = route.target_z = route.leg_z
        route.way_x, route.way_y, beyond = me.x, me.y, 0.0
        next_x, next_y = route.after_x, route.after_y
        if route.corners:
            route.way_x, route.way_y = corners[i, route.corner, 0], corners[i, route.corner, 1]
            for k in range(route.corners - 1, route.corner, -1):
                next_x, next_y = corners[i, k, 0], corners[i, k, 1]
                beyond += norm(next_x - corners[i, k - 1, 0], next_y - corners[i, k - 1, 1], 0.0)
        _set_pace(me, route, next_x, next_y, beyond)


@kernel
def _aim_all(own: Array, routes: Array, field: DistanceField, settings: Settings) -> None:
    for i in range(len(own)):
        route = routes[i]
        if route.status != RouteStatus.NEW:
            x, y = route.target_x, route.target_y
            _aim(own[i], route, field, settings)
            if (x, y) != (route.target_x, route.target_y):
                route.status = RouteStatus.NEW.value


@kernel
def _aim(me: Record, route: Record, field: DistanceField, settings: Settings) -> None:
    """Choose the point nearest to the leg's end, and within tolerance, at which the drone fits."""
    while not _fit_target(me, route, field, settings):
        if not route.zone_width:
            route.status = RouteStatus.NONE.value
            return
        route.zone_width, route.cut_off = 0.0, True


@kernel
def _fit_target(me: Record, route: Record, field: DistanceField, settings: Settings) -> bool:
    inset, reach = 2 * me.margin, 0.9 * settings.tolerance
    for ring in range(13):
        best = 1.01 * SLACK * berth(me)
        found = False
        for k in range(32 if ring else 1):
            x = route.leg_x + reach * ring / 12 * math.cos(k * math.pi / 16)
            y = route.leg_y + reach * ring / 12 * math.sin(k * math.pi / 16)
            inside_x = settings.x0 + inset <= x <= settings.x1 - inset
            inside = inside_x and settings.y0 + inset <= y <= settings.y1 - inset
            room = room_at(field, route, x, y)
            if (inside and room > best) or me.phase == Phase.UNYIELDING:
                route.target_x, route.target_y, best, found = x, y, room, True
        if found:
            return True
    return False


@kernel
def _advance(me: Record, route: Record, corners: Array, field: DistanceField) -> None:
    """Skip to the next corner once it is in sight, and ask for a search when none is."""
    radius = berth(me)
    if route.corners == 0:
        if in_sight(field, route, me.x, me.y, route.target_x, route.target_y, radius):
            route.corner, route.corners, route.status = 0, 1, RouteStatus.FOUND.value
            corners[0, 0], corners[0, 1] = route.target_x, route.target_y
        elif route.status == RouteStatus.FOUND:
            route.status = RouteStatus.WANTED.value
        return
    x, y = corners[route.corner, 0], corners[route.corner, 1]
    at_corner = norm(x - me.x, y - me.y, 0.0) < radius
    if route.corner + 1 < route.corners:
        ahead_x, ahead_y = corners[route.corner + 1, 0], corners[route.corner + 1, 1]
        if in_sight(
            field, route, me.x, me.y, ahead_x, ahead_y, radius * (0.97 if at_corner else 1.1)
        ):
            route.corner, route.hidden = route.corner + 1, 0
            return
    dead_end = at_corner and (x, y) != (route.target_x, route.target_y)
    seen = not dead_end and in_sight(field, route, me.x, me.y, x, y, 0.95 * radius)
    route.hidden = 0 if seen else route.hidden + 1
    if route.hidden > PATIENCE and route.status == RouteStatus.FOUND:
        route.status = RouteStatus.WANTED.value


@kernel
def _set_pace(me: Record, route: Record, next_x: float, next_y: float, beyond: float) -> None:
    """Point at the waypoint, as fast as the turn after it and the stop at the end allow."""
    dx, dy, dz = route.way_x - me.x, route.way_y - me.y, route.leg_z - me.z
    route.distance = norm(dx, dy, 0.0)
    if route.distance > 1e-6:
        route.dir_x, route.dir_y = dx / route.distance, dy / route.distance
    route.remaining = route.distance + beyond
    route.length = norm(route.remaining, dz, 0.0)
    to_go = route.remaining + norm(route.after_x - route.leg_x, route.after_y - route.leg_y, 0.0)
    slant = max(route.length, 1e-9)
    speed = min(me.max_speed, approach_speed(norm(to_go, dz, 0.0), me.max_accel))
    speed = min(speed, me.max_climb * slant / max(abs(dz), 1e-9))
    route.turn_cos, route.turn_sin = 1.0, 0.0
    leg = norm(next_x - route.way_x, next_y - route.way_y, 0.0)
    if (beyond > 0 or not route.last_leg) and leg > 1e-6:
        ux, uy = (next_x - route.way_x) / leg, (next_y - route.way_y) / leg
        route.turn_cos = route.dir_x * ux + route.dir_y * uy
        route.turn_sin = route.dir_x * uy - route.dir_y * ux
        # One that is getting nowhere may be overshooting a narrow opening, time and again.
        swing = (0.3 if me.phase == Phase.BLOCKED else 3) * me.radius
        swing /= clamp(1 - route.turn_cos, 1e-6, 2.0)
        speed = min(speed, math.sqrt(me.max_accel * (swing + 2 * route.distance)))
    route.pace = speed * route.remaining / slant if route.corners else 0.0
    route.climb = speed * dz / slant

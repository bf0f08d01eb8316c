"""Gives each drone its next waypoint, and the speed at which to make for it."""

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.mapping.distance_field import EMPTY_FIELD, SLACK, DistanceField, clearance, own_clearance
from swarm.planning.pace import set_pace
from swarm.planning.route import ROUTE, Caution, RouteStatus, floor_of, route_velocity
from swarm.planning.search import Search
from swarm.planning.sight import JOB, in_sight, nearest_fit
from swarm.world.itinerary import Itinerary
from swarm.world.kinematics import Vector, look_ahead, norm, position_of, set_row
from swarm.world.records import Array, Phase, Record
from swarm.world.roster import Roster
from swarm.world.settings import Settings

BUDGET = 2500  # lines that one drone's search may try in a tick
MAX_CORNERS = 32  # of a route that are in `Router.corners` at a time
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
        self._long_routes: dict[int, Array] = {}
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

    def keep_level(self, chosen: Array) -> None:
        """Seek the drones that are `chosen` a way that goes over and under nothing."""
        routes = self.routes
        chosen = chosen & (routes["level"] == 0)
        routes["level"][chosen], routes["status"][chosen] = True, RouteStatus.NEW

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
        """Whether a search is under way, or has found more corners than `corners` holds."""
        return bool(self._searches or self._long_routes)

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
        for row, whole in list(self._long_routes.items()):
            route = self.routes[row]
            if not route["rest"] or route["corner"] >= MAX_CORNERS // 2:
                del self._long_routes[row]
                if route["rest"]:
                    self._load(row, whole[route["corner"] :])
        status = self.routes["status"]
        for row in (status == RouteStatus.WANTED.value).nonzero()[0].tolist():
            self._searches[row] = self._search(row)
            status[row] = RouteStatus.SEARCHING
        for row, search in list(self._searches.items()):
            if status[row] != RouteStatus.SEARCHING:  # the goal changed, or it came into sight
                del self._searches[row]
            elif (corners := search.advance(BUDGET)) is not None:
                del self._searches[row]
                route = self.routes[row]
                if route["caution"] == Caution.SEEN_ONLY and not len(corners):
                    route["caution"], status[row] = Caution.FAILED, RouteStatus.NEW
                    continue
                if route["zone_width"] and not len(
                    corners
                ):  # the drone waits as near as it can get
                    route["zone_width"], route["cut_off"], status[row] = 0.0, True, RouteStatus.NEW
                    continue
                self._load(row, corners)
                status[row] = RouteStatus.FOUND if len(corners) else RouteStatus.NONE

    def _begin_leg(self, rows: Array) -> None:
        routes, stops = self.routes, self._itinerary
        for end, ahead in (("leg", stops.next[rows]), ("after", stops.next[rows] + 1)):
            points = stops.points[np.minimum(ahead, len(stops.points) - 1)]
            points = np.where((ahead < stops.end[rows])[:, None], points, self._goals[rows])
            for axis, values in zip("xyz", points.T, strict=True):
                routes[f"{end}_{axis}"][rows] = values
        routes["last_leg"][rows] = stops.next[rows] == stops.end[rows]
        routes["status"][rows], routes["cut_off"][rows] = RouteStatus.NEW, False
        routes["caution"][rows], routes["level"][rows] = Caution.NONE, False

    def _search(self, row: int) -> Search:
        own, route, job = self._own[row], self.routes[row], np.zeros(1, JOB)[0]
        _describe(own, route, self._settings, job)
        job["z0"], job["z1"] = min(job["z0"], own["z"]), max(job["z1"], own["z"])
        field = self.seen if route["caution"] == Caution.SEEN_ONLY else None
        start, goal = (
            own[["x", "y", "z"]].item(),
            route[["target_x", "target_y", "target_z"]].item(),
        )
        return Search(field or self.field, job, start, goal)

    def _load(self, row: int, corners: Array) -> None:
        """Have a drone follow these corners. Those that do not fit wait their turn."""
        route, kept = self.routes[row], corners[:MAX_CORNERS]
        self.corners[row, : len(kept)] = kept
        route["corner"], route["corners"], route["hidden"], route["rest"] = 0, len(kept), 0, 0.0
        if len(corners) > MAX_CORNERS:
            self._long_routes[row] = corners
            route["rest"] = np.linalg.norm(
                np.diff(corners[MAX_CORNERS - 1 :], axis=0), axis=1
            ).sum()


@kernel
def preferred_velocities(routes: Array) -> Array:
    """Rows of the (vx, vy, vz) that follow each route, if nothing is in the way."""
    velocities = np.empty((len(routes), 3))
    for i in range(len(routes)):
        set_row(velocities, i, route_velocity(routes[i]))
    return velocities


@jitable
def berth(own: Record) -> float:
    """The room that a route leaves round a drone's center: a little more than the filter needs."""
    return 1.03 * (own.radius + own.margin)


@kernel
def _describe(me: Record, route: Record, settings: Settings, job: Record) -> None:
    """Fill in the JOB of a drone's present leg."""
    inset = 2 * me.margin
    job.radius, job.height_margin = berth(me), me.height_margin
    job.steep = me.max_speed / me.max_climb
    job.x0, job.x1 = settings.x0 + inset, settings.x1 - inset
    job.y0, job.y1 = settings.y0 + inset, settings.y1 - inset
    job.z0 = min(floor_of(me, settings) + me.margin, route.leg_z)
    job.z1 = max(settings.z1 - inset, route.leg_z)
    if route.level:
        job.z0, job.z1 = min(me.z, route.leg_z), max(me.z, route.leg_z)
    job.zone_x, job.zone_y, job.zone_width = route.zone_x, route.zone_y, route.zone_width
    job.zone_dx, job.zone_dy = route.zone_dx, route.zone_dy


@jitable
def _target(route: Record) -> Vector:
    return route.target_x, route.target_y, route.target_z


@jitable
def _corner(corners: Array, index: int) -> Vector:
    return corners[index, 0], corners[index, 1], corners[index, 2]


@kernel
def _keep_to_seen(own: Array, routes: Array, seen: DistanceField, chosen: Array) -> None:
    for i in range(len(own)):
        me, route = own[i], routes[i]
        if chosen[i] and route.caution == Caution.NONE:
            fits = clearance(seen, _target(route), me.height_margin) > SLACK * berth(me)
            if fits and own_clearance(seen, me) > me.radius:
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
    jobs = np.empty(1, JOB)
    for i in range(len(own)):
        me, route = own[i], routes[i]
        if me.phase == Phase.LANDED:
            continue
        if route.status == RouteStatus.NEW:
            route.corner = route.corners = route.hidden = route.rest = 0
            route.status = RouteStatus.FOUND.value
            _aim(me, route, known, settings, jobs[0])
        obstructed = not known.empty or route.zone_width > 0 or route.caution == Caution.SEEN_ONLY
        if obstructed and route.status != RouteStatus.NONE and me.phase != Phase.UNYIELDING:
            _advance(me, route, corners[i], seen if route.caution == Caution.SEEN_ONLY else known)
            if route.zone_width and route.corners:
                route.cut_off = False
        else:
            route.corner, route.corners, route.rest = 0, route.status != RouteStatus.NONE, 0.0
            corners[i, 0, 0], corners[i, 0, 1], corners[i, 0, 2] = _target(route)
        set_pace(me, route, corners[i, route.corner : route.corners])


@kernel
def _aim_all(own: Array, routes: Array, field: DistanceField, settings: Settings) -> None:
    jobs = np.empty(1, JOB)
    for i in range(len(own)):
        route = routes[i]
        if route.status != RouteStatus.NEW:
            before = _target(route)
            _aim(own[i], route, field, settings, jobs[0])
            if before != _target(route):
                route.status = RouteStatus.NEW.value


@jitable
def _aim(me: Record, route: Record, field: DistanceField, settings: Settings, job: Record) -> None:
    """Choose the point nearest to the leg's end, and within tolerance, at which the drone fits."""
    end = route.leg_x, route.leg_y, route.leg_z
    route.target_x, route.target_y, route.target_z = end
    while me.phase != Phase.UNYIELDING:
        _describe(me, route, settings, job)
        found, place = nearest_fit(field, job, end, 0.9 * settings.tolerance, 0.0)
        if found:
            route.target_x, route.target_y, route.target_z = place
            return
        if not route.zone_width:
            route.status = RouteStatus.NONE.value
            return
        route.zone_width, route.cut_off = 0.0, True


@jitable
def _advance(me: Record, route: Record, corners: Array, field: DistanceField) -> None:
    """Skip to the next corner once it is in sight, and ask for a search when none is."""
    here, radius, margin = position_of(me), berth(me), me.height_margin
    # One that lacks the room to fly at speed takes no short cut: its route first leads it out.
    roomy = own_clearance(field, me) > me.radius + me.margin
    if route.corners == 0:
        if roomy and in_sight(field, route, here, _target(route), radius, margin):
            route.corner, route.corners, route.status = 0, 1, RouteStatus.FOUND.value
            corners[0, 0], corners[0, 1], corners[0, 2] = _target(route)
        elif route.status == RouteStatus.FOUND:
            route.status = RouteStatus.WANTED.value
        return
    way = _corner(corners, route.corner)
    at_corner = norm(way[0] - me.x, way[1] - me.y, way[2] - me.z) < radius
    if route.corner + 1 < route.corners and (roomy or at_corner):
        ahead, room = _corner(corners, route.corner + 1), radius * (0.97 if at_corner else 1.1)
        if in_sight(field, route, here, ahead, room, margin):
            route.corner, route.hidden = route.corner + 1, 0
            return
    dead_end = at_corner and way != _target(route)
    seen = not dead_end and in_sight(field, route, here, way, 0.95 * radius, margin)
    route.hidden = 0 if seen else route.hidden + 1
    if route.hidden > PATIENCE and route.status == RouteStatus.FOUND:
        route.status = RouteStatus.WANTED.value

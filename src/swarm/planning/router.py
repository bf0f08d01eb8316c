"""Gives each drone its next waypoint, and the speed at which to make for it."""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import EMPTY_FIELD, SLACK, DistanceField, clearance
from swarm.pilot.records import Route
from swarm.planning.search import PATCH, Search, in_sight
from swarm.world.kinematics import approach_speed, clamp, norm
from swarm.world.records import Array, Phase, Record

BUDGET = 1500  # nodes that one drone's search may expand in a tick
MAX_CORNERS = 32  # kept of a route; a longer one is searched again from the last of them
PATIENCE = 5  # ticks for which a waypoint may be out of sight before a new search


class Router:
    """Follows routes on every tick, and searches for them a slice at a time."""

    def __init__(self, own: Array, nav: Array, settings: Record) -> None:
        self.chart = EMPTY_FIELD
        self._own, self._nav, self._settings = own, nav, settings
        self._routes = np.zeros((len(nav), MAX_CORNERS, 2))
        self._searches: dict[int, Search] = {}

    def set_chart(self, chart: DistanceField) -> None:
        """Take a new map. Routes are kept while they stay clear, and lost causes are retried."""
        self.chart = chart
        route = self._nav["route"]
        route[route == Route.NONE] = Route.NEW
        _aim_all(self._own, self._nav, *chart, self._settings)

    def follow(self) -> None:
        """Update each drone's waypoint and pace. Takes a short, bounded time."""
        _follow(self._own, self._nav, self._routes, *self.chart, self._settings)

    def plan(self) -> None:
        """Spend one tick's budget on each search. Call it once the command has gone out."""
        if self.chart is EMPTY_FIELD and not self._searches:
            return
        route = self._nav["route"]
        for index in np.flatnonzero(route == Route.WANTED).tolist():
            self._searches[index] = self._search(index)
            route[index] = Route.SEARCHING
        for index, search in list(self._searches.items()):
            if route[index] != Route.SEARCHING:  # the goal changed, or it came into sight
                del self._searches[index]
            elif (corners := search.advance(BUDGET)) is not None:
                del self._searches[index]
                nav, kept = self._nav[index], corners[:MAX_CORNERS]
                if nav["patch_width"] and not len(kept):  # the drone waits as near as it can get
                    nav["patch_width"], route[index] = 0.0, Route.WANTED
                    continue
                self._routes[index, : len(kept)] = kept
                nav["corner"], nav["corners"], nav["hidden"] = 0, len(kept), 0
                route[index] = Route.FOUND if len(kept) else Route.NONE

    def _search(self, index: int) -> Search:
        own, nav, settings = self._own[index], self._nav[index], self._settings
        fence = np.array([[settings["x0"], settings["x1"]], [settings["y0"], settings["y1"]]])
        fence += [2 * own["margin"], -2 * own["margin"]]
        start, goal = np.array([own["x"], own["y"]]), np.array([nav["target_x"], nav["target_y"]])
        return Search(self.chart, start, goal, berth(own), fence, nav[PATCH].item())


@kernel
def berth(own: Record) -> float:
    """The room that a route leaves round a drone's center: a little more than the filter needs."""
    return 1.03 * (own.radius + own.margin)


@kernel
def _follow(
    own: Array, nav: Array, routes: Array, frame: Record, field: Array, settings: Record
) -> None:
    for i in range(len(own)):
        me, plan = own[i], nav[i]
        if me.phase == Phase.LANDED:
            continue
        if plan.route == Route.NEW:
            plan.corner, plan.corners, plan.hidden, plan.route = 0, 0, 0, Route.FOUND.value
            _aim(me, plan, frame, field, settings)
        if frame.columns and plan.route != Route.NONE and me.phase != Phase.UNYIELDING:
            _advance(me, plan, routes[i], frame, field)
        else:
            plan.corners = 1 if plan.route != Route.NONE else 0
            plan.corner, routes[i, 0, 0], routes[i, 0, 1] = 0, plan.target_x, plan.target_y
        plan.way_x, plan.way_y, beyond = me.x, me.y, 0.0
        next_x, next_y = plan.after_x, plan.after_y
        if plan.corners:
            plan.way_x, plan.way_y = routes[i, plan.corner, 0], routes[i, plan.corner, 1]
            for k in range(plan.corners - 1, plan.corner, -1):
                next_x, next_y = routes[i, k, 0], routes[i, k, 1]
                beyond += norm(next_x - routes[i, k - 1, 0], next_y - routes[i, k - 1, 1], 0.0)
        _set_pace(me, plan, next_x, next_y, beyond)


@kernel
def _aim_all(own: Array, nav: Array, frame: Record, field: Array, settings: Record) -> None:
    for i in range(len(own)):
        plan = nav[i]
        if plan.route != Route.NEW:
            x, y = plan.target_x, plan.target_y
            _aim(own[i], plan, frame, field, settings)
            if (x, y) != (plan.target_x, plan.target_y):
                plan.route = Route.NEW.value


@kernel
def _aim(me: Record, plan: Record, frame: Record, field: Array, settings: Record) -> None:
    """Choose the point nearest to the leg's end, and within tolerance, at which the drone fits."""
    inset, reach = 2 * me.margin, 0.9 * settings.tolerance
    for ring in range(13):
        best = 1.01 * SLACK * berth(me)
        found = False
        for k in range(32 if ring else 1):
            x = plan.leg_x + reach * ring / 12 * math.cos(k * math.pi / 16)
            y = plan.leg_y + reach * ring / 12 * math.sin(k * math.pi / 16)
            inside_x = settings.x0 + inset <= x <= settings.x1 - inset
            inside = inside_x and settings.y0 + inset <= y <= settings.y1 - inset
            room = clearance(frame, field, x, y)
            if (inside and room > best) or me.phase == Phase.UNYIELDING:
                plan.target_x, plan.target_y, best, found = x, y, room, True
        if found:
            return
    plan.route = Route.NONE.value


@kernel
def _advance(me: Record, plan: Record, route: Array, frame: Record, field: Array) -> None:
    """Skip to the next corner once it is in sight, and ask for a search when none is."""
    radius = berth(me)
    if plan.corners == 0:
        if in_sight(frame, field, plan, me.x, me.y, plan.target_x, plan.target_y, radius):
            plan.corner, plan.corners, plan.route = 0, 1, Route.FOUND.value
            route[0, 0], route[0, 1] = plan.target_x, plan.target_y
        elif plan.route == Route.FOUND:
            plan.route = Route.WANTED.value
        return
    x, y = route[plan.corner, 0], route[plan.corner, 1]
    at_corner = norm(x - me.x, y - me.y, 0.0) < radius
    if plan.corner + 1 < plan.corners:
        ahead_x, ahead_y = route[plan.corner + 1, 0], route[plan.corner + 1, 1]
        if in_sight(
            frame, field, plan, me.x, me.y, ahead_x, ahead_y, radius * (0.97 if at_corner else 1.1)
        ):
            plan.corner, plan.hidden = plan.corner + 1, 0
            return
    dead_end = at_corner and (x, y) != (plan.target_x, plan.target_y)
    seen = not dead_end and in_sight(frame, field, plan, me.x, me.y, x, y, 0.95 * radius)
    plan.hidden = 0 if seen else plan.hidden + 1
    if plan.hidden > PATIENCE and plan.route == Route.FOUND:
        plan.route = Route.WANTED.value


@kernel
def _set_pace(me: Record, plan: Record, next_x: float, next_y: float, beyond: float) -> None:
    """Point at the waypoint, as fast as the turn after it and the stop at the end allow."""
    dx, dy, dz = plan.way_x - me.x, plan.way_y - me.y, plan.leg_z - me.z
    plan.distance = norm(dx, dy, 0.0)
    if plan.distance > 1e-6:
        plan.dir_x, plan.dir_y = dx / plan.distance, dy / plan.distance
    plan.remaining = plan.distance + beyond
    to_go = plan.remaining + norm(plan.after_x - plan.leg_x, plan.after_y - plan.leg_y, 0.0)
    slant = max(norm(to_go, dz, 0.0), 1e-9)
    speed = min(me.max_speed, approach_speed(slant, me.max_accel))
    plan.turn_cos, plan.turn_sin = 1.0, 0.0
    leg = norm(next_x - plan.way_x, next_y - plan.way_y, 0.0)
    if (beyond > 0 or not plan.last_leg) and leg > 1e-6:
        ux, uy = (next_x - plan.way_x) / leg, (next_y - plan.way_y) / leg
        plan.turn_cos = plan.dir_x * ux + plan.dir_y * uy
        plan.turn_sin = plan.dir_x * uy - plan.dir_y * ux
        # One that is getting nowhere may be overshooting a narrow opening, time and again.
        swing = (0.3 if me.phase == Phase.BLOCKED else 3) * me.radius
        swing /= clamp(1 - plan.turn_cos, 1e-6, 2.0)
        speed = min(speed, math.sqrt(me.max_accel * (swing + 2 * plan.distance)))
    plan.pace = speed * to_go / slant if plan.corners else 0.0
    plan.climb = speed * dz / slant

"""The pilot: from what a drone knows to a velocity command, for one drone or for thousands.

    own state, heard traffic, map, goal -> router -> steering -> manners -> safety filter -> command

Each tick: `sense`, broadcast what it returns, `command`, send that, then `plan`.
"""

from collections.abc import Callable

import numpy as np

from swarm.mapping.distance_field import (
    EMPTY_FIELD,
    DistanceField,
    distance_field_of,
    seen_field_of,
)
from swarm.pilot import manners, tracker
from swarm.pilot.records import NAV, Reason, Route, settings
from swarm.pilot.safety import filter_commands
from swarm.pilot.traffic import Traffic, look_ahead
from swarm.planning.router import Router
from swarm.world.itinerary import Itinerary
from swarm.world.obstacles import Grid
from swarm.world.passage import MAP_DEPTH
from swarm.world.records import COMMAND, REPORT, Array, Phase
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

CLEARANCE = 0.03  # radii that a drone adds to its margin, so that it never quite touches
SAG = MAP_DEPTH - 1.1  # radii that it may sink below the lower of its start and goal

Guidance = Callable[["Pilot", Traffic, Array], None]
"""Edits rows of (vx, vy, vz) in place. They hold what each drone would fly with no traffic."""


class Pilot:
    """Flies the drones of a roster, each on its own knowledge alone.

    `own` holds each drone's REPORT, which is what it plans from and broadcasts, and `nav` its NAV.
    Setting `nav["held"]` brakes a drone until it is cleared.
    """

    def __init__(self, airspace: Airspace, roster: Roster, steering: Guidance) -> None:
        self.drones = drones = roster.drones.copy()
        self.steering = steering
        self.settings = settings(airspace)
        self.own = np.zeros(len(drones), REPORT)
        for field in ("radius", "rank", "formation"):
            self.own[field] = drones[field]
        self.own["phase"] = np.where(drones["scripted"], Phase.UNYIELDING, Phase.CRUISE)
        self.set_accuracy(0.0)
        self.own["max_speed"], self.own["max_accel"] = tracker.derate(drones, self.settings)
        self.nav = np.zeros(len(drones), NAV)
        self.nav["look"] = look_ahead(
            *(self.own[key] for key in ("radius", "max_speed", "max_accel"))
        )
        self.nav["max_yaw_rate"], self.nav["dir_x"] = drones["max_yaw_rate"], 1.0
        self.nav["link_lost"] = self.nav["began"] = np.nan
        self.router = Router(self.own, self.nav, self.settings)
        self._seen: DistanceField | None = None
        self.now = 0.0
        self._states = roster.initial_states()
        self._itinerary = Itinerary(roster, airspace.goal_tolerance)
        self._begin_leg(np.arange(len(drones)))

    @property
    def chart(self) -> DistanceField:
        """The map in use."""
        return self.router.chart

    def set_map(self, grid: Grid | None) -> None:
        """Fly by this map from now on."""
        self.set_charts(distance_field_of(grid), seen_field_of(grid))

    def set_charts(self, chart: DistanceField, seen: DistanceField | None) -> None:
        """Plan routes on `chart`. If there is a `seen`, stay able to stop within it."""
        self.router.set_chart(chart)
        self._seen = seen

    def set_goal(self, index: int, x: float, y: float, z: float | None = None) -> None:
        """Send a drone to a new goal, in place of any waypoints; without `z`, at its old height."""
        drone = self.drones[index]
        drone["goal_x"], drone["goal_y"] = x, y
        if z is not None:
            drone["goal_z"] = z
        self._itinerary.next[index] = self._itinerary.end[index]
        if self.own["phase"][index] != Phase.UNYIELDING:
            self.own["phase"][index] = Phase.CRUISE
        self._begin_leg(np.array([index]))

    def set_accuracy(self, error: float) -> None:
        """Allow for a position error of `error` m, or of the airspace's bound if that is more."""
        errors = max(error, self.settings["position_error"]) + self.settings["tracking_error"]
        self.own["margin"] = CLEARANCE * self.own["radius"] + errors

    def sense(self, states: Array, now: float) -> Array:
        """Take the measured STATE records, and return the REPORT records to broadcast."""
        self.now = now
        tracker.sense(self.own, self.nav, states, self._states, self.settings, now)
        return self.own

    def command(self, traffic: Traffic) -> Array:
        """Decide the coming tick, and return COMMAND records."""
        velocities = self.prefer(traffic)
        self.steering(self, traffic, velocities)
        return self.commit(traffic, velocities)

    def prefer(self, traffic: Traffic) -> Array:
        """The first half of `command`: follow the route, and return the velocities to steer."""
        if len(passed := self._itinerary.advance(self.own)):
            self._begin_leg(passed)
        self.router.follow()
        mapped = self.chart is not EMPTY_FIELD
        return manners.prefer(self.own, self.nav, *traffic[:3], mapped, self.settings, self.now)

    def commit(self, traffic: Traffic, velocities: Array) -> Array:
        """The second half of `command`: make the velocities safe, and return the commands."""
        own, nav, rules, now = self.own, self.nav, self.settings, self.now
        manners.amend(own, nav, *traffic, *self.chart, rules, now, velocities)
        if rules["filtered"]:
            walls = self._seen or self.chart
            filter_commands(own, nav, *traffic[:3], *walls, rules, now, velocities)
        if self._seen:  # a drone that is stopped by what it has not seen turns to look
            stopped = nav["reason"] == Reason.OBSTACLE.value
            for axis in "xy":
                nav[f"course_{axis}"][stopped] = nav[f"dir_{axis}"][stopped]
        commands = np.zeros(len(own), COMMAND)
        tracker.track(own, nav, self._states, self.drones, rules, velocities, commands)
        return commands

    def plan(self) -> None:
        """Work on routes, to a fixed budget."""
        self.router.plan()

    def _begin_leg(self, rows: Array) -> None:
        nav, stops = self.nav, self._itinerary
        goals = np.column_stack([self.drones["goal_x"][rows], self.drones["goal_y"][rows]])
        for field, ahead in (("leg", stops.next[rows]), ("after", stops.next[rows] + 1)):
            points = stops.points[np.minimum(ahead, len(stops.points) - 1)]
            points = np.where((ahead < stops.end[rows])[:, None], points, goals)
            nav[f"{field}_x"][rows], nav[f"{field}_y"][rows] = points.T
        nav["leg_z"][rows] = self.drones["goal_z"][rows]
        drones = self.drones[rows]
        floors = np.fmin(drones["start_z"], drones["goal_z"]) - SAG * drones["radius"]
        nav["floor"][rows] = np.where(
            np.isnan(floors) | (drones["formation"] != 0), -np.inf, floors
        )
        nav["arrived"][rows] = False
        nav["last_leg"][rows] = stops.next[rows] == stops.end[rows]
        nav["route"][rows], nav["best"][rows], nav["stuck"][rows] = Route.NEW, np.inf, 0.0

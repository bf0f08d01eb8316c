"""The pilot: from what a drone knows to a velocity command, for one drone or for thousands.

    state, traffic, map, goal -> route -> guidance -> behaviors -> safety filter -> tracker

Each tick: `sense`, broadcast what it returns, `command`, send that, then `plan`.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from swarm.common.compiled import kernel
from swarm.mapping.distance_field import EMPTY_FIELD, DistanceField
from swarm.mapping.static_map import StaticMap
from swarm.pilot.behaviors.corridor_yield import CorridorYield
from swarm.pilot.behaviors.deadlock_recovery import BackOff, make_way
from swarm.pilot.behaviors.emergency_swerve import swerve
from swarm.pilot.behaviors.goal_wait import GoalWait
from swarm.pilot.behaviors.intruder_avoidance import avoid_intruders
from swarm.pilot.behaviors.velocity_override import VelocityOverride
from swarm.pilot.behaviors.vertical_deconfliction import leave_column, level_off
from swarm.pilot.behaviors.zone_passage import pass_zone
from swarm.pilot.context import (
    NOBODY,
    Behavior,
    Context,
    Guidance,
    Intent,
    Reason,
    intent_of,
    stop,
    straight,
)
from swarm.pilot.guidance.stream import follow_stream
from swarm.pilot.lost_peer_zones import avoid_zones
from swarm.pilot.progress import ProgressChecker
from swarm.pilot.safety.filter import filter_commands
from swarm.pilot.safety.link_failsafe import LinkFailsafe
from swarm.pilot.smoothing import forget_deflections
from swarm.pilot.tracker import Tracker, derate
from swarm.pilot.traffic import Traffic
from swarm.pilot.unseen_space import filter_within
from swarm.planning.router import Router, preferred_velocities
from swarm.world.kinematics import Vector
from swarm.world.obstacles import Grid
from swarm.world.records import REPORT, Array, Phase
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.settings import settings_of

WAIT_TO_SEE = 3.0  # s for which a drone waits for unseen cells to be seen
WAIT_TO_CLIMB = 1.0  # s; the same, before it gives up going over or under an obstacle
CLEARANCE = 0.03  # radii that a drone adds to its margin, so that it never quite touches


class Pilot:
    """Flies the drones of a roster, each on its own knowledge alone."""

    context: Context
    """Of the present tick, once `begin` has been called."""

    def __init__(self, airspace: Airspace, roster: Roster, guidance: Guidance = straight) -> None:
        self.drones, count = roster.drones, len(roster.drones)
        self.settings = settings = settings_of(airspace)
        self.own = own = np.zeros(count, REPORT)
        """The reference state that each drone plans from and broadcasts."""
        for field in ("radius", "downwash", "rank", "formation"):
            own[field] = self.drones[field]
        own["phase"] = np.where(self.drones["scripted"], Phase.UNYIELDING, Phase.CRUISE)
        own["max_speed"], own["max_accel"] = derate(self.drones, settings)
        own["max_climb"] = self.drones["max_climb"] * own["max_speed"] / self.drones["max_speed"]
        self.now = 0.0
        self.reasons = np.zeros(count, np.int64)
        """The `Reason` for each drone's last command."""
        self.causes = np.full(count, NOBODY)
        """The `rank` of the neighbor that each reason is about, or -1."""
        self._held = np.zeros(count, bool)

        self.router = Router(own, roster, settings)
        self.static_map = StaticMap.of(airspace, roster)
        self.set_map(None)
        self.progress = ProgressChecker(count)
        self.progress.restart(slice(None))
        self.guidance = guidance
        self.corridors = CorridorYield(self.router.corners, self._held)
        self._goal_wait, self._back_off = GoalWait(count), BackOff(count)
        self._override = VelocityOverride()
        self.blockers = self._goal_wait.state["blocker"]
        """The `rank` of the drone that keeps each from its goal, or -1."""
        behaviors: list[Behavior] = [self._goal_wait, self.corridors, make_way, pass_zone]
        behaviors += [leave_column, self._back_off, level_off, self._override, avoid_intruders]
        self.behaviors = behaviors if settings.filtered else []
        """In the order in which they act: a later one overrules an earlier one."""
        self.link_failsafe = LinkFailsafe(count)
        self.tracker = Tracker(self.drones, own, settings)
        self.set_accuracy(0.0)

    def set_map(self, grid: Grid | None) -> None:
        """Fly by the airspace's obstacles and this map from now on."""
        self.set_fields(*self.static_map.with_grid(grid))

    def set_fields(
        self, field: DistanceField, seen: DistanceField | None, headroom: Array | None = None
    ) -> None:
        """Plan routes on `field`. If there is a `seen`, stay able to stop within it.

        With `headroom`, climb and sink only within its boxes: see `Fields`.
        """
        self._headroom = headroom
        self.router.set_fields(field, seen)

    def set_goal(self, row: int, goal: Vector) -> None:
        """Send a drone to a new goal, in place of any waypoints."""
        if self.own["phase"][row] != Phase.UNYIELDING:
            self.own["phase"][row] = Phase.CRUISE
        self.router.set_goal(row, goal)
        self.progress.restart(row)

    def set_accuracy(self, horizontal: float, vertical: float = 0.0) -> None:
        """Allow for errors of position of so many m, or for the airspace's bounds if more."""
        self.own["height_margin"] = max(vertical, self.settings.height_error)
        errors = max(horizontal, self.settings.position_error) + self.settings.tracking_error
        wider = self.own["margin"].copy()
        self.tracker.set_margins(CLEARANCE * self.own["radius"] + errors)
        for row in np.flatnonzero(
            self.own["margin"] < wider
        ).tolist():  # a better way may have opened
            self.router.replan(row)
            self.progress.restart(row)

    def set_phase(self, row: int, phase: Phase | None) -> None:
        """Have a drone say that it is LANDED or UNYIELDING; with None, that it is flown again."""
        if phase is not None or self.own["phase"][row] >= Phase.UNYIELDING:
            self.own["phase"][row] = Phase.CRUISE if phase is None else phase

    def set_formation(self, row: int, number: int) -> None:
        """Have a drone say which formation it is in; 0 for none."""
        self.own["formation"][row] = number

    def set_urgent(self, row: int, urgent: bool) -> None:
        """Have a drone ask for room at its goal rather than queue, as on its way to land."""
        self._goal_wait.state["urgent"][row] = urgent

    def set_velocity(self, row: int, velocity: Vector | None, waiting: bool = False) -> None:
        """Have a drone fly a velocity as nearly as is safe; with None, its route again."""
        self._override.velocities.pop(row, None)
        if velocity:
            self._override.velocities[row] = velocity, waiting

    def hold(self, held: bool) -> None:
        """Brake every drone, until this is called with False."""
        self._held[:] = held

    def sense(self, states: Array, now: float) -> Array:
        """Take the measured STATE records, and return the REPORT records to broadcast."""
        self.now = now
        self.tracker.update(states, now)
        return self.own

    def command(self, traffic: Traffic) -> Array:
        """Decide the coming tick, and return COMMAND records."""
        velocities = self.route(traffic)
        self.guidance(self.context, velocities)
        return self.commit(velocities)

    def guard(self, traffic: Traffic, wanted: Array) -> Array:
        """As `command`, but fly rows of the user's (vx, vy, vz) as nearly as is safe.

        It follows no route, and no behavior moves a drone for another's convenience.
        """
        self.begin(traffic)
        intent = follow_stream(self.context, self.guidance, wanted)
        return self._finish(intent, [avoid_intruders] if self.behaviors else [])

    def climb(self, traffic: Traffic, speed: float) -> Array:
        """Decide a tick of a take-off or a landing: straight up or down, or else a stop.

        Only the traffic and the ceiling can stop it, so check the column against the map first.
        """
        velocities = self.route(traffic)
        velocities[:] = 0.0, 0.0, speed
        intent, settings = (
            intent_of(velocities),
            self.settings._replace(z0=-math.inf, layered=False),
        )
        self.reasons, self.causes = intent.reasons, intent.causes
        context = self.context._replace(settings=settings, field=EMPTY_FIELD)
        filter_commands(context, intent)
        velocities[self.reasons != Reason.NONE.value] = 0.0
        self.progress.restart(slice(None))
        return self.tracker.command(velocities)

    def begin(self, traffic: Traffic) -> None:
        """Make the `context` of a tick."""
        parts = (self.own, self.router.routes, self.progress.state, self.tracker.state)
        self.context = Context(
            self.now, self.settings, self.drones, *parts, traffic, self.router.field
        )

    def route(self, traffic: Traffic) -> Array:
        """What `command` does before the guidance. Returns the velocities along the routes."""
        self.begin(traffic)
        routes = self.router.routes
        if len(passed := self.router.follow()):
            self.progress.restart(passed)
        self.progress.update(self.own, routes, self.settings)
        avoid_zones(self.context)
        return preferred_velocities(routes)

    def commit(self, velocities: Array) -> Array:
        """What `command` does after the guidance. Returns the COMMAND records."""
        return self._finish(intent_of(velocities), self.behaviors)

    def plan(self) -> None:
        """Work on routes, to a fixed budget."""
        self.router.plan()

    def snapshot(self) -> dict[str, Any]:
        """All that it has learned in flight, as plain values. A search under way is left out."""
        return {name: _plain(array) for name, array in self._states().items()}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Go on from a `snapshot`, or from a part of one."""
        for name, array in self._states().items():
            if array.dtype.names:
                for field in snapshot.get(name, {}).keys() & set(array.dtype.names):
                    array[field] = snapshot[name][field]
            elif name in snapshot:
                array[:] = snapshot[name]

    def _finish(self, intent: Intent, behaviors: list[Behavior]) -> Array:
        context = self.context
        self.reasons, self.causes = intent.reasons, intent.causes
        for behavior in behaviors:
            behavior(context, intent)
        _stop_unfit(intent, self._held)
        self.link_failsafe(context, intent)
        self.progress.excuse(intent.waiting)
        if self.settings.filtered:
            self._filter(context, intent)
            if self._override.brake_instead(context, intent):
                self._filter(context, intent)
        commands = self.tracker.command(intent.velocities)
        forget_deflections(self.tracker.state, intent.reasons)
        return commands

    def _filter(self, context: Context, intent: Intent) -> None:
        if seen := self.router.seen:
            level = filter_within(seen, self._headroom, context, intent)
            self.router.keep_level(level & (context.progress["stuck"] > WAIT_TO_CLIMB))
            blind = self.reasons == Reason.UNSEEN.value
            # A drone that is held back turns to look. If that shows nothing, it tries to go round.
            self.tracker.face(blind | (self.reasons == Reason.OBSTACLE.value), context.routes)
            self.router.keep_to_seen(blind & (context.progress["stuck"] > WAIT_TO_SEE))
        else:
            filter_commands(context, intent)
        swerve(context, intent)

    def _states(self) -> dict[str, Array]:
        return self.router.states() | {
            "own": self.own,
            "progress": self.progress.state,
            "waits": self._goal_wait.state,
            "penning": self._back_off.state,
            "corridors": self.corridors.state,
            "link": self.link_failsafe.state,
            "tracking": self.tracker.state,
        }


def _plain(array: Array) -> Any:
    fields = array.dtype.names
    return {field: array[field].tolist() for field in fields} if fields else array.tolist()


@kernel
def _stop_unfit(intent: Intent, held: Array) -> None:
    """Brake the drones that are held, and those whose velocity is not finite."""
    for i in range(len(held)):
        if held[i]:
            stop(intent, i, Reason.HELD)
        elif not math.isfinite(intent.velocities[i].sum()):
            stop(intent, i, Reason.BAD_COMMAND)

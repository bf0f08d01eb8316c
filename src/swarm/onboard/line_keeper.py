"""Keeps a drone on the legs of its mission, and brings it back to where it left one."""

import itertools
import math
from typing import NamedTuple

from swarm.messages.faults import Fault, Faults
from swarm.onboard.intents import Intents
from swarm.onboard.line_planner import LinePlanner, Vertices
from swarm.onboard.line_space import (
    around,
    braking_distance,
    fits,
    is_open,
    speed_of,
    velocity_of,
)
from swarm.onboard.line_state import Leg, LineMode, LineState
from swarm.onboard.mission import Situation
from swarm.pilot.guidance.line import Vertex, direction, project
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector, moved
from swarm.world.records import TICK, Phase

LINE_PATIENCE = 20.0  # s for which it waits behind what blocks its line, before it goes round
DETOUR_PATIENCE = 4.0  # s; the same, off its line
HINDERED = 2.0  # s without getting on, after which it asks for room
AWAY = 2.5  # separations, beyond its braking distance
MAX_SLACK = 0.15  # m by which it may miss a corner; at most a tenth of the goal tolerance


class Steering(NamedTuple):
    """How to fly one tick."""

    goal: Vector
    velocity: Vector | None
    """None leaves the way to the router and the policy."""
    waiting: bool = False
    """Whether any slowness is its own choice."""


class LineKeeper:
    """Ask `reached` and `begin` the next leg as often as need be, and then `steer` once a tick."""

    def __init__(self, fleet: Fleet, name: str, state: LineState) -> None:
        self.state, self.intents = state, Intents()
        self._tolerance, self._separation = fleet.goal_tolerance, fleet.separation([name])
        self._slack = min(fleet.goal_tolerance / 10, MAX_SLACK)
        self._astray = 3 * self._slack

    @property
    def on_line(self) -> bool:
        """Whether what it flies now is part of its leg."""
        return self.state.on_line

    def begin(self, start: Vector) -> None:
        """Begin a leg."""
        state = self.state
        state.start = state.left_at = start
        state.along, state.mode, state.stalled = 0.0, LineMode.ON_LINE, 0.0

    def interrupt(self) -> None:
        """Note that something else flies the drone. It will rejoin the leg where it is now."""
        self.state.switch(LineMode.INTERRUPTED)
        self.state.intent, self.state.waits_for, self.state.waited = "", "", 0.0

    def skip(self, end: Vertex) -> None:
        """Move the place where it will rejoin on by a tick's flight, and count that as missed."""
        state, leg = self.state, self._leg_to(end)
        step = min(leg.speed * TICK, max(leg.length - state.along, 0.0))
        state.along, state.missed = state.along + step, state.missed + step
        state.left_at = leg.at(state.along)

    def is_away(self, situation: Situation) -> bool:
        """Whether it is further from where it left its leg than a stop or a swerve takes it."""
        most = AWAY * self._separation + braking_distance(situation)
        return not self.on_line and math.dist(situation.position, self.state.left_at) > most

    def reached(self, situation: Situation, end: Vector) -> bool:
        """Whether it is at the end of its leg, or as near to it as there is room."""
        state, here = self.state, situation.position
        way, length = direction(state.start, end)
        if state.mode is LineMode.ROUTED:
            settled = situation.own["phase"] == Phase.HOVER and state.along >= length
            return bool(
                settled and math.dist(here, self._room_near(situation, end)) < self._tolerance
            )
        flown = project(state.start, way, here) >= length - self._slack / 2
        return state.mode is LineMode.ON_LINE and flown

    def faults(self, situation: Situation) -> Faults:
        """That it is blocked, once it has got nowhere for a while without giving way."""
        if self.state.stalled < LINE_PATIENCE / 2:
            return {}
        nearest = "".join(
            f"; the nearest drone is {r.name}" for r in self.intents.rivals(situation)[:1]
        )
        return {Fault.BLOCKED: f"it gets no further along its line{nearest}"}

    def steer(self, situation: Situation, vertices: Vertices, held: bool) -> Steering:
        """Decide one tick. `held` says that the drone is being braked, whatever this returns."""
        state, here, leg = self.state, situation.position, self._leg_to(next(vertices()))
        self._change_mode(situation, leg, here)
        state.left_at = leg.at(state.along)
        self._check_stall(situation, leg, here, held)
        planner = LinePlanner(state, self.intents, self._slack)
        if not 0 < state.due - situation.now < 2:
            planner.plan(situation, leg, vertices, held)
        if state.mode is LineMode.ROUTED:
            return Steering(self._room_near(situation, leg.at(state.along)), None)
        line = planner.polyline(situation, leg, vertices, braking_distance(situation))
        if state.stop_in is None:
            velocity = line.velocity(here, velocity_of(situation))
        else:
            velocity = line.velocity(here, velocity_of(situation), state.stop_in, state.share)
            state.stop_in -= speed_of(situation) * TICK
        return Steering(line.points[1], velocity, waiting=state.stalled < HINDERED)

    def _leg_to(self, end: Vertex) -> Leg:
        return Leg(self.state.start, *direction(self.state.start, end.point), end.speed)

    def _change_mode(self, situation: Situation, leg: Leg, here: Vector) -> None:
        state = self.state
        if self.on_line:
            along = min(max(project(leg.start, leg.way, here), state.along), leg.length)
            if math.dist(here, leg.at(along)) > self._astray:
                return state.switch(LineMode.REJOINING)
            state.along, state.retries = along, 0
            if state.mode is LineMode.LEAVING and along >= state.leave_at - self._slack:
                state.switch(LineMode.ASIDE) if state.refuge else state.go_round(situation, leg, 0)
            return None
        if state.mode is LineMode.INTERRUPTED:
            return self._come_back(situation, here, leg.at(state.along))
        aside = state.mode is LineMode.ASIDE
        target = state.refuge if aside and state.refuge else leg.at(state.along)
        if math.dist(here, target) < (self._astray if aside else self._slack):
            state.switch(LineMode.REJOINING if aside else LineMode.ON_LINE)
        elif state.mode is LineMode.ROUTED:
            if math.dist(here, target) < self._tolerance and is_open(situation, here, target):
                state.switch(LineMode.REJOINING)
        elif state.origin:
            way, _ = direction(state.origin, target)
            nearest = moved(state.origin, way, project(state.origin, way, here))
            state.origin = None if math.dist(here, nearest) > self._astray else state.origin
        return None

    def _come_back(self, situation: Situation, here: Vector, target: Vector) -> None:
        """From afar, it flies level at the greater of the two heights: the ground is not known."""
        low, high = sorted((here, target), key=lambda point: point[2])
        corner = low[0], low[1], high[2]
        steep = min(math.dist(low, corner), math.dist(corner, high)) > self._separation
        self.state.switch(
            LineMode.ASIDE if steep and is_open(situation, here, corner) else LineMode.REJOINING
        )
        self.state.refuge = corner

    def _check_stall(self, situation: Situation, leg: Leg, here: Vector, held: bool) -> None:
        """What neither moves nor says that it will is gone round, after a while."""
        state, routed = self.state, self.state.mode is LineMode.ROUTED
        stopped = state.stop_in is not None and state.stop_in < self._slack
        giving_way = stopped and not state.obstructed
        state.waited = 0.0 if state.stop_in is None else state.waited + giving_way * TICK
        circling = routed and math.dist(here, leg.at(state.along)) < 3 * self._separation
        moving = math.dist(here, state.anchor) > self._separation / 5 and not circling
        if held or giving_way or moving or self.reached(situation, leg.at(leg.length)):
            state.anchor, state.stalled = here, 0.0
        state.stalled += TICK
        if routed or self.on_line:
            if state.stalled > LINE_PATIENCE and not (routed and state.along >= leg.length):
                state.go_round(situation, leg, (1 if routed else 3) * self._separation)
        elif state.stalled > DETOUR_PATIENCE and state.mode is LineMode.ASIDE:
            state.switch(LineMode.REJOINING)
        elif state.stalled > (LINE_PATIENCE if state.obstructed else DETOUR_PATIENCE):
            state.retries += 1
            state.switch(LineMode.ROUTED)
            if state.obstructed or state.retries * DETOUR_PATIENCE > LINE_PATIENCE:
                state.go_round(situation, leg, self._separation)

    def _room_near(self, situation: Situation, point: Vector) -> Vector:
        """The nearest place with room for the drone, level with a point that is beside a zone."""
        places = around(point, [share * self._separation for share in (0.25, 0.5, 0.75, 1.0)])
        return next((p for p in itertools.chain([point], places) if fits(situation, p)), point)

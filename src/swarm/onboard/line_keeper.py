"""Keeps a drone on the legs of its mission, and brings it back to where it left one."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from swarm.messages.faults import Fault, Faults
from swarm.onboard.intents import REFUGES, Intents
from swarm.onboard.line_space import (
    around,
    braking_distance,
    fits,
    is_open,
    open_run,
    speed_of,
    stride,
    velocity_of,
)
from swarm.onboard.mission import Situation
from swarm.pilot.guidance import give_way
from swarm.pilot.guidance.give_way import HORIZON, TIMES, Rival
from swarm.pilot.guidance.line import Polyline, Vertex, direction, project
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector, moved
from swarm.world.records import TICK, Phase

LINE_PATIENCE = 20.0  # s for which it waits behind what blocks its line, before it goes round
DETOUR_PATIENCE = 4.0  # s; the same, off its line
HINDERED = 2.0  # s without getting on, after which it asks for room
AWAY = 2.5  # separations, beyond its braking distance
MAX_SLACK = 0.15  # m by which it may miss a corner; at most a tenth of the goal tolerance

Vertices = Callable[[], Iterator[Vertex]]
"""The end of the present leg, and those of the legs after it."""
Timeline = tuple[np.ndarray, np.ndarray]
"""Where a drone would be at `TIMES` with nobody else there, and how far it would have flown."""


class LineMode(Enum):
    """Where a drone is in relation to its leg."""

    ON_LINE = "on line"
    LEAVING = "leaving"  # still on it, up to `leave_at`
    ASIDE = "aside"  # on its way to `refuge`
    REJOINING = "rejoining"  # in a straight line
    INTERRUPTED = "interrupted"  # something else flies it
    ROUTED = "routed"  # rejoining by the router and the policy, round whatever is in the way


@dataclass
class LineState:
    """Distances are in m along the leg, and times on the steady clock."""

    start: Vector = (0.0, 0.0, 0.0)
    along: float = 0.0
    """How much of the leg has been flown."""
    left_at: Vector = (0.0, 0.0, 0.0)
    """The point that is so far along."""
    mode: LineMode = LineMode.ON_LINE
    origin: Vector | None = None
    """Of the straight line that it flies while it is off the leg."""
    leave_at: float = 0.0
    refuge: Vector | None = None
    stop_in: float | None = None
    share: float = 1.0
    """Of its speed, that it flies on the way to that stop."""
    obstructed: bool = False
    """Whether `stop_in` is for a drone that states no intent, and so may never leave."""
    retries: int = 0
    """How often it has failed to fly straight back to its leg."""
    waits_for: str = ""
    waited: float = 0.0
    """s for which it has stood still to give way."""
    missed: float = 0.0
    """m of the mission's legs that it has gone round."""
    anchor: Vector = (0.0, 0.0, 0.0)
    stalled: float = 0.0
    """Where it last was, and the s since then in which it has not got away."""
    due: float = 0.0
    serial: int = 0
    intent: str = ""


class Steering(NamedTuple):
    """How to fly one tick."""

    goal: Vector
    velocity: Vector | None
    """None leaves the way to the router and the policy."""
    waiting: bool = False
    """Whether any slowness is its own choice."""


class _Leg(NamedTuple):
    start: Vector
    way: Vector
    length: float
    speed: float

    def at(self, along: float) -> Vector:
        return moved(self.start, self.way, min(along, self.length))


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
        return self.state.mode in (LineMode.ON_LINE, LineMode.LEAVING)

    def begin(self, start: Vector) -> None:
        """Begin a leg."""
        state = self.state
        state.start = state.left_at = start
        state.along, state.mode, state.stalled = 0.0, LineMode.ON_LINE, 0.0

    def interrupt(self) -> None:
        """Note that something else flies the drone. It will rejoin the leg where it is now."""
        self._switch(LineMode.INTERRUPTED)
        self.state.intent, self.state.waits_for, self.state.waited = "", "", 0.0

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
        state, here, end = self.state, situation.position, next(vertices())
        leg = _Leg(state.start, *direction(state.start, end.point), end.speed)
        self._change_mode(situation, leg, here)
        state.left_at = leg.at(state.along)
        self._check_stall(situation, leg, here, held)
        if not 0 < state.due - situation.now < 2:
            self._plan(situation, leg, vertices, held)
        if state.mode is LineMode.ROUTED:
            return Steering(self._room_near(situation, leg.at(state.along)), None)
        line = self._polyline(situation, leg, vertices, braking_distance(situation))
        if state.stop_in is None:
            velocity = line.velocity(here, velocity_of(situation))
        else:
            velocity = line.velocity(here, velocity_of(situation), state.stop_in, state.share)
            state.stop_in -= speed_of(situation) * TICK
        return Steering(line.points[1], velocity, waiting=state.stalled < HINDERED)

    def _switch(self, mode: LineMode) -> None:
        state = self.state
        state.mode, state.origin, state.stop_in = mode, None, None
        state.stalled, state.due = 0.0, 0.0

    def _change_mode(self, situation: Situation, leg: _Leg, here: Vector) -> None:
        state = self.state
        if self.on_line:
            along = min(max(project(leg.start, leg.way, here), state.along), leg.length)
            if math.dist(here, leg.at(along)) > self._astray:
                return self._switch(LineMode.REJOINING)
            state.along, state.retries = along, 0
            if state.mode is LineMode.LEAVING and along >= state.leave_at - self._slack:
                self._switch(LineMode.ASIDE) if state.refuge else self._go_round(situation, leg, 0)
            return None
        if state.mode is LineMode.INTERRUPTED:
            return self._come_back(situation, here, leg.at(state.along))
        aside = state.mode is LineMode.ASIDE
        target = state.refuge if aside and state.refuge else leg.at(state.along)
        if math.dist(here, target) < (self._astray if aside else self._slack):
            self._switch(LineMode.REJOINING if aside else LineMode.ON_LINE)
        elif state.mode is LineMode.ROUTED:
            if math.dist(here, target) < self._tolerance and is_open(situation, here, target):
                self._switch(LineMode.REJOINING)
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
        self._switch(
            LineMode.ASIDE if steep and is_open(situation, here, corner) else LineMode.REJOINING
        )
        self.state.refuge = corner

    def _check_stall(self, situation: Situation, leg: _Leg, here: Vector, held: bool) -> None:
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
                self._go_round(situation, leg, (1 if routed else 3) * self._separation)
        elif state.stalled > DETOUR_PATIENCE and state.mode is LineMode.ASIDE:
            self._switch(LineMode.REJOINING)
        elif state.stalled > (LINE_PATIENCE if state.obstructed else DETOUR_PATIENCE):
            state.retries += 1
            self._switch(LineMode.ROUTED)
            if state.obstructed or state.retries * DETOUR_PATIENCE > LINE_PATIENCE:
                self._go_round(situation, leg, self._separation)

    def _go_round(self, situation: Situation, leg: _Leg, least: float) -> None:
        """Rejoin at the first place with room, at least so far on. No waypoint is left out."""
        state, step = self.state, stride(situation)
        along = state.along + max(least, 3 * step)
        while along < leg.length and not fits(situation, leg.at(along)):
            along += step
        along = min(along, leg.length)
        state.missed, state.along = state.missed + along - state.along, along
        self._switch(LineMode.ROUTED)

    def _plan(self, situation: Situation, leg: _Leg, vertices: Vertices, held: bool) -> None:
        """About once a second: look ahead for obstacles and for traffic, and state the intent."""
        state, here, rivals = self.state, situation.position, self.intents.rivals(situation)
        self._look_ahead(situation, leg, here)
        state.stop_in, state.waits_for = None, state.waits_for * (state.mode is LineMode.ASIDE)
        state.serial, state.intent, state.obstructed, state.share = state.serial + 1, "", False, 1.0
        if not (held or state.mode is LineMode.ROUTED):
            timeline = self._timeline(situation, leg, vertices)
            path = self._give_way(situation, leg, vertices, rivals, timeline)
            self._stop_short(timeline, rivals)
            state.intent = give_way.encode_intent(state.serial, path)
        # Uneven periods keep two drones from answering each other's last intent for ever.
        jitter = zlib.crc32(f"{situation.own['rank']} {state.serial}".encode()) / 2**32
        state.due = situation.now + 0.65 + 0.6 * jitter

    def _look_ahead(self, situation: Situation, leg: _Leg, here: Vector) -> None:
        state = self.state
        if state.mode is LineMode.REJOINING:
            if not fits(situation, leg.at(state.along)):
                self._go_round(situation, leg, 0.0)
            elif not is_open(situation, here, leg.at(state.along)):
                self._switch(LineMode.ROUTED)
        elif state.mode is LineMode.ON_LINE:
            sight = braking_distance(situation) + 2 * float(situation.own["max_speed"])
            ends = leg.at(state.along), leg.at(state.along + sight)
            if (run := open_run(situation, *ends)) is not None:
                state.mode, state.leave_at = LineMode.LEAVING, state.along + run
                state.refuge = None

    def _give_way(
        self,
        situation: Situation,
        leg: _Leg,
        vertices: Vertices,
        rivals: list[Rival],
        timeline: Timeline,
    ) -> np.ndarray:
        """Wait where that will do, and else step aside. Returns where it will be at `TIMES`."""
        state, own = self.state, situation.own
        path, flown = timeline
        if state.mode is LineMode.ASIDE or (state.mode is LineMode.LEAVING and state.refuge):
            return path
        timed = give_way.schedule(path, rivals, state.waited < give_way.COURTESY)
        state.waits_for = timed.waits_for
        if timed.first_wait is not None:
            state.stop_in = float(flown[timed.first_wait])
        if timed.conflict_in == math.inf:
            timed, state.share = timed.eased()
            return path[timed.steps]
        halt = min(braking_distance(situation, speed_of(situation)), flown[-1])
        last = int(np.searchsorted(flown, halt))
        room = max(rival.room for rival in rivals)
        notice = own["max_speed"] / own["max_accel"] + math.sqrt(2 * room / own["max_accel"])
        if self.on_line and timed.conflict_in > notice:
            state.waits_for = ""
        elif give_way.is_clear(path[last], rivals):
            state.stop_in = float(halt)
            return path[np.minimum(timed.steps, last)]
        elif timed.conflict_in <= notice:
            self._step_aside(situation, leg, float(halt), rivals, room)
            return self._timeline(situation, leg, vertices)[0]
        return path

    def _stop_short(self, timeline: Timeline, rivals: list[Rival]) -> None:
        """Stop on the line, where the safety filter would slide round a drone that is on it."""
        state, (path, flown) = self.state, timeline
        step, name = give_way.first_obstruction(path, rivals)
        sooner = state.stop_in is None or float(flown[step]) < state.stop_in
        state.obstructed = bool(name) and sooner
        if state.obstructed:
            state.stop_in, state.waits_for = float(flown[step]), name

    def _step_aside(
        self, situation: Situation, leg: _Leg, halt: float, rivals: list[Rival], room: float
    ) -> None:
        """Make for the nearest place, level with this one, that no senior drone will come near."""
        state = self.state
        leave_at = min(state.along + halt, leg.length)
        base = leg.at(leave_at) if self.on_line else situation.position
        lawful = math.atan2(leg.way[1], leg.way[0]) - situation.settings.side * math.pi / 2
        for place in around(base, [share * room for share in REFUGES], lawful):
            if give_way.is_clear(np.array(place), rivals) and is_open(situation, base, place):
                self._switch(LineMode.LEAVING if self.on_line else LineMode.ASIDE)
                state.leave_at, state.refuge = leave_at, place
                return

    def _timeline(self, situation: Situation, leg: _Leg, vertices: Vertices) -> Timeline:
        reach = HORIZON * float(situation.own["max_speed"])
        line = self._polyline(situation, leg, vertices, reach, situation.position)
        return line.timeline(speed_of(situation), TIMES)

    def _polyline(
        self,
        situation: Situation,
        leg: _Leg,
        vertices: Vertices,
        reach: float,
        start: Vector | None = None,
    ) -> Polyline:
        """The lines that it flies from here on, by default from the start of the first."""
        state, top, here = self.state, float(situation.own["max_speed"]), situation.position

        def toward(point: Vector, dwell: float) -> Vertex:
            rise = max(abs(direction(here, point)[0][2]), 1e-9)
            return Vertex(point, min(top, float(situation.own["max_climb"]) / rise), dwell)

        rest = [toward(state.refuge, math.inf)] if state.refuge else []
        if state.mode is LineMode.ON_LINE:
            ahead = vertices()
        elif state.mode is LineMode.LEAVING:
            ahead = iter([Vertex(leg.at(state.leave_at), leg.speed, 0.0), *rest])
        elif state.mode is LineMode.ASIDE:
            ahead = iter(rest)
        else:
            ahead = itertools.chain([toward(leg.at(state.along), 0.0)], vertices())
        state.origin = None if self.on_line else state.origin or here
        accel = float(situation.own["max_accel"])
        return Polyline(start or state.origin or leg.start, ahead, accel, self._slack, reach)

    def _room_near(self, situation: Situation, point: Vector) -> Vector:
        """The nearest place with room for the drone, level with a point that is beside a zone."""
        places = around(point, [share * self._separation for share in (0.25, 0.5, 0.75, 1.0)])
        return next((p for p in itertools.chain([point], places) if fits(situation, p)), point)

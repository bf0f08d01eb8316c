"""Looks ahead along a mission's legs, and decides where to slow, stop or step aside."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterator

import numpy as np

from swarm.onboard.intents import REFUGES, Intents
from swarm.onboard.line_space import (
    around,
    braking_distance,
    fits,
    is_open,
    open_run,
    speed_of,
)
from swarm.onboard.line_state import Leg, LineMode, LineState
from swarm.onboard.mission import Situation
from swarm.pilot.guidance import give_way
from swarm.pilot.guidance.give_way import HORIZON, TIMES, Rival
from swarm.pilot.guidance.line import Polyline, Vertex, direction
from swarm.world.kinematics import Vector

Vertices = Callable[[], Iterator[Vertex]]
"""The end of the present leg, and those of the legs after it."""
Timeline = tuple[np.ndarray, np.ndarray]
"""Where a drone would be at `TIMES` with nobody else there, and how far it would have flown."""


class LinePlanner:
    """It writes its decisions into `state`. A corner may be missed by `slack` m."""

    def __init__(self, state: LineState, intents: Intents, slack: float) -> None:
        self._state, self._intents, self._slack = state, intents, slack

    def plan(self, situation: Situation, leg: Leg, vertices: Vertices, held: bool) -> None:
        """About once a second: look ahead for obstacles and for traffic, and state the intent."""
        state, here, rivals = self._state, situation.position, self._intents.rivals(situation)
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

    def _look_ahead(self, situation: Situation, leg: Leg, here: Vector) -> None:
        state = self._state
        if state.mode is LineMode.REJOINING:
            if not fits(situation, leg.at(state.along)):
                state.go_round(situation, leg, 0.0)
            elif not is_open(situation, here, leg.at(state.along)):
                state.switch(LineMode.ROUTED)
        elif state.mode is LineMode.ON_LINE:
            sight = braking_distance(situation) + 2 * float(situation.own["max_speed"])
            ends = leg.at(state.along), leg.at(state.along + sight)
            if (run := open_run(situation, *ends)) is not None:
                state.mode, state.leave_at = LineMode.LEAVING, state.along + run
                state.refuge = None

    def _give_way(
        self,
        situation: Situation,
        leg: Leg,
        vertices: Vertices,
        rivals: list[Rival],
        timeline: Timeline,
    ) -> np.ndarray:
        """Wait where that will do, and else step aside. Returns where it will be at `TIMES`."""
        state, own = self._state, situation.own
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
        if state.on_line and timed.conflict_in > notice:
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
        state, (path, flown) = self._state, timeline
        step, name = give_way.first_obstruction(path, rivals)
        sooner = state.stop_in is None or float(flown[step]) < state.stop_in
        state.obstructed = bool(name) and sooner
        if state.obstructed:
            state.stop_in, state.waits_for = float(flown[step]), name

    def _step_aside(
        self, situation: Situation, leg: Leg, halt: float, rivals: list[Rival], room: float
    ) -> None:
        """Make for the nearest place, level with this one, that no senior drone will come near."""
        state = self._state
        leave_at = min(state.along + halt, leg.length)
        base = leg.at(leave_at) if state.on_line else situation.position
        lawful = math.atan2(leg.way[1], leg.way[0]) - situation.settings.side * math.pi / 2
        for place in around(base, [share * room for share in REFUGES], lawful):
            if give_way.is_clear(np.array(place), rivals) and is_open(situation, base, place):
                state.switch(LineMode.LEAVING if state.on_line else LineMode.ASIDE)
                state.leave_at, state.refuge = leave_at, place
                return

    def _timeline(self, situation: Situation, leg: Leg, vertices: Vertices) -> Timeline:
        reach = HORIZON * float(situation.own["max_speed"])
        line = self.polyline(situation, leg, vertices, reach, situation.position)
        return line.timeline(speed_of(situation), TIMES)

    def polyline(
        self,
        situation: Situation,
        leg: Leg,
        vertices: Vertices,
        reach: float,
        start: Vector | None = None,
    ) -> Polyline:
        """The lines that it flies from here on, by default from the start of the first."""
        state, top, here = self._state, float(situation.own["max_speed"]), situation.position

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
        state.origin = None if state.on_line else state.origin or here
        accel = float(situation.own["max_accel"])
        return Polyline(start or state.origin or leg.start, ahead, accel, self._slack, reach)

"""Takes a drone out of the way of other aircraft, whatever its mission, and gives it back after."""

import math
from dataclasses import dataclass

import numpy as np

from swarm.mapping.distance_field import clearance, free_run
from swarm.messages.faults import BRAKING, Fault, Faults
from swarm.messages.protocol import Stage
from swarm.onboard.aircraft_tracker import AircraftTracker, Forecast, alert, closest_approach
from swarm.onboard.mission import Situation, Task
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.guidance.line import direction
from swarm.planning.refuge import (
    THREAT,
    Mover,
    Outlook,
    Room,
    all_hover,
    choose_refuge,
    on_the_way,
    outlook,
)
from swarm.world.kinematics import Vector, moved
from swarm.world.other_aircraft import AircraftTrack, Kind, OtherAircraft, StandOff
from swarm.world.records import Array, Phase

RESERVE: dict[Kind, float] = {"crewed": 30.0, "drone": 10.0}  # s, beyond the time to get clear
MAX_LOOKAHEAD = 120.0  # s
RELEASE, RELEASE_REACH = 1.04, 1.15  # stand-offs and lookaheads that must be clear, to go on
ALERT, ALERT_REACH = 2.0, 1.5  # the same, within which an aircraft is named
NEAR = 100.0  # m within which any aircraft is named
MAX_THREATS, MAX_NAMED = 8, 4
REPLAN = 1.0  # s
STREAM_AHEAD = 10.0  # s for which a streamed velocity is taken to last
PATIENCE = 20.0  # s for which a mission waits for a hovering aircraft to leave its line
APPROACH = 2.0  # s, beyond the time to stop, at which a mission stops short of its stand-off
REJOIN = 1.3  # stand-offs from it at which the line is taken up again
LOWEST, HIGHEST = 3.0, 120.0  # m above the ground, between which it gives way by default

_NOT_STEERED = (Stage.GROUND, Stage.ARM, Stage.TOUCHDOWN, Stage.MANUAL)
_LANDING = (Stage.SETTLE, Stage.DESCEND)


@dataclass
class AvoidanceState:
    """Times are on the steady clock."""

    stage: Stage | None = None
    wanted: Vector | None = None
    onward: Vector | None = None
    climb_to: float | None = None
    """The last task's stage, goal, place after that goal and top of its take-off."""
    braking: bool = False
    ground: float = 0.0
    """The z at which it last stood."""
    spent: bool = False
    """Whether its battery has been down to `land_at` since."""
    left: Vector | None = None
    since: float = 0.0
    """Where and when it began to give way."""
    refuge: Vector | None = None
    planned: float = -math.inf
    separation: float = math.inf
    """That it expects there, in stand-offs."""


class AircraftAvoidance:
    """A `Failsafe`: its faults pause the mission, whose task `divert` then replaces."""

    def __init__(self, config: PilotConfig, tracker: AircraftTracker) -> None:
        self.state, self._tracker, fleet = AvoidanceState(), tracker, config.fleet
        self._rules = rules = fleet.other_aircraft if fleet else OtherAircraft()
        self._stand_offs = rules.stand_offs(outdoors=bool(fleet and fleet.origin))
        self._land_at = fleet.battery.land_at if fleet else 0
        self._pads = max(drone.pad_height for drone in fleet.drones) if fleet else 0.0
        self._layer = fleet.altitude if fleet and not fleet.bounds.z else -math.inf
        ceiling = float(config.airspace.fence()[2, 1])
        self._highest = ceiling if math.isfinite(ceiling) else self._pads + HIGHEST

    def check(self, situation: Situation) -> Faults:
        """See `Failsafe`."""
        state, now, tracks = self.state, situation.now, self._tracker.tracks
        if not (tracks and situation.inputs.odometry):
            state.refuge = state.left = None
            return {}
        me = _mover(situation)
        forecasts = {t: closest_approach(t, now, me.position, me.velocity) for t in tracks}
        goal = self._goal(me)
        conflicts = self._conflicts(me, goal, now, tracks)
        named = [t for t in tracks if t in conflicts or self._is_notable(t, forecasts[t], me)]
        named.sort(key=lambda t: (t not in conflicts, t.kind != "crewed", forecasts[t]))
        alerts = (alert(track, forecasts[track], now) for track in named[:MAX_NAMED])
        faults = {Fault.OTHER_AIRCRAFT: "; ".join(alerts)} if named else {}
        if not (conflicts and self._may_give_way(situation)):
            state.refuge = state.left = None
        elif state.stage is Stage.CLAIM:
            faults[Fault.GIVING_WAY] = f"to {named[0].label}: it waits on the ground"
        elif self._plan(situation, me, goal, named[: len(conflicts)]):
            faults[Fault.GIVING_WAY] = f"to {named[0].label}: {self._progress(me)}"
            if label := self._line_blocker(me, now, conflicts):
                faults[Fault.BLOCKED] = f"by {label}, which stays on its line"
        return faults

    def divert(self, task: Task, situation: Situation, faults: Faults) -> Task:
        """The task to fly. A drone that must brake for a fault brakes, as its neighbors expect."""
        state = self.state
        state.stage, state.wanted, state.climb_to = task.stage, task.goal, task.climb_to
        state.onward = task.onward if task.stage is Stage.MISSION else None
        signals = situation.inputs.signals
        state.braking = signals.hold or not BRAKING.isdisjoint(faults)
        if task.stage is Stage.GROUND:
            state.ground, state.spent = situation.position[2], False
        elif signals.vehicle and signals.vehicle.battery is not None:
            state.spent |= signals.vehicle.battery <= self._land_at
        if task.stream:
            state.wanted = moved(situation.position, task.stream, STREAM_AHEAD)
        if task.stage in _NOT_STEERED or not task.steers:
            state.refuge = state.left = None
        if not state.refuge or (state.braking and not task.hold):  # it is about to come down
            return task
        return task._replace(
            goal=state.refuge,
            hold=state.braking,
            formation=None,
            velocity=None,
            waiting=False,
            yaw_rate=None,
            stream=None,
            onward=None,
        )

    def _goal(self, me: Mover) -> Vector:
        state = self.state
        x, y, z = state.wanted or state.left or me.position
        return x, y, z if state.climb_to is None else state.climb_to

    def _may_give_way(self, situation: Situation) -> bool:
        """A take-off first gets clear of the ground, and a drone that cannot fly away lands on."""
        state = self.state
        low = situation.position[2] < state.ground + LOWEST and not state.refuge
        if (state.stage is Stage.CLIMB and low) or (
            state.stage in _LANDING and (low or state.braking)
        ):
            return False
        return self._rules.give_way and state.stage not in _NOT_STEERED and not state.spent

    def _floors(self, situation: Situation) -> list[float]:
        """How low it may sink: to the height that the operator has cleared, and in need further.

        No terrain is known but the pads, and where the drone has landed or is to land.
        """
        if self._rules.lowest is not None:
            return [self._rules.lowest]
        sites = plan.grounds if (plan := situation.inputs.plan) else ()
        lowest = max(self._pads, self.state.ground, *sites) + LOWEST
        return [self._layer, lowest] if self._layer > lowest else [lowest]

    def _conflicts(
        self, me: Mover, goal: Vector, now: float, tracks: list[AircraftTrack]
    ) -> list[AircraftTrack]:
        """The aircraft whose stand-off the drone would lose if it went on."""
        tracks = self._within_reach(me, now, tracks)
        limit, reach = (RELEASE, RELEASE_REACH) if self.state.refuge else (1.0, 1.0)
        threats = self._threats(me, now, tracks)
        return [
            track
            for row, track in enumerate(tracks)
            if self._going_on(me, goal, threats[row : row + 1], reach)[0] < limit
        ]

    def _going_on(
        self, me: Mover, goal: Vector, threats: Array, reach: float
    ) -> tuple[float, float]:
        """The least separation and the risk, if the mission keeps the drone."""
        state = self.state
        if state.onward:  # it will rejoin its line at the goal
            rejoined = _along_line(me._replace(position=goal), state.onward, threats, reach)
            return min(on_the_way(me, goal, threats, reach), rejoined)[:2]
        if state.stage is Stage.MISSION:
            return _along_line(me, goal, threats, reach)[:2]
        if state.stage not in _LANDING:
            return on_the_way(me, goal, threats, reach)[:2]
        (x, y, _), z = goal, me.position[2]
        return outlook(me, (x, y, z), (x, y, min(state.ground, z - 1)), True, threats, reach)[:2]

    def _line_blocker(self, me: Mover, now: float, conflicts: list[AircraftTrack]) -> str:
        """The label of an aircraft that has been waited for, and hovers where the line goes on."""
        state = self.state
        if not (state.wanted and state.onward and now - state.since > PATIENCE):
            return ""
        there = me._replace(position=state.wanted)
        for track in conflicts:
            threats = self._threats(me, now, [track])
            if all_hover(threats) and _along_line(there, state.onward, threats, 2.0)[0] < REJOIN:
                return track.label
        return ""

    def _within_reach(
        self, me: Mover, now: float, tracks: list[AircraftTrack]
    ) -> list[AircraftTrack]:
        """The few that could matter soonest, the crewed first."""
        timed = []
        for track in tracks:
            if stand_off := self._stand_offs.get(track.kind):
                (x, y, z), span = track.at(now), 2 * self._lookahead(me, track.kind)
                gap = math.dist((x, y), me.position[:2]) - stand_off.horizontal
                rise = abs(z - me.position[2]) - stand_off.vertical - track.height_error
                soonest = max(
                    gap / (math.hypot(*track.velocity[:2]) + me.max_speed),
                    rise / (abs(track.velocity[2]) + me.max_climb),
                )
                timed += [(track.kind != "crewed", soonest, track)] if soonest < span else []
        return [track for *_, track in sorted(timed)[:MAX_THREATS]]

    def _threats(self, me: Mover, now: float, tracks: list[AircraftTrack]) -> Array:
        rows = []
        for track in tracks:
            keep, lookahead = self._stand_offs[track.kind], self._lookahead(me, track.kind)
            size = keep.horizontal, keep.vertical + track.height_error
            rows.append((*track.at(now), *track.velocity, *size, lookahead))
        return np.array(rows, THREAT)

    def _stand_off(self, kind: Kind) -> StandOff:
        return self._rules.crewed if kind == "crewed" else self._rules.drone

    def _lookahead(self, me: Mover, kind: Kind) -> float:
        return min(self._stand_off(kind).horizontal / me.max_speed + RESERVE[kind], MAX_LOOKAHEAD)

    def _is_notable(self, track: AircraftTrack, forecast: Forecast, me: Mover) -> bool:
        keep = self._stand_off(track.kind)
        return forecast.distance < NEAR or (
            forecast.due < ALERT_REACH * self._lookahead(me, track.kind)
            and forecast.aside < ALERT * keep.horizontal
            and abs(forecast.above) < ALERT * keep.vertical + track.height_error
        )

    def _plan(
        self, situation: Situation, me: Mover, goal: Vector, conflicts: list[AircraftTrack]
    ) -> bool:
        """Choose the refuge anew, if that is due. Returns whether it has one."""
        state, now = self.state, situation.now
        if now - state.planned < REPLAN:
            return bool(state.refuge)
        if not state.left:
            state.since = now
            goal = me.position if state.stage is Stage.MISSION else goal  # it will rejoin here
        others = self._within_reach(me, now, self._tracker.tracks)
        threats = self._threats(me, now, list(dict.fromkeys(conflicts + others)))
        for floor in self._floors(situation):
            room = self._room(situation, me, floor)
            refuge, expected = choose_refuge(me, goal, threats, room, state.refuge)
            if expected.separation >= 1:
                break
        lands = (
            state.stage in _LANDING and self._going_on(me, goal, threats, 2.0)[1] <= expected.risk
        )
        state.refuge, state.left = (None, None) if lands else (refuge, state.left or me.position)
        state.planned, state.separation = now, expected.separation
        return not lands

    def _room(self, situation: Situation, me: Mover, floor: float) -> Room:
        own, fence, field = situation.own, situation.settings, situation.field
        margin, height_margin = float(own["margin"]), float(own["height_margin"])
        size = float(own["radius"]) + margin
        # A drone that is already nearer than it likes to an obstacle may still leave.
        radius = min(1.2 * size, 0.95 * clearance(field, me.position, height_margin))

        def is_open(place: Vector) -> bool:
            (x, y, z), start = place, me.position
            move = x - start[0], y - start[1], z - start[2]
            roomy = clearance(field, place, height_margin) > 1.2 * size
            return roomy and free_run(field, start, move, radius, height_margin) == 1

        others = situation.traffic.reports
        others = others[others["phase"] != Phase.LANDED]
        senior = others[others["rank"] < own["rank"]]
        taken = [
            np.column_stack([rows[x], rows[y], 2 * (size + rows["radius"] + rows["margin"])])
            for rows, x, y in ((senior, "aim_x", "aim_y"), (others[_is_still(others)], "x", "y"))
        ]
        inset, rise = size + margin, height_margin + float(own["radius"])
        low = fence.x0 + inset, fence.y0 + inset, max(floor, fence.z0 + rise)
        high = fence.x1 - inset, fence.y1 - inset, self._highest - rise
        return Room(low, high, is_open, np.vstack(taken))

    def _progress(self, me: Mover) -> str:
        if self.state.braking:
            return "it cannot move while it must brake"
        x, y, z = refuge = self.state.refuge or me.position
        doing = "it waits at" if math.dist(refuge, me.position) < 2 else "it makes for"
        short = "" if self.state.separation >= 1 else ", and cannot keep the whole stand-off"
        return f"{doing} ({round(x)}, {round(y)}, {round(z)}){short}"


def _along_line(me: Mover, end: Vector, threats: Array, reach: float) -> Outlook:
    """As `on_the_way`. A line is flown as far as it is free of aircraft that hover."""
    if all_hover(threats):
        way, length = direction(me.position, end)
        stop = me.max_speed * (me.max_speed / (2 * me.max_accel) + APPROACH)
        end = moved(me.position, way, min(length, stop))
    return on_the_way(me, end, threats, reach)


def _mover(situation: Situation) -> Mover:
    own = situation.own
    velocity = float(own["vx"]), float(own["vy"]), float(own["vz"])
    limits = (float(own[key]) for key in ("max_speed", "max_accel", "max_climb"))
    return Mover(situation.position, velocity, *limits)


def _is_still(reports: Array) -> Array:
    return np.hypot(reports["vx"], reports["vy"]) < 0.5

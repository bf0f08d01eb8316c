"""Judges a scripted rehearsal by the true positions, and by what an operator was shown."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from swarm.messages.faults import Fault
from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import Order, OrderType, Stage
from swarm.onboard.mission import at_height
from swarm.onboard.stage_state import LANDING
from swarm.rules.events import Violation
from swarm.sim.rehearsal.player import ScriptPlayer
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.rig import Rig
from swarm.world.records import TICK, Array

STALL = 30.0  # s without progress, and with no diagnostic
LINGERING = 40.0  # s in the air on a low battery, besides the descent
STRIDE = 1.0  # m that count as progress

_DOWN = {*LANDING, Stage.GROUND}
_CARRYING_OUT = {
    OrderType.TAKEOFF: {Stage.CLAIM, Stage.ARM, Stage.CLIMB, Stage.HOLD},
    OrderType.GOTO: {Stage.GOTO},
    OrderType.FORMATION: {Stage.FORMATION},
    OrderType.HOLD: {Stage.HOLD, Stage.TOUCHDOWN, Stage.GROUND},
    OrderType.RETURN: {Stage.RETURN, *_DOWN},
    OrderType.LAND: _DOWN,
    OrderType.START: set(Stage),
}
_UNAIMED = {Stage.MISSION, Stage.CLIMB, Stage.DESCEND, Stage.TOUCHDOWN}  # any motion is progress
_NO_CAUSE = {Fault.ABANDONED, Fault.LOW_BATTERY, Fault.OTHER_AIRCRAFT}  # of a stall
_ENDING_ORDERS = {Fault.ABANDONED, Fault.LOW_BATTERY, Fault.STALE_PILOT}


class Failure(NamedTuple):
    """A broken promise: `collision`, `not landed`, `dropped order` or `stall`."""

    kind: str
    message: str
    excuse: str = ""
    """Which of the guarantee's conditions did not hold, if one did not."""


@dataclass
class _Progress:
    order: Order | None = None
    stage: Stage = Stage.GROUND
    nearest: float = math.inf
    since: float = 0.0
    place: tuple[float, ...] = (math.inf,) * 3
    """Where a mission last made progress."""


def _has_dropped_mission(rig: Rig, order: Order) -> bool:
    going = rig.progress.phase in (MissionPhase.RUNNING, MissionPhase.FINISHED)
    return order.verb is OrderType.START and not (going or rig.progress.note)


class Judge:
    """Make it before the script is played, and call `findings` afterward."""

    def __init__(self, flight: Rehearsal, player: ScriptPlayer) -> None:
        self._flight, self._player, self._found = flight, player, list[Failure]()
        self._progress = {name: _Progress() for name in flight.rigs}
        self._mislocated: set[tuple[str, int]] = set()  # drones, and at which ticks
        self._unhurried = dict.fromkeys(flight.rigs, 0.0)  # when each last had no need to land
        self._highest = dict.fromkeys(flight.rigs, flight.fleet.altitude)
        flight.watchers.append(self._watch)

    def findings(self) -> list[Failure]:
        """All that went wrong."""
        flight, found = self._flight, list(self._found)
        flight.monitor.finish()
        for each in flight.monitor.violations(flight.monitor.events()):
            if each.kind == "collision":
                found.append(self._collision(each))
        for each in flight.accidents:
            if each.kind == "fall":
                found.append(Failure("not landed", f"{each.time:.1f} s: {each.message}"))
            else:
                found.append(self._collision(each))
        return found

    def _collision(self, violation: Violation) -> Failure:
        tick = round(violation.time / TICK)
        lost = any((name, tick) in self._mislocated for name in violation.drones)
        excuse = "a position was off by more than worst_accuracy" if lost else ""
        return Failure("collision", f"{violation.time:.1f} s: {violation.message}", excuse)

    def _watch(self, now: float, states: Array) -> None:
        for (name, rig), state in zip(self._flight.rigs.items(), states.tolist(), strict=True):
            if rig.emulator.position_error > self._flight.fleet.safety.worst_accuracy:
                self._mislocated.add((name, round(now / TICK)))
            self._highest[name] = max(self._highest[name], state[2])
            self._take_answers(rig, now)
            self._check_order(rig, state[:3], now)
            self._check_progress(rig, state[:3], now)
            self._check_landing(rig, now)

    def _take_answers(self, rig: Rig, now: float) -> None:
        for answer in rig.pilot.outputs.answers if rig.pilot and rig.pilot.outputs else ():
            given = (each.order for each in self._player.given if each.order)
            order = next(each for each in given if each.id == answer.order)
            resumed = order.verb is OrderType.RESUME and rig.progress.phase is MissionPhase.RUNNING
            order = order.model_copy(update={"verb": OrderType.START}) if resumed else order
            if order.verb in _CARRYING_OUT and not answer.refusal:
                self._progress[rig.name] = _Progress(order, rig.stage, since=now)

    def _check_order(self, rig: Rig, position: tuple[float, ...], now: float) -> None:
        progress, faults = self._progress[rig.name], rig.faults
        if not (order := progress.order) or Fault.MANUAL in faults:
            return
        if not rig.pilot or faults.keys() & _ENDING_ORDERS:
            progress.order = None
        elif rig.stage not in _CARRYING_OUT[order.verb] or _has_dropped_mission(rig, order):
            progress.order = None
            if not (rig.stage is Stage.HOLD and self._has_arrived(rig, order, position)):
                message = f"{now:.1f} s: {rig.name} gave up {order.verb.value}, for no stated cause"
                self._found.append(Failure("dropped order", message))

    def _check_landing(self, rig: Rig, now: float) -> None:
        """The autopilot's own battery failsafe must not be what brings a working drone down."""
        fleet, emulator = self._flight.fleet, rig.emulator
        low = emulator.conditions.battery < fleet.battery.land_at and not emulator.airframe.landed
        if not (low and rig.pilot and rig.bridge):
            self._unhurried[rig.name] = now
        elif (
            now - self._unhurried[rig.name]
            > LINGERING + self._highest[rig.name] / fleet.climb_speed
        ):
            self._unhurried[rig.name] = math.inf
            message = f"{now:.1f} s: {rig.name} is still {rig.stage.value}, on a low battery"
            self._found.append(Failure("not landed", message))

    def _has_arrived(self, rig: Rig, order: Order, position: tuple[float, ...]) -> bool:
        reach = self._flight.fleet.goal_tolerance + rig.emulator.position_error
        reach += (order.spacing or 0.0) * (len(order.drones) - 1)
        if not order.goal:
            return False
        off = abs(at_height(order.goal, self._flight.fleet.altitude)[2] - position[2])
        level = off <= reach + self._flight.fleet.airspace().safety.height_error
        return level and math.dist(order.goal[:2], position[:2]) <= reach

    def _check_progress(self, rig: Rig, position: tuple[float, ...], now: float) -> None:
        progress, stage = self._progress[rig.name], rig.stage
        goal = progress.order.goal if progress.order else None
        pad = self._flight.fleet.aircraft(rig.name).pad
        target = pad and pad[:2] if stage is Stage.RETURN else goal
        distance = math.dist(target, position[: len(target)]) if target else math.inf
        if stage in _UNAIMED and (
            rig.progress.note or math.dist(progress.place, position) > STRIDE
        ):
            progress.place, progress.since = position, now
        if stage is not progress.stage or distance < progress.nearest - STRIDE:
            progress.stage, progress.nearest, progress.since = stage, distance, now
        elif rig.faults.keys() - _NO_CAUSE or stage in (Stage.GROUND, Stage.HOLD, Stage.ADRIFT):
            progress.since = now
        elif now - progress.since > STALL:
            progress.since = math.inf
            message = (
                f"{now:.1f} s: {rig.name} has been {stage.value} for {STALL:g} s, with no fault"
            )
            self._found.append(Failure("stall", message))

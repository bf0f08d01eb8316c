"""Follows an order from its drones' answers to its end."""

import math
from collections.abc import Mapping

from swarm.dispatch.fleet_view import DroneStatus, FleetView
from swarm.messages.cdr import SECOND
from swarm.messages.faults import BRAKING, Fault, describe
from swarm.messages.mission import MissionPhase, MissionProgress
from swarm.messages.protocol import Order, OrderType, Stage
from swarm.onboard.stage_state import LANDING

STALL_TIMEOUT = 30.0  # s for which a drone may be kept from its order before a wait ends
STOPPED = 0.2  # m/s
OVERLAP = SECOND // 2  # by which a status from before an order may seem to follow its answer

_HINDRANCES = BRAKING | {Fault.BLOCKED, Fault.NO_ROUTE, Fault.STALE_PILOT, Fault.MANUAL}


class OrderError(Exception):
    """An order was refused, was not answered, or did not come to its end."""

    def __init__(self, causes: Mapping[str, str]) -> None:
        super().__init__("; ".join(f"{name}: {cause}" for name, cause in causes.items()))
        self.causes = dict(causes)
        """Why, for each drone that failed. The order stands for the others."""


class OrderHandle:
    """An order that has been sent. `answers` has each drone's refusal, empty if it accepted."""

    def __init__(self, view: FleetView, order: Order, answers: Mapping[str, str]) -> None:
        self.order, self.answers = order, dict(answers)
        self._view, self._answered = view, view.transport.now()
        self._outcomes = {name: why or None for name, why in answers.items()}
        self._unhindered = dict.fromkeys(answers, view.transport.steady())

    def require_accepted(self) -> "OrderHandle":
        """Raise `OrderError` unless every drone accepted the order."""
        if refusals := {name: why for name, why in self.answers.items() if why}:
            raise OrderError(refusals)
        return self

    def outcomes(self, stall_timeout: float = STALL_TIMEOUT) -> dict[str, str | None]:
        """For each drone: None while it is at work, empty once it is done, or why it failed."""
        now = self._view.transport.steady()
        busy = [name for name, outcome in self._outcomes.items() if outcome is None]
        for name, drone in self._view.drones(busy).items():
            self._outcomes[name] = outcome = self._outcome(drone)
            if not (hindrance := _hindrance(drone)):
                self._unhindered[name] = now
            elif outcome is None and now - self._unhindered[name] >= stall_timeout:
                self._outcomes[name] = hindrance
        return dict(self._outcomes)

    def wait(self, timeout: float = math.inf, stall_timeout: float = STALL_TIMEOUT) -> None:
        """Wait until every drone is done or has failed, and raise `OrderError` if any has failed.

        A drone also fails once it has been blocked, braked by a fault or unheard for
        `stall_timeout` s. Neither time-out takes the order back.
        """
        self._unhindered = dict.fromkeys(self.answers, self._view.transport.steady())
        self._view.wait(timeout, lambda: None not in self.outcomes(stall_timeout).values())
        causes = {name: cause for name, cause in self._outcomes.items() if cause}
        busy = [name for name, outcome in self._outcomes.items() if outcome is None]
        for name, drone in self._view.drones(busy).items():
            causes[name] = f"after {timeout:g} s: {_hindrance(drone) or drone.activity}"
        if causes:
            raise OrderError(causes)

    def _outcome(self, drone: DroneStatus) -> str | None:
        verb, stage = self.order.verb, drone.stage
        abandoned = drone.fault(Fault.ABANDONED)
        if verb in (OrderType.EXCUSE, OrderType.MISSION):
            return ""
        if drone.order != self.order.id:
            if drone.stamp <= self._answered + OVERLAP:
                return None
            return "another order took its place" if drone.order else "its pilot restarted"
        if verb in (OrderType.HOLD, OrderType.LAND) and stage is Stage.GROUND:
            return ""
        if abandoned:
            return abandoned
        if verb is OrderType.RETURN and stage is Stage.GROUND:
            return "" if drone.arrived else _diversion(drone, "it landed short of its pad")
        if verb in (OrderType.LAND, OrderType.RETURN):
            return None
        if drone.mission and drone.mission.order == self.order.id:
            return _mission_outcome(drone.mission, stage)
        if verb is OrderType.RESUME:
            return None if stage is Stage.MANUAL else ""
        if drone.fault(Fault.LOW_BATTERY) and stage in (Stage.RETURN, *LANDING, Stage.GROUND):
            return _diversion(drone, "it gave the order up")
        if stage is Stage.GROUND:
            return "it is on the ground"
        if verb is OrderType.HOLD:
            stopped = drone.velocity and math.hypot(*drone.velocity) < STOPPED
            return "" if stage is Stage.HOLD and stopped else None
        return "" if stage is Stage.HOLD and (drone.arrived or verb is OrderType.TAKEOFF) else None


def _mission_outcome(mission: MissionProgress, stage: Stage | None) -> str | None:
    if mission.phase is MissionPhase.FINISHED:
        return "" if stage in (Stage.HOLD, Stage.GROUND) else None
    if mission.phase is MissionPhase.READY:
        return "another mission took its place"
    return None if mission.phase is MissionPhase.RUNNING else str(mission)


def _diversion(drone: DroneStatus, what: str) -> str:
    charge = drone.fault(Fault.LOW_BATTERY)
    return f"{what}; {describe({Fault.LOW_BATTERY: charge})}" if charge else what


def _hindrance(drone: DroneStatus) -> str:
    """What keeps a drone from its order. Landings and take-offs end by themselves."""
    if drone.stage in (*LANDING, Stage.CLAIM):
        return ""
    faults = {f: why for f in Fault if f in _HINDRANCES and (why := drone.fault(f)) is not None}
    return describe(faults) or ("" if drone.stamp else drone.activity)

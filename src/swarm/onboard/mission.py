"""One drone's mission, from its pad and back: a state machine over plain values.

    GROUND > CLAIM > ARM > CLIMB > HOLD, GOTO, FORMATION > RETURN > SETTLE > DESCEND > TOUCHDOWN

Any stage gives way to MANUAL when the autopilot leaves our mode, and to GROUND when it disarms.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from swarm.messages.faults import BLIND, BRAKING, Fault, Faults
from swarm.messages.protocol import FlightMode, OrderType, Request, Stage, VehicleStatus
from swarm.messages.vehicle import Vector
from swarm.world.fleet import Fleet

Place = tuple[float, float]

CLAIM_PATIENCE = 30.0  # s, after which a take-off that still waits is given up
ARM_PATIENCE = 15.0  # s
CONFIRM = 2.0  # s that an autopilot may take to report a change of mode or of arming
FLARE = 3.0  # m above its pad, at which the autopilot's Land mode takes over
HEIGHT_GAIN = 0.8  # 1/s
OFF_LAYER = 0.25  # of the layer's height; further from it than this, a drone flies only up or down

PASSING = {Fault.LOST_PEER, Fault.LOST_LINK, Fault.COLUMN_BLOCKED, Fault.CLOCK_JUMP, Fault.REFUSED}
"""A take-off waits for these to clear. Any other fault refuses it."""

BEFORE_FLIGHT = (Stage.GROUND, Stage.CLAIM, Stage.ARM)
LANDING = (Stage.SETTLE, Stage.DESCEND, Stage.TOUCHDOWN)


def misplaced(fleet: Fleet, name: str, z: float) -> str:
    """Why a drone on the ground cannot be at the height that it measures; empty if it can."""
    pad = fleet.aircraft(name).pad_height
    if abs(z - pad) > 0.3 * abs(fleet.altitude - pad):
        return f"it stands at z = {z:.1f} m, not {pad:g}"
    return ""


class Situation(NamedTuple):
    """What a drone knows on one tick."""

    now: float
    craft: VehicleStatus
    faults: Faults
    position: Vector
    still: bool
    """Whether it has stopped, horizontally."""
    arrived: bool
    """Whether it is as near to its goal as it can get."""
    vacancy: Callable[[], Place | None] = lambda: None
    """Finds the nearest place to land, if another drone stands below."""


class Mission:
    """Give it each order, call `advance` on each tick, and fly what its other methods say."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        self.stage, self.since = Stage.GROUND, 0.0
        self.goal: Place | None = None
        """None brakes the drone."""
        self.height = fleet.altitude
        pad = fleet.aircraft(name).pad
        self.pad_height = fleet.aircraft(name).pad_height
        self.home: Vector | None = (pad[0], pad[1], self.pad_height) if pad else None
        self.charge = 100.0
        """The lowest of this flight, in percent: a reading that recovers changes no decision."""
        self._fleet = fleet
        self._troubled = self._resumed = self._sighted = -math.inf
        self._sent_home = False

    def obey(self, verb: OrderType, goal: Place | None, seen: Situation) -> str:
        """Carry out an order. Returns why it cannot be, or else an empty string."""
        if self.stage is Stage.MANUAL:
            return self._resume(verb, seen)
        if self.stage in BEFORE_FLIGHT:
            return self._obey_on_ground(verb, seen)
        if verb is OrderType.LAND:
            self._land(seen)
        elif verb is OrderType.TAKEOFF:
            return "it is in the air"
        elif verb is OrderType.RESUME:
            return ""
        elif self.stage is Stage.TOUCHDOWN:
            return "the autopilot is landing it"
        elif self.charge <= self._fleet.battery.land_at:
            return "low battery: it must land"
        elif verb is OrderType.HOLD:
            self._hold(seen)
        elif verb is OrderType.RETURN:
            return self._return(seen)
        elif self.charge <= self._fleet.battery.return_at:
            return "low battery: it can only hold, return or land"
        else:
            self._enter(Stage.GOTO if verb is OrderType.GOTO else Stage.FORMATION, seen, goal)
        return ""

    def advance(self, seen: Situation) -> None:
        """Move on to the stage that the situation calls for."""
        craft, stage = seen.craft, self.stage
        if seen.faults:
            self._troubled = seen.now
        if stage is Stage.CLAIM and not craft.armed:
            self._claim(seen)
        elif Fault.LOST_AUTOPILOT in seen.faults or Fault.LOST_BRIDGE in seen.faults:
            if stage is Stage.ARM:  # nothing may arm when the link comes back
                self._enter(Stage.TOUCHDOWN, seen)
        elif stage is Stage.ARM and (not craft.armed or craft.mode is FlightMode.ENGAGED):
            self._arm(seen)
        elif not craft.armed:
            if (
                stage is not Stage.TOUCHDOWN
                or craft.mode is FlightMode.LANDING
                or self._waited(seen)
            ):
                self._rest(seen)
        elif not self._in_control(craft):
            self._enter(Stage.MANUAL, seen)
        elif stage in (*BEFORE_FLIGHT, Stage.MANUAL):
            self._hold(seen)
        else:
            self._fly(seen)
            self._mind_battery(seen)

    def held(self, seen: Situation) -> bool:
        """Whether the drone must stay in its column."""
        off_layer = abs(seen.position[2] - self._fleet.altitude) > self._tolerance()
        upright = self.stage in (Stage.DESCEND, Stage.TOUCHDOWN)
        return self.goal is None or off_layer or upright or bool(BRAKING & seen.faults.keys())

    def climb(self, seen: Situation) -> float:
        """The vertical speed to fly, in m/s."""
        speed = self._fleet.climb_speed
        if self.stage in (Stage.DESCEND, Stage.TOUCHDOWN):
            return -speed
        if self.stage is Stage.ARM and seen.craft.armed:
            return speed
        if self.stage in (*BEFORE_FLIGHT, Stage.MANUAL):
            return 0.0
        return min(max(HEIGHT_GAIN * (self.height - seen.position[2]), -speed), speed)

    def request(self, now: float) -> Request:
        """What to ask of the autopilot."""
        if self.stage is Stage.MANUAL and now - self._resumed < CONFIRM:
            return Request.RESUME
        requests = {Stage.ARM: Request.TAKEOFF, Stage.TOUCHDOWN: Request.LAND}
        return requests.get(self.stage, Request.NONE)

    def _enter(self, stage: Stage, seen: Situation, goal: Place | None = None) -> None:
        if stage is not self.stage:
            self.stage, self.since, self._resumed = stage, seen.now, -math.inf
        self.goal, self.height = goal, self._fleet.altitude

    def _waited(self, seen: Situation, seconds: float = CONFIRM) -> bool:
        return seen.now - self.since > seconds

    def _tolerance(self) -> float:
        return OFF_LAYER * abs(self._fleet.altitude - self.pad_height)

    def _in_control(self, craft: VehicleStatus) -> bool:
        if self.stage is Stage.TOUCHDOWN:
            return craft.mode in (FlightMode.ENGAGED, FlightMode.LANDING)
        taken_over = self.stage in (*BEFORE_FLIGHT, Stage.MANUAL)
        return craft.mode is FlightMode.ENGAGED and (craft.airborne or not taken_over)

    def _obey_on_ground(self, verb: OrderType, seen: Situation) -> str:
        if verb in (OrderType.HOLD, OrderType.LAND, OrderType.RETURN):
            self._enter(Stage.TOUCHDOWN if self.stage is Stage.ARM else Stage.GROUND, seen)
        elif verb is not OrderType.TAKEOFF:
            return "it has not taken off"
        elif causes := [f"{f.value}: {why}" for f, why in seen.faults.items() if f not in PASSING]:
            return "; ".join(causes)
        elif self.stage is Stage.GROUND:
            self._enter(Stage.CLAIM, seen)
        return ""

    def _resume(self, verb: OrderType, seen: Situation) -> str:
        if seen.craft.mode is not FlightMode.PARKED or not seen.craft.airborne:
            return "it is under manual control; switch it back to Offboard or Guided"
        if verb is not OrderType.RESUME:
            return "the autopilot holds it; give the order resume first"
        self._resumed = seen.now
        return ""

    def _claim(self, seen: Situation) -> None:
        """Arm only once the column has stayed clear for as long as any neighbor takes to hear."""
        safety = self._fleet.safety
        if seen.faults.keys() - PASSING or self._waited(seen, CLAIM_PATIENCE):
            self._enter(Stage.GROUND, seen)
        elif seen.now - max(self.since, self._troubled) > safety.silence + safety.delay:
            self._enter(Stage.ARM, seen)

    def _arm(self, seen: Situation) -> None:
        unfit = not seen.craft.armed and (BRAKING | {Fault.COLUMN_BLOCKED}) & seen.faults.keys()
        if seen.craft.airborne:
            self._enter(Stage.CLIMB, seen)
        elif unfit or Fault.REFUSED in seen.faults or self._waited(seen, ARM_PATIENCE):
            self._enter(Stage.TOUCHDOWN, seen)

    def _rest(self, seen: Situation) -> None:
        self._enter(Stage.GROUND, seen)
        self.charge, self._sent_home = 100.0, False
        if not BLIND & seen.faults.keys():
            self.home = (*seen.position[:2], self.pad_height)

    def _hold(self, seen: Situation) -> None:
        self._enter(Stage.HOLD, seen)
        if abs(seen.position[2] - self.height) > self._tolerance():
            self.height = seen.position[2]

    def _return(self, seen: Situation) -> str:
        if not self.home:
            return "it does not know where it took off; use goto and land"
        self._enter(Stage.RETURN, seen, self.home[:2])
        return ""

    def _land(self, seen: Situation) -> None:
        if self.stage not in LANDING:
            self._hold(seen)
            self.stage, self.since = Stage.SETTLE, seen.now

    def _mind_battery(self, seen: Situation) -> None:
        if seen.craft.battery is not None:
            self.charge = min(self.charge, seen.craft.battery)
        if self.charge <= self._fleet.battery.land_at:
            self._land(seen)
        elif self.charge <= self._fleet.battery.return_at and not self._sent_home:
            self._sent_home = True
            if self.stage not in LANDING and self._return(seen):
                self._land(seen)

    def _fly(self, seen: Situation) -> None:
        stage, (x, y, z) = self.stage, seen.position
        if BLIND & seen.faults.keys():
            if stage in LANDING and seen.now - self._sighted > CONFIRM:
                self._enter(Stage.TOUCHDOWN, seen)  # only the autopilot can still bring it down
            return
        self._sighted = seen.now
        if stage in (Stage.HOLD, Stage.SETTLE) and self.goal is None:
            self.goal = (x, y) if seen.still else None
        elif stage is Stage.CLIMB and z >= self.height - self._tolerance() / 2:
            self._enter(Stage.HOLD, seen)
        elif stage in (Stage.GOTO, Stage.FORMATION) and seen.arrived:
            self._enter(Stage.HOLD, seen, self.goal)
        elif stage is Stage.RETURN and seen.arrived:
            self._enter(Stage.SETTLE, seen, self.goal)
        elif stage is Stage.SETTLE:
            self._settle(seen)
        elif stage is Stage.DESCEND:
            flare = self.pad_height + min(FLARE, 2 * self._tolerance())
            # Over higher ground it stops sinking early, and the time runs out.
            overdue = self._waited(seen, (self.height - flare) / self._fleet.climb_speed + CONFIRM)
            if z <= flare or overdue or not seen.craft.airborne:
                self._enter(Stage.TOUCHDOWN, seen)

    def _settle(self, seen: Situation) -> None:
        if not (seen.still and (seen.arrived or self.held(seen)) and self._waited(seen, 0.5)):
            return
        if Fault.COLUMN_BLOCKED not in seen.faults:
            self._enter(Stage.DESCEND, seen)
            self.height = seen.position[2]
        elif self.charge <= self._fleet.battery.return_at and (place := seen.vacancy()):
            self.since, self.goal, self.height = seen.now, place, self._fleet.altitude

"""The stages of a flight, from its pad and back: a state machine over plain values.

    GROUND > CLAIM > ARM > CLIMB > HOLD, GOTO, FORMATION > RETURN > SETTLE > DESCEND > TOUCHDOWN

Any stage gives way to MANUAL when the autopilot leaves our mode, and to GROUND when it disarms.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from swarm.messages.faults import BLIND, BRAKING, Fault, Faults
from swarm.messages.protocol import FlightMode, OrderType, Place, Request, Stage, VehicleStatus
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector

CLAIM_PATIENCE = 30.0  # s, after which a take-off that still waits is given up
ARM_PATIENCE = 15.0  # s
CONFIRM = 2.0  # s that an autopilot may take to report a change of mode or of arming
FLARE = 3.0  # m above its pad, at which the autopilot's Land mode takes over
HEIGHT_GAIN = 0.8  # 1/s
OFF_LAYER = 0.25  # of the layer's height; further from it than this, a drone flies only up or down

PASSING = {Fault.LOST_PEER, Fault.LOST_LINK, Fault.COLUMN_BLOCKED, Fault.CLOCK_JUMP, Fault.REFUSED}
"""A take-off waits for these to clear. Any other fault refuses it."""

BEFORE_FLIGHT = (Stage.GROUND, Stage.CLAIM, Stage.ARM)
STOPPING = (OrderType.HOLD, OrderType.RETURN, OrderType.LAND)
LANDING = (Stage.SETTLE, Stage.DESCEND, Stage.TOUCHDOWN)


def misplaced(fleet: Fleet, name: str, z: float) -> str:
    """Why a drone on the ground cannot be at the height that it measures; empty if it can."""
    pad = fleet.aircraft(name).pad_height
    if abs(z - pad) > 0.3 * abs(fleet.altitude - pad):
        return f"it stands at z = {z:.1f} m, not {pad:g}"
    return ""


class Conditions(NamedTuple):
    """What the stage machine goes by on one tick."""

    now: float
    vehicle: VehicleStatus
    faults: Faults
    position: Vector
    still: bool
    """Whether it has stopped, horizontally."""
    arrived: bool
    """Whether it is as near to its goal as it can get."""
    vacancy: Callable[[], Place | None]
    """Finds the nearest place to land, if another drone stands below."""


@dataclass
class StageState:
    """All that an aircraft's mission remembers. Times are on the steady clock."""

    height: float
    home: Place | None
    stage: Stage = Stage.GROUND
    since: float = 0.0
    goal: Place | None = None
    """None brakes the drone."""
    charge: float = 100.0
    """The lowest of this flight, in percent: a reading that recovers changes no decision."""
    sent_home: bool = False
    faulted: float = -math.inf
    resumed: float = -math.inf
    located: float = -math.inf
    last_given: float = -math.inf
    """When the last order was given, by its sender's clock."""
    streamed: Place | None = None
    streamed_at: float = -math.inf
    """The last goal from a topic, and when it last came."""


class StageMachine:
    """Give it each order, call `advance` on each tick, and fly what its other methods say."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        pad = fleet.aircraft(name).pad
        self.state = StageState(fleet.altitude, (pad[0], pad[1]) if pad else None)
        self._fleet, self._pad_height = fleet, fleet.aircraft(name).pad_height

    def refusal(self, verb: OrderType, conditions: Conditions) -> str:
        """Why an order cannot be carried out; empty if it can."""
        state, battery = self.state, self._fleet.battery
        if state.stage is Stage.MANUAL:
            if conditions.vehicle.mode is not FlightMode.PARKED or not conditions.vehicle.airborne:
                return "it is under manual control; switch it back to Offboard or Guided"
            resumes = verb is OrderType.RESUME
            return "" if resumes else "the autopilot holds it; give the order resume first"
        if state.stage in BEFORE_FLIGHT and verb is OrderType.TAKEOFF:
            return "; ".join(
                f"{f.value}: {why}" for f, why in conditions.faults.items() if f not in PASSING
            )
        if state.stage in BEFORE_FLIGHT:
            return "" if verb in STOPPING else "it has not taken off"
        if verb in (OrderType.LAND, OrderType.RESUME):
            return ""
        if verb is OrderType.TAKEOFF:
            return "it is in the air"
        if state.stage is Stage.TOUCHDOWN:
            return "the autopilot is landing it"
        if state.charge <= battery.land_at:
            return "low battery: it must land"
        if verb is OrderType.RETURN and not state.home:
            return "it does not know where it took off; use goto and land"
        if state.charge <= battery.return_at and verb not in STOPPING:
            return "low battery: it can only hold, return or land"
        return ""

    def obey(self, verb: OrderType, goal: Place | None, conditions: Conditions) -> None:
        """Carry out an order that has no `refusal`."""
        stage = self.state.stage
        if stage is Stage.MANUAL:
            self.state.resumed = conditions.now
        elif stage in BEFORE_FLIGHT and verb in STOPPING:
            self._enter(Stage.TOUCHDOWN if stage is Stage.ARM else Stage.GROUND, conditions)
        elif verb is OrderType.TAKEOFF and stage is Stage.GROUND:
            self._enter(Stage.CLAIM, conditions)
        elif verb is OrderType.LAND:
            self._land(conditions)
        elif verb is OrderType.HOLD:
            self._hold(conditions)
        elif verb is OrderType.RETURN:
            self._enter(Stage.RETURN, conditions, self.state.home)
        elif goal:
            self._enter(Stage.GOTO if verb is OrderType.GOTO else Stage.FORMATION, conditions, goal)

    def advance(self, conditions: Conditions) -> None:
        """Move on to the stage that the situation calls for."""
        vehicle, stage = conditions.vehicle, self.state.stage
        if conditions.faults:
            self.state.faulted = conditions.now
        if stage is Stage.CLAIM and not vehicle.armed:
            self._claim(conditions)
        elif Fault.LOST_AUTOPILOT in conditions.faults or Fault.LOST_BRIDGE in conditions.faults:
            if stage is Stage.ARM:  # nothing may arm when the link comes back
                self._enter(Stage.TOUCHDOWN, conditions)
        elif stage is Stage.ARM and (not vehicle.armed or vehicle.mode is FlightMode.ENGAGED):
            self._arm(conditions)
        elif not vehicle.armed:
            if (
                stage is not Stage.TOUCHDOWN
                or vehicle.mode is FlightMode.LANDING
                or self._waited(conditions)
            ):
                self._disarmed(conditions)
        elif not self._in_control(vehicle):
            self._enter(Stage.MANUAL, conditions)
        elif stage in (*BEFORE_FLIGHT, Stage.MANUAL):
            self._hold(conditions)
        else:
            self._fly(conditions)
            self._check_battery(conditions)

    def holds(self, conditions: Conditions) -> bool:
        """Whether the drone must stay in its column."""
        off_layer = abs(conditions.position[2] - self._fleet.altitude) > self._tolerance()
        upright = self.state.stage in (Stage.DESCEND, Stage.TOUCHDOWN)
        return (
            self.state.goal is None
            or off_layer
            or upright
            or bool(BRAKING & conditions.faults.keys())
        )

    def climb(self, conditions: Conditions) -> float:
        """The vertical speed to fly, in m/s."""
        speed = self._fleet.climb_speed
        if self.state.stage in (Stage.DESCEND, Stage.TOUCHDOWN):
            return -speed
        if self.state.stage is Stage.ARM and conditions.vehicle.armed:
            return speed
        if self.state.stage in (*BEFORE_FLIGHT, Stage.MANUAL):
            return 0.0
        return min(max(HEIGHT_GAIN * (self.state.height - conditions.position[2]), -speed), speed)

    def request(self, now: float) -> Request:
        """What to ask of the autopilot."""
        if self.state.stage is Stage.MANUAL and now - self.state.resumed < CONFIRM:
            return Request.RESUME
        requests = {Stage.ARM: Request.TAKEOFF, Stage.TOUCHDOWN: Request.LAND}
        return requests.get(self.state.stage, Request.NONE)

    def _enter(self, stage: Stage, conditions: Conditions, goal: Place | None = None) -> None:
        if stage is not self.state.stage:
            self.state.stage, self.state.since, self.state.resumed = (
                stage,
                conditions.now,
                -math.inf,
            )
        self.state.goal, self.state.height = goal, self._fleet.altitude

    def _waited(self, conditions: Conditions, seconds: float = CONFIRM) -> bool:
        return conditions.now - self.state.since > seconds

    def _tolerance(self) -> float:
        return OFF_LAYER * abs(self._fleet.altitude - self._pad_height)

    def _in_control(self, vehicle: VehicleStatus) -> bool:
        if self.state.stage is Stage.TOUCHDOWN:
            return vehicle.mode in (FlightMode.ENGAGED, FlightMode.LANDING)
        taken_over = self.state.stage in (*BEFORE_FLIGHT, Stage.MANUAL)
        return vehicle.mode is FlightMode.ENGAGED and (vehicle.airborne or not taken_over)

    def _claim(self, conditions: Conditions) -> None:
        """Arm only once the column has stayed clear for as long as any neighbor takes to hear."""
        safety = self._fleet.safety
        if conditions.faults.keys() - PASSING or self._waited(conditions, CLAIM_PATIENCE):
            self._enter(Stage.GROUND, conditions)
        elif (
            conditions.now - max(self.state.since, self.state.faulted)
            > safety.silence + safety.delay
        ):
            self._enter(Stage.ARM, conditions)

    def _arm(self, conditions: Conditions) -> None:
        unfit = (
            not conditions.vehicle.armed
            and (BRAKING | {Fault.COLUMN_BLOCKED}) & conditions.faults.keys()
        )
        if conditions.vehicle.airborne:
            self._enter(Stage.CLIMB, conditions)
        elif unfit or Fault.REFUSED in conditions.faults or self._waited(conditions, ARM_PATIENCE):
            self._enter(Stage.TOUCHDOWN, conditions)

    def _disarmed(self, conditions: Conditions) -> None:
        self._enter(Stage.GROUND, conditions)
        self.state.charge, self.state.sent_home = 100.0, False
        if not BLIND & conditions.faults.keys():
            self.state.home = conditions.position[:2]

    def _hold(self, conditions: Conditions) -> None:
        self._enter(Stage.HOLD, conditions)
        if abs(conditions.position[2] - self.state.height) > self._tolerance():
            self.state.height = conditions.position[2]

    def _land(self, conditions: Conditions) -> None:
        if self.state.stage not in LANDING:
            self._hold(conditions)
            self.state.stage, self.state.since = Stage.SETTLE, conditions.now

    def _check_battery(self, conditions: Conditions) -> None:
        if conditions.vehicle.battery is not None:
            self.state.charge = min(self.state.charge, conditions.vehicle.battery)
        if self.state.charge <= self._fleet.battery.land_at:
            self._land(conditions)
        elif self.state.charge <= self._fleet.battery.return_at and not self.state.sent_home:
            self.state.sent_home = True
            if self.state.stage in LANDING or not self.state.home:
                self._land(conditions)
            else:
                self._enter(Stage.RETURN, conditions, self.state.home)

    def _fly(self, conditions: Conditions) -> None:
        stage, (x, y, z) = self.state.stage, conditions.position
        if BLIND & conditions.faults.keys():
            if stage in LANDING and conditions.now - self.state.located > CONFIRM:
                self._enter(
                    Stage.TOUCHDOWN, conditions
                )  # only the autopilot can still bring it down
            return
        self.state.located = conditions.now
        if stage in (Stage.HOLD, Stage.SETTLE) and self.state.goal is None:
            self.state.goal = (x, y) if conditions.still else None
        elif stage is Stage.CLIMB and z >= self.state.height - self._tolerance() / 2:
            self._enter(Stage.HOLD, conditions)
        elif stage in (Stage.GOTO, Stage.FORMATION) and conditions.arrived:
            self._enter(Stage.HOLD, conditions, self.state.goal)
        elif stage is Stage.RETURN and conditions.arrived:
            self._enter(Stage.SETTLE, conditions, self.state.goal)
        elif stage is Stage.SETTLE:
            self._settle(conditions)
        elif stage is Stage.DESCEND:
            flare = self._pad_height + min(FLARE, 2 * self._tolerance())
            # Over higher ground it stops sinking early, and the time runs out.
            overdue = self._waited(
                conditions, (self.state.height - flare) / self._fleet.climb_speed + CONFIRM
            )
            if z <= flare or overdue or not conditions.vehicle.airborne:
                self._enter(Stage.TOUCHDOWN, conditions)

    def _settle(self, conditions: Conditions) -> None:
        if not (
            conditions.still
            and (conditions.arrived or self.holds(conditions))
            and self._waited(conditions, 0.5)
        ):
            return
        if Fault.COLUMN_BLOCKED not in conditions.faults:
            self._enter(Stage.DESCEND, conditions)
            self.state.height = conditions.position[2]
        elif self.state.charge <= self._fleet.battery.return_at and (place := conditions.vacancy()):
            self.state.since, self.state.goal, self.state.height = (
                conditions.now,
                place,
                self._fleet.altitude,
            )

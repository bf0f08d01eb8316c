"""The stages of a flight, from its pad and back: a state machine over plain values.

    GROUND > CLAIM > ARM > CLIMB > HOLD, GOTO, FORMATION, MISSION
    > RETURN > SETTLE > DESCEND > TOUCHDOWN

Any stage gives way to MANUAL when the autopilot leaves our mode, and to GROUND when it disarms.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from swarm.messages.faults import BLIND, BRAKING, NOTICES, Fault, Faults, describe
from swarm.messages.protocol import FlightMode, OrderType, Place, Request, Stage, VehicleStatus
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector

CLAIM_PATIENCE = 30.0  # s, after which a take-off that still waits is given up
GIVING_WAY_PATIENCE = 180.0  # s; the same, while it waits for another aircraft to pass
ARM_PATIENCE = 15.0  # s
LANDING_PATIENCE = 20.0  # s for which a landing seeks a clear place; less on a low battery
LAST_RESORT = 8.0  # s more, in which it leaves a drone that stands below, whatever its faults
SEARCH = 4.0  # s between two searches for a clear place
CONFIRM = 2.0  # s that an autopilot may take to report a change of mode or of arming
FLARE = 3.0  # m above its pad, at which the autopilot's Land mode takes over
HEIGHT_GAIN = 0.8  # 1/s
OFF_LAYER = 0.25  # of the layer's height; further from it than this, a drone flies only up or down

PASSING = {Fault.LOST_PEER, Fault.LOST_LINK, Fault.COLUMN_BLOCKED, Fault.CLOCK_JUMP, Fault.REFUSED}
PASSING |= {Fault.GIVING_WAY}
"""A take-off waits for these to clear. Any other fault refuses it."""

BEFORE_FLIGHT = (Stage.GROUND, Stage.CLAIM, Stage.ARM)
UNDER_WAY = (Stage.GOTO, Stage.FORMATION, Stage.RETURN)
LANDING = (Stage.SETTLE, Stage.DESCEND, Stage.TOUCHDOWN)
STOPPING = (OrderType.HOLD, OrderType.RETURN, OrderType.LAND)

_REQUESTS = {
    Stage.ARM: Request.TAKEOFF,
    Stage.DESCEND: Request.DESCEND,
    Stage.TOUCHDOWN: Request.LAND,
}


class Ground(Protocol):
    """What lies below a drone that is to land."""

    def overlaps(self) -> bool:
        """Whether a landed drone is within reach even at the fleet's best accuracy."""

    def vacancy(self) -> Place | None:
        """The nearest place to land that is clear, or else that overlaps no landed drone."""


class Conditions(NamedTuple):
    """What the stage machine goes by on one tick."""

    now: float
    vehicle: VehicleStatus
    faults: Faults
    position: Vector
    still: bool
    """Whether it has stopped, horizontally."""
    arrived: Place | None
    """The goal to which it is as near as it can get."""
    ground: Ground


@dataclass
class StageState:
    """Times are on the steady clock."""

    height: float
    home: Place | None
    stage: Stage = Stage.GROUND
    since: float = 0.0
    goal: Place | None = None
    """None brakes the drone."""
    grounded: bool = False
    """Whether the autopilot has said that it is disarmed, and not said otherwise since."""
    locked: bool = False
    """Whether a hold, return or landing outranks the topics, as it does until the next order."""
    abandoned: str = ""
    """Why the last order was given up."""
    arrived: bool = False
    """Whether it has reached the goal of its last order."""
    interrupted: tuple[Stage, Place | None] | None = None
    """What it was doing when the autopilot's own failsafe took over."""
    charge: float = 100.0
    """The lowest of this flight, in percent: a reading that recovers changes no decision."""
    sent_home: bool = False
    faulted: float = -math.inf
    gave_way: float = -math.inf
    resumed: float = -math.inf
    blinded: float = -math.inf
    located: float = -math.inf
    searched: float = -math.inf


class StageMachine:
    """Give it each order, call `advance` on each tick, and fly what its other methods say."""

    def __init__(self, fleet: Fleet, name: str, state: StageState) -> None:
        self.state = state
        self._fleet, self._pad_height = fleet, fleet.aircraft(name).pad_height
        self._tolerance = OFF_LAYER * abs(fleet.altitude - self._pad_height)

    def obey(self, verb: OrderType, goal: Place | None, conditions: Conditions) -> None:
        """Carry out an order that has not been refused."""
        state = self.state
        state.locked, state.abandoned = verb in STOPPING, ""
        at_home = verb is OrderType.RETURN and state.stage in BEFORE_FLIGHT
        state.arrived = at_home or (state.arrived and verb is OrderType.RESUME)
        if state.stage is Stage.MANUAL and conditions.vehicle.mode is FlightMode.LANDING:
            self._enter(Stage.TOUCHDOWN, conditions)
        elif state.stage is Stage.MANUAL:
            state.resumed = conditions.now
            state.interrupted = (
                (Stage.SETTLE, None) if verb is OrderType.LAND else state.interrupted
            )
        elif state.stage in BEFORE_FLIGHT and verb in STOPPING:
            self._enter(Stage.TOUCHDOWN if state.stage is Stage.ARM else Stage.GROUND, conditions)
        elif verb is OrderType.TAKEOFF and state.stage is Stage.GROUND:
            self._enter(Stage.CLAIM, conditions)
        elif verb is OrderType.LAND:
            self.land(conditions)
        elif verb is OrderType.HOLD:
            self._hold(conditions)
        elif verb is OrderType.RETURN:
            self._enter(Stage.RETURN, conditions, state.home)
        elif verb is OrderType.START:  # a `MissionRunner` takes off by itself, and moves the goal
            if state.stage not in (*BEFORE_FLIGHT, Stage.CLIMB):
                self._enter(Stage.MISSION, conditions, goal)
        elif goal:
            self._enter(Stage.GOTO if verb is OrderType.GOTO else Stage.FORMATION, conditions, goal)

    def advance(self, conditions: Conditions) -> None:
        """Move on to the stage that the conditions call for."""
        state, vehicle, faults, stage = (
            self.state,
            conditions.vehicle,
            conditions.faults,
            self.state.stage,
        )
        state.grounded &= not vehicle.armed
        if faults.keys() - NOTICES:
            state.faulted = conditions.now
        if Fault.GIVING_WAY in faults:
            state.gave_way = conditions.now
        if not BLIND.isdisjoint(faults):
            state.blinded = conditions.now
        if stage is Stage.CLAIM and not vehicle.armed:
            self._claim(conditions)
        elif Fault.LOST_AUTOPILOT in faults or Fault.LOST_BRIDGE in faults:
            if stage is Stage.ARM:  # nothing may arm when the link comes back
                self._give_up_takeoff(Stage.TOUCHDOWN, conditions)
        elif stage is Stage.ARM and (not vehicle.armed or vehicle.mode is FlightMode.ENGAGED):
            self._arm(conditions)
        elif not vehicle.armed:
            landed = stage is not Stage.TOUCHDOWN or vehicle.mode is FlightMode.LANDING
            if landed or self._waited(conditions, CONFIRM):
                self._disarmed(conditions)
        elif (stage in LANDING and vehicle.mode is FlightMode.LANDING) or self._is_parked_low(
            vehicle
        ):
            self._enter(Stage.TOUCHDOWN, conditions)
        elif not self._in_control(vehicle):
            self._lose_control(conditions)
        elif stage in (*BEFORE_FLIGHT, Stage.MANUAL):
            self._take_control(conditions)
        else:
            self._fly(conditions)
            self._check_battery(conditions)

    def land(self, conditions: Conditions) -> None:
        """Stop, and land as near as there is room."""
        if self.state.stage not in LANDING:
            self._hold(conditions)
            self.state.stage, self.state.since = Stage.SETTLE, conditions.now
            self.state.searched = -math.inf

    def in_last_resort(self, conditions: Conditions) -> bool:
        """Whether it leaves a landed drone despite its faults, since it has to come down now."""
        moving = self.state.stage is Stage.SETTLE and self.state.goal is not None
        only_inaccurate = BRAKING & conditions.faults.keys() == {Fault.POOR_ACCURACY}
        return moving and (only_inaccurate or self._waited(conditions, self._patience()))

    def holds(self, conditions: Conditions) -> bool:
        """Whether the drone must stay in its column."""
        off_layer = abs(conditions.position[2] - self._fleet.altitude) > self._tolerance
        braking = not BRAKING.isdisjoint(conditions.faults) and not self.in_last_resort(conditions)
        return self.state.goal is None or off_layer or braking

    def climb(self, conditions: Conditions) -> float:
        """The vertical speed to fly, in m/s."""
        stage, speed = self.state.stage, self._fleet.climb_speed
        if stage in (Stage.DESCEND, Stage.TOUCHDOWN):
            return -speed
        if stage is Stage.ARM and conditions.vehicle.armed:
            return speed
        if stage in (*BEFORE_FLIGHT, Stage.MANUAL):
            return 0.0
        return min(max(HEIGHT_GAIN * (self.state.height - conditions.position[2]), -speed), speed)

    def request(self, now: float) -> Request:
        """What to ask of the autopilot."""
        if self.state.stage is Stage.MANUAL and now - self.state.resumed < CONFIRM:
            return Request.RESUME
        return _REQUESTS.get(self.state.stage, Request.NONE)

    def _enter(self, stage: Stage, conditions: Conditions, goal: Place | None = None) -> None:
        state = self.state
        if stage is not state.stage:
            state.stage, state.since, state.resumed = stage, conditions.now, -math.inf
        state.goal, state.height = goal, self._fleet.altitude

    def _waited(self, conditions: Conditions, seconds: float) -> bool:
        return conditions.now - self.state.since > seconds

    def _in_control(self, vehicle: VehicleStatus) -> bool:
        taken_over = self.state.stage in (*BEFORE_FLIGHT, Stage.MANUAL)
        return vehicle.mode is FlightMode.ENGAGED and (vehicle.airborne or not taken_over)

    def _is_parked_low(self, vehicle: VehicleStatus) -> bool:
        """Whether the autopilot holds it in the air, on a battery that leaves no time for that."""
        low = vehicle.battery is not None and vehicle.battery <= self._fleet.battery.land_at
        return low and vehicle.airborne and vehicle.mode is FlightMode.PARKED

    def _lose_control(self, conditions: Conditions) -> None:
        """A failsafe of the autopilot only interrupts an order. A human pilot ends it."""
        state = self.state
        failsafe = conditions.now - state.blinded < CONFIRM
        if state.stage not in (*BEFORE_FLIGHT, Stage.MANUAL) and failsafe:
            state.interrupted = state.stage, state.goal
        if conditions.vehicle.mode is FlightMode.OTHER and conditions.vehicle.airborne:
            state.interrupted = None
        self._enter(Stage.MANUAL, conditions)

    def _take_control(self, conditions: Conditions) -> None:
        state = self.state
        (stage, goal), state.interrupted = state.interrupted or (None, None), None
        if stage in LANDING:
            self.land(conditions)
        elif stage in (Stage.CLIMB, Stage.GOTO, Stage.MISSION, Stage.RETURN):
            self._enter(stage, conditions, goal)
        elif stage is Stage.HOLD or conditions.now - state.resumed < 2 * CONFIRM:
            self._hold(conditions)
        else:
            cause = (
                "the autopilot took over" if state.stage is Stage.MANUAL else "the pilot started"
            )
            state.locked, state.sent_home = True, False
            state.abandoned = f"{cause} in flight, so it holds until the next order"
            self._hold(conditions)

    def _claim(self, conditions: Conditions) -> None:
        """Arm only once the column has stayed clear for as long as any neighbor takes to hear."""
        safety, state = self._fleet.safety, self.state
        patience = GIVING_WAY_PATIENCE if state.gave_way > state.since else CLAIM_PATIENCE
        if conditions.faults.keys() - PASSING - NOTICES or self._waited(conditions, patience):
            self._give_up_takeoff(Stage.GROUND, conditions)
        elif conditions.now - max(state.since, state.faulted) > safety.silence + safety.delay:
            self._enter(Stage.ARM, conditions)

    def _arm(self, conditions: Conditions) -> None:
        vehicle, faults = conditions.vehicle, conditions.faults
        unfit = not vehicle.armed and (BRAKING | {Fault.COLUMN_BLOCKED}) & faults.keys()
        if vehicle.airborne:
            self._enter(Stage.CLIMB, conditions)
        elif unfit or Fault.REFUSED in faults or self._waited(conditions, ARM_PATIENCE):
            self._give_up_takeoff(Stage.TOUCHDOWN, conditions)

    def _give_up_takeoff(self, stage: Stage, conditions: Conditions) -> None:
        cause = describe(conditions.faults, leaving_out=NOTICES) or "it took too long"
        self.state.abandoned = f"the take-off was given up: {cause}"
        self._enter(stage, conditions)

    def _disarmed(self, conditions: Conditions) -> None:
        state = self.state
        if state.stage not in (Stage.GROUND, *LANDING):
            state.abandoned = "the autopilot disarmed"
        self._enter(Stage.GROUND, conditions)
        state.grounded, state.charge, state.sent_home, state.interrupted = True, 100.0, False, None
        if BLIND.isdisjoint(conditions.faults):
            state.home = conditions.position[:2]

    def _hold(self, conditions: Conditions) -> None:
        self._enter(Stage.HOLD, conditions)
        if abs(conditions.position[2] - self.state.height) > self._tolerance:
            self.state.height = conditions.position[2]

    def _check_battery(self, conditions: Conditions) -> None:
        state, battery = self.state, self._fleet.battery
        if conditions.vehicle.battery is not None:
            state.charge = min(state.charge, conditions.vehicle.battery)
        if state.charge <= battery.return_at and not state.sent_home:
            state.sent_home = state.locked = True
            if state.stage not in LANDING and state.home:
                self._enter(Stage.RETURN, conditions, state.home)
        if state.charge <= (battery.land_at if state.home else battery.return_at):
            self.land(conditions)

    def _fly(self, conditions: Conditions) -> None:
        state, (x, y, z) = self.state, conditions.position
        stage, arrived = state.stage, state.goal is not None and conditions.arrived == state.goal
        if not BLIND.isdisjoint(conditions.faults):
            if stage in LANDING and conditions.now - state.located > CONFIRM:
                self._enter(Stage.TOUCHDOWN, conditions)  # only the autopilot can bring it down
            return
        state.located = conditions.now
        if Fault.GIVING_WAY in conditions.faults:  # the stage waits, and a landing begins anew
            if stage in (Stage.SETTLE, Stage.DESCEND):
                state.stage, state.since = Stage.SETTLE, conditions.now
            state.goal = state.goal or ((x, y) if stage in (Stage.HOLD, *LANDING) else None)
            return
        state.arrived |= arrived and stage in UNDER_WAY
        if stage is Stage.HOLD and state.goal is None and conditions.still:
            state.goal = (x, y)
        elif stage is Stage.HOLD and state.goal and conditions.now - state.searched > SEARCH:
            # Its autopilot may have to land it at any moment, so it rests over no other drone.
            state.searched = conditions.now
            state.goal = (
                conditions.ground.overlaps() and conditions.ground.vacancy()
            ) or state.goal
        elif stage is Stage.CLIMB and z >= state.height - self._tolerance / 2:
            self._enter(Stage.HOLD, conditions)
        elif stage in (Stage.GOTO, Stage.FORMATION) and arrived:
            self._enter(Stage.HOLD, conditions, state.goal)
            state.searched = -math.inf
        elif stage is Stage.RETURN and arrived:
            self.land(conditions)
        elif stage is Stage.SETTLE:
            self._settle(conditions, arrived)
        elif stage is Stage.DESCEND:
            flare = self._pad_height + min(FLARE, 2 * self._tolerance)
            # Over higher ground it stops sinking early, and the time runs out.
            due = (state.height - flare) / self._fleet.climb_speed + CONFIRM
            if z <= flare or self._waited(conditions, due) or not conditions.vehicle.airborne:
                self._enter(Stage.TOUCHDOWN, conditions)

    def _patience(self) -> float:
        return LANDING_PATIENCE * min(self.state.charge / self._fleet.battery.land_at, 1.0) ** 2

    def _settle(self, conditions: Conditions, arrived: bool) -> None:
        """Come down where the column is clear; or, in a bounded time, where the risk is least."""
        state, overdue = self.state, self._waited(conditions, self._patience())
        stuck = overdue or not BRAKING.isdisjoint(conditions.faults)
        good_enough = Fault.COLUMN_BLOCKED not in conditions.faults or (
            stuck and not conditions.ground.overlaps()
        )
        final = self._waited(conditions, self._patience() + LAST_RESORT)
        if arrived or final or (stuck and good_enough):
            state.goal = None
        if state.goal is None and not (conditions.still and self._waited(conditions, 0.5)):
            return
        if state.goal is None and (good_enough or final):
            self._enter(Stage.DESCEND, conditions)
            state.height = conditions.position[2]
        elif not good_enough and conditions.now - state.searched > (SEARCH if state.goal else 1.0):
            state.searched, state.goal = conditions.now, conditions.ground.vacancy()
            state.height = self._fleet.altitude if state.goal else state.height

"""The stages of a flight, from its pad and back: a state machine over plain values.

    GROUND > CLAIM > ARM > CLIMB > HOLD, GOTO, FORMATION, MISSION, STREAM
    > RETURN > SETTLE > DESCEND > TOUCHDOWN

Any stage gives way to MANUAL when the autopilot leaves our mode, and to GROUND when it disarms.
"""

import math

from swarm.messages.faults import BLIND, BRAKING, NOTICES, Fault, describe
from swarm.messages.protocol import FlightMode, OrderType, Request, Stage, VehicleStatus
from swarm.onboard.landing import Landing
from swarm.onboard.stage_state import (
    BEFORE_FLIGHT,
    CONFIRM,
    EASING,
    LANDING,
    SEARCH,
    UNDER_WAY,
    Conditions,
    StageState,
)
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector

CLAIM_PATIENCE = 30.0  # s, after which a take-off that still waits is given up
GIVING_WAY_PATIENCE = 180.0  # s; the same, while it waits for another aircraft to pass
ARM_PATIENCE = 15.0  # s
CLIMB_PATIENCE = 10.0  # s by which the climb of a return may be held up
NEARLY = 0.03  # of the climb from its pad to the layer: how near to a height a drone has reached it

PASSING = {Fault.LOST_PEER, Fault.LOST_LINK, Fault.COLUMN_BLOCKED, Fault.CLOCK_JUMP, Fault.REFUSED}
PASSING |= {Fault.GIVING_WAY}
"""A take-off waits for these to clear. Any other fault refuses it."""

STOPPING = (OrderType.HOLD, OrderType.RETURN, OrderType.LAND)

_REQUESTS = {
    Stage.ARM: Request.TAKEOFF,
    Stage.DESCEND: Request.DESCEND,
    Stage.TOUCHDOWN: Request.LAND,
}


class StageMachine:
    """Give it each order, call `advance` on each tick, and fly what its other methods say."""

    def __init__(self, fleet: Fleet, name: str, state: StageState) -> None:
        self.landing = Landing(fleet, name, state)
        self._fleet, self._limits = fleet, fleet.limits(name)
        self._rise = fleet.altitude - fleet.aircraft(name).pad_height

    @property
    def state(self) -> StageState:
        """All that it remembers."""
        return self.landing.state

    @state.setter
    def state(self, state: StageState) -> None:
        self.landing.state = state

    def obey(self, verb: OrderType, goal: Vector | None, conditions: Conditions) -> None:
        """Carry out an order that has not been refused. A landing's `goal` is on the ground."""
        state = self.state
        state.locked, state.abandoned = verb in STOPPING, ""
        down = verb is OrderType.RETURN and state.stage in BEFORE_FLIGHT
        if down and self.state.is_away(conditions.position):
            state.abandoned = "it stands away from home; give takeoff, and then return"
        state.arrived = (down and not state.abandoned) or (
            state.arrived and verb is OrderType.RESUME
        )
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
            state.site = goal or state.site
            self.land(conditions)
        elif verb is OrderType.HOLD:
            self._hold(conditions)
        elif verb is OrderType.RETURN:
            self._return(conditions)
        elif verb is OrderType.START:  # a `MissionRunner` takes off by itself, and moves the goal
            if state.stage not in (*BEFORE_FLIGHT, Stage.CLIMB):
                self._enter(Stage.MISSION, conditions, goal)
        elif goal:
            self._enter(Stage.GOTO if verb is OrderType.GOTO else Stage.FORMATION, conditions, goal)

    def advance(self, conditions: Conditions) -> None:
        """Move on to the stage that the conditions call for."""
        state, stage = self.state, self.state.stage
        vehicle, faults = conditions.vehicle, conditions.faults
        state.grounded &= not vehicle.armed
        state.home = vehicle.home.position if vehicle.home else state.home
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

    def stream(self, fresh: bool, conditions: Conditions) -> None:
        """Follow the user's velocities while they are `fresh`, if nothing outranks them."""
        state = self.state
        free = state.stage in (Stage.HOLD, Stage.GOTO) and not (state.locked or state.in_column)
        if fresh and free:
            state.arrived, state.abandoned = False, ""
            self._enter(Stage.STREAM, conditions)
        elif state.stage is Stage.STREAM and not fresh:
            self._hold(conditions)

    def land(self, conditions: Conditions) -> None:
        """Stop, and land as near as there is room."""
        if self.state.stage not in LANDING:
            self.landing.begin(conditions)

    def holds(self, conditions: Conditions) -> bool:
        """Whether the drone must stay in its column."""
        failing = not BRAKING.isdisjoint(conditions.faults)
        braking = failing and not self.landing.in_last_resort(conditions)
        return self.state.goal is None or self.state.in_column or braking

    def column(self, conditions: Conditions) -> float | None:
        """The z up to which it reserves its column: to climb, or since it may have to come down."""
        state = self.state
        if state.stage in (Stage.CLAIM, Stage.ARM) or self._is_climbing():
            return state.height
        failing = BRAKING & conditions.faults.keys() or state.charge <= self._fleet.battery.land_at
        reserves = state.stage in LANDING or (failing and state.stage is not Stage.GROUND)
        # A column reaches up to the drone itself in any case.
        return -math.inf if reserves else None

    def vertical_speed(self, conditions: Conditions) -> float | None:
        """In m/s, while the drone flies straight up or down."""
        state, speed = self.state, min(self._fleet.climb_speed, self._limits.climb)
        if state.stage in (Stage.DESCEND, Stage.TOUCHDOWN):
            return -self.landing.sink_rate(conditions)
        if state.stage is Stage.ARM and conditions.vehicle.armed:
            return speed
        if self._is_climbing() and Fault.GIVING_WAY not in conditions.faults:
            left = max(self._climb_target() - conditions.position[2], 0.0)
            return min(speed, math.sqrt(2 * EASING * self._limits.max_accel * left))
        return None

    def over_home(self, conditions: Conditions) -> Vector | None:
        """The goal of a return: at its present height or on the layer, whichever is higher."""
        state, ground, altitude = self.state, conditions.ground, self._fleet.altitude
        if not state.home:
            return None
        now = max(conditions.position[2], state.height if state.in_column else -math.inf)
        goal = *state.home[:2], ground.flyable(max(now, altitude))
        lower = *state.home[:2], ground.flyable(altitude)
        return lower if ground.unfit(goal, altitude) else goal

    def request(self, now: float) -> Request:
        """What to ask of the autopilot."""
        if self.state.stage is Stage.MANUAL and now - self.state.resumed < CONFIRM:
            return Request.RESUME
        return _REQUESTS.get(self.state.stage, Request.NONE)

    def _enter(self, stage: Stage, conditions: Conditions, goal: Vector | None = None) -> None:
        self.state.enter(stage, conditions.now, goal)

    def _is_climbing(self) -> bool:
        state = self.state
        return state.in_column and (state.stage is Stage.CLIMB or state.goal is not None)

    def _climb_target(self) -> float:
        return min(self.state.height, self.state.goal[2] if self.state.goal else math.inf)

    def _return(self, conditions: Conditions) -> None:
        """Climb, and then fly home level, as an autopilot does: the ground may rise on the way."""
        state, (x, y, z) = self.state, conditions.position
        if not (goal := self.over_home(conditions)):
            return self._hold(conditions)
        self._enter(Stage.RETURN, conditions, goal)
        low = goal[2] - z > self._fleet.goal_tolerance and state.is_away(conditions.position)
        if low and not conditions.ground.unfit((x, y, goal[2]), z):
            climb = (goal[2] - z) / min(self._fleet.climb_speed, self._limits.climb)
            state.via, state.via_until = (x, y, goal[2]), conditions.now + climb + CLIMB_PATIENCE
        return None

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
            state.interrupted, state.in_column = None, False
        self._enter(Stage.MANUAL, conditions)

    def _take_control(self, conditions: Conditions) -> None:
        state = self.state
        (stage, goal), state.interrupted = state.interrupted or (None, None), None
        x, y, z = conditions.position
        low = z < state.height - self._rise / 4 and not conditions.ground.unfit(
            (x, y, state.height), z
        )
        state.in_column |= low and stage is None  # it may have been taking off or landing
        if stage in LANDING:
            self.land(conditions)
        elif stage is Stage.RETURN:
            self._return(conditions)
        elif stage in (Stage.CLIMB, Stage.GOTO, Stage.MISSION):
            self._enter(stage, conditions, goal)
        elif stage in (Stage.HOLD, Stage.STREAM) or conditions.now - state.resumed < 2 * CONFIRM:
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
        state.in_column = True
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
            state.site = conditions.position
            state.home = state.home if conditions.vehicle.home else state.site
            state.height = conditions.ground.flyable(self.landing.clear_height(state.site))

    def _hold(self, conditions: Conditions) -> None:
        self._enter(Stage.HOLD, conditions)

    def _keep_column_free(self, conditions: Conditions) -> None:
        state, ground = self.state, conditions.ground
        if conditions.now - state.searched <= SEARCH:
            return
        if state.displaced and not ground.occupant(state.displaced):
            state.goal, state.displaced = state.displaced, None
        elif ground.exposure():
            state.searched, state.displaced = conditions.now, state.displaced or state.goal
            state.goal = self.landing.vacancy(conditions) or state.goal

    def _check_battery(self, conditions: Conditions) -> None:
        state, battery = self.state, self._fleet.battery
        if conditions.vehicle.battery is not None:
            state.charge = min(state.charge, conditions.vehicle.battery)
        if Fault.LOW_BATTERY in conditions.faults and not state.sent_home:
            state.sent_home = state.locked = True
            if state.stage not in LANDING and state.home:
                self._return(conditions)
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
            state.goal = state.goal or ((x, y, z) if stage in (Stage.HOLD, *LANDING) else None)
            return
        state.arrived |= arrived and stage in UNDER_WAY
        if stage is not Stage.DESCEND and z >= self._climb_target() - NEARLY * self._rise:
            state.in_column = False
        climbed = state.via and z >= state.via[2] - self._fleet.goal_tolerance / 2
        if climbed or conditions.now > state.via_until:
            state.via = None
        if stage is Stage.HOLD and not (state.goal or state.in_column) and conditions.still:
            state.goal = x, y, z
        elif stage is Stage.HOLD:
            self._keep_column_free(conditions)
        elif stage is Stage.CLIMB and not state.in_column:
            self._enter(Stage.HOLD, conditions, (x, y, state.height))
        elif stage in (Stage.GOTO, Stage.FORMATION) and arrived:
            self._enter(Stage.HOLD, conditions, state.goal)
            state.searched = -math.inf
        elif stage is Stage.RETURN and arrived:
            self.land(conditions)
        elif stage is Stage.SETTLE:
            self.landing.settle(conditions, arrived)
        elif stage is Stage.DESCEND:
            self.landing.descend(conditions)

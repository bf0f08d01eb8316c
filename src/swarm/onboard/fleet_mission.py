"""The mission of a fleet's aircraft: it takes orders, and flies from its pad and back."""

import math

import numpy as np

from swarm.common.errors import InputError
from swarm.mapping.distance_field import clearance
from swarm.messages.faults import BLIND, Fault, Faults
from swarm.messages.freshness import REPEATS
from swarm.messages.protocol import Answer, Order, OrderType, Place, Stage, VehicleStatus
from swarm.onboard.formation_member import FormationMember
from swarm.onboard.mission import Situation, Task
from swarm.onboard.peer_monitor import PeerMonitor
from swarm.onboard.stages import BEFORE_FLIGHT, Conditions, StageMachine, StageState, misplaced
from swarm.world.fleet import Fleet
from swarm.world.records import Phase

OVERTAKEN = 10.0  # s; an order given up to this long before the last one is late, not new
TOPIC = "goal"  # stands for the order's id, in the answer to a goal on NAME/goal


class FleetMission:
    """The `Mission` that checks each order, and turns the stage machine's wishes into a task."""

    def __init__(self, fleet: Fleet, name: str, peers: PeerMonitor) -> None:
        self.stages = StageMachine(fleet, name)
        self._fleet, self._name, self._peers = fleet, name, peers
        self._conventions = fleet.conventions()
        self._member: FormationMember | None = None
        self._conditions: Conditions | None = None

    @property
    def state(self) -> StageState:
        """See `Mission`."""
        return self.stages.state

    @state.setter
    def state(self, state: StageState) -> None:
        self.stages.state, self._member = state, None

    def step(self, situation: Situation, faults: Faults) -> Task:
        """See `Mission`."""
        stages, signals = self.stages, situation.inputs.signals
        own_faults = self._faults(situation, faults)
        self._conditions = conditions = self._judge(situation, faults | own_faults)
        answers, forget = [], []
        if signals.goal:  # before the orders, so that an order to hold or land wins within a tick
            refusal = self._take_goal(signals.goal, situation, conditions)
            answers.append(Answer(order=TOPIC, drone=self._name, refusal=refusal))
        for order in signals.orders:
            refusal = self._take_order(order, situation, conditions)
            answers.append(Answer(order=order.id, drone=self._name, refusal=refusal))
            forget += [order.absent] if order.absent and not refusal else []
        state = stages.state
        stages.advance(conditions._replace(arrived=self._has_arrived(situation)))
        if self._member and state.goal != self._member.goal:
            self._member = None  # until then, its mates count it in even once it has arrived
        idle = state.stage in (Stage.GROUND, Stage.CLAIM, Stage.MANUAL)
        return Task(
            goal=state.goal and (*state.goal, self._fleet.altitude),
            hold=signals.hold or stages.holds(conditions),
            climb=stages.climb(conditions),
            steers=conditions.vehicle.airborne and not idle,
            phase=self._phase(conditions),
            formation=self._member,
            request=stages.request(conditions.now),
            stage=state.stage,
            faults=own_faults,
            answers=answers,
            forget=forget,
            extras={
                **self._conventions,
                "stage": state.stage.value,
                "unheard": " ".join(self._peers.unheard),
            },
        )

    def refusal(self, verb: OrderType) -> str:
        """Why an order would have been refused on the last tick; empty if it would not."""
        return self.stages.refusal(verb, self._conditions) if self._conditions else "it is starting"

    def _judge(self, situation: Situation, faults: Faults) -> Conditions:
        own = situation.own
        return Conditions(
            situation.now,
            situation.inputs.signals.vehicle or VehicleStatus(),
            faults,
            situation.position,
            still=math.hypot(own["vx"], own["vy"]) < 0.02 * own["max_speed"],
            arrived=False,
            vacancy=lambda: self._vacancy(situation),
        )

    def _has_arrived(self, situation: Situation) -> bool:
        near = situation.remaining < self._fleet.goal_tolerance / 5
        there = near and situation.own["phase"] == Phase.HOVER
        return bool(there and situation.goal and situation.goal[:2] == self.state.goal)

    def _faults(self, situation: Situation, faults: Faults) -> Faults:
        """The faults that depend on the stage."""
        state, vehicle, found = self.state, situation.inputs.signals.vehicle, {}
        if not vehicle:
            return {}
        charge = min(state.charge, 100 if vehicle.battery is None else vehicle.battery)
        if charge <= self._fleet.battery.return_at:
            found[Fault.LOW_BATTERY] = f"{charge:g}%"
        if state.stage is Stage.MANUAL:
            found[Fault.MANUAL] = "the autopilot is not following the fleet"
        if not BLIND.isdisjoint(faults):
            return found
        x, y, z = situation.position
        if state.stage in (*BEFORE_FLIGHT, Stage.SETTLE) and (
            name := self._peers.occupant((x, y), situation)
        ):
            found[Fault.COLUMN_BLOCKED] = f"by {name}"
        if state.stage in (Stage.GROUND, Stage.CLAIM) and not vehicle.airborne:
            if problem := self._unfit((x, y), situation):
                found[Fault.OUT_OF_BOUNDS] = f"({x:.1f}, {y:.1f}) is {problem}"
            if problem := misplaced(self._fleet, self._name, z):
                found[Fault.GROUND_ALTITUDE] = problem
        elif situation.own["phase"] == Phase.STRANDED and state.goal:
            found[Fault.NO_ROUTE] = "the goal cannot be reached"
        return found

    def _phase(self, conditions: Conditions) -> Phase | None:
        stage = self.state.stage
        # A claim on a column that is not yet clear would only pin down the drone that is in it.
        waiting = stage is Stage.CLAIM and Fault.COLUMN_BLOCKED in conditions.faults
        if stage is Stage.GROUND or waiting:
            return Phase.LANDED
        return Phase.UNYIELDING if stage is Stage.MANUAL else None

    def _take_goal(self, goal: Place, situation: Situation, conditions: Conditions) -> str:
        """A publisher that is left running must not undo a later order, so repeats are skipped."""
        state = self.state
        repeat = goal == state.streamed and conditions.now - state.streamed_at < REPEATS
        refusal = "" if repeat else self._obey(OrderType.GOTO, goal, situation, conditions)
        if not refusal:
            state.streamed, state.streamed_at = goal, conditions.now
        return refusal

    def _take_order(self, order: Order, situation: Situation, conditions: Conditions) -> str:
        if order.absent:
            return self._peers.excuse(order.absent, situation)
        if 0 < self.state.last_given - order.given < OVERTAKEN:
            return "a later order came first"
        self.state.last_given = order.given
        if order.verb is not OrderType.FORMATION:
            return self._obey(order.verb, order.goal, situation, conditions)
        try:
            member = FormationMember(self._fleet, self._name, order)
        except (InputError, ValueError) as error:
            return str(error)
        for end, places in (("start", member.spots.starts), ("goal", member.spots.goals)):
            for x, y, _ in places.tolist():
                if problem := self._unfit((x, y), situation):
                    return f"a slot at the {end}, ({x:.1f}, {y:.1f}), is {problem}"
        refusal = self._obey(OrderType.FORMATION, member.goal, situation, conditions)
        self._member = self._member if refusal else member
        return refusal

    def _obey(
        self, verb: OrderType, goal: Place | None, situation: Situation, conditions: Conditions
    ) -> str:
        if goal and (problem := self._unfit(goal, situation)):
            return f"the goal ({goal[0]:g}, {goal[1]:g}) is {problem}"
        if not (refusal := self.stages.refusal(verb, conditions)):
            self.stages.obey(verb, goal, conditions)
        return refusal

    def _unfit(self, place: Place, situation: Situation) -> str:
        """Why a drone cannot stay at a place; empty if it can."""
        own, spans = situation.own, self._fleet.bounds.spans()
        inset = max(2 * own["margin"] - 0.9 * self._fleet.goal_tolerance, 0.0)
        ends = zip(place, spans, strict=False)
        if not all(low + inset <= at <= high - inset for at, (low, high) in ends):
            return f"not inside the fence by {inset:.1f} m"
        if clearance(situation.field, *place) < own["radius"]:
            return "in a no-fly zone or an obstacle"
        return ""

    def _vacancy(self, situation: Situation) -> Place | None:
        (x, y, _), own = situation.position, situation.own
        for ring in range(1, 9):
            reach = ring * float(own["radius"] + own["margin"])
            for turn in np.linspace(0, math.tau, 12, endpoint=False).tolist():
                place = x + reach * math.cos(turn), y + reach * math.sin(turn)
                if not self._unfit(place, situation) and not self._peers.occupant(place, situation):
                    return place
        return None

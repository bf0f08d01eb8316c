"""The mission of a fleet's aircraft: it takes orders, and flies from its pad and back."""

import math
from dataclasses import dataclass, field

from swarm.common.errors import InputError
from swarm.messages.faults import BLIND, BRAKING, Fault, Faults
from swarm.messages.protocol import (
    Answer,
    FlightMode,
    Order,
    OrderType,
    Place,
    Stage,
    VehicleStatus,
)
from swarm.onboard import order_rules
from swarm.onboard.column_escape import escape_column
from swarm.onboard.columns import COLUMN
from swarm.onboard.endurance import Endurance
from swarm.onboard.formation_member import FormationMember
from swarm.onboard.heeded_traffic import heeded_traffic
from swarm.onboard.mission import Situation, Task, at_height
from swarm.onboard.mission_place import RunnerState
from swarm.onboard.mission_runner import MissionRunner
from swarm.onboard.peer_monitor import PeerMonitor
from swarm.onboard.stage_state import (
    BEFORE_FLIGHT,
    NEAR_HOME,
    RISING,
    UNDER_WAY,
    Conditions,
    StageState,
)
from swarm.onboard.stages import StageMachine
from swarm.onboard.surroundings import Surroundings, misplaced
from swarm.onboard.topic_commands import STREAM, TopicCommands, TopicState
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector
from swarm.world.records import Phase

OVERTAKEN = 10.0  # s; an order given up to this long before the last one is late, not new
STALLED = 15.0  # s without getting nearer to its goal, after which a drone says so


@dataclass
class MissionState:
    """Times are on the steady clock, unless they say otherwise."""

    stages: StageState
    last_given: float = -math.inf
    """When the operator's last order was given, by its sender's clock."""
    order: str = ""
    """The id of the last order that was accepted."""
    topics: TopicState = field(default_factory=TopicState)
    nearest: tuple[float, float] = (math.inf, math.inf)
    progressed: float = 0.0
    """The least distances to the goal so far, straight and by the route, and when one last fell."""
    runner: RunnerState = field(default_factory=RunnerState)
    closed: set[str] = field(default_factory=set)
    """The drones whose columns it keeps out of."""
    endurance: Endurance = field(default_factory=Endurance)


class FleetMission:
    """The `Mission` that checks each order, and turns the stage machine's wishes into a task."""

    def __init__(self, fleet: Fleet, name: str, peers: PeerMonitor) -> None:
        pad = fleet.aircraft(name).pad
        home = at_height(pad, 0.0) if pad else None
        self.state = MissionState(
            StageState(fleet.altitude, home, NEAR_HOME * fleet.separation([name]))
        )
        self._stages = StageMachine(fleet, name, self.state.stages)
        self._runner = MissionRunner(fleet, name, self._stages)
        self._topics = TopicCommands(fleet, self._stages)
        self._fleet, self._name, self._peers = fleet, name, peers
        self._conventions, self._separation = fleet.conventions(), fleet.separation([name])
        self._member: FormationMember | None = None
        self._conditions: Conditions | None = None

    def step(self, situation: Situation, faults: Faults) -> Task:
        """See `Mission`."""
        stages, signals = self._stages, situation.inputs.signals
        stages.state = state = self.state.stages
        around = Surroundings(
            self._fleet, situation, self._peers.state.pads, self._peers.presumed_pads()
        )
        own_faults = self._faults(situation, around, faults)
        self._conditions = conditions = self._judge(situation, around, faults | own_faults)
        self._runner.load(self.state.runner, situation, conditions)
        # Before the orders, so that an order to hold or land wins within a tick.
        answers, forget = self._take_topics(situation, around, conditions), [*self._peers.expired]
        for order in signals.orders:
            refusal = self._take_order(order, situation, around, conditions)
            answers.append(Answer(order=order.id, drone=self._name, refusal=refusal))
            forget += [order.absent] if order.absent and not refusal else []
        self._topics.advance(situation, conditions)
        self.state.order = STREAM if state.stage is Stage.STREAM else self.state.order
        stages.advance(conditions)
        self._runner.advance(situation, conditions)
        self.state.runner = self._runner.state
        own_faults |= self._check_progress(situation, conditions)
        if state.stage is Stage.MANUAL:
            own_faults[Fault.MANUAL] = "the autopilot is not following the fleet"
        if state.abandoned:
            own_faults[Fault.ABANDONED] = state.abandoned
        if self._member and state.goal != self._member.goal:
            self._member = None  # until then, its mates count it in even once it has arrived
        idle = state.stage in (Stage.GROUND, Stage.CLAIM, Stage.MANUAL)
        steered = (
            conditions.vehicle.mode is FlightMode.ENGAGED or state.stage is not Stage.TOUCHDOWN
        )
        top = stages.column(conditions)
        extras = {**self._conventions, "stage": state.stage.value, **self._peers.extras()}
        task = Task(
            goal=state.via or state.goal,
            hold=signals.hold or stages.holds(conditions),
            vertical_speed=stages.vertical_speed(conditions),
            climb_to=state.height if state.stage in RISING else None,
            steers=conditions.vehicle.airborne and steered and not idle,
            traffic=heeded_traffic(
                self._fleet, situation, around, stages, conditions, self.state.closed
            ),
            phase=self._phase(conditions),
            formation=self._member,
            home=stages.over_home(conditions),
            request=stages.request(conditions.now),
            stage=state.stage,
            faults=own_faults,
            answers=answers,
            forget=forget,
            extras=extras if top is None else {**extras, COLUMN: f"{top:.1f}"},
        )
        task = self._runner.steer(self._topics.steer(task, situation, conditions), situation)
        return task if state.in_column else escape_column(task, situation, around, conditions)

    def refusal(self, verb: OrderType) -> str:
        """Why an order would be refused as things stand; empty if it would not."""
        if not self._conditions:
            return "it is starting"
        if self._runner.takes(verb):
            return self._runner.refusal(verb, self._conditions)
        return order_rules.refusal(verb, self.state.stages, self._conditions, self._fleet.battery)

    def _judge(self, situation: Situation, around: Surroundings, faults: Faults) -> Conditions:
        own, goal = situation.own, situation.goal
        near = own["phase"] == Phase.HOVER and situation.remaining < self._fleet.goal_tolerance / 5
        return Conditions(
            situation.now,
            situation.inputs.signals.vehicle or VehicleStatus(),
            faults,
            situation.position,
            still=math.hypot(own["vx"], own["vy"], own["vz"]) < 0.02 * own["max_speed"],
            arrived=goal if near else None,
            ground=around,
        )

    def _faults(self, situation: Situation, around: Surroundings, faults: Faults) -> Faults:
        """The faults that depend on the stage."""
        state, vehicle = self.state.stages, situation.inputs.signals.vehicle
        if not vehicle:
            return {}
        found = self.state.endurance.check(self._fleet, state, situation, vehicle)
        if not BLIND.isdisjoint(faults):
            return found
        x, y, z = situation.position
        if name := self._blocker(around, faults):
            found[Fault.COLUMN_BLOCKED] = f"by {name}"
        if state.stage in (Stage.GROUND, Stage.CLAIM) and not vehicle.airborne:
            if problem := around.unfit((x, y, state.height), z):
                found[Fault.OUT_OF_BOUNDS] = f"({x:.1f}, {y:.1f}) is {problem}"
            away = vehicle.home and self._stages.state.is_away(situation.position)
            if not away and (problem := misplaced(self._fleet, self._name, z)):
                found[Fault.GROUND_ALTITUDE] = problem
        elif situation.own["phase"] == Phase.STRANDED and state.goal:
            found[Fault.NO_ROUTE] = "the goal cannot be reached"
        return found

    def _blocker(self, around: Surroundings, faults: Faults) -> str:
        """What is in the column that the stage needs."""
        state, before = self.state.stages, self._conditions
        if state.stage in BEFORE_FLIGHT:
            return around.above(state.height)
        if state.stage is Stage.SETTLE:
            # Of two that cannot hear each other only the upper moves, or both might go one way.
            return around.below() or ("" if Fault.LOST_LINK in faults else around.overhead())
        if state.stage in (Stage.CLIMB, Stage.DESCEND):
            pressed = bool(before and self._stages.landing.is_pressed(before))
            ahead = around.in_the_way(1 if state.stage is Stage.CLIMB else -1, pressed)
            return ahead[0].name if ahead else ""
        if state.stage is not Stage.HOLD:
            return ""
        return around.exposure() or (around.occupant(state.displaced) if state.displaced else "")

    def _check_progress(self, situation: Situation, conditions: Conditions) -> Faults:
        """Name whoever is in its way. A return that cannot reach its pad lands beside it."""
        state, stage, goal = self.state, self.state.stages.stage, self.state.stages.goal
        paused = (BRAKING | {Fault.GIVING_WAY}) & conditions.faults.keys()
        free = goal and situation.goal and not paused
        blocked = {Fault.BLOCKED: f"by {situation.blocker}"} if free and situation.blocker else {}
        if not (free and stage in UNDER_WAY and situation.goal and situation.goal == goal):
            state.nearest, state.progressed = (math.inf, math.inf), conditions.now
            return blocked
        straight = math.dist(situation.goal, situation.position)
        routed = math.inf if self._member else situation.remaining or math.inf  # a slot moves along
        stride = self._separation / 5
        if straight < state.nearest[0] - stride or routed < state.nearest[1] - stride:
            state.nearest = min(straight, state.nearest[0]), min(routed, state.nearest[1])
            state.progressed = conditions.now
        if conditions.now - state.progressed <= STALLED:
            return blocked
        if stage is Stage.RETURN and straight < state.stages.home_radius:
            self._stages.land(conditions)
        return blocked or {Fault.BLOCKED: f"it gets no nearer to its goal{self._beside(situation)}"}

    def _beside(self, situation: Situation) -> str:
        reports, (x, y, _) = situation.traffic.reports, situation.position
        flying = [
            (math.hypot(report["x"] - x, report["y"] - y), name)
            for name, report in zip(situation.names, reports, strict=True)
            if report["phase"] != Phase.LANDED
        ]
        return f"; the nearest drone is {min(flying)[1]}" if flying else ""

    def _phase(self, conditions: Conditions) -> Phase | None:
        state = self.state.stages
        # A claim on a column that is not yet clear would only pin down the drone that is in it.
        waiting = state.stage is Stage.CLAIM and Fault.COLUMN_BLOCKED in conditions.faults
        if (state.stage is Stage.GROUND and state.grounded) or waiting:
            return Phase.LANDED
        return Phase.UNYIELDING if state.stage is Stage.MANUAL else None

    def _take_topics(
        self, situation: Situation, around: Surroundings, conditions: Conditions
    ) -> list[Answer]:
        self._topics.state = self.state.topics
        refusals = self._topics.take(
            situation,
            conditions,
            lambda goal: self._obey(OrderType.GOTO, goal, around, conditions),
            lambda place: self._unfit(place, around),
        )
        for topic in (topic for topic, why in refusals.items() if not why):
            self.state.order = topic
        return [Answer(order=key, drone=self._name, refusal=why) for key, why in refusals.items()]

    def _take_order(
        self, order: Order, situation: Situation, around: Surroundings, conditions: Conditions
    ) -> str:
        if order.absent:
            return self._peers.excuse(order.absent, situation)
        if order.streamed and self.state.stages.locked:
            return order_rules.LOCKED
        if 0 < self.state.last_given - order.given < OVERTAKEN:
            return "a later order came first"
        if order.verb is OrderType.FORMATION:
            refusal = self._join_formation(order, around, conditions)
        elif self._runner.takes(order.verb):
            if not (refusal := self.refusal(order.verb)):
                self._runner.obey(order, conditions)
        else:
            refusal = self._obey(order.verb, order.goal, around, conditions)
        if not refusal:
            self.state.order = order.id
            self._runner.accepted(order)
            self._topics.obeyed(order.verb, situation.inputs.signals)
        if not (refusal or order.streamed):
            self.state.last_given = order.given
        return refusal

    def _join_formation(self, order: Order, around: Surroundings, conditions: Conditions) -> str:
        try:
            member = FormationMember(self._fleet, self._name, order)
        except (InputError, ValueError) as error:
            return str(error)
        for end, places in (("start", member.spots.starts), ("goal", member.spots.goals)):
            for x, y, z in places.tolist():
                if problem := self._unfit((x, y, z), around):
                    return f"a slot at the {end}, ({x:.1f}, {y:.1f}), is {problem}"
        refusal = self._obey(OrderType.FORMATION, member.goal, around, conditions)
        self._member = self._member if refusal else member
        return refusal

    def _obey(
        self, verb: OrderType, goal: Place | None, around: Surroundings, conditions: Conditions
    ) -> str:
        place = at_height(goal, self._fleet.altitude) if goal else None
        if place and (problem := self._unfit(place, around)):
            return f"the goal ({', '.join(f'{at:g}' for at in goal or ())}) is {problem}"
        if place and verb is OrderType.GOTO:
            place = *place[:2], around.flyable(place[2])
        if not (refusal := self.refusal(verb)):
            self._stages.obey(verb, place, conditions)
            if verb is not OrderType.RESUME:
                self._runner.pause(f"by the order {verb.value}")
        return refusal

    def _unfit(self, place: Vector, around: Surroundings) -> str:
        floor, ceiling = self._fleet.heights(self._name)
        if not floor <= place[2] <= ceiling:
            return f"not between the floor, {floor:g} m, and the ceiling, {ceiling:g} m"
        return around.unfit(place)

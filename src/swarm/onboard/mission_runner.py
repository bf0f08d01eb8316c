"""Flies a `MissionPlan`: it works through the items, and gives the stage machine their orders."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from pydantic import TypeAdapter, ValidationError

from swarm.messages.faults import BLIND, Fault, describe
from swarm.messages.mission import AWAITS_RESUME, MissionPhase, MissionProgress
from swarm.messages.protocol import Order, OrderType, Place, Stage
from swarm.onboard import order_rules
from swarm.onboard.intents import INTENT, Intents
from swarm.onboard.line_keeper import LineKeeper, LineState
from swarm.onboard.line_space import inside_fence, resting_place
from swarm.onboard.mission import Situation, Task
from swarm.onboard.mission_cursor import MAX_STEPS, MOVES, Cursor, end_of
from swarm.onboard.mission_heading import Heading
from swarm.onboard.mission_payload import PayloadQueue, must_stop_for
from swarm.onboard.stage_state import BEFORE_FLIGHT, LANDING, RISING, Conditions
from swarm.onboard.stages import StageMachine
from swarm.pilot.guidance.line import Vertex
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector
from swarm.world.missions.plan import (
    Delay,
    Face,
    Item,
    Jump,
    Land,
    MissionPlan,
    Pause,
    Payload,
    SetSpeed,
    Takeoff,
    Turn,
    Waypoint,
)
from swarm.world.records import TICK

SAVE_PERIOD = 1.0  # s between two saves of its place along a leg
SITE = 4.0  # separations from where an item lands a drone, within which it has landed there
LIFT = 1.0  # m; the least by which a take-off climbs


@dataclass
class RunnerState:
    """A drone's place in its mission. It outlasts the pilot."""

    checksum: int = 0
    phase: MissionPhase = MissionPhase.NONE
    note: str = ""
    """Why it is paused."""
    run: str = ""
    """The id of the order that started it."""
    order: str = ""
    """The id of the last order that left it running."""
    cursor: Cursor = field(default_factory=Cursor)
    number: int = 0
    """Of the item that it is on."""
    wait: float = 0.0
    """s of a hold or a delay that are left."""
    turning: bool = False
    on_leg: bool = False
    """Whether it has left the end of its last leg, for that of the next item."""
    flying: bool = False
    """Whether the mission has the drone in the air, on `line`."""
    site: Place | None = None
    """Where the next item lands the drone, once that landing has begun."""
    landing: bool = False
    """Whether the stage machine is flying that landing."""
    stood: Place | None = None
    """Where the mission last landed it."""
    line: LineState = field(default_factory=LineState)
    intents: Intents = field(default_factory=Intents)
    heading: Heading = field(default_factory=Heading)
    payload: PayloadQueue = field(default_factory=PayloadQueue)
    saved: str = ""
    """What was last saved, in short."""


class MissionRunner:
    """Each tick: `load`, give it the orders that it `takes`, `advance`, and `steer` the task."""

    def __init__(self, fleet: Fleet, name: str, stages: StageMachine) -> None:
        self.state = RunnerState()
        self._fleet, self._stages = fleet, stages
        self._plan: MissionPlan | None = None
        self._keeper = LineKeeper(fleet, name, self.state.line)
        self._separation = fleet.separation([name])
        self._max_yaw_rate, self._receiving = fleet.limits(name).max_yaw_rate, False
        self._giving_way = False

    def load(self, state: RunnerState, situation: Situation, conditions: Conditions) -> None:
        """Go on from `state`, unless the drone now holds another mission."""
        self._plan, stored = situation.inputs.plan, situation.inputs.signals.mission
        self._adopt(state)
        self._receiving = bool(stored and stored.receiving)
        self._giving_way = Fault.GIVING_WAY in conditions.faults
        if not (stored and self._plan) or (
            stored.checksum == state.checksum and not stored.replaced
        ):
            return
        self._stop("", conditions)
        self._reset(stored.checksum, MissionPhase.READY)
        with suppress(ValidationError):
            if (saved := _schema().validate_json(stored.place)).checksum == stored.checksum:
                self._adopt(saved)
                saved.payload.since, saved.intents = conditions.now, Intents()
                self.pause("the pilot restarted")

    def takes(self, verb: OrderType) -> bool:
        """Whether an order is for the mission, and not for the stage machine."""
        paused = self.state.phase is MissionPhase.PAUSED
        resumes = verb is OrderType.RESUME and self._stages.state.stage is not Stage.MANUAL
        return verb is OrderType.START or (paused and resumes)

    def refusal(self, verb: OrderType, conditions: Conditions) -> str:
        """Why an order that it `takes` cannot be carried out; empty if it can."""
        stage = self._stages.state.stage
        if self._receiving:
            return "a new mission is still being sent to it"
        if not self._plan:
            return "it has no mission"
        if verb is OrderType.RESUME and self.state.flying and stage is Stage.GROUND:
            return "it is on the ground; give takeoff, and then resume"
        if verb is OrderType.RESUME and (site := self._deserted(self._plan, conditions)):
            where = f"on the ground at ({site[0]:.1f}, {site[1]:.1f})"
            return f"payload commands are due {where}; land there, and then resume"
        needed = OrderType.TAKEOFF if stage in BEFORE_FLIGHT else OrderType.GOTO
        return self._refusal(needed, conditions)

    def obey(self, order: Order, conditions: Conditions) -> None:
        """Start the mission from its first item, or resume it. One that is running runs on."""
        if self.state.phase is MissionPhase.RUNNING:
            return
        if order.verb is OrderType.START:
            self._reset(self.state.checksum, MissionPhase.READY)
            self.state.run = order.id
        self.state.phase, self.state.note = MissionPhase.RUNNING, ""
        self._stages.obey(OrderType.START, self._above(conditions.position), conditions)

    def accepted(self, order: Order) -> None:
        """Note an order that has been carried out, by the runner or by the stage machine."""
        if self.state.phase is MissionPhase.RUNNING:
            self.state.order = order.id

    def pause(self, cause: str) -> None:
        """Note that something else has taken the drone."""
        state = self.state
        if state.phase is MissionPhase.RUNNING:
            state.phase, state.note, state.landing = MissionPhase.PAUSED, cause, False
            self._keeper.interrupt()

    def advance(self, situation: Situation, conditions: Conditions) -> None:
        """Carry out the items that are due. Call it once the stage machine has advanced."""
        state, plan = self.state, self._plan
        if not plan:
            return
        if failure := state.payload.collect(conditions.vehicle):
            self._stop(failure, conditions)
        self._check_landed(plan, conditions)
        if cause := self._interruption(conditions):
            self.pause(cause)
        if self._is_in_charge(conditions):
            self._take_over(plan, situation, conditions)
            state.wait = max(state.wait - TICK * (self._keeper.on_line or not state.flying), 0.0)
            for _ in range(MAX_STEPS):
                if not self._carry_out(plan, situation, conditions):
                    break
        self._serve_payload(situation, conditions)

    def steer(self, task: Task, situation: Situation) -> Task:
        """The stage machine's task, with what the mission adds to it."""
        state, plan = self.state, self._plan
        state.intents.listen(situation)
        task = state.intents.make_way(task, situation)
        if not plan:
            return task
        if task.stage is Stage.MISSION and self._giving_way:
            self._keeper.interrupt()
            task = task._replace(goal=state.line.left_at)
        elif task.stage is Stage.MISSION:
            held = task.hold or state.payload.is_late(situation.now)
            steering = self._keeper.steer(situation, lambda: self._vertices(plan, situation), held)
            task = task._replace(
                goal=steering.goal,
                hold=held,
                velocity=steering.velocity,
                waiting=steering.waiting,
                yaw_rate=self._yaw_rate(situation) if steering.velocity else None,
                extras={**task.extras, INTENT: state.line.intent},
                faults=self._keeper.faults(situation) | task.faults,
            )
            self._stages.state.goal = steering.goal
        return task._replace(
            payload=state.payload.pending,
            progress=self._progress(plan),
            place=self._save(situation),
        )

    def _adopt(self, state: RunnerState) -> None:
        self.state, self._keeper.state, self._keeper.intents = state, state.line, state.intents

    def _reset(self, checksum: int, phase: MissionPhase) -> None:
        before = self.state
        kept = RunnerState(checksum, phase, run=before.run, order=before.order)
        self._adopt(replace(kept, payload=before.payload.ended()))

    def _refusal(self, verb: OrderType, conditions: Conditions) -> str:
        return order_rules.refusal(verb, self._stages.state, conditions, self._fleet.battery)

    def _deserted(self, plan: MissionPlan, conditions: Conditions) -> Place | None:
        """Where the mission landed the drone, if it has left before its commands there."""
        state = self.state
        if state.flying or not state.stood:
            return None
        queued = state.payload.items and not state.payload.is_stopping()
        there = self._stages.state.stage is Stage.GROUND and self._is_at(state.stood, conditions)
        return state.stood if not there and (queued or state.cursor.has_commands(plan)) else None

    def _is_at(self, site: Place, conditions: Conditions) -> bool:
        return math.dist(site[:2], conditions.position[:2]) < SITE * self._separation

    def _stop(self, cause: str, conditions: Conditions) -> None:
        if self.state.phase is MissionPhase.RUNNING:
            self.pause(cause)
            if self._stages.state.stage in (*RISING, Stage.MISSION):
                self._stages.obey(OrderType.HOLD, None, conditions)

    def _check_landed(self, plan: MissionPlan, conditions: Conditions) -> None:
        """A landing is done once the drone stands at its site, whoever brought it down."""
        state, stages, item = self.state, self._stages.state, self.state.cursor.item(plan)
        down = stages.stage is Stage.GROUND and stages.grounded
        if not (item and state.site and down and BLIND.isdisjoint(conditions.faults)):
            return
        if self._is_at(state.site, conditions):
            state.cursor.advance(item)
            state.flying, state.on_leg, state.stood = False, False, state.site
            if not state.cursor.item(plan):
                state.phase, state.note = MissionPhase.FINISHED, ""
        state.site, state.landing = None, False

    def _interruption(self, conditions: Conditions) -> str:
        """Why the stage machine has left what the mission asked of it; empty if it has not."""
        state, stages = self.state, self._stages.state
        if stages.stage is Stage.MANUAL:  # an autopilot's failsafe may hand the drone back
            return "" if stages.interrupted else Fault.MANUAL.value
        strayed = stages.stage in (Stage.RETURN, *LANDING) or (
            stages.stage is Stage.GROUND and state.flying
        )
        if stages.abandoned or state.landing or not strayed:
            return stages.abandoned
        battery = describe(conditions.faults, leaving_out=set(Fault) - {Fault.LOW_BATTERY})
        return battery or f"it is {stages.stage.value}"

    def _is_in_charge(self, conditions: Conditions) -> bool:
        running = self.state.phase is MissionPhase.RUNNING and not self.state.landing
        free = BLIND.isdisjoint(conditions.faults) and not self._giving_way
        return running and free and self._stages.state.stage is not Stage.MANUAL

    def _take_over(self, plan: MissionPlan, situation: Situation, conditions: Conditions) -> None:
        """Climb to the height of the first leg, and then fly the drone."""
        state, stages = self.state, self._stages.state
        if stages.stage in RISING or stages.in_column:
            stages.height = self._first_height(plan, situation)
        if stages.stage in (Stage.GROUND, *RISING):
            return
        if not state.flying:
            climbed = stages.goal if stages.stage is Stage.HOLD else None
            self._keeper.begin(climbed or self._above(resting_place(situation)))
            self._keeper.interrupt()
            state.flying = True
        if stages.stage is not Stage.MISSION:
            self._stages.obey(OrderType.START, self._above(conditions.position), conditions)

    def _above(self, place: Vector) -> Vector:
        """A drone that is low in its column first climbs out of it."""
        stages = self._stages.state
        return (*place[:2], stages.height) if stages.in_column else place

    def _first_height(self, plan: MissionPlan, situation: Situation) -> float:
        state, stages, item = self.state, self._stages.state, self.state.cursor.item(plan)
        drawn = item.z if isinstance(item, Takeoff | Waypoint) else None
        height = (
            state.line.left_at[2] if state.flying else stages.height if drawn is None else drawn
        )
        height = max(height, stages.site[2] + LIFT) if stages.site else height
        return inside_fence((*situation.position[:2], height), situation)[2]

    def _is_waiting(self, situation: Situation) -> bool:
        """Whether it must stay where its last leg ended."""
        state = self.state
        state.turning &= state.flying and state.heading.is_turning(situation.own["yaw"])
        return bool(state.wait or state.turning)

    def _carry_out(self, plan: MissionPlan, situation: Situation, conditions: Conditions) -> bool:
        """Work on the next item. Returns whether that is done."""
        state, item = self.state, self.state.cursor.item(plan)
        if self._is_waiting(situation) or self._stages.state.stage in RISING:
            return False
        moves = isinstance(item, MOVES)
        if self._waits_for_payload(item):
            return False
        if item is None:
            self._rest(MissionPhase.FINISHED, "", conditions)
            return False
        state.number = item.number
        if moves and not state.flying:
            self._take_off(conditions)
            return False
        if moves and not self._fly(item, situation, conditions):
            return False
        state.cursor.advance(item)
        self._begin(item, situation, conditions)
        return state.phase is MissionPhase.RUNNING

    def _waits_for_payload(self, item: Item | None) -> bool:
        """Only a leg may begin with commands that have not ended."""
        state = self.state
        if state.flying and isinstance(item, Takeoff | Waypoint | Land):
            return not state.on_leg and must_stop_for(state.payload.items)
        return bool(state.payload.items) and not isinstance(item, Payload | Face | SetSpeed | Jump)

    def _take_off(self, conditions: Conditions) -> None:
        if refusal := self._refusal(OrderType.TAKEOFF, conditions):
            self.pause(f"it cannot take off: {refusal}")
        else:
            self._stages.obey(OrderType.TAKEOFF, None, conditions)

    def _fly(self, item: Item, situation: Situation, conditions: Conditions) -> bool:
        """Returns whether the drone has come to the end of a leg that it flies on from."""
        state = self.state
        if not isinstance(item, Takeoff | Waypoint | Land):
            return self._descend(OrderType.RETURN, None, conditions)
        end, state.on_leg = end_of(item, state.line.start, situation), True
        if not isinstance(item, Takeoff):
            state.heading.fly_to(item.yaw if isinstance(item, Waypoint) else None)
        if not self._keeper.reached(situation, end):
            return False
        if isinstance(item, Land):
            site = (*end[:2], item.ground)
            return not state.payload.items and self._descend(OrderType.LAND, site, conditions)
        state.on_leg = False
        self._keeper.begin(end if self._keeper.on_line else situation.position)
        return True

    def _descend(self, verb: OrderType, site: Vector | None, conditions: Conditions) -> bool:
        if refusal := self._refusal(verb, conditions):
            self._stop(refusal, conditions)
        else:
            self.state.landing, self.state.site = True, site or self._stages.state.home
            self._stages.obey(verb, site, conditions)
        return False

    def _begin(self, item: Item, situation: Situation, conditions: Conditions) -> None:
        """Set off what an item does once the drone has come to it."""
        state = self.state
        if isinstance(item, Waypoint):
            state.wait, state.turning, state.heading.kept = item.hold, item.yaw is not None, False
        elif isinstance(item, Delay):
            state.wait = item.seconds
        elif isinstance(item, Turn):
            state.heading.begin(item, float(situation.own["yaw"]), self._max_yaw_rate)
            state.turning = True
        elif isinstance(item, Face):
            state.heading.point, state.heading.yaw = item.xy, None
        elif isinstance(item, Payload):
            state.payload.add(item)
        elif isinstance(item, Pause):
            self._rest(MissionPhase.PAUSED, AWAITS_RESUME, conditions)

    def _rest(self, phase: MissionPhase, note: str, conditions: Conditions) -> None:
        """Leave the drone where its last leg ended."""
        self.pause(note)
        self.state.phase = phase
        if self.state.flying:
            self._stages.obey(OrderType.GOTO, self.state.line.start, conditions)

    def _serve_payload(self, situation: Situation, conditions: Conditions) -> None:
        state, payload = self.state, self.state.payload
        running = state.phase is MissionPhase.RUNNING
        in_place = running and (self._keeper.on_line or not state.flying)
        if in_place or self._keeper.is_away(situation):
            payload.suspend_trigger(not in_place, state.number)
        if in_place or payload.is_stopping():
            payload.ask(state.run, conditions.vehicle, conditions.now)

    def _vertices(self, plan: MissionPlan, situation: Situation) -> Iterator[Vertex]:
        state, own = self.state, situation.own
        ahead = state.cursor.vertices(plan, state.line.start, situation)
        stay = Vertex(state.line.start, float(own["max_speed"]), math.inf)
        if not state.on_leg:
            return itertools.chain([stay._replace(dwell=state.wait + 1.0)], ahead)
        return itertools.chain(ahead, [stay])

    def _yaw_rate(self, situation: Situation) -> float | None:
        return self.state.heading.yaw_rate(situation.own, self._max_yaw_rate)

    def _progress(self, plan: MissionPlan) -> MissionProgress:
        state, line = self.state, self.state.line
        note = state.note or (line.waits_for and f"giving way to {line.waits_for}")
        place = state.number, plan.items[-1].number
        return MissionProgress(
            state.phase, plan.name, plan.checksum, *place, note, round(line.missed), state.order
        )

    def _save(self, situation: Situation) -> bytes | None:
        """Its state, if that has changed enough to be stored."""
        state, payload = self.state, self.state.payload
        period = state.phase is MissionPhase.RUNNING and situation.now // SAVE_PERIOD
        marks = state.phase, state.cursor.index, payload.serial, len(payload.items), period
        saved, state.saved = state.saved, str(marks)
        return None if saved == state.saved else _schema().dump_json(state)


@cache
def _schema() -> TypeAdapter[RunnerState]:
    return TypeAdapter(RunnerState)

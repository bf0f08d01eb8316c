"""Flies a `MissionPlan`: it starts, pauses and resumes it, and steers the drone meanwhile."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

from swarm.messages.faults import BLIND, Fault, describe
from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import Order, OrderType, Place, Stage
from swarm.onboard.intents import INTENT, Intents
from swarm.onboard.mission import Situation, Task
from swarm.onboard.mission_control import MissionControl
from swarm.onboard.mission_items import ItemExecutor
from swarm.onboard.mission_place import RunnerState
from swarm.onboard.signals import StoredMission
from swarm.onboard.stage_state import BEFORE_FLIGHT, LANDING, Conditions
from swarm.onboard.stages import StageMachine
from swarm.pilot.guidance.line import Vertex
from swarm.world.fleet import Fleet
from swarm.world.missions.plan import MissionPlan

SITE = 4.0  # separations from where an item lands a drone, within which it has landed there


class MissionRunner:
    """Each tick: `load`, give it the orders that it `takes`, `advance`, and `steer` the task."""

    def __init__(self, fleet: Fleet, name: str, stages: StageMachine) -> None:
        self._control = MissionControl(fleet, name, stages)
        self._stages, self._keeper = stages, self._control.keeper
        self._max_yaw_rate = fleet.limits(name).max_yaw_rate
        self._separation = fleet.separation([name])
        self._items = ItemExecutor(self._control, self._max_yaw_rate)
        self._plan: MissionPlan | None = None
        self._stored, self._giving_way, self._blocked = StoredMission(0), False, False

    @property
    def state(self) -> RunnerState:
        """All that it remembers."""
        return self._control.state

    def load(self, state: RunnerState, situation: Situation, conditions: Conditions) -> None:
        """Go on from `state`, unless the drone now holds another mission."""
        self._plan = situation.inputs.plan
        self._stored = stored = situation.inputs.signals.mission or StoredMission(0)
        self._control.adopt(state)
        self._giving_way = Fault.GIVING_WAY in conditions.faults
        self._blocked = Fault.BLOCKED in conditions.faults
        known = stored.checksum == state.checksum and not stored.replaced
        if known or not (stored.checksum and self._plan):
            return
        self._control.stop("", conditions)
        self._reset(stored.checksum, MissionPhase.READY)
        if (saved := RunnerState.restored(stored.place)) and saved.checksum == stored.checksum:
            self._control.adopt(saved)
            saved.payload.since, saved.intents = conditions.now, Intents()
            self.pause("the pilot restarted")
        elif stored.place and not saved:
            self.state.note = "its stored place is damaged; start flies it from its first item"

    def takes(self, verb: OrderType) -> bool:
        """Whether an order is for the mission, and not for the stage machine."""
        paused = self.state.phase is MissionPhase.PAUSED
        resumes = verb is OrderType.RESUME and self._stages.state.stage is not Stage.MANUAL
        return verb is OrderType.START or (paused and resumes)

    def refusal(self, verb: OrderType, conditions: Conditions) -> str:
        """Why an order that it `takes` cannot be carried out; empty if it can."""
        stage = self._stages.state.stage
        if self._stored.receiving:
            return "a new mission is still being sent to it"
        if not self._plan:
            return self._stored.problem or "it has no mission"
        if verb is OrderType.RESUME and self.state.flying and stage is Stage.GROUND:
            return "it is on the ground; give takeoff, and then resume"
        if verb is OrderType.RESUME and (site := self._deserted(self._plan, conditions)):
            where = f"on the ground at ({site[0]:.1f}, {site[1]:.1f})"
            return f"payload commands are due {where}; land there, and then resume"
        needed = OrderType.TAKEOFF if stage in BEFORE_FLIGHT else OrderType.GOTO
        return self._control.refusal(needed, conditions)

    def obey(self, order: Order, conditions: Conditions) -> None:
        """Start the mission from its first item, or resume it. One that is running runs on."""
        if self.state.phase is MissionPhase.RUNNING:
            return
        if order.verb is OrderType.START:
            self._reset(self.state.checksum, MissionPhase.READY)
            self.state.run = order.id
        self.state.phase, self.state.note = MissionPhase.RUNNING, ""
        self._control.engage(conditions)

    def accepted(self, order: Order) -> None:
        """Note an order that has been carried out, by the runner or by the stage machine."""
        if self.state.phase is MissionPhase.RUNNING:
            self.state.order = order.id

    def pause(self, cause: str) -> None:
        """Note that something else has taken the drone."""
        self._control.pause(cause)

    def advance(self, situation: Situation, conditions: Conditions) -> None:
        """Carry out the items that are due. Call it once the stage machine has advanced."""
        state, plan = self.state, self._plan
        if not plan:
            return
        if failure := state.payload.collect(conditions.vehicle):
            self._control.stop(failure, conditions)
        self._check_landed(plan, conditions)
        if cause := self._interruption(conditions):
            self.pause(cause)
        if self._is_in_charge(conditions):
            self._items.advance(plan, situation, conditions)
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
            end = next(self._vertices(plan, situation))
            if self._blocked:
                self._keeper.skip(end)
            task = task._replace(goal=state.line.left_at, onward=end.point)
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
            progress=state.progress(plan),
            place=state.changes(situation.now),
        )

    def _reset(self, checksum: int, phase: MissionPhase) -> None:
        before = self.state
        kept = RunnerState(checksum, phase, run=before.run, order=before.order)
        self._control.adopt(replace(kept, payload=before.payload.ended()))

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

"""An aircraft's goals, paths and velocities from its topics, and what outranks them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from swarm.messages.faults import BRAKING
from swarm.messages.protocol import OrderType, Place, Stage
from swarm.messages.streams import Twist
from swarm.onboard.line_space import resting_place
from swarm.onboard.mission import Situation, Task, at_height
from swarm.onboard.order_rules import LOCKED
from swarm.onboard.signals import Signals
from swarm.onboard.stages import Conditions, StageMachine
from swarm.onboard.user_commands import PathFollower, Repeat, StreamArbiter
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector

# Each stands for an order's id, for what came on that topic.
GOAL, PATH, STREAM = "goal", "path", "cmd_vel_in"


@dataclass
class TopicState:
    """What it remembers of each topic."""

    last_goal: Repeat = field(default_factory=Repeat)
    path: PathFollower = field(default_factory=PathFollower)
    stream: StreamArbiter = field(default_factory=StreamArbiter)


class TopicCommands:
    """Each tick: `take`, note each order that is `obeyed`, `advance`, and `steer` the task."""

    def __init__(self, fleet: Fleet, stages: StageMachine) -> None:
        self.state = TopicState()
        self._fleet, self._stages = fleet, stages
        self._wanted: Twist | None = None

    def take(
        self,
        situation: Situation,
        conditions: Conditions,
        goto: Callable[[Place], str],
        unfit: Callable[[Vector], str],
    ) -> dict[str, str]:
        """The refusal of each new goal and path; empty if it was taken. Repeats are skipped.

        `goto` obeys a goal, and `unfit` checks a place. Each returns why not.
        """
        state, signals, refusals = self.state, situation.inputs.signals, {}
        if locked := self._stages.state.locked:
            state.last_goal, state.path.last = Repeat(), Repeat()
        if signals.goal and not state.last_goal.is_repeat(signals.goal, situation.now):
            refusals[GOAL] = LOCKED if locked else goto(signals.goal)
            if not refusals[GOAL]:
                self.obeyed(OrderType.GOTO, signals)
                state.last_goal.note(signals.goal, situation.now)
        if state.path.is_new(signals):
            refusals[PATH] = LOCKED if locked else self._begin(situation, conditions, goto, unfit)
        return refusals

    def obeyed(self, verb: OrderType, signals: Signals) -> None:
        """An order ends any path, and outranks a stream, unless it only lets the drone fly."""
        if verb in (OrderType.TAKEOFF, OrderType.RESUME):
            self.state.stream.outranked = False
        else:
            self.state.path.waypoints = []
            self.state.stream.outrank(signals)

    def advance(self, situation: Situation, conditions: Conditions) -> None:
        """Move along any path, and give the drone to any stream that may have it."""
        state, stages, signals = self.state, self._stages.state, situation.inputs.signals
        if stages.stage in (Stage.MISSION, Stage.FORMATION):
            state.stream.outrank(signals)
        self._wanted = state.stream.offer(signals)
        self._stages.stream(bool(self._wanted), conditions)
        state.stream.took_over |= stages.stage is Stage.STREAM
        if stages.stage is Stage.GOTO and state.path.waypoints:
            stages.goal = state.path.advance(situation.own, self._fleet.goal_tolerance)
        elif not stages.interrupted:
            state.path.waypoints = []

    def steer(self, task: Task, situation: Situation, conditions: Conditions) -> Task:
        """The stage machine's task, with what the topics add to it."""
        if (wanted := self._wanted) and task.stage is Stage.STREAM:
            held = situation.inputs.signals.hold or not BRAKING.isdisjoint(conditions.faults)
            return task._replace(hold=held, stream=wanted[:3], yaw_rate=0.0 if held else wanted[3])
        if task.stage is Stage.HOLD and self.state.stream.took_over:
            return task._replace(yaw_rate=0.0)  # it keeps the heading that the stream left
        onward = self.state.path.onward() if task.stage is Stage.GOTO else None
        return task._replace(onward=onward) if onward else task

    def _begin(
        self,
        situation: Situation,
        conditions: Conditions,
        goto: Callable[[Place], str],
        unfit: Callable[[Vector], str],
    ) -> str:
        """A path is taken whole or not at all. An empty one stops the drone."""
        signals = situation.inputs.signals
        points = [at_height(each, self._fleet.altitude) for each in signals.path or ()]
        for x, y, z in points:
            if problem := unfit((x, y, z)):
                return f"its waypoint ({x:g}, {y:g}, {z:g}) is {problem}"
        points = points or [resting_place(situation)]
        points = [(x, y, conditions.ground.flyable(z)) for x, y, z in points]
        if not (refusal := goto(points[0])):
            self.obeyed(OrderType.GOTO, signals)
            self.state.path.begin(signals, points, situation.own, self._fleet.goal_tolerance)
        return refusal

"""The interface of a mission, which gives the pilot its task, and the simplest mission."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from swarm.mapping.distance_field import DistanceField
from swarm.messages.faults import Faults
from swarm.messages.mission import MissionProgress
from swarm.messages.protocol import Answer, PayloadCommand, Place, Request, Stage
from swarm.onboard.formation_member import FormationMember
from swarm.onboard.signals import Inputs
from swarm.onboard.user_commands import PathFollower, Repeat, StreamArbiter
from swarm.pilot.traffic import Traffic
from swarm.world.kinematics import Vector
from swarm.world.records import Phase, Record
from swarm.world.settings import Settings


class Situation(NamedTuple):
    """What a drone knows on one tick, for its failsafes and its mission to read."""

    inputs: Inputs
    settings: Settings
    own: Record
    """Its REPORT."""
    position: Vector
    """Of its reference."""
    goal: Vector | None
    remaining: float
    """m along the route to that goal."""
    detour: float
    """s by which the route to the last task's `home` is longer than the straight line."""
    blocker: str
    """The name of the drone that keeps it from that goal, if one does."""
    strayed: bool
    field: DistanceField
    traffic: Traffic
    names: Sequence[str]
    """Of each of the traffic's reports."""

    @property
    def now(self) -> float:
        """s, on the steady clock."""
        return self.inputs.signals.steady


class Task(NamedTuple):
    """What a mission asks for on one tick."""

    goal: Vector | None
    hold: bool
    vertical_speed: float | None = None
    """m/s at which to fly straight up or down, in a take-off or a landing. It outranks `hold`."""
    climb_to: float | None = None
    """The z at which its take-off ends, until it has."""
    steers: bool = True
    """False leaves the aircraft's position and heading to its autopilot or its human pilot."""
    traffic: Traffic | None = None
    """As the pilot is to heed it, if that is not as it was heard."""
    phase: Phase | None = None
    """LANDED or UNYIELDING, while the drone is that."""
    formation: FormationMember | None = None
    request: Request = Request.NONE
    stage: Stage | None = None
    faults: Faults = {}  # noqa: RUF012
    answers: Sequence[Answer] = ()
    forget: Sequence[str] = ()
    extras: Mapping[str, str] = {}
    """To say on /fleet."""
    velocity: Vector | None = None
    """To fly as nearly as is safe, in place of the way to `goal`."""
    waiting: bool = False
    """Whether that velocity is slow on purpose, so that the drone asks nobody for room."""
    yaw_rate: float | None = None
    """rad/s; None faces the way of flight."""
    stream: Vector | None = None
    """The user's own velocity, to be steered round traffic. The drone then has no route."""
    onward: Vector | None = None
    """Where it will fly on to from `goal`, so that it need not stop there."""
    home: Vector | None = None
    """Where a return would take it, before it lands."""
    payload: PayloadCommand | None = None
    progress: MissionProgress = MissionProgress()
    place: bytes | None = None
    """As in `Outputs`."""


class Mission(Protocol):
    """Decides where a drone goes."""

    state: Any
    """A dataclass of all that it remembers."""

    def step(self, situation: Situation, faults: Faults) -> Task:
        """Decide one tick, given the failsafes' faults."""


def at_height(place: Place, height: float) -> Vector:
    """A place in three dimensions: at `height`, unless it has one of its own."""
    return place[0], place[1], place[2] if len(place) > 2 else height


@dataclass
class GoalState:
    """A z of NaN stands for the height at which the drone next finds itself."""

    goal: Vector | None
    last_goal: Repeat = field(default_factory=Repeat)
    path: PathFollower = field(default_factory=PathFollower)
    stream: StreamArbiter = field(default_factory=StreamArbiter)


class GoalMission:
    """Follows the newest goal, path or stream of velocities.

    A place with no height is level with the goal before it, or else with the drone.
    """

    def __init__(self, goal: Vector | None) -> None:
        self.state = GoalState(goal)

    def step(self, situation: Situation, faults: Faults) -> Task:
        """See `Mission`."""
        state, signals = self.state, situation.inputs.signals
        path, own, reach = state.path, situation.own, situation.settings.tolerance
        height = state.goal[2] if state.goal else math.nan
        if signals.goal and not state.last_goal.is_repeat(signals.goal, situation.now):
            state.last_goal.note(signals.goal, situation.now)
            state.goal, path.waypoints = at_height(signals.goal, height), []
            state.stream.outrank(signals)
        if path.is_new(signals):
            path.begin(
                signals, [at_height(each, height) for each in signals.path or ()], own, reach
            )
            state.goal = path.waypoints[0] if path.waypoints else None
            state.stream.outrank(signals)
        if wanted := state.stream.offer(signals):
            state.goal, path.waypoints, state.stream.took_over = None, [], True
            return Task(None, signals.hold, stream=wanted[:3], yaw_rate=wanted[3])
        if state.goal is None and state.stream.took_over:  # it keeps its heading, and never lands
            return Task(None, hold=True, stream=(0.0, 0.0, 0.0), yaw_rate=0.0)
        if state.goal and math.isnan(state.goal[2]):
            if not situation.inputs.odometry:
                return Task(None, hold=True)
            state.goal = (*state.goal[:2], z := situation.position[2])
            path.waypoints = [(x, y, z) for x, y, _ in path.waypoints]
        if path.waypoints:
            state.goal = path.advance(own, reach)
        return Task(state.goal, signals.hold or state.goal is None, onward=path.onward())

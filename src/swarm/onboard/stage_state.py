"""What the stages of a flight remember, and what they go by."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from swarm.messages.faults import Faults
from swarm.messages.protocol import Place, Stage, VehicleStatus
from swarm.world.kinematics import Vector

SEARCH = 4.0  # s between two searches for a clear place
CONFIRM = 2.0  # s that an autopilot may take to report a change of mode or of arming
EASING = 0.4  # of its acceleration, with which it ends a climb or a descent
NEAR_HOME = 3.0  # separations; the radius of home

BEFORE_FLIGHT = (Stage.GROUND, Stage.CLAIM, Stage.ARM)
UNDER_WAY = (Stage.GOTO, Stage.FORMATION, Stage.RETURN)
RISING = (Stage.CLAIM, Stage.ARM, Stage.CLIMB)
LANDING = (Stage.SETTLE, Stage.DESCEND, Stage.TOUCHDOWN)


class Ground(Protocol):
    """What lies below a drone that is to land."""

    def overlaps(self) -> bool:
        """Whether a drone or an obstacle below is too near even at the fleet's best accuracy."""

    def may_clear(self) -> bool:
        """Whether all that is too near below is drones that are free to move away."""

    def exposure(self) -> str:
        """The name of a drone that it should not rest over or under; empty if there is none."""

    def occupant(self, place: Place) -> str:
        """The name of a drone that is in the column through a place, or about to stop there."""

    def vacancy(self) -> Place | None:
        """The nearest place to land that is clear, or else that overlaps nothing."""

    def unfit(self, place: Vector, down_to: float = math.inf) -> str:
        """Why a drone cannot stay at a place, or in the column below it; empty if it can."""

    def flyable(self, height: float) -> float:
        """The nearest height that leaves the drone's margin to the floor and the ceiling."""


class Conditions(NamedTuple):
    """What the stage machine goes by on one tick."""

    now: float
    vehicle: VehicleStatus
    faults: Faults
    position: Vector
    still: bool
    """Whether it has stopped."""
    arrived: Vector | None
    """The goal to which it is as near as it can get."""
    ground: Ground


@dataclass
class StageState:
    """Times are on the steady clock."""

    height: float
    """That to which it climbs in its column, before it flies sideways."""
    home: Vector | None
    """Where it first took off since it was switched on, or else its pad."""
    home_radius: float
    """m; a return that stalls within this lands beside its pad."""
    site: Vector | None = None
    """Where it last stood, or where it has since been told that the ground is."""
    in_column: bool = False
    """Whether it flies only up or down, from a take-off or a descent until it is at `height`."""
    stage: Stage = Stage.GROUND
    since: float = 0.0
    goal: Vector | None = None
    """None brakes the drone."""
    via: Vector | None = None
    via_until: float = 0.0
    """Where a return climbs to before it sets off, and when it sets off in any case."""
    displaced: Vector | None = None
    """Where it held until another drone needed that column, and goes back to afterward."""
    grounded: bool = False
    """Whether the autopilot has said that it is disarmed, and not said otherwise since."""
    locked: bool = False
    """Whether a hold, return or landing outranks the topics, as it does until the next order."""
    abandoned: str = ""
    """Why the last order was given up."""
    arrived: bool = False
    """Whether it has reached the goal of its last order."""
    interrupted: tuple[Stage, Vector | None] | None = None
    """What it was doing when the autopilot's own failsafe took over."""
    charge: float = 100.0
    """The lowest of this flight, in percent: a reading that recovers changes no decision."""
    sent_home: bool = False
    delayed: float = 0.0
    """s for which this landing had been held up when its descent began."""
    detour: float = 0.0
    """s that the way to the clear place that it first found adds to the time allowed."""
    lowest: float = math.inf
    sank: float = 0.0
    """The lowest z of this descent, and when it was last on its way down."""
    unblocked: float = 0.0
    faulted: float = -math.inf
    gave_way: float = -math.inf
    resumed: float = -math.inf
    blinded: float = -math.inf
    located: float = -math.inf
    searched: float = -math.inf

    def enter(self, stage: Stage, now: float, goal: Vector | None = None) -> None:
        """Go on to a stage, or to another goal in this one."""
        if stage is not self.stage:
            self.stage, self.since, self.resumed = stage, now, -math.inf
        self.goal, self.via, self.displaced = goal, None, None

    def is_away(self, position: Vector) -> bool:
        """Whether a place is further from home than a landing beside its pad would be."""
        return bool(self.home and math.dist(self.home[:2], position[:2]) > self.home_radius)

"""Where a drone is in relation to the leg of its mission that it flies."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from swarm.onboard.line_space import (
    fits,
    stride,
)
from swarm.onboard.mission import Situation
from swarm.world.kinematics import Vector, moved


class Leg(NamedTuple):
    """A straight line of a mission: `way` is its unit vector, and `speed` is in m/s."""

    start: Vector
    way: Vector
    length: float
    speed: float

    def at(self, along: float) -> Vector:
        """The point that is so many m along it."""
        return moved(self.start, self.way, min(along, self.length))


class LineMode(Enum):
    """Where a drone is in relation to its leg."""

    ON_LINE = "on line"
    LEAVING = "leaving"  # still on it, up to `leave_at`
    ASIDE = "aside"  # on its way to `refuge`
    REJOINING = "rejoining"  # in a straight line
    INTERRUPTED = "interrupted"  # something else flies it
    ROUTED = "routed"  # rejoining by the router and the policy, round whatever is in the way


@dataclass
class LineState:
    """Distances are in m along the leg, and times on the steady clock."""

    start: Vector = (0.0, 0.0, 0.0)
    along: float = 0.0
    """How much of the leg has been flown."""
    left_at: Vector = (0.0, 0.0, 0.0)
    """The point that is so far along."""
    mode: LineMode = LineMode.ON_LINE
    origin: Vector | None = None
    """Of the straight line that it flies while it is off the leg."""
    leave_at: float = 0.0
    refuge: Vector | None = None
    stop_in: float | None = None
    share: float = 1.0
    """Of its speed, that it flies on the way to that stop."""
    obstructed: bool = False
    """Whether `stop_in` is for a drone that states no intent, and so may never leave."""
    retries: int = 0
    """How often it has failed to fly straight back to its leg."""
    waits_for: str = ""
    waited: float = 0.0
    """s for which it has stood still to give way."""
    missed: float = 0.0
    """m of the mission's legs that it has gone round."""
    anchor: Vector = (0.0, 0.0, 0.0)
    stalled: float = 0.0
    """Where it last was, and the s since then in which it has not got away."""
    due: float = 0.0
    serial: int = 0
    intent: str = ""

    @property
    def on_line(self) -> bool:
        """Whether what it flies now is part of its leg."""
        return self.mode in (LineMode.ON_LINE, LineMode.LEAVING)

    def switch(self, mode: LineMode) -> None:
        """Enter a mode, and have it planned at once."""
        self.mode, self.origin, self.stop_in = mode, None, None
        self.stalled, self.due = 0.0, 0.0

    def go_round(self, situation: Situation, leg: Leg, least: float) -> None:
        """Rejoin at the first place with room, at least so far on. No waypoint is left out."""
        step = stride(situation)
        along = self.along + max(least, 3 * step)
        while along < leg.length and not fits(situation, leg.at(along)):
            along += step
        along = min(along, leg.length)
        self.missed, self.along = self.missed + along - self.along, along
        self.switch(LineMode.ROUTED)

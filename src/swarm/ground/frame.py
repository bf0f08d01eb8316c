"""One moment of a flight as the page shows it. The fields are those that its map and panel read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from swarm.messages.faults import REMEDIES
from swarm.messages.motion import Motion
from swarm.messages.status import Status
from swarm.world.records import REST_SPEED

STOPPED = 0.7  # s without a new position, after which a track is shown as stopped

_REMEDIES = {fault.value: remedy for fault, remedy in REMEDIES.items()}


class Problem(NamedTuple):
    """Something that an operator should know of, for as long as it lasts."""

    level: int
    name: str
    source: str
    """The drone or the node that has it, if one does."""
    detail: str = ""
    remedy: str = ""

    @classmethod
    def of(cls, status: Status) -> "Problem":
        """From a warning or an error on /diagnostics, such as `a/pilot: low battery`."""
        name = status.name.partition(": ")[2] or status.name.rpartition("/")[2]
        return cls(status.level, name, status.hardware_id, status.message, _REMEDIES.get(name, ""))


@dataclass
class Track:
    """Something on the map, where it was last heard. It has no `x` until then."""

    name: str
    kind: str = "drone"
    """drone, aircraft, leader or slot."""
    x: float | None = None
    y: float | None = None
    z: float | None = None
    course: float = 0.0
    """rad, anticlockwise from east."""
    speed: float = 0.0
    """m/s, level."""
    climb: float = 0.0
    stale: bool = True

    def move(self, position: Sequence[float], velocity: Sequence[float]) -> None:
        """Take a new state. At rest, it keeps its course."""
        self.x, self.y, self.z = (round(value, 2) for value in position)
        self.speed, self.climb = round(math.hypot(*velocity[:2]), 2), round(velocity[2], 2)
        if self.speed >= REST_SPEED:
            self.course = round(math.atan2(velocity[1], velocity[0]), 3)
        self.stale = False


@dataclass
class DroneTrack(Track):
    """A drone of the flight."""

    stage: str = "not heard"
    phase: str | None = None
    reason: str | None = None
    cause: str | None = None
    """The safeguard that is acting, and the neighbor that it names."""
    goal: Sequence[float] | None = None
    battery: float | None = None
    link: str = "never heard"
    mission: str | None = None
    plan: int = 0
    """The checksum of its mission."""
    faults: list[dict[str, Any]] = field(default_factory=list)
    alarm: bool = False

    def show(self, problems: Sequence[Problem]) -> None:
        """List these as its faults, the gravest first."""
        self.faults = [each._asdict() for each in sorted(problems, key=lambda each: -each.level)]


class Frame(NamedTuple):
    """`marks` are the other things that move."""

    drones: list[DroneTrack]
    marks: list[Track]
    problems: list[Problem]


class Feed(Protocol):
    """The source of a page's frames: a fleet, or a simulation."""

    def frame(self) -> Frame:
        """Read what has come, without waiting. One thread at a time calls it."""


class Silences:
    """Times each drone's silence by the arrival of its positions, since their stamps come late."""

    def __init__(self) -> None:
        self._newest: dict[str, tuple[int, float]] = {}

    def update(self, drone: DroneTrack, motion: Motion | None, now: float) -> float:
        """Move a drone to its newest state. Returns the s of its silence, on the clock `now`."""
        stamp, heard = self._newest.get(drone.name, (None, -math.inf))
        if motion and motion.stamp != stamp:
            self._newest[drone.name], heard = (motion.stamp, now), now
            drone.move(motion.pose[:3], motion.pose[4:])
        drone.stale = now - heard > STOPPED
        if heard > -math.inf:
            drone.link = f"{now - heard:,.0f} s ago" if drone.stale else "heard"
        return now - heard


def goal_of(values: Any) -> list[float] | None:
    """A goal that a pilot states, if it is a place."""
    try:
        goal = [round(float(value), 2) for value in values]
    except (TypeError, ValueError, OverflowError):
        return None
    return goal if len(goal) in (2, 3) and all(map(math.isfinite, goal)) else None

"""What a mission remembers of the user's own commands: a stream of velocities, and a path."""

import math
import zlib
from dataclasses import dataclass, field
from itertools import pairwise

from swarm.messages.freshness import REPEATS
from swarm.messages.streams import Twist
from swarm.onboard.signals import Signals
from swarm.onboard.user_inputs import STREAM_TIMEOUT, turn_angle
from swarm.world.kinematics import Vector, moved, passing_distance
from swarm.world.records import TICK, Record

GENTLE = 0.5  # rad of turns in a row that a drone may fly through without slowing


@dataclass
class Repeat:
    """The last goal or path that was taken from a topic, whose publisher may be left running."""

    checksum: int = 0
    heard: float = -math.inf

    def note(self, value: object, now: float) -> None:
        """Remember one that was taken."""
        self.checksum, self.heard = zlib.crc32(repr(value).encode()), now

    def is_repeat(self, value: object, now: float, within: float = REPEATS) -> bool:
        """Whether it is the same again, `within` s of when it last came."""
        same = zlib.crc32(repr(value).encode()) == self.checksum and now - self.heard < within
        self.heard = now if same else self.heard
        return same


@dataclass
class StreamArbiter:
    """A stream that starts takes the drone from its goal. A later goal or order takes it back,
    until that stream has stopped for a moment. Times are on the steady clock."""

    outranked: bool = False
    heard: float = -math.inf
    took_over: bool = False
    """Whether a stream has had the drone since its last goal or order."""

    def outrank(self, signals: Signals) -> None:
        """A goal or an order has been taken."""
        self.outranked = bool(signals.velocity) or signals.steady - self.heard <= STREAM_TIMEOUT
        self.took_over = False

    def offer(self, signals: Signals) -> Twist | None:
        """The velocity to fly on this tick, if there is one. Call it once a tick."""
        if signals.velocity:
            self.heard = signals.steady
        elif signals.steady - self.heard > STREAM_TIMEOUT:
            self.outranked = False
        return None if self.outranked else signals.velocity


@dataclass
class PathFollower:
    """The waypoints that are left of a path; the last stays until another goal replaces it."""

    waypoints: list[Vector] = field(default_factory=list)
    last: Repeat = field(default_factory=Repeat)

    def is_new(self, signals: Signals) -> bool:
        """Whether a path has come that is no repeat. The one being flown never starts again."""
        path, within = signals.path, math.inf if len(self.waypoints) > 1 else REPEATS
        return path is not None and not self.last.is_repeat(path, signals.steady, within)

    def begin(self, signals: Signals, waypoints: list[Vector], own: Record, reach: float) -> None:
        """Take the new path, as these waypoints. A drone that is along its first leg flies on."""
        self.last.note(signals.path, signals.steady)
        self.waypoints, here = waypoints, _position(own)
        if len(waypoints) > 1:
            start, leg = waypoints[0], moved(waypoints[1], waypoints[0], -1.0)
            ahead = moved(here, (float(own["vx"]), float(own["vy"]), float(own["vz"])), 1.0)
            onward = math.dist(here, ahead) > reach / 10 and turn_angle(start, here, ahead) < 1
            if onward and passing_distance(*moved(start, here, -1.0), *leg) <= reach:
                del waypoints[0]

    def advance(self, own: Record, reach: float) -> Vector:
        """Tick off the waypoints within `reach` m, and return the next."""
        reach, here = max(reach, float(own["max_speed"]) * TICK), _position(own)
        while len(self.waypoints) > 1 and math.dist(here, self.waypoints[0]) <= reach:
            del self.waypoints[0]
        return self.waypoints[0]

    def onward(self) -> Vector | None:
        """Where the leg after the next waypoint would end if the gentle turns were straight."""
        points = self.waypoints
        if len(points) < 2:
            return None
        length = first = max(math.dist(*points[:2]), 1e-9)
        turned = 0.0
        for before, (corner, after) in zip(points, pairwise(points[1:]), strict=False):
            turned += turn_angle(before, corner, after)
            if turned > GENTLE:
                break
            length += math.dist(corner, after)
        return moved(points[0], moved(points[1], points[0], -1.0), length / first)


def _position(own: Record) -> Vector:
    return float(own["x"]), float(own["y"]), float(own["z"])

"""Collects the user's own commands, from NAME/cmd_vel_in and NAME/path, for an input buffer."""

import math
from collections.abc import Callable, Sequence

from swarm.messages.cdr import SECOND, MessageError, nanoseconds
from swarm.messages.freshness import OUTDATED
from swarm.messages.motion import Motion
from swarm.messages.protocol import Place
from swarm.messages.streams import Twist, WantedVelocity, decode_path, decode_wanted
from swarm.world.kinematics import Vector

STREAM_TIMEOUT = 0.5  # s; an older velocity is not flown
MAX_WAYPOINTS = 1000  # of a path, once it has been thinned


class UserInputs:
    """`screen` raises `MessageError` for a message that this pilot must not obey.

    `refused` is given the cause under `cmd_vel_in` or `path`. `spacing` is in m.
    """

    def __init__(
        self,
        screen: Callable[[bytes | None, int], None],
        refused: dict[str, str],
        spacing: float,
        timeout: float = STREAM_TIMEOUT,
    ) -> None:
        self.path: tuple[Place, ...] | None = None
        """The newest, until it is taken."""
        self.body_frame = ""
        """What the drone's odometry calls that frame."""
        self._screen, self._refused, self._spacing = screen, refused, spacing
        self._timeout, self._wanted = nanoseconds(timeout), WantedVelocity(0, (0, 0, 0, 0), False)
        self._last_path: tuple[bytes, tuple[Place, ...]] = b"", ()

    def velocity(self, now: int, odometry: Motion | None) -> Twist | None:
        """The newest velocity, in the shared frame, while it is fresh."""
        stamp, (x, y, z, yaw_rate), in_body = self._wanted
        if not (stamp and odometry and abs(now - stamp) <= self._timeout):
            return None
        yaw = odometry.pose.yaw if in_body else 0.0
        cos, sin = math.cos(yaw), math.sin(yaw)
        return cos * x - sin * y, sin * x + cos * y, z, yaw_rate

    def on_velocity(self, raw: bytes, now: int, stamped: bool = True) -> None:
        """NAME/cmd_vel_in. A message that is refused also ends the one before it."""
        try:
            self._screen(raw if stamped else None, now)
            wanted = decode_wanted(raw, stamped, self.body_frame)
            # A stamp from a wall clock is far ahead of a simulator's, and says nothing of its age.
            unstamped = not wanted.stamp or wanted.stamp - now > OUTDATED * SECOND
            if not unstamped and now - wanted.stamp > self._timeout:
                raise MessageError(f"its stamp is {(now - wanted.stamp) / SECOND:.1f} s old")
            self._wanted = wanted._replace(
                stamp=max(now, 1) if unstamped else min(wanted.stamp, now)
            )
            self._refused.pop("cmd_vel_in", None)
        except MessageError as error:
            self._wanted, self._refused["cmd_vel_in"] = self._wanted._replace(stamp=0), str(error)

    def on_path(self, raw: bytes, now: int) -> None:
        """NAME/path. One whose heights are all 0, as from a planner for the ground, has none."""
        try:
            self._screen(raw, now)
            if raw != self._last_path[0]:  # it may come through several subscriptions
                points = decode_path(raw)
                axes = 3 if any(z for _, _, z in points) else 2
                kept = tuple(point[:axes] for point in thinned(points, self._spacing))
                if len(kept) > MAX_WAYPOINTS:
                    raise MessageError(f"it has more than the limit of {MAX_WAYPOINTS:,} turns")
                self._last_path = raw, kept
            self.path = self._last_path[1]
        except MessageError as error:
            self._refused["path"] = str(error)


def thinned(points: Sequence[Vector], spacing: float) -> list[Vector]:
    """Without the points that are within `spacing` of the one before, or that hardly bend it."""
    kept: list[Vector] = []
    for index, point in enumerate(points, 1):
        if kept and math.dist(kept[-1], point) < spacing and index < len(points):
            continue
        if len(kept) > 1:
            length = math.dist(kept[-2], kept[-1]) + math.dist(kept[-1], point)
            if turn_angle(kept[-2], kept[-1], point) * length < spacing:  # it bulges by a quarter
                kept.pop()
        kept.append(point)
    return kept


def turn_angle(start: Vector, corner: Vector, end: Vector) -> float:
    """The turn at a corner, in rad; a right angle if a side has no length."""
    along = sum((b - a) * (c - b) for a, b, c in zip(start, corner, end, strict=True))
    cosine = along / max(math.dist(start, corner) * math.dist(corner, end), 1e-12)
    return math.acos(min(max(cosine, -1.0), 1.0))

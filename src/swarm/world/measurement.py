"""Tells a measured pose from what a tracker sends once it has lost a body.

Motion capture then sends zeros, repeats its last pose, or jumps to another marker. An aircraft
applies these tests to each pose as it comes, and `swarm analyze` to a whole recording. The
functions take numbers or arrays.
"""

import math
from collections.abc import Sequence
from typing import Any

JUMP = 0.3  # m; the least distance that counts as a jump
MAX_SPEED = 30.0  # m/s; of anything under motion capture, in manual flight too


def is_zero(x: Any, y: Any, z: Any) -> Any:
    """Whether a position is exactly the origin, which no noisy sensor reports."""
    return (x == 0) & (y == 0) & (z == 0)


def is_repeat(before: Sequence[Any], after: Sequence[Any]) -> Any:
    """Whether two poses agree in every digit of every coordinate."""
    return sum(one != other for one, other in zip(before, after, strict=True)) == 0


def is_jump(distance: Any, seconds: Any, speed: Any, tolerance: Any = JUMP) -> Any:
    """Whether a move is longer, by more than `tolerance`, than `speed` allows in that time."""
    return distance > speed * seconds + tolerance


class PoseFilter:
    """Checks the live poses of one body."""

    def __init__(self) -> None:
        self.position: Sequence[float] | None = None
        """Of the last pose that was accepted."""
        self.time = -math.inf
        """When it came."""
        self._pose: Sequence[float] = (math.nan,) * 7

    def accept(self, position: Sequence[float], orientation: Sequence[float], now: float) -> bool:
        """Whether a pose is a measurement. The longer none has been, the further it may be."""
        pose, wait = (*position, *orientation), now - self.time
        sound = math.isfinite(sum(position)) and abs(math.hypot(*orientation) - 1) < 0.01
        if not sound or is_zero(*position) or is_repeat(self._pose, pose):
            return False
        if self.position and is_jump(math.dist(self.position, position), wait, MAX_SPEED):
            return False
        self.position, self.time, self._pose = position, now, pose
        return True

"""Tells live messages from those of a bag that is being played, and news from repeats.

`now` is the stamp of a message's arrival, so a step of the clock costs only what was on its way.
The relay has already put the stamps of other computers on this one's clock.
"""

import math
import time
from collections.abc import Callable, Hashable

from swarm.messages.cdr import SECOND, MessageError, Reader

OUTDATED = 10.0  # s; a message whose stamp is further from now is from a recording
PLAYING = 3.0  # s for which a recorded message shows that a bag is being played
REPEATS = 2.5  # s within which the same goal is a repeat
SIMULATED = "a simulator is in this ROS domain"


def outdated(raw: bytes, now: int, limit: float = OUTDATED) -> str:
    """Why a message with a header is not of the last `limit` s; empty if it is, or has no stamp."""
    age = (now - (_stamp(raw) or now)) / SECOND
    if abs(age) <= limit:
        return ""
    return f"its stamp is {abs(age):.0f} s {'old' if age > 0 else 'ahead'}"


def live(raw: bytes, now: int, limit: float = OUTDATED) -> bool:
    """Whether a message has a stamp, and is not `outdated`."""
    return bool(_stamp(raw)) and not outdated(raw, now, limit)


def _stamp(raw: bytes) -> int:
    try:
        return Reader(raw).time()
    except MessageError:  # whoever decodes it says so
        return 0


class Playback:
    """Rejects unstamped messages while a bag is being played."""

    def __init__(self, steady: Callable[[], float] = time.monotonic) -> None:
        self._steady, self._heard = steady, -math.inf

    def witness(self, raw: bytes, now: int) -> bool:
        """Take a message of a stream that bags hold. Returns whether it is a recorded one."""
        if recorded := bool(outdated(raw, now)):
            self._heard = self._steady()
        return recorded

    def doubt(self) -> str:
        """Why a message without a stamp is not to be obeyed; empty if it is."""
        playing = self._steady() - self._heard < PLAYING
        return "it has no stamp, and a bag is being played" if playing else ""

    def refusal(self, raw: bytes, now: int) -> str:
        """The same, for a message with a header."""
        return outdated(raw, now) if _stamp(raw) else self.doubt()


class Succession:
    """Rejects recorded messages on a topic that is latched, or that has a clock of its own."""

    def __init__(self) -> None:
        self._last = 0

    def refusal(self, raw: bytes, now: int) -> str:
        """Take a message, unless it is `outdated` and older than the last. Returns why not."""
        if _stamp(raw) < self._last and (cause := outdated(raw, now)):
            return cause
        self._last = _stamp(raw) or self._last
        return ""


class Repeats:
    """A goal's publisher that is left running must not undo a later order."""

    def __init__(self, steady: Callable[[], float]) -> None:
        self._steady, self._when = steady, -math.inf
        self._goal: Hashable = None

    def __contains__(self, goal: Hashable) -> bool:
        return goal == self._goal and self._steady() - self._when < REPEATS

    def note(self, goal: Hashable) -> None:
        """Remember a goal that was taken, or repeated."""
        self._goal, self._when = goal, self._steady()

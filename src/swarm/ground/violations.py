"""The monitor's violations, kept for long enough to be seen."""

from collections import deque

from swarm.ground.frame import Problem
from swarm.messages.status import decode_statuses

TOPIC = "/violations"
SHOWN = 5.0  # s
MOST = 100  # at once; the newest


class RecentViolations:
    """Times are on any one clock."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Problem, list[str]]] = deque(maxlen=MOST)

    def hear(self, raw: bytes, now: float) -> None:
        """Take a message from /violations."""
        for status in decode_statuses(raw)[1]:
            name = status.name.replace("_", " ").replace("acr", "ACR")
            problem = Problem(status.level, name, "", status.message)
            self._recent.append((now, problem, status.hardware_id.split(",")))

    def at(self, now: float) -> tuple[list[Problem], set[str]]:
        """Those that are still shown, and their drones."""
        shown = [(problem, names) for when, problem, names in self._recent if now - when < SHOWN]
        return [problem for problem, _ in shown], {name for _, names in shown for name in names}

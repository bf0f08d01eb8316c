"""Turns the problems of each moment into a short list of alerts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from swarm.common.words import listed
from swarm.ground.frame import Problem
from swarm.messages.faults import CLEARED

MAX_ALERTS = 40  # the cleared give way first, and then the least grave


@dataclass
class Alert:
    """One kind of problem, however many drones have it. Times are in s since 1970."""

    name: str
    since: float
    cleared: float | None = None
    level: int = 0
    sources: str = ""
    detail: str = ""
    remedy: str = ""


class AlertLog:
    """A problem that flickers is one alert."""

    def __init__(self) -> None:
        self._alerts: list[Alert] = []

    def update(self, problems: Iterable[Problem], now: float) -> list[Alert]:
        """Take the present problems. Returns their alerts, gravest first, and then the cleared."""
        kinds = defaultdict(list)
        for problem in problems:
            kinds[problem.name].append(problem)
        latest = {}
        for alert in self._alerts:
            if now - (alert.cleared or now) < CLEARED:
                latest[alert.name], alert.cleared = alert, alert.cleared or now
        for name, found in kinds.items():
            if name not in latest:
                self._alerts.append(latest.setdefault(name, Alert(name, now)))
            _restate(latest[name], found)
        self._alerts.sort(key=lambda a: (1, -a.cleared) if a.cleared else (0, -a.level))
        del self._alerts[MAX_ALERTS:]
        return [replace(alert) for alert in self._alerts]


def _restate(alert: Alert, problems: list[Problem]) -> None:
    details = list(dict.fromkeys(each.detail[:200] for each in problems if each.detail))
    alert.cleared, alert.remedy = None, problems[0].remedy
    alert.level = max(each.level for each in problems)
    alert.sources = listed(sorted({each.source for each in problems if each.source}))
    alert.detail = "; ".join(details[:2]) + ("; …" if len(details) > 2 else "")

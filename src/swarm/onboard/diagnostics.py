"""What a cockpit has to tell an operator, as named diagnostics."""

from collections import Counter

from swarm.messages.cdr import SECOND
from swarm.messages.status import Level, Status
from swarm.onboard.cockpit import NO_ODOMETRY, Cockpit
from swarm.world.records import Phase

Finding = tuple[Level, str]

_ALARMS = {
    NO_ODOMETRY: (Level.ERROR, "braking: it has no fresh odometry"),
    "bad_command": (Level.ERROR, "braking: the model's output is not finite"),
    "no_link": (Level.WARN, "braking: its broadcasts do not come back, or have only just begun to"),
    "too_close": (Level.WARN, "moving away from a neighbor that is too close"),
    "intruder": (Level.WARN, "dodging a drone that does not yield"),
}


class Health:
    """Counts a cockpit's ticks by reason, and words its state."""

    def __init__(self, cockpit: Cockpit, warnings: list[str]) -> None:
        self.reasons: Counter[str] = Counter()
        self._cockpit, self._warnings = cockpit, warnings
        self._dropped = self._late = 0

    def statuses(self, now: int) -> list[Status]:
        """One status for each thing that can go wrong."""
        cockpit, listener = self._cockpit, self._cockpit.listener
        ticks = {f"ticks: {reason}": count for reason, count in self.reasons.items()}
        dropped = {f"dropped: {cause}": count for cause, count in listener.dropped.items()}
        traffic = {"neighbors": len(listener.motions), "dropped": listener.dropped.total()}
        vehicle = (Level.WARN, self._warnings[0]) if self._warnings else (Level.OK, "in range")
        parts: dict[str, tuple[Finding, dict]] = {
            "pilot": (
                self._pilot(),
                {"reason": cockpit.reason, "late": cockpit.late_ticks, **ticks},
            ),
            "odometry": (self._odometry(now), {}),
            "traffic": (self._traffic(), traffic | dropped),
            "goal": (self._goal(), {"goal": cockpit.goal}),
            "map": (self._map(), {}),
            "model": (vehicle, {"sha256": cockpit.extras.get("model", "")}),
        }
        name = cockpit.brief.name
        return [
            Status(f"{name}: {part}", *finding, values, name)
            for part, (finding, values) in parts.items()
        ]

    def _pilot(self) -> Finding:
        late, self._late = self._cockpit.late_ticks - self._late, self._cockpit.late_ticks
        if not self.reasons:
            return Level.OK, "waiting for odometry"
        reason, phase = self._cockpit.reason, self._cockpit.describe().phase.name.lower()
        acting = "" if reason == "none" else f"; safeguard: {reason.replace('_', ' ')}"
        if late and reason not in _ALARMS:
            return Level.WARN, f"late ticks: {late}; the safety filter needs a command every 0.1 s"
        return _ALARMS.get(reason, (Level.OK, phase + acting))

    def _odometry(self, now: int) -> Finding:
        cockpit = self._cockpit
        if cause := cockpit.refused.get("odometry"):
            return Level.ERROR, f"odometry refused: {cause}"
        if cockpit.odometry is None:
            return Level.WARN, "no odometry yet"
        if not (cockpit.blind and self.reasons):
            return Level.OK, "fresh"
        age = (now - cockpit.odometry.stamp) / SECOND
        when = f"{age:.1f} s old" if age >= 0 else f"{-age:.1f} s ahead of this node's clock"
        return Level.ERROR, f"stale odometry: its stamp is {when}"

    def _traffic(self) -> Finding:
        listener, side = self._cockpit.listener, self._cockpit.brief.airspace.traffic_side
        fresh, self._dropped = listener.dropped.total() - self._dropped, listener.dropped.total()
        mirrored = [
            name
            for name, said in listener.descriptions.items()
            if said.extras.get("traffic_side", side) != side
        ]
        if mirrored:
            return Level.ERROR, f"another traffic side: {_some(mirrored)}"
        notes = [f"dropped {fresh} messages"] if fresh else []
        if unheard := self._cockpit.unheard:
            notes.append(f"braking: it has yet to hear {_some(sorted(unheard))}")
        if silent := listener.table.silent():
            notes.append(f"silent, and kept as hazards until cleared: {_some(silent)}")
        return (Level.WARN, "; ".join(notes)) if notes else (Level.OK, "heard")

    def _goal(self) -> Finding:
        cockpit = self._cockpit
        if cause := cockpit.refused.get("goal"):
            return Level.ERROR, f"goal refused: {cause}"
        if cockpit.goal is None:
            return Level.OK, "no goal yet"
        if cockpit.pilot.own["phase"][0] == Phase.STRANDED:
            return Level.ERROR, "unreachable: there is no route to the goal"
        return Level.OK, "accepted"

    def _map(self) -> Finding:
        if cause := self._cockpit.refused.get("map"):
            return Level.ERROR, f"map refused: {cause}"
        if self._cockpit.needs_map and not self._cockpit.map:
            return Level.WARN, "braking: it has no map yet"
        return Level.OK, "accepted" if self._cockpit.map else "none: the sky is taken to be open"


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

"""What a pilot tells an operator, as named diagnostics."""

import json
from collections import Counter, deque
from collections.abc import Callable

from swarm.messages.cdr import SECOND
from swarm.messages.faults import FaultDiagnostics
from swarm.messages.protocol import Stage
from swarm.messages.status import Level, Status
from swarm.onboard.agent import NO_ODOMETRY, Agent
from swarm.onboard.input_buffer import InputBuffer
from swarm.onboard.signals import Outputs
from swarm.onboard.stream_diagnostics import StreamDiagnostics
from swarm.pilot.guidance.plugin import PluginGuidance
from swarm.world.records import TICK, Phase

Finding = tuple[Level, str]

LATE = 1.5 * TICK * SECOND  # between two ticks, from which the second counts as late
DISCOVERY = 5.0  # s after starting, within which what is not yet heard is no error

_ALARMS = {
    NO_ODOMETRY: (Level.ERROR, "braking: it has no fresh odometry"),
    "bad_command": (Level.ERROR, "braking: its guidance gives no finite velocity"),
    "no_link": (Level.WARN, "braking: its broadcasts do not come back, or have only just begun to"),
    "too_close": (Level.WARN, "moving away from a neighbor that is too close"),
    "intruder": (Level.WARN, "dodging a drone that does not yield"),
}


class PilotDiagnostics:
    """Call `update` after each tick."""

    def __init__(
        self, agent: Agent, inputs: InputBuffer, model_sha256: str, steady: Callable[[], float]
    ) -> None:
        self.warnings: list[str] = []
        """How the vehicle lies outside the model's trained range."""
        self.tick_times: deque[float] = deque([0.0], maxlen=50)
        self._agent, self._inputs, self._model = agent, inputs, model_sha256
        self._name, self._steady, self._started = agent.config.name, steady, steady()
        self._faults = FaultDiagnostics(self._name, "pilot")
        self._stream = StreamDiagnostics(agent, inputs.refused)
        self._last: Outputs | None = None
        self._trouble: tuple = ()
        self._reasons: Counter[str] = Counter()
        self._late = self._late_shown = self._dropped_shown = 0

    def update(self, outputs: Outputs) -> bool:
        """Count a tick. Returns whether something has gone wrong, or come right."""
        self._reasons[outputs.reason] += 1
        self._late += bool(self._last and outputs.command.stamp - self._last.command.stamp > LATE)
        alarm = outputs.reason in (NO_ODOMETRY, "bad_command") and outputs.reason
        trouble = (
            alarm,
            self._stream.update(outputs),
            outputs.stage,
            outputs.progress.phase,
            bool(self._inputs.maps.refusal),
            *self._inputs.refused,
        )
        self._last, self._trouble, before = outputs, trouble, self._trouble
        return self._faults.update(outputs.faults, self._steady()) or trouble != before

    def statuses(self, now: int) -> list[Status]:
        """An aircraft's stage and faults; of another pilot, one status for each input."""
        vehicle = (Level.WARN, self.warnings[0]) if self.warnings else (Level.OK, "in range")
        parts: dict[str, tuple[Finding, dict]] = {
            "goal": (self._goal(), {"goal": self._agent.goal}),
            "map": (self._map(), {}),
            "model": (vehicle, {"sha256": self._model}),
        }
        if stream := self._stream.status():
            parts["cmd_vel_in"] = stream
        if cause := self._inputs.refused.get("path"):
            parts["path"] = (Level.ERROR, f"path refused: {cause}"), {}
        guidance = self._agent.pilot.guidance
        if isinstance(guidance, PluginGuidance) and guidance.error:
            parts["model"] = (Level.ERROR, f"braking: {guidance.error}"), {"sha256": self._model}
        if cause := self._inputs.refused.get("order"):
            parts["orders"] = (Level.WARN, f"an order was refused: {cause}"), {}
        if cause := self._inputs.refused.get("aircraft"):
            parts["aircraft"] = (Level.WARN, f"a message on /aircraft was refused: {cause}"), {}
        if self._inputs.missions and (cause := self._inputs.missions.problem):
            parts["mission"] = (Level.WARN, cause), {}
        if self._agent.config.fleet:
            return self._aircraft() + [each for each in self._named(parts) if each.level]
        cache, reason = self._inputs.neighbors, self._last.reason if self._last else NO_ODOMETRY
        ticks = {f"ticks: {each}": count for each, count in self._reasons.items()}
        dropped = {f"dropped: {cause}": count for cause, count in cache.dropped.items()}
        traffic = {"neighbors": len(cache.motions), "dropped": cache.dropped.total(), **dropped}
        why = {"reason": reason, "cause": self._agent.cause}
        flight: dict[str, tuple[Finding, dict]] = {
            "pilot": (self._pilot(reason), {**why, "late": self._late, **ticks}),
            "odometry": (self._odometry(now), {}),
            "traffic": (self._traffic(), traffic),
        }
        return self._named(flight | parts) + self._faults.statuses()

    def _named(self, parts: dict[str, tuple[Finding, dict]]) -> list[Status]:
        return [
            Status(f"{self._name}: {part}", *finding, values, self._name)
            for part, (finding, values) in parts.items()
        ]

    def _aircraft(self) -> list[Status]:
        if not (self._last and self._last.stage and self._agent.situation):
            return []
        vehicle, stage = self._agent.situation.inputs.signals.vehicle, self._last.stage
        mission = self._agent.mission.state
        values = {
            "order": mission.order,
            "arrived": mission.stages.arrived and not mission.stages.abandoned,
            "goal": json.dumps(self._agent.goal),
            "battery": vehicle and vehicle.battery,
            "accuracy": f"{vehicle.accuracy if vehicle else 0:.2f}",
            "safeguard": self._last.reason,
            "cause": self._agent.cause,
            "longest_tick": f"{max(self.tick_times):.3f}",
            **(self._last.progress.values() if self._last.progress.checksum else {}),
        }
        faults = self._faults.statuses()
        if stage is Stage.GROUND and self._steady() < self._started + DISCOVERY:
            faults = [fault._replace(level=min(fault.level, Level.WARN)) for fault in faults]
        return [Status(f"{self._name}/pilot", Level.OK, stage.value, values, self._name), *faults]

    def _pilot(self, reason: str) -> Finding:
        late, self._late_shown = self._late - self._late_shown, self._late
        if not self._last:
            return Level.OK, "waiting for odometry"
        if late and reason not in _ALARMS:
            return Level.WARN, f"late ticks: {late}; the safety filter needs a command every 0.1 s"
        acting = "" if reason == "none" else f"; safeguard: {reason.replace('_', ' ')}"
        return _ALARMS.get(reason, (Level.OK, self._agent.describe().phase.name.lower() + acting))

    def _odometry(self, now: int) -> Finding:
        if cause := self._inputs.refused.get("odometry"):
            return Level.ERROR, f"odometry refused: {cause}"
        if not (odometry := self._inputs.odometry):
            return Level.WARN, "no odometry yet"
        if not (self._last and self._last.reason == NO_ODOMETRY):
            return Level.OK, "fresh"
        age = (now - odometry.stamp) / SECOND
        when = f"{age:.1f} s old" if age >= 0 else f"{-age:.1f} s ahead of this node's clock"
        return Level.ERROR, f"stale odometry: its stamp is {when}"

    def _traffic(self) -> Finding:
        cache, side = self._inputs.neighbors, self._agent.config.airspace.traffic_side
        fresh, self._dropped_shown = (
            cache.dropped.total() - self._dropped_shown,
            cache.dropped.total(),
        )
        described = cache.descriptions.items()
        if mirrored := [
            n for n, said in described if said.extras.get("traffic_side", side) != side
        ]:
            return Level.ERROR, f"another traffic side: {_some(mirrored)}"
        notes = [f"dropped {fresh} messages"] if fresh else []
        if unheard := self._inputs.unheard:
            notes.append(f"braking: it has yet to hear {_some(sorted(unheard))}")
        if silent := sorted(self._inputs.silent):
            notes.append(f"silent, and kept as hazards until cleared: {_some(silent)}")
        return (Level.WARN, "; ".join(notes)) if notes else (Level.OK, "heard")

    def _goal(self) -> Finding:
        if cause := self._inputs.refused.get("goal"):
            return Level.ERROR, f"goal refused: {cause}"
        if self._agent.goal is None:
            return Level.OK, "no goal yet"
        if self._agent.describe().phase == Phase.STRANDED:
            return Level.ERROR, "unreachable: there is no route to the goal"
        if self._agent.situation and (blocker := self._agent.situation.blocker):
            return Level.WARN, f"waiting: {blocker} is in the way"
        return Level.OK, "accepted"

    def _map(self) -> Finding:
        inputs = self._inputs
        if cause := inputs.refused.get("map") or inputs.maps.refusal:
            return Level.ERROR, f"map refused: {cause}"
        if inputs.options.needs_map and not inputs.maps.map:
            return Level.WARN, "braking: it has no map yet"
        return Level.OK, "accepted" if inputs.maps.map else "none: the sky is taken to be open"


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

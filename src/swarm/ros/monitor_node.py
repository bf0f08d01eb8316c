"""The monitor node: traffic in; /violations, /diagnostics and /markers out."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from visualization_msgs.msg import MarkerArray

from swarm.common.outputs import replacing
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.flight import FlightState, decode_flight
from swarm.messages.motion import GOAL_TOPICS
from swarm.messages.status import Level, Status, encode_statuses
from swarm.ros import host
from swarm.ros.inbox import MAX_BYTES
from swarm.ros.live_monitor import LiveMonitor
from swarm.ros.markers import MarkerBuilder
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched
from swarm.ros.parameters import open_airspace, world_of
from swarm.ros.simulation.truth_publisher import acknowledger, truth_qos
from swarm.rules.events import Violation
from swarm.rules.verdict import details, verdict
from swarm.world.records import TICK
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

END_TIMEOUT = 10.0  # s after a flight's end, for which missing states are awaited
_NAMESPACE = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*")


def _airspace_from_parameters(node: SwarmNode) -> tuple[Airspace, Roster]:
    if bag := node.parameter("bag", "", "Take the airspace and drones from this recording."):
        from swarm.analysis.flight import open_flight

        with open_flight([Path(bag)]) as flight:
            return flight.airspace, flight.roster
    world = world_of(node)
    return (world.scenario, world.roster) if world else (open_airspace(node), Roster.of([], []))


class MonitorNode(SwarmNode):
    """Judges every drone that it hears, by the radius that each gives on /fleet.

    `load` returns the airspace, and the drones that are known beforehand; their goals may be NaN.
    """

    def __init__(
        self, load: Callable[[SwarmNode], tuple[Airspace, Roster]] = _airspace_from_parameters
    ) -> None:
        super().__init__("monitor")
        airspace, roster = load(self)
        simulated = self.parameter("simulated", False, "Judge the scenario's drones by /truth.")
        self._stays = self.parameter("stay", False, "Keep running after the verdict.")
        self._result = self.parameter("result", "", "A JSON file for the progress and summary.")
        self._live = LiveMonitor(airspace, roster, simulated)
        warm_up = LiveMonitor(airspace, roster, simulated)  # compiles the kernels
        warm_up.monitor.step(0.0, warm_up.states)
        warm_up.finish()
        self._markers = MarkerBuilder(airspace, self._live)
        self._flight: FlightState | None = None
        self._concluded, self._truths, self._last_truth = False, 0, 0.0
        self._with_goals: set[str] = set()
        self._send_violation = self.writer(DiagnosticArray, "/violations", latched(1000))
        self._send_markers = self.writer(MarkerArray, "/markers")
        self._inboxes = [
            (self.inbox(DiagnosticArray, "/fleet", best_effort(BACKLOG)), self._on_fleet),
            (self.inbox(Odometry, "/traffic", best_effort(BACKLOG)), self._on_traffic),
            (self.inbox(DiagnosticArray, "/aircraft", best_effort(BACKLOG)), self._on_aircraft),
        ]
        self._acknowledge = acknowledger(self) if simulated else None
        self._subscribe_to_goals()
        if simulated:
            self.reader(DiagnosticArray, "/flight", self._on_flight, latched(3))
            truth = self.inbox(Odometry, "/truth", truth_qos(len(roster.names)))
            self._inboxes.append((truth, self._on_truth))
        self.every(TICK / 2, self._judge, steady=True)
        self.every(2 * TICK, self._report, steady=True)

    def health(self) -> list[Status]:
        """The counts of violations so far, and the state of the inputs."""
        return self._live.statuses(time.monotonic())

    def _on_fleet(self, raw: bytes, _: int) -> None:
        self._live.hear_fleet(raw)

    def _on_traffic(self, raw: bytes, when: int) -> None:
        self._live.hear_traffic(raw, self.stamp_of(when), time.monotonic())

    def _on_aircraft(self, raw: bytes, when: int) -> None:
        self._live.hear_aircraft(raw, self.stamp_of(when))

    def _on_truth(self, raw: bytes, _: int) -> None:
        self._truths, self._last_truth = self._truths + 1, time.monotonic()
        self._live.hear_traffic(raw, 0, self._last_truth, truth=True)

    def _on_goal(self, name: str, axes: int, raw: bytes, _: int) -> None:
        self._live.hear_goal(name, raw, axes)

    def _on_flight(self, raw: bytes) -> None:
        with suppress(MessageError):
            self._flight, self._last_truth = decode_flight(raw), time.monotonic()

    def _judge(self) -> None:
        self.catch_up()
        for inbox, callback in self._inboxes:
            for when, _, raw in inbox.take():
                if len(raw) <= MAX_BYTES:
                    callback(raw, when)
                else:
                    self._live.dropped["too large"] += 1
        now, flight = time.monotonic(), self._flight
        for violations in self._live.judge(now):
            self._publish(violations)
        if self._acknowledge:
            self._acknowledge(self._truths)
        if not flight or flight.state != "finished" or self._concluded:
            return
        if self._truths >= flight.states or now - self._last_truth > END_TIMEOUT:
            self._conclude(flight)

    def _publish(self, violations: list[Violation]) -> None:
        for violation in violations:
            level = Level.ERROR if violation.kind in ("collision", "near_miss") else Level.WARN
            drones = ",".join(violation.drones)
            values = {"kind": violation.kind, "drones": drones, "time": violation.time}
            status = Status(violation.kind, level, violation.message, values, drones)
            self._send_violation(encode_statuses(self._live.stamp, [status]))
            if not self._result:
                self.get_logger().warning(violation.message)

    def _conclude(self, flight: FlightState) -> None:
        self._concluded = True
        self._live.complete(flight.stamp)
        for violations in self._live.judge(time.monotonic()):
            self._publish(violations)
        self._publish(self._live.finish())
        self.alert()
        summary = self._live.summary() | {"end_time": flight.stamp / SECOND} | flight.notes
        if missed := max(flight.states - self._truths, 0):
            message = f"the monitor missed {missed} of the simulator's states"
            summary["unobserved"] = [
                {"drone": None, "start": None, "end": None, "message": message}
            ]
        if self._result:
            self._write({"summary": summary})
        else:
            for line in (*details(summary), ": ".join(verdict(summary))):
                self.get_logger().info(line)
        if not self._stays:  # a moment later, so that its last messages are delivered
            self.every(2 * TICK, partial(setattr, self, "done", True), steady=True)

    def _report(self) -> None:
        self._subscribe_to_goals()
        if self.count_subscribers("/markers"):
            self._send_markers(self._markers.draw())
        if self._result and not self._concluded and self._truths:
            counts = self.health()[0].values
            self._write({"time": self._live.stamp / SECOND, **counts})

    def _subscribe_to_goals(self) -> None:
        """Subscribe to goals; for a name that is only on /traffic, once one is published."""
        for name in self._live.rows.keys() - self._with_goals:
            if len(self._with_goals) >= len(self._live.states) or not _NAMESPACE.fullmatch(name):
                continue
            topics = {f"/{name}/{topic}": axes for topic, axes in GOAL_TOPICS.items()}
            if self._live.described(name) or any(map(self.count_publishers, topics)):
                self._with_goals.add(name)
                for topic, axes in topics.items():
                    on_goal = partial(self._on_goal, name, axes)
                    self.listen(PoseStamped, topic, on_goal, *ANY_PUBLISHER)

    def _write(self, content: dict[str, Any]) -> None:
        with replacing(Path(self._result)) as scratch:
            scratch.write_text(json.dumps(content))


def main() -> None:
    """Run the monitor."""
    host.run(lambda: [MonitorNode()])


if __name__ == "__main__":
    main()

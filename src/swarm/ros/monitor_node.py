"""The monitor node: traffic in; /violations, /diagnostics and /markers out."""

import json
import re
import time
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
from swarm.messages.status import Level, Status, encode_statuses
from swarm.ros import host
from swarm.ros.inbox import MAX_BYTES
from swarm.ros.live_monitor import LiveMonitor
from swarm.ros.markers import Scene
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched
from swarm.ros.parameters import open_airspace, world_of
from swarm.ros.simulation.truth_publisher import acknowledger, truth_qos
from swarm.rules.events import Violation
from swarm.rules.monitor import Monitor
from swarm.rules.verdict import details, verdict
from swarm.world.records import TICK
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

LAST_CALL = 10.0  # s after a flight's end, for which missing states are awaited
_NAMESPACE = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*")


class MonitorNode(SwarmNode):
    """Needs no scenario: it judges whoever it hears, by the radius that each gives on /fleet."""

    def __init__(self) -> None:
        super().__init__("monitor")
        airspace, roster = self.make_world()
        simulated = self.parameter("simulated", False, "Judge the scenario's drones by /truth.")
        self._stays = self.parameter("stay", False, "Keep running after the verdict.")
        self._result = self.parameter("result", "", "A JSON file for the progress and summary.")
        self.tower = LiveMonitor(airspace, roster, simulated)
        rehearsal = LiveMonitor(airspace, roster, simulated)  # compiles the kernels
        _rehearse(rehearsal.monitor, rehearsal.states)
        self._scene = Scene(airspace, self.tower)
        self._flight: FlightState | None = None
        self._concluded, self._truths, self._last_truth = False, 0, 0.0
        self._followed: set[str] = set()
        self._violate = self.writer(DiagnosticArray, "/violations", latched(1000))
        self._draw = self.writer(MarkerArray, "/markers")
        self._inboxes = [
            (self.inbox(DiagnosticArray, "/fleet", best_effort(BACKLOG)), self._on_fleet),
            (self.inbox(Odometry, "/traffic", best_effort(BACKLOG)), self._on_traffic),
        ]
        self._acknowledge = acknowledger(self) if simulated else None
        self._follow_goals()
        if simulated:
            self.reader(DiagnosticArray, "/flight", self._on_flight, latched(3))
            truth = self.inbox(Odometry, "/truth", truth_qos(len(roster.names)))
            self._inboxes.append((truth, self._on_truth))
        self.every(TICK / 2, self._judge, steady=True)
        self.every(2 * TICK, self._show, steady=True)

    def make_world(self) -> tuple[Airspace, Roster]:
        """The airspace, and the drones that are known beforehand; their goals may be NaN."""
        if bag := self.parameter("bag", "", "Take the airspace and drones from this recording."):
            from swarm.analysis.flight import open_flight

            with open_flight([Path(bag)]) as flight:
                return flight.airspace, flight.roster
        world = world_of(self)
        return (world.scenario, world.roster) if world else (open_airspace(self), Roster.of([], []))

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        return self.tower.statuses(time.monotonic())

    def _on_fleet(self, raw: bytes, _: int) -> None:
        self.tower.hear_fleet(raw)

    def _on_traffic(self, raw: bytes, when: int) -> None:
        self.tower.hear_traffic(raw, self.stamp_of(when), time.monotonic())

    def _on_truth(self, raw: bytes, _: int) -> None:
        self._truths, self._last_truth = self._truths + 1, time.monotonic()
        self.tower.hear_traffic(raw, 0, self._last_truth, truth=True)

    def _on_flight(self, raw: bytes) -> None:
        with suppress(MessageError):
            self._flight, self._last_truth = decode_flight(raw), time.monotonic()

    def _judge(self) -> None:
        for inbox, hear in self._inboxes:
            for when, _, raw in inbox.take():
                if len(raw) <= MAX_BYTES:
                    hear(raw, when)
                else:
                    self.tower.dropped["too large"] += 1
        now, flight = time.monotonic(), self._flight
        for violations in self.tower.judge(now):
            self._publish(violations)
        if self._acknowledge:
            self._acknowledge(self._truths)
        over = flight and flight.state == "finished" and not self._concluded
        if (
            flight
            and over
            and (self._truths >= flight.states or now - self._last_truth > LAST_CALL)
        ):
            self._conclude(flight)

    def _publish(self, violations: list[Violation]) -> None:
        for violation in violations:
            level = Level.ERROR if violation.kind == "collision" else Level.WARN
            drones = ",".join(violation.drones)
            values = {"kind": violation.kind, "drones": drones, "time": violation.time}
            status = Status(violation.kind, level, violation.message, values, drones)
            self._violate(encode_statuses(self.tower.stamp, [status]))
            if not self._result:
                self.get_logger().warning(violation.message)

    def _conclude(self, flight: FlightState) -> None:
        self._concluded = True
        self.tower.complete(flight.stamp)
        for violations in self.tower.judge(time.monotonic()):
            self._publish(violations)
        self._publish(self.tower.finish())
        self.alert()
        summary = self.tower.summary() | {"end_time": flight.stamp / SECOND} | flight.notes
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

    def _show(self) -> None:
        self._follow_goals()
        if self.count_subscribers("/markers"):
            self._draw(self._scene.draw())
        if self._result and not self._concluded and self._truths:
            counts = self.health()[0].values
            self._write({"time": self.tower.stamp / SECOND, **counts})

    def _follow_goals(self) -> None:
        """Subscriptions are costly, so a name that is only on /traffic needs a goal on offer."""
        for name in self.tower.rows.keys() - self._followed:
            if len(self._followed) >= len(self.tower.states) or not _NAMESPACE.fullmatch(name):
                continue
            if self.tower.described(name) or self.count_publishers(f"/{name}/goal"):
                self._followed.add(name)
                hear = partial(self.tower.hear_goal, name)
                self.reader(PoseStamped, f"/{name}/goal", hear, *ANY_PUBLISHER)

    def _write(self, content: dict[str, Any]) -> None:
        with replacing(Path(self._result)) as scratch:
            scratch.write_text(json.dumps(content))


def _rehearse(monitor: Monitor, states: Any) -> None:
    monitor.step(0.0, states)
    monitor.finish()


def main() -> None:
    """Run the monitor."""
    host.run(lambda: [MonitorNode()])


if __name__ == "__main__":
    main()

"""The container's health check: fails unless each of the drone's nodes reports, with no error."""

import os
import sys
import time

from diagnostic_msgs.msg import DiagnosticArray

from swarm.messages.status import Level, decode_statuses
from swarm.ros import host
from swarm.ros.node import SwarmNode, best_effort
from swarm.world.fleet import load_fleet

PATIENCE = 10.0  # s
SETTLE = 1.2  # s to listen on once every node has been heard; each reports once a second


class HealthCheckNode(SwarmNode):
    """Listens to /diagnostics, and ends the process with its verdict."""

    def __init__(self) -> None:
        super().__init__("health")
        fleet = load_fleet(os.environ.get("FLEET", "/etc/swarm/fleet.yaml"))
        self._drone = fleet.aircraft(os.environ.get("DRONE", "")).name
        self._silent = {"bridge", "pilot", "map", *(["relay"] if fleet.radio else [])}
        self._errors: dict[str, str] = {}
        self._deadline = time.monotonic() + PATIENCE
        self.reader(DiagnosticArray, "/diagnostics", self._on_diagnostics, best_effort(64))
        self.every(0.1, self._judge, steady=True)

    def _on_diagnostics(self, raw: bytes) -> None:
        for status in decode_statuses(raw)[1]:
            drone, _, node = status.name.partition(":")[0].partition("/")
            if drone == self._drone:
                self._silent.discard(node)
                if status.level >= Level.ERROR:
                    self._errors[status.name] = status.message
        if not self._silent:
            self._deadline = min(self._deadline, time.monotonic() + SETTLE)

    def _judge(self) -> None:
        if time.monotonic() > self._deadline and not self.done:
            self.done = True
            FINDINGS.extend(f"{node}: silent" for node in sorted(self._silent))
            FINDINGS.extend(f"{name}: {message}" for name, message in self._errors.items())


FINDINGS: list[str] = []
host.run(lambda: [HealthCheckNode()])
print("\n".join(FINDINGS) or "ok")
sys.exit(bool(FINDINGS))

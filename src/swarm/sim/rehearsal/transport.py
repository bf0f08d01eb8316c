"""Lets a `FleetClient` command a rehearsal, through its ground station and its radio."""

from collections import deque

from swarm.messages.status import encode_statuses
from swarm.radio.channels import DIAGNOSTICS, ORDERS
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.world.records import TICK, Array

REPORT_PERIOD = 0.5  # s between two diagnostics of an aircraft
BACKLOG = 4096  # messages


class RehearsalTransport:
    """The `Transport` whose `sleep` flies the rehearsal."""

    def __init__(self, flight: Rehearsal) -> None:
        self.flight, self._reported = flight, 0.0
        self._arrivals: deque[tuple[str, bytes]] = deque(maxlen=BACKLOG)
        flight.ground.tap = lambda topic, raw: self._arrivals.append((topic, raw))
        flight.watchers.append(self._report)

    def send(self, order: bytes) -> None:
        """See `Transport`."""
        self.flight.ground.publish(ORDERS, order)
        self._arrivals.append((ORDERS.topic, order))

    def receive(self) -> list[tuple[str, bytes]]:
        """See `Transport`."""
        return [self._arrivals.popleft() for _ in range(len(self._arrivals))]

    def now(self) -> int:
        """See `Transport`."""
        return self.flight.ground.stamp()

    def steady(self) -> float:
        """See `Transport`."""
        return self.flight.time

    def sleep(self, seconds: float) -> None:
        """See `Transport`."""
        self.flight.run(max(seconds, TICK))

    def _report(self, now: float, _: Array) -> None:
        """Publish each aircraft's diagnostics, as its nodes would."""
        if now - self._reported < REPORT_PERIOD:
            return
        self._reported = now
        for rig in self.flight.rigs.values():
            statuses = rig.pilot.diagnostics.statuses(rig.stamp()) if rig.pilot else []
            statuses += rig.bridge.diagnostics() if rig.bridge else []
            rig.publish(DIAGNOSTICS.topic, encode_statuses(rig.stamp(), statuses))

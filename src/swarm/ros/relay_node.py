"""Carries the fleet's topics between this computer's ROS graph and the radio."""

import select
import threading

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry, Path

from swarm.common.errors import InputError
from swarm.messages import protocol
from swarm.messages.cdr import SECOND
from swarm.messages.freshness import SIMULATED, Playback, outdated
from swarm.messages.status import Level, Status
from swarm.radio.channels import FLEET, GROUND, ORDERS, TRAFFIC, incoming, outgoing
from swarm.radio.key import read_key
from swarm.radio.relay import Relay
from swarm.radio.station import Instant
from swarm.radio.udp import Udp, steady
from swarm.ros import host
from swarm.ros.node import SwarmNode, best_effort, latched, reliable
from swarm.world.fleet import load_fleet
from swarm.world.records import TICK

MEETING = 3.0  # s after starting, within which a link that is not yet up is no error
BACKLOG = 256  # messages
PAUSE = 0.1  # of `safety.delay`; how long packets gather, so that one wake-up serves several

_KINDS = {
    kind.__name__: kind for kind in (DiagnosticArray, Odometry, Path, PoseStamped, TwistStamped)
}


class RelayNode(SwarmNode):
    """The relay of a drone, or of the ground station. A thread of its own waits on the radio."""

    def __init__(self) -> None:
        super().__init__("relay")
        file = self.parameter("fleet", "", "The fleet file.")
        self._name = name = self.parameter("drone", GROUND, f"A drone's name, or '{GROUND}'.")
        fleet = load_fleet(file)
        if name != GROUND:
            fleet.aircraft(name)
        if not fleet.radio:
            raise InputError(f"{file}: has no radio section, so there is nothing to relay over")
        key = read_key(fleet.radio.key_file)
        writers = {
            channel: self.writer(
                _KINDS[channel.kind],
                channel.topic,
                latched(10) if channel == FLEET else reliable(BACKLOG),
            )
            for channel in incoming(name)
        }
        self._link, self._lock = Udp(fleet.radio), threading.Lock()
        self._relay = Relay(
            name,
            fleet.names,
            key,
            fleet.safety,
            self._instant(),
            self._link.send,
            lambda channel, data: writers[channel](data),
        )
        self._outgoing = {channel.topic: channel for channel in outgoing(name, fleet.names)}
        for channel in self._outgoing.values():  # never latched: an old order must not recur
            qos = reliable(BACKLOG) if channel == ORDERS else best_effort(4 * BACKLOG)
            self.collect(_KINDS[channel.kind], channel.topic, qos)
        if name != GROUND:
            self.reader(Odometry, f"/{name}/broadcast", self._broadcast)
            report = self.writer(DiagnosticArray, f"/{name}/faults")
            self.every(0.5, lambda: report(self._faults()), steady=True)
        self._playback = Playback()
        self._checks: list[Status] = []
        self._patience = steady() + MEETING
        self._pause = min(PAUSE * fleet.safety.delay, TICK / 5)
        self.every(TICK, self._tick, steady=True)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def health(self) -> list[Status]:
        """The link, the peers' clocks, names and fleet files, and refused packets."""
        return [
            check._replace(name=f"{self._name}/relay: {check.name}", hardware_id=self._name)
            for check in self._checks
        ]

    def close(self) -> None:
        """Stop listening, and free the port."""
        self.done = True
        self._listener.join()
        self._link.close()

    def _instant(self) -> Instant:
        return Instant(steady(), self.now() / SECOND)

    def _faults(self) -> bytes:
        with self._lock:
            report = self._relay.health.report(steady())
        return protocol.encode(self.now(), report)

    def _broadcast(self, data: bytes) -> None:
        if outdated(data, self.now()):
            return
        with self._lock:
            self._forward()
            self._relay.broadcast(data, self._instant())

    def _beside_simulator(self) -> bool:
        """Whether the ground's traffic and goals may be a simulated or a replayed flight's."""
        return self._name == GROUND and self.count_publishers("/flight") > 0

    def _forward(self) -> None:
        """Give the relay the local messages that are to go with its next packet."""
        arrivals, now, simulated = self.arrivals(), self._instant(), self._beside_simulator()
        for when, topic, data in arrivals:
            if topic == TRAFFIC.topic:
                recorded = self._playback.witness(data, when)
            elif recorded := bool(cause := self._playback.refusal(data, when)):
                refusal = f"a message on {topic} was not sent: {cause}"
                self.get_logger().warning(refusal, throttle_duration_sec=5)
            if not recorded and (topic == ORDERS.topic or not simulated):
                self._relay.forward(self._outgoing[topic], data, now)

    def _tick(self) -> None:
        with self._lock:
            self._forward()
            self._relay.tick(now := self._instant())
            checks = self._relay.health.checks(now.steady, self._link.fault)
        if now.steady < self._patience and checks[0].level == Level.ERROR:
            checks[0] = checks[0]._replace(level=Level.WARN, message="looking for the fleet")
        elif checks[0].level != Level.ERROR:
            self._patience = 0.0
        if self._beside_simulator():
            cause = f"{SIMULATED}, so no goal or traffic is sent"
            checks = [*checks, Status("simulator", Level.ERROR, cause)]
        if checks != self._checks:
            self._checks = checks
            self.alert()

    def _listen(self) -> None:
        try:
            while not self.done:
                select.select([self._link], [], [], TICK)
                while not self.done and (data := self._link.receive()) is not None:
                    with self._lock:
                        self._relay.receive(data, self._instant())
                select.select([], [], [], self._pause)  # libfaketime breaks time.sleep
        finally:
            self.done = True  # a deaf relay ends, and is started again


def main() -> None:
    """Run the relay."""
    host.run(lambda: [RelayNode()])


if __name__ == "__main__":
    main()

"""The relay without ROS: serialized messages in and out on one side, datagrams on the other."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from swarm.messages import protocol
from swarm.messages.cdr import MessageError, nanoseconds
from swarm.messages.fleet import decode_descriptions
from swarm.messages.motion import decode_odometry
from swarm.radio.channels import FLEET, GROUND, LOST_PEERS, ORDERS, TRAFFIC, Channel
from swarm.radio.ground_witness import GroundWitness
from swarm.radio.health import RelayHealth, namesakes
from swarm.radio.station import Delivery, Instant, Station
from swarm.world.records import NOTICE, TICK, Phase
from swarm.world.schema import SafetyBounds

HORIZON = 2.0  # s; the greatest age of a message that is passed on, unless the link is slower
REMEMBERED = 4096  # messages from the radio, until the local graph hands them back


class Relay:
    """Joins a computer's ROS graph to the radio. Not thread-safe.

    `send` takes datagrams for the radio, and `publish` a message for the local graph.
    """

    def __init__(
        self,
        name: str,
        drones: Sequence[str],
        key: bytes,
        safety: SafetyBounds,
        now: Instant,
        send: Callable[[list[bytes]], None],
        publish: Callable[[Channel, bytes], None],
    ) -> None:
        self.station = Station(name, drones, key, max(HORIZON, 2 * safety.delay + 1), now)
        self.health = RelayHealth(self.station, safety.silence)
        self._send, self._publish, self._silence = send, publish, safety.silence
        # A pilot brakes `delay + NOTICE` after its last echo, and its peers expect that of it
        # `silence` after the last broadcast that they heard. An echo may run ahead by the rest.
        self._credit = safety.silence - safety.delay - NOTICE + TICK / 2
        self._unechoed: deque[tuple[float, bytes]] = deque(maxlen=round(safety.silence / TICK))
        self._from_radio: dict[int, int] = {}
        self._last_broadcast = -math.inf
        self._witness = GroundWitness(list(drones), safety.silence) if name == GROUND else None

    def broadcast(self, data: bytes, now: Instant) -> None:
        """Send the drone's own state at once. It is published here too, if it is being heard."""
        self.station.post(TRAFFIC, data, now)
        self._send(self.station.transmit(now))
        self._last_broadcast = now.steady
        self._unechoed.append((now.steady, data))
        self._echo(now.steady)

    def forward(self, channel: Channel, data: bytes, now: Instant) -> None:
        """Send a local message with the next packet, unless it came from the radio."""
        identity = _identity(data)
        if copies := self._from_radio.pop(identity, 0):
            if copies > 1:
                self._from_radio[identity] = copies - 1
        else:
            self.station.post(channel, data, now)

    def tick(self, now: Instant) -> None:
        """Call it on every control period: sends a packet if no broadcast has."""
        if self._witness and (lost := self._witness.message(nanoseconds(now.ros))):
            self.station.post(LOST_PEERS, lost, now)
        if now.steady - self._last_broadcast > 1.5 * TICK:
            self._send(self.station.transmit(now))

    def receive(self, datagram: bytes, now: Instant) -> None:
        """Take a datagram from the radio."""
        for delivery in self.station.receive(datagram, now):
            self._deliver(delivery)
        self._echo(now.steady)

    def _deliver(self, delivery: Delivery) -> None:
        identity = _identity(delivery[1])
        self._from_radio[identity] = self._from_radio.pop(identity, 0) + 1
        if len(self._from_radio) > REMEMBERED:
            del self._from_radio[next(iter(self._from_radio))]
        self._publish(*delivery)
        with suppress(MessageError):  # the pilot reports those
            self._take_note(*delivery)

    def _take_note(self, channel: Channel, data: bytes) -> None:
        if channel == TRAFFIC and self._witness:
            self._witness.hear(decode_odometry(data))
        elif channel == FLEET:
            for drone in decode_descriptions(data):
                self.station.quorum.note(drone.name, airborne=drone.phase != Phase.LANDED)
                for name in drone.grounded():
                    self.station.quorum.note_grounded(name)
        elif channel == ORDERS and (absent := protocol.decode(data, protocol.Order).absent):
            self.station.quorum.note(absent, airborne=False)

    def _echo(self, now: float) -> None:
        if not self._unechoed:
            return
        covered, newest = self.station.quorum.reached() + self._credit, None
        while self._unechoed and self._unechoed[0][0] <= covered:
            newest = self._unechoed.popleft()[1]
        if newest and self.station.name not in namesakes(self.station, now, self._silence):
            self._publish(TRAFFIC, newest)


def _identity(data: bytes) -> int:
    return hash(data[4:].rstrip(b"\0"))  # DDS pads a message, and says so in its first four bytes

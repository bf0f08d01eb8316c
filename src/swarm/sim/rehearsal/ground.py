"""The ground station of a rehearsal: a relay, and an operator's console behind it."""

from collections import deque
from collections.abc import Callable

from swarm.messages import protocol
from swarm.messages.cdr import SECOND, nanoseconds
from swarm.messages.motion import Pose, decode_odometry
from swarm.messages.protocol import Answer, Order
from swarm.onboard.orders import NO_ANSWER, PATIENCE, RECENT, REPEAT
from swarm.radio.channels import ANSWERS, GROUND, ORDERS, TRAFFIC, Channel
from swarm.radio.relay import Relay
from swarm.radio.station import Instant
from swarm.sim.rehearsal.rig import EPOCH, KEY, Site


class GroundStation:
    """Repeats each order until it is answered, as `swarm order` does."""

    def __init__(self, site: Site) -> None:
        self.pending: list[tuple[Order, float]] = []
        """The orders that are being repeated, and when each was given."""
        self.tap: Callable[[str, bytes], None] | None = None
        """Is given the topic and bytes of every message from the radio."""
        self.given: list[Order] = []
        self._site, self._sent = site, 0.0
        self._answers: dict[str, dict[str, str]] = {}
        self._later: dict[str, tuple[Order, ...]] = {}
        self._broadcasts: deque[bytes] = deque(maxlen=15 * len(site.fleet.names))
        self._relay = Relay(
            GROUND,
            site.fleet.names,
            KEY,
            site.fleet.safety,
            self._instant(),
            lambda datagrams: site.medium.send(GROUND, datagrams, site.time()),
            self._take,
        )

    def poses(self) -> dict[str, Pose]:
        """Where each drone that is heard says that it is."""
        motions, earliest = map(decode_odometry, self._broadcasts), self.stamp() - RECENT * SECOND
        return {name: pose for stamp, name, pose in motions if stamp > earliest}

    def give(self, order: Order, *later: Order) -> None:
        """Begin to send an order. Each `later` one follows once the one before is accepted."""
        self._later[order.id] = later
        order = order.model_copy(update={"given": EPOCH + self._site.time()})
        self.pending.append((order, self._site.time()))
        self.given.append(order)
        self._answers[order.id] = {}
        self.publish(ORDERS, protocol.encode(self.stamp(), order))

    def answers(self, order: Order) -> dict[str, str]:
        """Each drone's refusal so far, of this order or of a later one; empty is obedience."""
        while (later := self._later[order.id]) and later[0].id in self._answers:
            order = later[0]
        return {name: self._answers[order.id].get(name, NO_ANSWER) for name in order.drones}

    def publish(self, channel: Channel, raw: bytes) -> None:
        """Send a message to the fleet."""
        self._relay.forward(channel, raw, self._instant())

    def stamp(self) -> int:
        """Its ROS time, in ns."""
        return nanoseconds(EPOCH + self._site.time())

    def receive(self, datagram: bytes) -> None:
        """Take a datagram from the radio."""
        self._relay.receive(datagram, self._instant())

    def tick(self) -> None:
        """Run its 10 Hz timers."""
        now = self._site.time()
        for order, _ in self.pending[:]:
            if (later := self._later[order.id]) and not any(self.answers(order).values()):
                self.give(*later)
        self.pending = [
            (order, given)
            for order, given in self.pending
            if now - given < PATIENCE and len(self._answers[order.id]) < len(order.drones)
        ]
        if now - self._sent >= REPEAT:
            self._sent = now
            for order, _ in self.pending:
                self.publish(ORDERS, protocol.encode(self.stamp(), order))
        self._relay.tick(self._instant())

    def _take(self, channel: Channel, raw: bytes) -> None:
        if self.tap:
            self.tap(channel.topic, raw)
        if channel == TRAFFIC:
            self._broadcasts.append(raw)
        elif channel == ANSWERS and (answer := protocol.decode(raw, Answer)).order in self._answers:
            self._answers[answer.order][answer.drone] = answer.refusal

    def _instant(self) -> Instant:
        return Instant(self._site.time(), EPOCH + self._site.time())

"""A node's subscriptions to the fleet's topics, in real time or in lockstep."""

from collections.abc import Callable
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile

from swarm.messages.cdr import MessageError
from swarm.messages.fleet import describer
from swarm.messages.flight import Gate, decode_gate
from swarm.messages.motion import broadcaster
from swarm.ros.inbox import Hear, Sender
from swarm.ros.node import BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import seconds
from swarm.ros.plan import RADIO

LATENCY = 0.1  # s


class FleetLink:
    """In lockstep, `on_turn` is given each tick's stamp once all of that tick's messages have come.

    It returns False if the node cannot act yet.
    """

    def __init__(self, node: SwarmNode, on_turn: Callable[[int], bool]) -> None:
        self.lockstep = node.parameter("lockstep", False, "Tick when the simulator says to.")
        usual = 0.0 if self.lockstep else LATENCY
        self.latency = seconds(node, "latency", usual, "the most that ROS adds to a delay.")
        self._prefix = node.parameter("inbox", "/", "What comes before `traffic` and `fleet`.")
        self._node, self._on_turn = node, on_turn
        self._gate, self._received, self._turn = Gate(-1, 0), 0, -1

    def offered(self, depth: int = 10) -> QoSProfile:
        """For the node's publishers. In lockstep none may be missed, even during discovery."""
        return latched(BACKLOG) if self.lockstep else reliable(depth)

    def join(self, on_traffic: Hear, on_fleet: Hear) -> None:
        """Hear the fleet's broadcasts and descriptions."""
        self.subscribe(Odometry, "traffic", on_traffic, broadcaster)
        self.subscribe(DiagnosticArray, "fleet", on_fleet, describer)
        if self.lockstep:
            self._node.reader(DiagnosticArray, "gate", self._on_gate, latched())

    def subscribe(self, kind: type, topic: str, hear: Hear, sender: Sender | None = None) -> None:
        """Hear one of the link's topics."""

        def count(raw: bytes) -> None:
            hear(raw, max(self._turn, 0))
            self._received += 1
            self.try_turn()

        if self.lockstep:
            self._node.reader(kind, self._prefix + topic, count, latched(BACKLOG))
        else:  # what a simulated radio lets through must not be lost a second time
            qos = reliable(BACKLOG) if self._prefix == RADIO else best_effort(BACKLOG)
            self._node.listen_together(kind, self._prefix + topic, hear, qos, sender)

    def try_turn(self) -> None:
        """Take this tick's turn if every message that the gate counts has come."""
        stamp, messages = self._gate
        if stamp > self._turn and self._received >= messages and self._on_turn(stamp):
            self._turn = stamp

    def _on_gate(self, raw: bytes) -> None:
        with suppress(MessageError):
            self._gate = decode_gate(raw)
        self.try_turn()

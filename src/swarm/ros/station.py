"""What pilots and a formation's leader share: they hear the fleet, and act once a tick."""

from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile

from swarm.messages.cdr import MessageError
from swarm.messages.fleet import describer
from swarm.messages.flight import Gate, decode_gate
from swarm.messages.motion import broadcaster
from swarm.onboard.listener import Listener
from swarm.ros.inbox import Hear, Sender
from swarm.ros.node import BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import seconds
from swarm.ros.plan import RADIO

LATENCY = 0.1  # s


class StationNode(SwarmNode):
    """In lockstep it has no timer: `take_turn` is called when the simulator's gate opens."""

    def __init__(self, name: str, namespace: str | None) -> None:
        super().__init__(name, namespace)
        self.lockstep = self.parameter("lockstep", False, "Tick when the simulator says to.")
        usual = 0.0 if self.lockstep else LATENCY
        self.latency = seconds(self, "latency", usual, "the most that ROS adds to a delay.")
        self._prefix = self.parameter("inbox", "/", "What comes before `traffic` and `fleet`.")
        self._gate, self._heard, self._turn = Gate(-1, 0), 0, -1

    def take_turn(self, stamp: int) -> bool:
        """In lockstep, act on the tick of that stamp. False if it cannot yet."""
        raise NotImplementedError

    def offered(self, depth: int = 10) -> QoSProfile:
        """For its publishers. In lockstep none may be missed, even before discovery has ended."""
        return latched(BACKLOG) if self.lockstep else reliable(depth)

    def join(self, listener: Listener) -> None:
        """Hear the fleet's broadcasts and descriptions."""
        self.tune(Odometry, "traffic", listener.hear_traffic, broadcaster)
        self.tune(DiagnosticArray, "fleet", listener.hear_fleet, describer)
        if self.lockstep:
            self.reader(DiagnosticArray, "gate", self._on_gate, latched())

    def tune(self, kind: type, topic: str, hear: Hear, sender: Sender | None = None) -> None:
        """Hear one of the link's topics."""

        def count(raw: bytes) -> None:
            hear(raw, max(self._turn, 0))
            self._heard += 1
            self.try_gate()

        if self.lockstep:
            self.reader(kind, self._prefix + topic, count, latched(BACKLOG))
        else:  # what a simulated radio lets through must not be lost a second time
            qos = reliable(BACKLOG) if self._prefix == RADIO else best_effort(BACKLOG)
            self.listen_together(kind, self._prefix + topic, hear, qos, sender)

    def try_gate(self) -> None:
        """Take this tick's turn if every message that the gate counts has come."""
        stamp, messages = self._gate
        if stamp > self._turn and self._heard >= messages and self.take_turn(stamp):
            self._turn = stamp

    def _on_gate(self, raw: bytes) -> None:
        with suppress(MessageError):
            self._gate = decode_gate(raw)
        self.try_gate()

"""What every node here shares: described parameters, messages as bytes, and diagnostics."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from swarm.errors import InputError
from swarm.messages.status import Level, Status, encode_statuses

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

BACKLOG = 4096  # messages that may wait while the process is busy

T = TypeVar("T", bool, int, float, str)

Send = Callable[[Any], None]


def reliable(depth: int = 10) -> QoSProfile:
    """For publishers: reliable and best-effort subscribers both hear it."""
    return QoSProfile(depth=depth)


def best_effort(depth: int = 10) -> QoSProfile:
    """For subscribers: it hears reliable and best-effort publishers."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def latched(depth: int = 1) -> QoSProfile:
    """Reliable, and a subscriber that comes late is still sent the last `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


ANY_PUBLISHER = (latched(), reliable(), best_effort())
"""No single subscription gets the best of every publisher. These do, with repeats."""


_SHARED: dict[tuple[Any, str], list[Callable[[bytes], None]]] = {}


def _hand_out(callbacks: list[Callable[[bytes], None]], raw: bytes) -> None:
    for callback in callbacks:
        callback(raw)


class SwarmNode(Node):
    """A node whose `health` goes to /diagnostics each second. Setting `done` ends its process."""

    def __init__(self, name: str, namespace: str | None = None) -> None:
        super().__init__(name, namespace=namespace)
        self.done = False
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._levels: dict[str, int] = {}
        self._diagnose = self.writer(DiagnosticArray, "/diagnostics", reliable())
        self.every(1.0, self.alert, steady=True)

    def health(self) -> list[Status]:
        """The node's diagnostics."""
        return []

    def close(self) -> None:
        """Let go of files and threads. It is called once, however the process ends."""

    def busy(self) -> bool:
        """Whether it wants a moment more, although its process was told to stop."""
        return False

    def now(self) -> int:
        """The time in ns, which is the simulator's under `use_sim_time`."""
        return int(self.get_clock().now().nanoseconds)

    def parameter(self, name: str, default: T, description: str) -> T:
        """Declare a parameter that is read once, at the start, and return its value."""
        about = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
        value: Any = self.declare_parameter(name, default, about).value
        if isinstance(default, float) and type(value) is int:
            value = float(value)
        if type(value) is not type(default):
            kind = type(default).__name__
            raise InputError(f"parameter {name}: expected a value of type {kind}, not {value!r}")
        return value

    def writer(self, kind: type, topic: str, qos: QoSProfile | None = None) -> Send:
        """A function that publishes a message, or its bytes."""
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self.create_publisher(kind, topic, qos or reliable(), event_callbacks=quiet).publish

    def reader(
        self, kind: type, topic: str, callback: Callable[[bytes], None], *qos: QoSProfile
    ) -> None:
        """Call `callback` with each message's bytes, through one subscription for each `qos`."""
        for profile in qos or (best_effort(),):
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            self.create_subscription(
                kind, topic, callback, profile, raw=True, event_callbacks=quiet
            )

    def shared_reader(
        self, kind: type, topic: str, callback: Callable[[bytes], None], qos: QoSProfile
    ) -> None:
        """As `reader`, but the nodes of one process share one subscription to the topic."""
        key = (self.context, self.resolve_topic_name(topic))
        if key not in _SHARED:
            self.reader(kind, topic, partial(_hand_out, _SHARED.setdefault(key, [])), qos)
        _SHARED[key].append(callback)

    def every(self, period: float, callback: Callable[[], None], steady: bool = False) -> Any:
        """Start a timer on the node's clock or, with `steady`, on one that never stops or jumps."""
        return self.create_timer(period, callback, clock=self._steady if steady else None)

    def alert(self) -> None:
        """Publish the diagnostics now, and log each error as it begins."""
        statuses = self.health()
        for status in statuses:
            if status.level == Level.ERROR != self._levels.get(status.name):
                self.get_logger().error(f"{status.name}: {status.message}")
            self._levels[status.name] = status.level
        if statuses:
            self._diagnose(encode_statuses(self.now(), statuses))

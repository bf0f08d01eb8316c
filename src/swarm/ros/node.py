"""The base of every node: described parameters, serialized messages, timers and diagnostics."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.timer import Timer

from swarm.common.errors import InputError
from swarm.messages.cdr import USUAL_FRAME, name_shared_frame
from swarm.messages.status import Level, Status, encode_statuses
from swarm.ros.inbox import MAX_BYTES, Arrival, BudgetedReader, Hear, Inbox, PolledGroup, Sender
from swarm.ros.network import exposed_sockets, require_confined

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
"""Together these hear any publisher as well as it allows. A message may come through several."""


_CONFINED: WeakSet[Any] = WeakSet()  # the contexts whose sockets have been checked
_SHARED: dict[tuple[Any, str], BudgetedReader] = {}  # by context and topic


class SwarmNode(Node):
    """A node whose `health` goes to /diagnostics each second. Setting `done` ends its process."""

    def __init__(self, name: str, namespace: str | None = None) -> None:
        exposed = exposed_sockets()
        super().__init__(name, namespace=namespace)
        if self.context not in _CONFINED:  # DDS opens its sockets with a context's first node
            require_confined(exposed)
            _CONFINED.add(self.context)
        frame = self.parameter("frame", USUAL_FRAME, "The name of the shared frame, which is ENU.")
        name_shared_frame(frame or USUAL_FRAME)
        self._polled = PolledGroup()
        self._collected: list[Inbox] = []
        self._listened: list[BudgetedReader] = []
        self._simulated = self.get_parameter("use_sim_time").value is True
        self.done = False
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._levels: dict[str, int] = {}
        self._diagnose = self.writer(DiagnosticArray, "/diagnostics", reliable())
        self.every(1.0, self.alert, steady=True)

    def health(self) -> list[Status]:
        """The node's diagnostics."""
        return []

    def close(self) -> None:
        """Close files and end threads. It is called once, however the process ends."""

    def now(self) -> int:
        """The time in ns, which is the simulator's under `use_sim_time`."""
        return int(self.get_clock().now().nanoseconds) if self._simulated else time.time_ns()

    def stamp_of(self, arrival: int) -> int:
        """A message's time of arrival on the node's clock. On simulated time, that is now."""
        return self.now() if self._simulated else arrival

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
            self._subscribe(kind, topic, callback, profile)

    def inbox(self, kind: type, topic: str, qos: QoSProfile) -> Inbox:
        """A subscription whose messages wait until they are taken."""
        return Inbox(self._subscribe(kind, topic, lambda _: None, qos, callback_group=self._polled))

    def collect(self, kind: type, topic: str, qos: QoSProfile) -> None:
        """Keep a topic's messages for `arrivals`."""
        self._collected.append(self.inbox(kind, topic, qos))

    def arrivals(self) -> list[Arrival]:
        """All that was collected since the last call, oldest first."""
        found = (arrival for inbox in self._collected for arrival in inbox.take())
        return sorted(found, key=lambda arrival: arrival.time)

    def listen(
        self, kind: type, topic: str, hear: Hear, *qos: QoSProfile, max_bytes: int = MAX_BYTES
    ) -> None:
        """As `reader`, but messages wait for `catch_up`, which gives each topic a time budget."""
        for profile in qos or (best_effort(),):
            self._listened.append(BudgetedReader(self.inbox(kind, topic, profile), max_bytes, None))
            self._listened[-1].callbacks.append(hear)

    def listen_together(
        self, kind: type, topic: str, hear: Hear, qos: QoSProfile, sender: Sender | None
    ) -> None:
        """As `listen`, to a topic of many senders. A process's nodes share one subscription."""
        key = (self.context, self.resolve_topic_name(topic))
        if key not in _SHARED:
            _SHARED[key] = BudgetedReader(self.inbox(kind, topic, qos), MAX_BYTES, sender)
        self._listened.append(_SHARED[key])
        _SHARED[key].callbacks.append(hear)

    def catch_up(self) -> None:
        """Pass the waiting messages of `listen` and `listen_together` to their callbacks."""
        now = self.now() if self._simulated else None
        for reader in self._listened:
            reader.read(now)

    def unread(self) -> Counter[str]:
        """How many messages `catch_up` has dropped, by cause."""
        return sum((reader.dropped for reader in self._listened), Counter())

    def every(self, period: float, callback: Callable[[], None], steady: bool = False) -> Timer:
        """Start a timer. It runs on steady time if `steady`, or without `use_sim_time`."""
        clock = self.get_clock() if self._simulated and not steady else self._steady
        return self.create_timer(period, callback, clock=clock)

    def alert(self) -> None:
        """Publish the diagnostics now, and log each error as it begins."""
        statuses = self.health()
        for status in statuses:
            if status.level == Level.ERROR != self._levels.get(status.name):
                self.get_logger().error(f"{status.name}: {status.message}")
            self._levels[status.name] = status.level
        if statuses:
            self._diagnose(encode_statuses(self.now(), statuses))

    def _subscribe(
        self, kind: type, topic: str, callback: Any, qos: QoSProfile, **options: Any
    ) -> Subscription:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(
            kind, topic, callback, qos, raw=True, event_callbacks=quiet, **options
        )

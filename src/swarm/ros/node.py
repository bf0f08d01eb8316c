"""What every node here shares: described parameters, messages as bytes, and diagnostics."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from swarm.common.errors import InputError
from swarm.messages.cdr import nanoseconds
from swarm.messages.status import Level, Status, encode_statuses
from swarm.ros.inbox import MAX_BYTES, Arrival, BudgetedReader, Hear, Inbox, Sender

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


_RATIONS: dict[tuple[Any, str], BudgetedReader] = {}  # those that the nodes of a process share


class SwarmNode(Node):
    """A node whose `health` goes to /diagnostics each second. Setting `done` ends its process."""

    def __init__(self, name: str, namespace: str | None = None) -> None:
        self._unwatched: set[Any] = set()
        self._self_timed = False
        self._collected: list[Inbox] = []
        self._rations: list[BudgetedReader] = []
        super().__init__(name, namespace=namespace)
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
        """Let go of files and threads. It is called once, however the process ends."""

    def now(self) -> int:
        """The time in ns, which is the simulator's under `use_sim_time`."""
        return int(self.get_clock().now().nanoseconds) if self._simulated else time.time_ns()

    def stamp_of(self, arrival: int) -> int:
        """The time on its clock at which a message came, as near as it can tell."""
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
        self._unwatched.add(subscription := self._subscribe(kind, topic, lambda _: None, qos))
        return Inbox(subscription)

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
        """As `reader`, but messages wait for `catch_up`, and no flood of them can hold it up."""
        for profile in qos or (best_effort(),):
            self._rations.append(BudgetedReader(self.inbox(kind, topic, profile), max_bytes, None))
            self._rations[-1].hearers.append(hear)

    def listen_together(
        self, kind: type, topic: str, hear: Hear, qos: QoSProfile, sender: Sender | None
    ) -> None:
        """As `listen`, to a topic of many senders. A process's nodes share one subscription."""
        key = (self.context, self.resolve_topic_name(topic))
        if key not in _RATIONS:
            _RATIONS[key] = BudgetedReader(self.inbox(kind, topic, qos), MAX_BYTES, sender)
        self._rations.append(_RATIONS[key])
        _RATIONS[key].hearers.append(hear)

    def catch_up(self) -> None:
        """Hand out what has come on the topics that it listens to."""
        now = self.now() if self._simulated else None
        for ration in self._rations:
            ration.read(now)

    def unread(self) -> Counter[str]:
        """How many of the messages that it listens for were dropped, by cause."""
        return sum((ration.dropped for ration in self._rations), Counter())

    @property
    def subscriptions(self) -> Iterator[Any]:
        """Those that an executor is to wait on."""
        return (each for each in super().subscriptions if each not in self._unwatched)

    @property
    def timers(self) -> Iterator[Any]:
        """Those that an executor is to fire."""
        return iter(()) if self._self_timed else super().timers

    def own_timers(self) -> Iterator[Any]:
        """Its timers, which the caller fires from now on; none on a simulator's clock."""
        self._self_timed = not self._simulated
        return super().timers if self._self_timed else iter(())

    def every(self, period: float, callback: Callable[[], None], steady: bool = False) -> Any:
        """Start a timer. It follows a simulator's clock unless `steady`, and never the date's."""

        def fire() -> None:
            # The events executor can call a timer twice at once, which uses up its next turn.
            # Only a simulator's clock gets that turn back: it waits, and on a clock that runs on,
            # each reset would bring more such calls.
            if (timer.time_until_next_call() or 0) <= longest:
                callback()
            elif clock is not self._steady:
                timer.reset()

        longest = nanoseconds(period)
        clock = self.get_clock() if self._simulated and not steady else self._steady
        timer = self.create_timer(period, fire, clock=clock)
        return timer

    def alert(self) -> None:
        """Publish the diagnostics now, and log each error as it begins."""
        statuses = self.health()
        for status in statuses:
            if status.level == Level.ERROR != self._levels.get(status.name):
                self.get_logger().error(f"{status.name}: {status.message}")
            self._levels[status.name] = status.level
        if statuses:
            self._diagnose(encode_statuses(self.now(), statuses))

    def _subscribe(self, kind: type, topic: str, callback: Any, qos: QoSProfile) -> Any:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self.create_subscription(kind, topic, callback, qos, raw=True, event_callbacks=quiet)

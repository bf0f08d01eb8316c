"""Which topics a bag holds, and how their messages reach it. The nodes say when a bag is open."""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import nav_msgs.msg
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import MultiDOFJointState, PointCloud2

from swarm.common.errors import InputError
from swarm.messages.cdr import SECOND
from swarm.ros.bag_writer import BagWriter
from swarm.ros.inbox import Arrival, Inbox
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.simulation.truth_publisher import TFMessage, truth_qos

PRELUDE = 3 * SECOND  # a bag begins with the messages of this long before it was opened
REMEMBERED = 2 * BACKLOG  # messages of a topic, by which one that comes twice is known


class Delivery(NamedTuple):
    """How a topic is received: through one subscription for each `qos`."""

    qos: tuple[QoSProfile, ...]
    latched: bool = False
    """Whether its newest message stays true, so that every bag needs it and a player latches it."""


class RecordedTopic(NamedTuple):
    """A topic, with `{}` for a drone's name, and how each recorder receives it, if at all."""

    name: str
    kind: type
    whole_run: Delivery | None
    aircraft: Delivery | None


def recorded_topics(drones: int = 1, lockstep: bool = False) -> list[RecordedTopic]:
    """The topics of a bag. An aircraft's streams are best effort, so that no publisher waits."""
    lossy, history = Delivery((best_effort(BACKLOG),)), Delivery((latched(BACKLOG),))
    stream = Delivery(((latched if lockstep else reliable)(BACKLOG), *lossy.qos))
    state, newest = Delivery(history.qos, True), Delivery((latched(10),), True)
    table = [
        ("/{}/brief", DiagnosticArray, state, newest),
        ("/{}/map", OccupancyGrid, Delivery(ANY_PUBLISHER, True), newest),
        ("/{}/map_3d", PointCloud2, None, newest),
        ("/{}/goal", PoseStamped, Delivery(ANY_PUBLISHER, True), lossy),
        ("/{}/goal_3d", PoseStamped, Delivery(ANY_PUBLISHER, True), lossy),
        ("/{}/path", nav_msgs.msg.Path, Delivery(ANY_PUBLISHER, True), lossy),
        ("/{}/odom", Odometry, stream, lossy),
        ("/{}/cmd_vel", TwistStamped, stream, lossy),
        ("/{}/decision", DiagnosticArray, history, lossy),
        ("/{}/autopilot", DiagnosticArray, None, lossy),
        ("/{}/mission", DiagnosticArray, None, newest),
        ("/{}/request", DiagnosticArray, None, lossy),
        ("/{}/faults", DiagnosticArray, None, lossy),
        ("/orders", DiagnosticArray, None, lossy),
        ("/answers", DiagnosticArray, None, lossy),
        ("/diagnostics", DiagnosticArray, lossy, lossy),
        ("/fleet", DiagnosticArray, Delivery(history.qos + lossy.qos, True), lossy),
        ("/aircraft", DiagnosticArray, lossy, lossy),
        ("/traffic", Odometry, stream, lossy),
        ("/reference", MultiDOFJointState, stream, None),
        ("/violations", DiagnosticArray, state, None),
        ("/flight", DiagnosticArray, state, None),
        ("/truth", Odometry, Delivery((truth_qos(drones),), True), None),
        ("/clock", Clock, lossy, None),
        ("/tf", TFMessage, lossy if TFMessage else None, None),
    ]
    return [RecordedTopic(*row) for row in table]


class MergedInboxes:
    """The subscriptions to one topic, as one stream without repeats."""

    def __init__(self, inboxes: list[Inbox]) -> None:
        self._inboxes = inboxes
        self._copies: OrderedDict[int, list[int]] = OrderedDict()

    def take(self) -> Iterator[Arrival]:
        """Each waiting message, from the first subscription that brings it."""
        for index, inbox in enumerate(self._inboxes):
            for arrival in inbox.take():
                if len(self._inboxes) == 1 or self._is_first(index, arrival.raw):
                    yield arrival

    def _is_first(self, index: int, raw: bytes) -> bool:
        counts = self._copies.setdefault(hash(raw), [0] * len(self._inboxes))
        counts[index] += 1
        if len(self._copies) > REMEMBERED:
            self._copies.popitem(last=False)
        return sum(count >= counts[index] for count in counts) == 1


class Recorder:
    """Writes messages to the open bag. A disk that fails ends that bag, and sets `failure`."""

    def __init__(self, node: SwarmNode) -> None:
        self.bag: BagWriter | None = None
        self.failure = ""
        self._node = node
        self._sources: list[MergedInboxes] = []
        self._topics: dict[str, tuple[str, bool]] = {}  # each one's type, and whether it is latched
        self._prelude: deque[Arrival] = deque(maxlen=4 * BACKLOG)
        self._newest: dict[str, bytes] = {}  # of each latched topic

    def subscribe(self, topic: str, kind: type, delivery: Delivery | None) -> None:
        """Add a topic, unless it is there already or has no `delivery`."""
        if not delivery or topic in self._topics:
            return
        self._sources.append(
            MergedInboxes([self._node.inbox(kind, topic, q) for q in delivery.qos])
        )
        type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self._topics[topic] = type_name, delivery.latched
        if self.bag:
            with self._writing():
                self.bag.add_topic(topic, *self._topics[topic])

    def take(self) -> list[Arrival]:
        """The waiting messages of every topic, oldest first. Pass each to `write`."""
        arrivals = (arrival for source in self._sources for arrival in source.take())
        return sorted(arrivals, key=lambda arrival: arrival.time)

    def write(self, arrival: Arrival) -> None:
        """Add a message to the bag or, while none is open, to the prelude of the next."""
        when, topic, raw = arrival
        if is_latched := self._topics[topic][1]:
            self._newest[topic] = raw
        if self.bag:
            try:
                self.bag.write(topic, raw, when)
            except OSError as error:
                self._fail(error)
        elif not is_latched:
            self._prelude.append(arrival)
            while when - self._prelude[0].time > PRELUDE:
                self._prelude.popleft()

    def open(self, choose_folder: Callable[[], Path], now: int) -> None:
        """Start a bag with each latched topic's newest message, and then the prelude."""
        self.failure = ""
        with self._writing():
            self.bag = bag = BagWriter(choose_folder())
            for topic, about in self._topics.items():
                bag.add_topic(topic, *about)
            for topic, raw in self._newest.items():
                bag.write(topic, raw, self._prelude[0].time if self._prelude else now)
            while self._prelude:
                when, topic, raw = self._prelude.popleft()
                bag.write(topic, raw, when)

    def flush(self) -> None:
        """Put the open bag on the disk."""
        if self.bag:
            with self._writing():
                self.bag.flush()

    def close(self) -> None:
        """Finish the open bag."""
        if self.bag:
            with self._writing():
                self.bag.close()
        self.bag = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, InputError) as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.failure = str(error)
        if self.bag:
            self.failure = f"{self.bag.path}: recording stopped: {error}"
            self.bag.abandon()
            self.bag = None

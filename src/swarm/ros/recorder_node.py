"""The recorder node: writes all that is needed to audit and replay a flight to a bag."""

import time
from collections import OrderedDict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import MultiDOFJointState

from swarm.errors import InputError
from swarm.messages.status import Level, Status
from swarm.ros import host
from swarm.ros.bag_writer import BagWriter
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.stage import TFMessage, truth_qos

FLUSH_PERIOD = 0.5  # s
QUIET = 0.15  # s without a message, after which a recorder that was told to stop has them all
REMEMBERED = 1024  # messages of a topic, by which one that comes twice is known


class Channel(NamedTuple):
    """A topic to record, through one subscription for each `qos`."""

    topic: str
    kind: Any
    qos: tuple[Any, ...]
    latched: bool = False

    @property
    def type_name(self) -> str:
        """Such as `nav_msgs/msg/Odometry`."""
        return f"{self.kind.__module__.partition('.')[0]}/msg/{self.kind.__name__}"


def channels(drones: list[str], lockstep: bool = False) -> list[Channel]:
    """The fleet's topics, and those of `drones`."""
    stream = ((latched if lockstep else reliable)(BACKLOG), best_effort(BACKLOG))
    kept = (latched(BACKLOG),)
    own = [
        Channel("brief", DiagnosticArray, kept, latched=True),
        Channel("goal", PoseStamped, ANY_PUBLISHER, latched=True),
        Channel("map", OccupancyGrid, ANY_PUBLISHER, latched=True),
        Channel("odom", Odometry, stream),
        Channel("cmd_vel", TwistStamped, stream),
        Channel("decision", DiagnosticArray, kept),
    ]
    return [
        *(entry._replace(topic=f"/{name}/{entry.topic}") for name in drones for entry in own),
        *([Channel("/tf", TFMessage, stream[1:])] if TFMessage else []),
        Channel("/clock", Clock, stream[1:]),
        Channel("/diagnostics", DiagnosticArray, stream[1:]),
        Channel("/violations", DiagnosticArray, kept, latched=True),
        Channel("/flight", DiagnosticArray, kept, latched=True),
        Channel("/fleet", DiagnosticArray, (*kept, stream[1]), latched=True),
        Channel("/reference", MultiDOFJointState, stream),
        Channel("/traffic", Odometry, stream),
        Channel("/truth", Odometry, (truth_qos(len(drones)),), latched=True),
    ]


class RecorderNode(SwarmNode):
    """Records from its start to its end. A subclass may `open` and `close` bags as it likes."""

    def __init__(self, namespace: str | None = None) -> None:
        super().__init__("recorder", namespace)
        self.bag: BagWriter | None = None
        self._channels = self.make_channels()
        self._latest: dict[str, bytes] = {}  # of each latched topic, for a bag that opens later
        self._failure, self._last_message = "", 0.0
        self.begin()
        for channel in self._channels:
            if channel.topic != "/truth":
                self._subscribe(channel)
        self._finding = self.every(0.1, self._join, steady=True)
        self.every(FLUSH_PERIOD, self.flush, steady=True)

    def make_channels(self) -> list[Channel]:
        """What to record."""
        drones = self.parameter("drones", "", "The drones whose topics to record, between commas.")
        lockstep = self.parameter("lockstep", False, "Whether the flight is in lockstep.")
        return channels(drones.replace(",", " ").split(), lockstep)

    def begin(self) -> None:
        """Open the first bag."""
        if not (folder := self.parameter("bag", "", "The rosbag2 folder to make.")):
            raise InputError("parameter bag: name the folder to record to")
        self.open(Path(folder))

    def open(self, folder: Path) -> None:
        """Record to a new bag, which starts with the last message of each latched topic."""
        self.close()
        self.bag, self._failure = BagWriter(folder), ""
        for channel in self._channels:
            self.bag.add_topic(channel.topic, channel.type_name, channel.latched)
        for topic, raw in self._latest.items():
            self._attempt(BagWriter.write, topic, raw, time.time_ns())

    def flush(self) -> None:
        """Put what has come on the disk."""
        self._attempt(BagWriter.flush)

    def close(self) -> None:
        """Finish the bag, if one is open."""
        self._attempt(BagWriter.close)
        self.bag = None

    def busy(self) -> bool:
        """See `SwarmNode`."""
        return time.monotonic() - self._last_message < QUIET

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        if self._failure:
            return [Status("recorder", Level.ERROR, self._failure, {}, "recorder")]
        values = {"bag": self.bag.path.parent.name, "bytes": self.bag.size} if self.bag else {}
        return [
            Status("recorder", Level.OK, "recording" if self.bag else "idle", values, "recorder")
        ]

    def fail(self, error: OSError) -> None:
        """Give up on a bag that cannot be written. What is on the disk stays readable."""
        self._failure = f"recording stopped: {self.bag and self.bag.path}: {error.strerror}"
        self.bag = None
        self.alert()

    def _subscribe(self, channel: Channel) -> None:
        copies: OrderedDict[int, list[int]] = OrderedDict()
        for way, qos in enumerate(channel.qos):
            self.reader(channel.kind, channel.topic, partial(self._on, channel, copies, way), qos)

    def _join(self) -> None:
        """Subscribe to /truth, which the simulator awaits, once every drone has been found."""
        flown = (c.topic for c in self._channels if c.topic.endswith(("/odom", "/cmd_vel")))
        if all(map(self.count_publishers, flown)):
            self._finding.cancel()
            for channel in self._channels:
                if channel.topic == "/truth":
                    self._subscribe(channel)

    def _on(self, channel: Channel, copies: OrderedDict, way: int, raw: bytes) -> None:
        if len(channel.qos) > 1:  # write it for the first subscription that brings it
            counts = copies.setdefault(hash(raw), [0] * len(channel.qos))
            counts[way] += 1
            if len(copies) > REMEMBERED:
                copies.popitem(last=False)
            if sum(count >= counts[way] for count in counts) > 1:
                return
        if channel.latched:
            self._latest[channel.topic] = raw
        self._last_message = time.monotonic()
        self._attempt(BagWriter.write, channel.topic, raw, time.time_ns())

    def _attempt(self, action: Any, *arguments: Any) -> None:
        try:
            if self.bag:
                action(self.bag, *arguments)
        except OSError as error:
            self.fail(error)


def main() -> None:
    """Run the recorder."""
    host.run(lambda: [RecorderNode()])


if __name__ == "__main__":
    main()

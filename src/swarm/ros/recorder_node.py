"""The recorder node: writes all that is needed to audit and replay a flight to a bag."""

import re
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import MultiDOFJointState

from swarm.common.errors import InputError
from swarm.messages.status import Level, Status
from swarm.ros import host
from swarm.ros.bag_writer import BagWriter
from swarm.ros.inbox import Arrival, Inbox
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import names_in
from swarm.ros.plan import MAX_DRONES
from swarm.ros.simulation.truth_publisher import TFMessage, acknowledger, truth_qos
from swarm.world.records import TICK

FLUSH_PERIOD = 0.5  # s
REMEMBERED = 2 * BACKLOG  # messages of a topic, by which one that comes twice is known

_BRIEF = re.compile(r"/(.+)/brief")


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


def fleet_channels(drones: int, stream: tuple[Any, ...]) -> list[Channel]:
    """The topics that belong to no one drone."""
    kept = (latched(BACKLOG),)
    return [
        *([Channel("/tf", TFMessage, stream[1:])] if TFMessage else []),
        Channel("/clock", Clock, stream[1:]),
        Channel("/diagnostics", DiagnosticArray, stream[1:]),
        Channel("/violations", DiagnosticArray, kept, latched=True),
        Channel("/flight", DiagnosticArray, kept, latched=True),
        Channel("/fleet", DiagnosticArray, (*kept, stream[1]), latched=True),
        Channel("/reference", MultiDOFJointState, stream),
        Channel("/traffic", Odometry, stream),
        Channel("/truth", Odometry, (truth_qos(drones),), latched=True),
    ]


def drone_channels(name: str, stream: tuple[Any, ...]) -> list[Channel]:
    """The topics of one drone."""
    kept = (latched(BACKLOG),)
    return [
        Channel(f"/{name}/brief", DiagnosticArray, kept, latched=True),
        Channel(f"/{name}/goal", PoseStamped, ANY_PUBLISHER, latched=True),
        Channel(f"/{name}/map", OccupancyGrid, ANY_PUBLISHER, latched=True),
        Channel(f"/{name}/odom", Odometry, stream),
        Channel(f"/{name}/cmd_vel", TwistStamped, stream),
        Channel(f"/{name}/decision", DiagnosticArray, kept),
    ]


class Tap:
    """The subscriptions to one topic, as one stream."""

    def __init__(self, inboxes: list[Inbox]) -> None:
        self._inboxes = inboxes
        self._copies: OrderedDict[int, list[int]] = OrderedDict()

    def take(self) -> Iterator[Arrival]:
        """Each message that has come, from the first subscription that brings it."""
        for way, inbox in enumerate(self._inboxes):
            for arrival in inbox.take():
                if len(self._inboxes) == 1 or self._first(way, arrival.raw):
                    yield arrival

    def _first(self, way: int, raw: bytes) -> bool:
        counts = self._copies.setdefault(hash(raw), [0] * len(self._inboxes))
        counts[way] += 1
        if len(self._copies) > REMEMBERED:
            self._copies.popitem(last=False)
        return sum(count >= counts[way] for count in counts) == 1


class RecorderNode(SwarmNode):
    """Records from its start to its end. A bag that cannot be written ends it, with an error."""

    def __init__(self) -> None:
        super().__init__("recorder")
        if not (folder := self.parameter("bag", "", "The rosbag2 folder to make.")):
            raise InputError("parameter bag: name the folder to record to")
        self._listed = names_in(self, "drones", "Those to record; by default, each with a pilot")
        lockstep = self.parameter("lockstep", False, "Whether the flight is in lockstep.")
        self._stream = ((latched if lockstep else reliable)(BACKLOG), best_effort(BACKLOG))
        self._bag = BagWriter(Path(folder).expanduser())
        self._taps: list[Tap] = []
        self._drones: set[str] = set()
        self._failure, self._truths, self._found = "", 0, False
        self._add_drones(self._listed)
        self._add(fleet_channels(len(self._listed), self._stream))
        self._acknowledge = acknowledger(self)
        self.every(TICK, self._record, steady=True)
        self.every(FLUSH_PERIOD, self._flush, steady=True)

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        if self._failure:
            return []
        values = {"bag": self._bag.path.parent.name, "bytes": self._bag.size}
        return [Status("recorder", Level.OK, "recording", values, "recorder")]

    def close(self) -> None:
        """Finish the bag, with all that has come."""
        self._record()
        if not self._failure:
            with self._writing():
                self._bag.close()
        if self._failure:
            raise InputError(self._failure)

    def _add_drones(self, names: list[str]) -> None:
        for name in names:
            if name not in self._drones and len(self._drones) < MAX_DRONES:
                self._drones.add(name)
                self._add(drone_channels(name, self._stream))

    def _add(self, channels: list[Channel]) -> None:
        for channel in channels:
            self._bag.add_topic(channel.topic, channel.type_name, channel.latched)
            inboxes = [self.inbox(channel.kind, channel.topic, qos) for qos in channel.qos]
            self._taps.append(Tap(inboxes))

    def _record(self) -> None:
        if self._failure:
            return
        arrivals = [arrival for tap in self._taps for arrival in tap.take()]
        with self._writing():
            for when, topic, raw in sorted(arrivals, key=lambda arrival: arrival.time):
                self._bag.write(topic, raw, when)
                self._truths += topic == "/truth"
        flown = (f"/{name}/{topic}" for name in self._listed for topic in ("odom", "cmd_vel"))
        self._found = self._found or all(map(self.count_publishers, flown))
        if self._found:  # which a simulator waits for
            self._acknowledge(self._truths)

    def _flush(self) -> None:
        with self._writing():
            self._bag.flush()
            if not self._listed:
                briefs = (_BRIEF.fullmatch(topic) for topic, _ in self.get_topic_names_and_types())
                self._add_drones([found[1] for found in briefs if found])

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Give up on a bag that cannot be written. What is on the disk stays readable."""
        try:
            yield
        except OSError as error:
            self._failure = f"{self._bag.path}: recording stopped: {error.strerror}"
            self.done = True


def main() -> None:
    """Run the recorder."""
    host.run(lambda: [RecorderNode()])


if __name__ == "__main__":
    main()

"""Takes the positions out of a bag's serialized messages, a batch at a time."""

from typing import Any

import numpy as np

from swarm.analysis.bags import Bag, BagMessage, Topic
from swarm.analysis.bags.contents import BLOCK
from swarm.analysis.dataset import Dataset, Stream, StreamType, Trait
from swarm.analysis.fleet_history import FleetHistory
from swarm.analysis.readers.fast_poses import FIX, ODOMETRY, POSE, decode
from swarm.analysis.readers.other_poses import OTHER_TYPES, BodyPose, poses_in
from swarm.analysis.sample_store import blank, joined, picked
from swarm.analysis.transforms import LevelTransform
from swarm.common.words import printable
from swarm.world.records import Array

FAST_TYPES = {
    "nav_msgs/msg/Odometry": (StreamType.ODOMETRY, ODOMETRY),
    "geometry_msgs/msg/PoseStamped": (StreamType.POSE, POSE),
    "geometry_msgs/msg/PoseWithCovarianceStamped": (StreamType.POSE, POSE),
    "sensor_msgs/msg/NavSatFix": (StreamType.FIX, FIX),
}
_TYPES = {name: kind for name, (kind, _) in [*FAST_TYPES.items(), *OTHER_TYPES.items()]}
_LISTS = (StreamType.TF, StreamType.NAMED)  # whose messages hold several bodies


def is_usable(topic: Topic) -> bool:
    """Whether a topic holds positions. What is sent to PX4 is not its own estimate."""
    readable = topic.type in _TYPES and topic.encoding in ("cdr", "ros1")
    return readable and "/fmu/in/" not in topic.name


def read_bag(bag: Bag, dataset: Dataset) -> None:
    """Add a stream for each topic of positions, and for each pair of frames on it."""
    reader = _PoseReader(str(bag.path), dataset)
    fast: list[Any] = []
    size, number_of = 0, reader.topics.get
    for topic, time, data in bag.rows(lambda topic: is_usable(topic) or FleetHistory.wants(topic)):
        if (number := number_of(topic)) is not None:
            fast += number, time, data
        elif FleetHistory.wants(topic):
            dataset.history.add(BagMessage(topic, time, data))
        elif topic.type in OTHER_TYPES:
            reader.add_other(BagMessage(topic, time, data))
        else:
            fast += reader.topics.setdefault(topic, len(reader.topics)), time, data
        if (size := size + len(data) + 32) > BLOCK:  # an empty message takes room too
            reader.flush(fast)
            fast, size = [], 0
    reader.flush(fast)
    source, topics = str(bag.path), bag.contents.topics
    dataset.topics[source] = {_label(topic): printable(topic.type) for topic in topics}
    dataset.pose_topics |= {
        (source, _label(topic))
        for topic in topics
        if is_usable(topic) and _TYPES[topic.type] not in _LISTS
    }
    dataset.lost += bag.contents.lost
    dataset.notes += bag.contents.notes


class _PoseReader:
    """Turns the messages of one bag into samples of numbered streams."""

    def __init__(self, source: str, dataset: Dataset) -> None:
        self._source, self._dataset = source, dataset
        self._streams: dict[object, tuple[int, Stream]] = {}
        self._ned: list[int] = []
        self._poses: list[tuple[float, ...]] = []
        self.topics: dict[Topic, int] = {}

    def add_other(self, message: BagMessage) -> None:
        poses = poses_in(message)
        self._dataset.unusable += poses is None
        for pose in poses or ():
            if (key := (message.topic, pose.frame, pose.body)) not in self._streams:
                self._streams[key] = self._stream(*key)
            number, stream = self._streams[key]
            self._poses.append((number, message.time / 1e9, *pose[:5]))
            if stream.kind == StreamType.TF:
                self._add_transform(stream, pose)

    def flush(self, fast: list[Any]) -> None:
        """Store the poses so far, and those of these messages of the FAST_TYPES."""
        samples, fields = blank(len(self._poses)), ("stream", "received", *BodyPose._fields[:5])
        for field, column in zip(fields, np.reshape(self._poses, (-1, 7)).T, strict=True):
            samples[field] = column
        self._poses.clear()
        samples = joined([samples, self._decoded(fast)]) if fast else samples
        if self._ned:
            rows = np.isin(samples["stream"], self._ned)
            for x, y, z in (("x", "y", "z"), ("vx", "vy", "vz")):
                samples[x][rows], samples[y][rows] = samples[y][rows], samples[x][rows]
                samples[z][rows] *= -1
            samples["yaw"][rows] = np.pi / 2 - samples["yaw"][rows]
        self._dataset.add(samples)

    def _decoded(self, fast: list[Any]) -> Array:
        topics = list(self.topics)
        layouts = [(FAST_TYPES[topic.type][1], topic.encoding == "ros1") for topic in topics]
        samples, frames = decode(fast, np.array(layouts, np.int64))
        whole = np.flatnonzero(frames["key"])
        self._dataset.unusable += len(samples) - len(whole)
        keys, firsts, inverse = np.unique(frames["key"][whole], True, True)
        for key, row in zip(keys.tolist(), whole[firsts].tolist(), strict=True):
            if key not in self._streams:
                (topic, _, data), (_, a, b, c, d) = fast[3 * row : 3 * row + 3], frames.item(row)
                names = (raw.decode(errors="replace") for raw in (data[a:b], data[c:d]))
                self._streams[key] = self._stream(topics[topic], *names)
        samples = picked(samples, whole)
        samples["stream"] = np.array([self._streams[key][0] for key in keys.tolist()])[inverse]
        return samples

    def _stream(self, topic: Topic, *frames: str) -> tuple[int, Stream]:
        frame, body = (printable(name.strip("/\0")) for name in frames)
        kind, name = _TYPES[topic.type], _label(topic)
        label = f"{name}:{body}" if kind in _LISTS else name
        geodetic = kind in (StreamType.FIX, StreamType.PX4_GLOBAL)
        traits = Trait.ELLIPSOID if geodetic else Trait(0)
        stream = Stream(self._source, label, kind, geodetic, frame, body, traits)
        if _is_ned(frame) and not geodetic:
            self._ned.append(self._dataset.number(stream))
        return self._dataset.number(stream), stream

    def _add_transform(self, stream: Stream, pose: BodyPose) -> None:
        (x, y, z, yaw), ned, tree = pose[1:5], _is_ned(stream.frame), self._dataset.tree
        link = LevelTransform(y, x, -z, -yaw) if ned else LevelTransform(x, y, z, yaw)
        # A level transform cannot join a frame whose z is up to one whose z is down.
        tree.add(stream.frame, stream.body, link, pose.level and ned == _is_ned(stream.body))
        if not stream.label.partition(":")[0].endswith("tf_static"):
            tree.tracked.add(stream.body)


def _label(topic: Topic) -> str:
    return "/" + printable(topic.name).lstrip("/")


def _is_ned(frame: str) -> bool:
    """Whether a frame's name has the suffix that REP 103 gives to north, east and down."""
    return frame.lower().rpartition("_")[2] == "ned"

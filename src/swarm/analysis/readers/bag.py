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
    size, number_of, fast = 0, reader.topics.get, reader.rows
    for topic, time, data in bag.rows(lambda t: is_usable(t) or FleetHistory.wants(t), reader):
        if (number := number_of(topic)) is not None:
            fast += number, time, data
        elif FleetHistory.wants(topic):
            dataset.history.add(BagMessage(topic, time, data))
        elif topic.type in OTHER_TYPES:
            reader.add_other(BagMessage(topic, time, data))
        else:
            fast += reader.number(topic), time, data
        if (size := size + len(data) + 32) > BLOCK:  # an empty message takes room too
            reader.flush()
            size = 0
    reader.flush()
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
    """Turns the messages of one bag into samples of numbered streams. It is a `BulkReader`."""

    def __init__(self, source: str, dataset: Dataset) -> None:
        self._source, self._dataset = source, dataset
        self._streams: dict[object, tuple[int, Stream]] = {}
        self._ned: list[int] = []
        self._poses: list[tuple[float, ...]] = []
        self.topics: dict[Topic, int] = {}
        """The numbers of those of the FAST_TYPES."""
        self.rows: list[Any] = []
        """The number, time and data of each such message in turn, which is quicker than tuples."""
        self._blocks: list[bytes] = []
        self._heads: list[Array] = []
        self._size = 0

    def number(self, topic: Topic) -> int:
        fast = topic.type in FAST_TYPES and not FleetHistory.wants(topic)
        return self.topics.setdefault(topic, len(self.topics)) if fast else -1

    def add_block(self, data: bytes, heads: Array) -> None:
        self._pack_rows()
        self._keep(data, heads)
        if self._size > BLOCK:
            self.flush()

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

    def flush(self) -> None:
        """Store the poses so far."""
        self._pack_rows()
        samples, fields = blank(len(self._poses)), ("stream", "received", *BodyPose._fields[:5])
        for field, column in zip(fields, np.reshape(self._poses, (-1, 7)).T, strict=True):
            samples[field] = column
        self._poses.clear()
        samples = joined([samples, self._decoded()]) if self._blocks else samples
        if self._ned:
            rows = np.isin(samples["stream"], self._ned)
            for x, y, z in (("x", "y", "z"), ("vx", "vy", "vz")):
                samples[x][rows], samples[y][rows] = samples[y][rows], samples[x][rows]
                samples[z][rows] *= -1
            samples["yaw"][rows] = np.pi / 2 - samples["yaw"][rows]
        self._dataset.add(samples)

    def _pack_rows(self) -> None:
        if self.rows:
            topics, times, payloads = (self.rows[part::3] for part in range(3))
            ends = np.cumsum([0, *map(len, payloads)])
            self._keep(
                b"".join(payloads),
                np.array([topics, times, ends[:-1], ends[1:]], np.int64).T.copy(),
            )
            self.rows.clear()

    def _keep(self, data: bytes, heads: Array) -> None:
        heads[:, 2:] += self._size
        self._blocks.append(data)
        self._heads.append(heads)
        self._size += len(data)

    def _decoded(self) -> Array:
        topics, data, heads = list(self.topics), b"".join(self._blocks), np.vstack(self._heads)
        self._blocks, self._heads, self._size = [], [], 0
        layouts = [(FAST_TYPES[topic.type][1], topic.encoding == "ros1") for topic in topics]
        samples, frames = decode(data, heads, np.array(layouts, np.int64))
        whole = np.flatnonzero(frames["key"])
        self._dataset.unusable += len(samples) - len(whole)
        keys, firsts, inverse = np.unique(frames["key"][whole], True, True)
        for key, row in zip(keys.tolist(), whole[firsts].tolist(), strict=True):
            if key not in self._streams:
                (topic, _, start, end), (_, a, b, c, d) = heads[row].tolist(), frames.item(row)
                message = data[start:end]
                names = (raw.decode(errors="replace") for raw in (message[a:b], message[c:d]))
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

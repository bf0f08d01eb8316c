"""Takes the positions out of a bag's serialized messages, a batch at a time."""

import numpy as np

from swarm.analysis.bags import Bag, Batch, Message, Topic
from swarm.analysis.journal import Journal
from swarm.analysis.readers.decode import LAYOUT, Form, decode
from swarm.analysis.recording import Kind, Recording, Stream
from swarm.analysis.spool import picked
from swarm.analysis.transforms import Link
from swarm.common.words import printable
from swarm.world.records import Array, Record

TYPES = {
    "nav_msgs/msg/Odometry": (Kind.ODOMETRY, Form.ODOMETRY),
    "geometry_msgs/msg/PoseStamped": (Kind.POSE, Form.POSE),
    "geometry_msgs/msg/PoseWithCovarianceStamped": (Kind.POSE, Form.POSE),
    "geometry_msgs/msg/TransformStamped": (Kind.TRANSFORM, Form.TRANSFORM),
    "sensor_msgs/msg/NavSatFix": (Kind.FIX, Form.FIX),
    "tf2_msgs/msg/TFMessage": (Kind.TF, Form.TRANSFORMS),
    "tf/msg/tfMessage": (Kind.TF, Form.TRANSFORMS),
    "motion_capture_tracking_interfaces/msg/NamedPoseArray": (Kind.NAMED, Form.NAMED_POSES),
    "px4_msgs/msg/VehicleOdometry": (Kind.PX4_ODOMETRY, Form.PX4_ODOMETRY),
    "px4_msgs/msg/VehicleLocalPosition": (Kind.PX4_LOCAL, Form.PX4_LOCAL),
    "px4_msgs/msg/VehicleGlobalPosition": (Kind.PX4_GLOBAL, Form.PX4_GLOBAL),
}


def is_usable(topic: Topic) -> bool:
    """Whether a topic holds positions. What is sent to PX4 is not its own estimate."""
    readable = topic.type in TYPES and topic.encoding in ("cdr", "ros1")
    return readable and "/fmu/in/" not in topic.name


def read_bag(bag: Bag, recording: Recording) -> None:
    """Add a stream for each topic of positions, and for each pair of frames on it."""
    streams: dict[int, Stream] = {}
    numbers: dict[int, int] = {}
    layouts, journaled = np.zeros(0, LAYOUT), np.zeros(0, bool)
    for batch in bag.batches(lambda topic: is_usable(topic) or Journal.wants(topic)):
        topics = list(bag.contents.topics)
        if len(layouts) < len(topics):
            layouts = np.array([_layout(topic) for topic in topics], LAYOUT)
            journaled = np.array([Journal.wants(topic) for topic in topics])
        for topic, time, start, end in batch.messages[journaled[batch.messages["topic"]]].tolist():
            recording.journal.hear(Message(topics[topic], time, batch.data[start:end]))
        usable = layouts["form"][batch.messages["topic"]] != Form.NONE
        samples, frames = decode(Batch(batch.data, batch.messages[usable]), layouts)
        whole = np.flatnonzero(frames["key"])
        recording.unusable += len(samples) - len(whole)
        keys, firsts, inverse = np.unique(frames["key"][whole], True, True)
        for key, row in zip(keys.tolist(), whole[firsts].tolist(), strict=True):
            if key not in numbers:
                streams[key] = _stream(bag, topics[frames["topic"][row]], batch, frames[row])
                numbers[key] = recording.number(streams[key])
        samples = picked(samples, whole)
        samples["stream"] = np.array([numbers[key] for key in keys.tolist()], np.int64)[inverse]
        if any(streams[key].kind == Kind.TF for key in keys.tolist()):
            present, level = [streams[key] for key in keys.tolist()], frames["level"][whole]
            _link(present, samples, level, firsts, inverse, recording)
        if ned := [
            at for s, at in recording.streams.items() if not s.geodetic and _is_ned(s.frame)
        ]:
            _to_enu(samples, np.isin(samples["stream"], ned))
        recording.add(samples)
    recording.topics |= {printable(t.name): printable(t.type) for t in bag.contents.topics}
    recording.lost += bag.contents.lost
    recording.notes += bag.contents.notes


def _link(
    streams: list[Stream],
    samples: Array,
    level: Array,
    firsts: Array,
    owners: Array,
    recording: Recording,
) -> None:
    """Tell the tree of frames where each transform is, in ENU, and whether it has moved."""
    places = np.column_stack([samples[field] for field in ("x", "y", "z", "yaw")])
    moves = np.bincount(owners, (places != places[firsts[owners]]).any(axis=1))
    for stream, row, moved in zip(streams, firsts.tolist(), moves.tolist(), strict=True):
        if stream.kind == Kind.TF:
            x, y, z, yaw = places[row].tolist()
            ned = _is_ned(stream.frame)
            link = Link(y, x, -z, -yaw) if ned else Link(x, y, z, yaw)
            # A level transform cannot join a frame whose z is up to one whose z is down.
            joins = bool(level[row]) and ned == _is_ned(stream.body)
            recording.tree.hear(stream.frame, stream.body, link, joins, bool(moved))
            if not stream.label.partition(":")[0].endswith("tf_static"):
                recording.tree.tracked.add(stream.body)


def _is_ned(frame: str) -> bool:
    """By the suffix that REP 103 gives a frame of north, east and down."""
    return frame.lower().rpartition("_")[2] == "ned"


def _to_enu(samples: Array, rows: Array) -> None:
    for x, y, z in (("x", "y", "z"), ("vx", "vy", "vz")):
        samples[x][rows], samples[y][rows] = samples[y][rows], samples[x][rows]
        samples[z][rows] *= -1
    samples["yaw"][rows] = np.pi / 2 - samples["yaw"][rows]


def _layout(topic: Topic) -> tuple[int, bool]:
    return TYPES[topic.type][1] if is_usable(topic) else Form.NONE, topic.encoding == "ros1"


def _stream(bag: Bag, topic: Topic, batch: Batch, frames: Record) -> Stream:
    frame, body = (
        printable(
            batch.data[frames[key] : frames[f"{key}_end"]].decode(errors="replace").strip("/\0")
        )
        for key in ("frame", "body")
    )
    kind, name = TYPES[topic.type][0], "/" + printable(topic.name).lstrip("/")
    label = f"{name}:{body}" if kind in (Kind.TF, Kind.NAMED) else name
    return Stream(str(bag.path), label, kind, kind in (Kind.FIX, Kind.PX4_GLOBAL), frame, body)

"""Takes the positions out of a bag's serialized messages, a batch at a time."""

import math

import numpy as np

from swarm.analysis.bags import Bag, Batch, Message, Topic
from swarm.analysis.journal import Journal
from swarm.analysis.recording import Kind, Recording, Stream
from swarm.analysis.spool import blank, picked
from swarm.compiled import kernel
from swarm.words import printable
from swarm.world.records import Array, Record, record

KINDS = {
    "nav_msgs/msg/Odometry": Kind.ODOMETRY,
    "geometry_msgs/msg/PoseStamped": Kind.POSE,
    "geometry_msgs/msg/PoseWithCovarianceStamped": Kind.POSE,
    "sensor_msgs/msg/NavSatFix": Kind.FIX,
}

_LAYOUT = record("", "usable journal ros1 odometry fix")  # of a topic's messages
_FRAMES = record("", "key frame frame_end body body_end")  # where a message names its frames
_CURSOR = record("", "at origin end aligned big")
_TWIST = 36 * 8  # bytes of covariance between an Odometry's pose and its twist


def is_usable(topic: Topic) -> bool:
    """Whether a topic holds positions."""
    return topic.type in KINDS and topic.encoding in ("cdr", "ros1")


def read_bag(bag: Bag, recording: Recording) -> None:
    """Add a stream for each topic of positions, and for each pair of frames on it."""
    numbers: dict[int, int] = {}
    layouts, cursors = np.zeros(0, _LAYOUT), np.zeros(1, _CURSOR)
    for batch in bag.batches(lambda topic: is_usable(topic) or Journal.wants(topic)):
        topics = list(bag.contents.topics)
        if len(layouts) < len(topics):
            layouts = np.array([_layout(topic) for topic in topics], _LAYOUT)
        told = layouts["journal"][batch.messages["topic"]] == 1
        for topic, time, start, end in batch.messages[told].tolist():
            recording.journal.hear(Message(topics[topic], time, batch.data[start:end]))
        batch = Batch(batch.data, batch.messages[layouts["usable"][batch.messages["topic"]] == 1])
        samples, frames = blank(len(batch.messages)), np.zeros(len(batch.messages), _FRAMES)
        _decode(
            np.frombuffer(batch.data, np.uint8), batch.messages, layouts, samples, frames, cursors
        )
        whole = np.flatnonzero(frames["key"])
        recording.unusable += len(samples) - len(whole)
        keys, firsts, inverse = np.unique(frames["key"][whole], True, True)
        for key, row in zip(keys.tolist(), whole[firsts].tolist(), strict=True):
            if key not in numbers:
                topic = topics[batch.messages["topic"][row]]
                numbers[key] = recording.number(_stream(bag, topic, batch, frames[row]))
        samples = picked(samples, whole)
        samples["stream"] = np.array([numbers[key] for key in keys.tolist()], np.int64)[inverse]
        if ned := [at for stream, at in recording.streams.items() if _is_ned(stream)]:
            _to_enu(samples, np.isin(samples["stream"], ned))
        recording.add(samples)
    recording.topics |= {printable(t.name): printable(t.type) for t in bag.contents.topics}
    recording.lost += bag.contents.lost
    recording.notes += bag.contents.notes


def _is_ned(stream: Stream) -> bool:
    """By the suffix that REP 103 gives a frame of north, east and down."""
    return not stream.geodetic and stream.frame.lower().rpartition("_")[2] == "ned"


def _to_enu(samples: Array, rows: Array) -> None:
    for x, y, z in (("x", "y", "z"), ("vx", "vy", "vz")):
        samples[x][rows], samples[y][rows] = samples[y][rows], samples[x][rows]
        samples[z][rows] *= -1
    samples["yaw"][rows] = np.pi / 2 - samples["yaw"][rows]


def _layout(topic: Topic) -> tuple[bool, ...]:
    kind = KINDS.get(topic.type)
    return (
        is_usable(topic),
        Journal.wants(topic),
        topic.encoding == "ros1",
        kind == Kind.ODOMETRY,
        kind == Kind.FIX,
    )


def _stream(bag: Bag, topic: Topic, batch: Batch, frames: Record) -> Stream:
    frame, body = (
        printable(
            batch.data[frames[key] : frames[f"{key}_end"]].decode(errors="replace").strip("/\0")
        )
        for key in ("frame", "body")
    )
    kind, name = KINDS[topic.type], "/" + printable(topic.name).lstrip("/")
    return Stream(str(bag.path), name, kind, kind == Kind.FIX, frame, body)


@kernel
def _decode(
    data: Array, messages: Array, layouts: Array, samples: Array, frames: Array, cursors: Array
) -> None:
    """Fill in each message's sample and frames; `key` stays 0 if it is short or has no fix."""
    # The caller owns `cursors`: numba frees a local array while a record of it is still in use.
    cursor, bits = cursors[0], np.zeros(7, np.int64)
    values = bits.view(np.float64)
    for i in range(len(messages)):
        message, sample, named = messages[i], samples[i], frames[i]
        layout = layouts[message.topic]
        if message.end - message.start < 16:
            continue
        # CDR opens with its byte order and aligns each field; ROS 1 opens with a sequence number.
        cursor.at = cursor.origin = message.start + 4
        cursor.end, cursor.aligned = message.end, 1 - layout.ros1
        cursor.big = not layout.ros1 and data[message.start + 1] % 2 == 0
        sample.time = _take(data, cursor, 4) + 1e-9 * _take(data, cursor, 4)
        sample.received = message.time // 10**9 + 1e-9 * (message.time % 10**9)
        named.frame, named.frame_end = _text(data, cursor)
        if layout.odometry:
            named.body, named.body_end = _text(data, cursor)
        if layout.fix:
            status, _ = _take(data, cursor, 1), _take(data, cursor, 2)
            _doubles(data, cursor, bits, 3)
            sample.y, sample.x, sample.z = values[0], values[1], values[2]
            if status > 127 or abs(sample.y) > 90 or (sample.x == 0 and sample.y == 0):
                continue
        else:
            _doubles(data, cursor, bits, 7)
            sample.x, sample.y, sample.z = values[0], values[1], values[2]
            x, y, z, w = values[3], values[4], values[5], values[6]
            sample.yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
            if layout.odometry:
                cursor.at += _TWIST
                _doubles(data, cursor, bits, 3)
                sample.vx, sample.vy, sample.vz = _rotated(x, y, z, w, values)
        if cursor.at <= cursor.end:
            key = _hashed(data, named.frame, named.frame_end, message.topic)
            named.key = _hashed(data, named.body, named.body_end, key) | 1


@kernel
def _take(data: Array, cursor: Record, size: int) -> int:
    """The next unsigned integer; 0 past the end of the message."""
    if cursor.aligned:
        cursor.at += (cursor.origin - cursor.at) & (size - 1)
    value, at = 0, cursor.at
    cursor.at += size
    if cursor.at <= cursor.end:
        for k in range(size):
            value = value << 8 | int(np.int64(data[at + k if cursor.big else at + size - 1 - k]))
    return value


@kernel
def _text(data: Array, cursor: Record) -> tuple[int, int]:
    size = _take(data, cursor, 4)
    cursor.at += size
    return cursor.at - size, cursor.at


@kernel
def _doubles(data: Array, cursor: Record, bits: Array, count: int) -> None:
    for k in range(count):
        bits[k] = _take(data, cursor, 8)


@kernel
def _rotated(x: float, y: float, z: float, w: float, v: Array) -> tuple[float, float, float]:
    """The vector `v` of the body frame in the world frame; NaN for a quaternion of zeros."""
    scale = 2 / (x * x + y * y + z * z + w * w)
    a, b, c = y * v[2] - z * v[1], z * v[0] - x * v[2], x * v[1] - y * v[0]
    return (
        v[0] + scale * (w * a + y * c - z * b),
        v[1] + scale * (w * b + z * a - x * c),
        v[2] + scale * (w * c + x * b - y * a),
    )


@kernel
def _hashed(data: Array, start: int, end: int, seed: int) -> int:
    value = (seed + 0x2545F4914F6CDD1D) * 0x100000001B3
    for at in range(start, end):
        value = (value ^ int(np.int64(data[at]))) * 0x100000001B3
    return value * 2

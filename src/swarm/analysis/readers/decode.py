"""Decodes the messages that hold positions, in CDR or as ROS 1 writes them."""

import math
from enum import IntEnum

import numpy as np

from swarm.analysis.bags import Batch
from swarm.analysis.spool import blank
from swarm.common.compiled import kernel
from swarm.world.records import Array, Record, record


class Form(IntEnum):
    """How a type of message is laid out."""

    NONE = 0
    POSE = 1
    ODOMETRY = 2
    FIX = 3
    TRANSFORM = 4
    PX4_ODOMETRY = 5
    PX4_LOCAL = 6
    PX4_GLOBAL = 7
    TRANSFORMS = 8  # this and the next are lists
    NAMED_POSES = 9


LAYOUT = record("", "form ros1")  # of a topic's messages
# Where a message names its frames, and whether its rotation leaves z up. `key` is a hash of the
# topic and the frames, or 0 for a message that is cut short or holds no position.
FRAMES = record("", "key topic frame frame_end body body_end level")

_CURSOR = record("", "at origin end aligned big")
_TWIST = 36 * 8  # bytes of covariance between an Odometry's pose and its twist
_ITEM = 4 + 7 * 8  # bytes of the shortest item of a list
_PX4_NED = 1  # the greatest `pose_frame` whose axes point north and east


def decode(batch: Batch, layouts: Array) -> tuple[Array, Array]:
    """A SAMPLE and a FRAMES record for each message, or for each item of one that is a list."""
    messages = batch.messages
    lists = layouts["form"][messages["topic"]] >= Form.TRANSFORMS
    room = len(messages) + int(((messages["end"] - messages["start"])[lists] // _ITEM).sum())
    samples, frames = blank(room), np.zeros(room, FRAMES)
    data, cursors = np.frombuffer(batch.data, np.uint8), np.zeros(1, _CURSOR)
    count = _decode(data, messages, layouts, samples, frames, cursors)
    return samples[:count], frames[:count]


@kernel
def _decode(
    data: Array, messages: Array, layouts: Array, samples: Array, frames: Array, cursors: Array
) -> int:
    # The caller owns `cursors`: numba frees a local array while a record of it is still in use.
    cursor, bits, row = cursors[0], np.zeros(7, np.int64), 0
    values = bits.view(np.float64)
    for message in messages:
        form, ros1 = layouts[message.topic].form, layouts[message.topic].ros1
        # CDR opens with its byte order, and aligns each field.
        cursor.at = cursor.origin = message.start + (0 if ros1 else 4)
        cursor.end, cursor.aligned = message.end, 1 - ros1
        cursor.big = not ros1 and cursor.at < cursor.end and data[message.start + 1] % 2 == 0
        if form == Form.NAMED_POSES.value:
            _header(data, cursor, samples[row], frames[row])
        first, count = row, _take(data, cursor, 4) if form >= Form.TRANSFORMS.value else 1
        for _ in range(count):
            sample, named = samples[row], frames[row]
            if form == Form.NAMED_POSES.value:
                sample.time = samples[first].time
                named.frame, named.frame_end = frames[first].frame, frames[first].frame_end
            if Form.PX4_ODOMETRY.value <= form <= Form.PX4_GLOBAL.value:
                valid = _px4(data, cursor, form, sample, bits, values)
                named.frame = named.frame_end = 0  # an empty list may have left its own
            else:
                valid = _ros(data, cursor, form, sample, named, bits, values)
            sample.received = message.time // 10**9 + 1e-9 * (message.time % 10**9)
            named.topic, row = message.topic, row + 1
            if cursor.at > cursor.end:
                break
            if valid:
                key = _hashed(data, named.frame, named.frame_end, message.topic)
                named.key = _hashed(data, named.body, named.body_end, key) | 1
    return row


@kernel
def _header(data: Array, cursor: Record, sample: Record, named: Record) -> None:
    if not cursor.aligned:  # ROS 1 has a sequence number first
        cursor.at += 4
    sample.time = _take(data, cursor, 4) + 1e-9 * _take(data, cursor, 4)
    named.frame, named.frame_end = _text(data, cursor)


@kernel
def _ros(
    data: Array,
    cursor: Record,
    form: int,
    sample: Record,
    named: Record,
    bits: Array,
    values: Array,
) -> bool:
    """Whether it holds a position. `values` is `bits` seen as floats."""
    if form != Form.NAMED_POSES.value:
        _header(data, cursor, sample, named)
    if form == Form.FIX.value:
        status, _ = _take(data, cursor, 1), _take(data, cursor, 2)
        _doubles(data, cursor, bits, 3)
        sample.y, sample.x, sample.z = values[0], values[1], values[2]
        return status <= 127 and _is_a_fix(sample)
    if form != Form.POSE.value:
        named.body, named.body_end = _text(data, cursor)
    _doubles(data, cursor, bits, 7)
    sample.x, sample.y, sample.z = values[0], values[1], values[2]
    x, y, z, w = values[3], values[4], values[5], values[6]
    sample.yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    named.level = x * x + y * y < 1e-8
    if form == Form.ODOMETRY.value:
        cursor.at += _TWIST
        _doubles(data, cursor, bits, 3)
        sample.vx, sample.vy, sample.vz = _rotated(x, y, z, w, values)
    return True


@kernel
def _px4(
    data: Array, cursor: Record, form: int, sample: Record, bits: Array, values: Array
) -> bool:
    """As `_ros`, from the first fields of px4_msgs, which are alike in every release from 1.13."""
    sample.time = 1e-6 * _take(data, cursor, 8)
    cursor.at += 8  # timestamp_sample
    if form == Form.PX4_GLOBAL.value:
        _doubles(data, cursor, bits, 2)
        sample.y, sample.x, sample.z = values[0], values[1], _single(data, cursor)
        ellipsoid = _single(data, cursor)
        if abs(ellipsoid) > 0:  # or else it was left unset, and sea level must serve
            sample.z = ellipsoid
        return _is_a_fix(sample)
    first, second = _take(data, cursor, 1), _take(data, cursor, 1)
    sample.y = _single(data, cursor)
    sample.x = _single(data, cursor)
    sample.z = -_single(data, cursor)
    if form == Form.PX4_ODOMETRY.value:
        return first <= _PX4_NED
    return first > 0 and second > 0  # xy_valid and z_valid


@kernel
def _is_a_fix(sample: Record) -> bool:
    return bool(abs(sample.y) <= 90 and (sample.x != 0 or sample.y != 0))


@kernel
def _single(data: Array, cursor: Record) -> float:
    return float(np.uint32(_take(data, cursor, 4)).view(np.float32))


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

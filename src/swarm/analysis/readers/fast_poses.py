"""A compiled decoder for the few message types that make up nearly all of a long bag."""

import math

import numpy as np

from swarm.analysis.sample_store import blank
from swarm.common.compiled import jitable, kernel
from swarm.world.records import Array, Record, record

POSE, ODOMETRY, FIX = 1, 2, 3  # the forms of message that are decoded here

# Where in it a message names its frames. `key` is a hash of the topic and the frames, or 0 for a
# message that is cut short.
FRAMES = record("", "key frame frame_end body body_end")

_CURSOR = record("", "at origin end aligned big")
_TWIST = 36 * 8  # bytes of covariance between an Odometry's pose and its twist


def decode(data: bytes, heads: Array, layouts: Array) -> tuple[Array, Array]:
    """A SAMPLE and a FRAMES record for each message.

    `heads` has a row for each: its topic's number, its time, and its start and end in `data`.
    `layouts` has each topic's form, and whether it is serialized as in ROS 1 or in CDR.
    """
    samples, frames = blank(len(heads)), np.zeros(len(heads), FRAMES)
    _decode(np.frombuffer(data, np.uint8), heads, layouts, samples, frames, np.zeros(1, _CURSOR))
    return samples, frames


@kernel
def _decode(
    data: Array, heads: Array, layouts: Array, samples: Array, frames: Array, cursors: Array
) -> None:
    # The caller owns `cursors`: numba frees a local array while a record of it is still in use.
    cursor, bits = cursors[0], np.zeros(7, np.int64)
    values = bits.view(np.float64)
    for row in range(len(samples)):
        sample, named, topic, time = samples[row], frames[row], heads[row, 0], heads[row, 1]
        form, ros1, start = layouts[topic, 0], layouts[topic, 1], heads[row, 2]
        # ROS 1 opens with a sequence number. CDR opens with its byte order, and aligns each field.
        cursor.at = cursor.origin = start + 4
        cursor.end, cursor.aligned = heads[row, 3], 1 - ros1
        cursor.big = not ros1 and cursor.at < cursor.end and data[start + 1] % 2 == 0
        sample.received = time // 10**9 + 1e-9 * (time % 10**9)
        sample.time = _take(data, cursor, 4) + 1e-9 * _take(data, cursor, 4)
        named.frame, named.frame_end = _text(data, cursor)
        if form == ODOMETRY:
            named.body, named.body_end = _text(data, cursor)
        if form == FIX:
            status, _ = _take(data, cursor, 1), _take(data, cursor, 2)
            _doubles(data, cursor, bits, 3)
            if status <= 127 and abs(values[0]) <= 90 and (values[0] != 0 or values[1] != 0):
                sample.y, sample.x, sample.z = values[0], values[1], values[2]
        else:
            _doubles(data, cursor, bits, 7)
            sample.x, sample.y, sample.z = values[0], values[1], values[2]
            x, y, z, w = values[3], values[4], values[5], values[6]
            sample.yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
            if form == ODOMETRY:
                cursor.at += _TWIST
                _doubles(data, cursor, bits, 3)
                sample.vx, sample.vy, sample.vz = _rotated(x, y, z, w, values)
        if cursor.at <= cursor.end:
            key = _hashed(data, start + named.frame, start + named.frame_end, topic)
            named.key = _hashed(data, start + named.body, start + named.body_end, key) | 1


@jitable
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


@jitable
def _text(data: Array, cursor: Record) -> tuple[int, int]:
    size = _take(data, cursor, 4)
    cursor.at += size
    return cursor.at - size - cursor.origin + 4, cursor.at - cursor.origin + 4


@jitable
def _doubles(data: Array, cursor: Record, bits: Array, count: int) -> None:
    for k in range(count):
        bits[k] = _take(data, cursor, 8)


@jitable
def _rotated(x: float, y: float, z: float, w: float, v: Array) -> tuple[float, float, float]:
    """The vector `v` of the body frame in the world frame; NaN for a quaternion of zeros."""
    scale = 2 / (x * x + y * y + z * z + w * w)
    a, b, c = y * v[2] - z * v[1], z * v[0] - x * v[2], x * v[1] - y * v[0]
    return (
        v[0] + scale * (w * a + y * c - z * b),
        v[1] + scale * (w * b + z * a - x * c),
        v[2] + scale * (w * c + x * b - y * a),
    )


@jitable
def _hashed(data: Array, start: int, end: int, seed: int) -> int:
    value = (seed + 0x2545F4914F6CDD1D) * 0x100000001B3
    for at in range(start, end):
        value = (value ^ int(np.int64(data[at]))) * 0x100000001B3
    return value * 2

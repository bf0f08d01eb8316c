"""sensor_msgs/LaserScan and sensor_msgs/PointCloud2."""

import math
from typing import NamedTuple

import numpy as np

from swarm.messages.cdr import MessageError, Reader
from swarm.world.records import Array

MAX_POINTS = 2_500_000
MAX_BEAMS = 100_000
_FLOATS = {7: "f4", 8: "f8"}  # by PointField.datatype


class Scan(NamedTuple):
    """A LaserScan: radians counter-clockwise from forward, and metres."""

    stamp: int
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: Array


class Cloud(NamedTuple):
    """A PointCloud2 as rows of (x, y, z) in its `frame`. Some may be NaN."""

    stamp: int
    frame: str
    points: Array


def decode_scan(raw: bytes) -> Scan:
    """Read a LaserScan."""
    message = Reader(raw)
    stamp = message.header()[0]
    first, _, increment, _, _, nearest, farthest = message.numbers("f", 7)
    if not (math.isfinite(first + increment) and 0 <= nearest < farthest):
        raise MessageError("its angles or its range limits are absurd")
    if (beams := message.length()) > MAX_BEAMS:
        raise MessageError(f"it has {beams:,} beams; the limit is {MAX_BEAMS:,}")
    ranges = np.frombuffer(message.octets(4 * beams), "<f4" if raw[1] else ">f4")
    return Scan(stamp, first, increment, nearest, farthest, ranges.astype(float))


def decode_cloud(raw: bytes) -> Cloud:
    """Read a PointCloud2, whatever other fields and padding it has."""
    message = Reader(raw)
    stamp, frame = message.header()
    height, width = message.numbers("I", 2)
    if height * width > MAX_POINTS:
        raise MessageError(f"it has {height * width:,} points; the limit is {MAX_POINTS:,}")
    fields = {}
    for _ in range(message.length()):
        name, offset, (kind,) = message.text(), message.length(), message.numbers("B")
        message.length()
        if kind in _FLOATS:
            fields[name] = _FLOATS[kind], offset
    order = ">" if message.numbers("B")[0] else "<"
    point_step, row_step = message.numbers("I", 2)
    data = message.octets(message.length())
    if not fields.keys() >= set("xyz"):
        raise MessageError("it lacks the floating-point fields x, y and z")
    points = np.empty((height, width, 3), np.float32)
    try:
        for axis, (kind, offset) in enumerate(fields[name] for name in "xyz" if points.size):
            steps = row_step, point_step
            points[..., axis] = np.ndarray((height, width), order + kind, data, offset, steps)
    except (TypeError, ValueError):
        raise MessageError("its data is shorter than its size says") from None
    return Cloud(stamp, frame, points.reshape(-1, 3))

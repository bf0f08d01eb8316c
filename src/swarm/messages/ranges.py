"""sensor_msgs/LaserScan and sensor_msgs/PointCloud2."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarm.messages.cdr import MessageError
from swarm.messages.typestore import deserialize, stamp_of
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
    message = deserialize("sensor_msgs/LaserScan", raw)
    first, increment = message.angle_min, message.angle_increment
    nearest, farthest = message.range_min, message.range_max
    if not (math.isfinite(first + increment) and 0 <= nearest < farthest):
        raise MessageError("its angles or its range limits are absurd")
    if (beams := len(message.ranges)) > MAX_BEAMS:
        raise MessageError(f"it has {beams:,} beams; the limit is {MAX_BEAMS:,}")
    ranges = message.ranges.astype(float)
    return Scan(stamp_of(message), first, increment, nearest, farthest, ranges)


def decode_cloud(raw: bytes) -> Cloud:
    """Read a PointCloud2, whatever other fields and padding it has."""
    message = deserialize("sensor_msgs/PointCloud2", raw)
    points = columns_of(message, "xyz", MAX_POINTS, np.float32)
    return Cloud(stamp_of(message), message.header.frame_id, points)


def columns_of(message: Any, names: Sequence[str], most: int, kind: type) -> Array:
    """A row for each of the `most` points of a PointCloud2, with these fields as numbers."""
    shape, steps = (message.height, message.width), (message.row_step, message.point_step)
    if (count := math.prod(shape)) > most:
        raise MessageError(f"it has {count:,} points; the limit is {most:,}")
    order = ">" if message.is_bigendian else "<"
    fields = {
        field.name: (order + _FLOATS[field.datatype], field.offset)
        for field in message.fields
        if field.datatype in _FLOATS
    }
    if not fields.keys() >= set(names):
        raise MessageError(
            f"it lacks the floating-point fields {', '.join(names[:-1])} and {names[-1]}"
        )
    points = np.empty((*shape, len(names)), kind)
    try:
        for axis, (code, offset) in enumerate(fields[name] for name in names if points.size):
            points[..., axis] = np.ndarray(shape, code, message.data, offset, steps)
    except (TypeError, ValueError):
        raise MessageError("its data is shorter than its size says") from None
    return points.reshape(-1, len(names))

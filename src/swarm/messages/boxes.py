"""A sensor's map with its heights: upright boxes, each a point of a sensor_msgs/PointCloud2."""

from enum import IntEnum

import numpy as np

from swarm.messages.cdr import MessageError, require_shared_frame
from swarm.messages.ranges import columns_of
from swarm.messages.typestore import deserialize, header, message_class, serialize
from swarm.world.records import Array
from swarm.world.schema import MAX_COORDINATE

MAX_BOXES = 400_000
FIELDS = ("x", "y", "x1", "y1", "z", "z1", "kind")  # a box runs from (x, y, z) to (x1, y1, z1)
_FLOAT64 = 8  # a PointField's datatype


class BoxKind(IntEnum):
    """What a box holds."""

    OBSTACLE = 0
    UNSEEN = 1  # a route may cross it, but a drone stops short of it
    HEADROOM = 2  # a drone that is over its ground may climb and sink only within it


def encode_boxes(stamp: int, boxes: Array) -> bytes:
    """A message for /NAME/map_3d, from rows of the `FIELDS`."""
    field, step = message_class("sensor_msgs/PointField"), 8 * len(FIELDS)
    fields = [field(name, 8 * k, _FLOAT64, 1) for k, name in enumerate(FIELDS)]
    data = np.ascontiguousarray(boxes, "<f8").view(np.uint8).ravel()
    layout = 1, len(boxes), fields, False, step, len(data)
    return serialize("sensor_msgs/PointCloud2", header(stamp), *layout, data, False)


def decode_boxes(raw: bytes) -> Array:
    """Rows of the `FIELDS`. Heights may be infinite."""
    message = deserialize("sensor_msgs/PointCloud2", raw)
    require_shared_frame(message.header.frame_id)
    boxes = columns_of(message, FIELDS, MAX_BOXES, np.float64)
    ordered = (boxes[:, [0, 1, 4]] < boxes[:, [2, 3, 5]]).all()
    if not (ordered and (abs(boxes[:, :4]) <= 2 * MAX_COORDINATE).all()):
        raise MessageError("one of its boxes is empty or absurd")
    if not np.isin(boxes[:, -1], list(BoxKind)).all():
        raise MessageError("one of its boxes is of no known kind")
    return boxes

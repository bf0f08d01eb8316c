"""ROS messages to bytes and back through rosbags, for every type that `cdr` does not handle.

A message is a plain object with the fields of its ROS type.
"""

from functools import cache
from typing import Any

from swarm.messages.cdr import SECOND, MessageError, shared_frame


@cache
def typestore() -> Any:
    """rosbags' standard message types. They are loaded on first use, to keep start-up short."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


@cache
def message_class(name: str) -> Any:
    """The class of a type such as `std_msgs/String`. It takes the fields in their order."""
    return typestore().types[name.replace("/", "/msg/")]


def serialize(name: str, *fields: Any) -> bytes:
    """The message of the type `name` that has these fields."""
    message = message_class(name)(*fields)
    return bytes(typestore().serialize_cdr(message, name.replace("/", "/msg/"), little_endian=True))


def deserialize(name: str, raw: bytes) -> Any:
    """The message of the type `name` in `raw`. Raises `MessageError` if there is none."""
    if raw[:2] not in (b"\0\0", b"\0\1"):
        raise MessageError("it is not plain CDR")
    try:
        return typestore().deserialize_cdr(raw, name.replace("/", "/msg/"))
    except _serde_error() as error:
        raise MessageError("it is cut short or malformed") from error


def _serde_error() -> type[Exception]:
    from rosbags.serde import SerdeError  # here, to keep start-up short

    return SerdeError


def ros_time(stamp: int) -> Any:
    """A builtin_interfaces/Time."""
    return message_class("builtin_interfaces/Time")(*divmod(stamp, SECOND))


def header(stamp: int, frame: str | None = None) -> Any:
    """A std_msgs/Header; by default, of the shared frame."""
    frame = shared_frame() if frame is None else frame
    return message_class("std_msgs/Header")(ros_time(stamp), frame)


def stamp_of(message: Any) -> int:
    """The stamp in a message's header, in nanoseconds."""
    return int(message.header.stamp.sec * SECOND + message.header.stamp.nanosec)


def vector(x: float, y: float, z: float) -> Any:
    """A geometry_msgs/Vector3."""
    return message_class("geometry_msgs/Vector3")(x, y, z)


def decode_string(raw: bytes) -> str:
    """The text of a std_msgs/String."""
    return str(deserialize("std_msgs/String", raw).data)


def encode_uint32(number: int) -> bytes:
    """A std_msgs/UInt32, which wraps round as a counter does."""
    return serialize("std_msgs/UInt32", number % 2**32)


def decode_uint32(raw: bytes) -> int:
    """The number in a std_msgs/UInt32."""
    return int(deserialize("std_msgs/UInt32", raw).data)

"""The wire format of ROS 2, for the pose types that a drone handles many times a tick.

Odometry, TwistStamped and PoseStamped go straight between bytes and values, which is several times
quicker than building message objects. Every other type goes through `typestore`.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

USUAL_FRAME = "map"
SECOND = 1_000_000_000  # stamps are whole nanoseconds

_PREAMBLE = 4  # bytes that name the encoding; alignment counts from their end
_WIDTHS = {"B": 1, "i": 4, "I": 4, "f": 4, "d": 8}
_STAMP = struct.Struct("<2i")
_frame = USUAL_FRAME


class MessageError(ValueError):
    """A message that cannot be used. Its text is the cause."""


def nanoseconds(seconds: float) -> int:
    """A time as a stamp."""
    return round(seconds * SECOND)


def restamp(raw: bytes, stamp: int) -> bytes:
    """A little-endian message that starts with a header, with another stamp."""
    return raw[:_PREAMBLE] + _STAMP.pack(*divmod(stamp, SECOND)) + raw[_PREAMBLE + _STAMP.size :]


def shared_frame() -> str:
    """The name of the shared frame in the messages that this process reads and writes."""
    return _frame


def name_shared_frame(frame: str) -> None:
    """Rename the shared frame. The nodes of one process share their parameters, and so this."""
    global _frame
    _frame = frame.removeprefix("/")


@contextmanager
def shared_frame_named(frame: str) -> Iterator[None]:
    """Rename the shared frame within a block."""
    before = _frame
    name_shared_frame(frame)
    try:
        yield
    finally:
        name_shared_frame(before)


def require_shared_frame(frame: str) -> None:
    """Refuse any frame but the shared one. A message that names none is taken to be in it."""
    if frame and frame.removeprefix("/") != _frame:
        raise MessageError(f"its frame is {frame[:40]!r}, not '{_frame}'")


class Writer:
    """Builds one little-endian message, a field at a time."""

    def __init__(self) -> None:
        self._data = bytearray(b"\0\1\0\0")

    def numbers(self, kind: str, *values: float) -> "Writer":
        """Add values of one `struct` kind."""
        self._data += bytes(-(len(self._data) - _PREAMBLE) % _WIDTHS[kind])
        self._data += struct.pack(f"<{len(values)}{kind}", *values)
        return self

    def octets(self, content: bytes) -> "Writer":
        """Add bytes as they are."""
        self._data += content
        return self

    def text(self, value: str) -> "Writer":
        """Add a string."""
        content = value.encode() + b"\0"
        self._data += bytes(-len(self._data) % 4) + len(content).to_bytes(4, "little") + content
        return self

    def time(self, stamp: int) -> "Writer":
        """Add a builtin_interfaces/Time."""
        return self.numbers("i", *divmod(stamp, SECOND))

    def header(self, stamp: int, frame: str | None = None) -> "Writer":
        """Add a std_msgs/Header; by default, of the shared frame."""
        return self.time(stamp).text(_frame if frame is None else frame)

    def done(self) -> bytes:
        """The message."""
        return bytes(self._data)


class Reader:
    """Takes one message apart, a field at a time."""

    def __init__(self, raw: bytes) -> None:
        if raw[:2] not in (b"\0\0", b"\0\1"):
            raise MessageError("it is not plain CDR")
        self._raw, self._at, self._order = raw, _PREAMBLE, "<" if raw[1] else ">"

    def numbers(self, kind: str, count: int = 1) -> tuple[Any, ...]:
        """Take `count` values of one `struct` kind."""
        self._at += -(self._at - _PREAMBLE) % _WIDTHS[kind]
        return struct.unpack(f"{self._order}{count}{kind}", self.octets(count * _WIDTHS[kind]))

    def octets(self, count: int) -> bytes:
        """Take bytes as they are."""
        start, self._at = self._at, self._at + count
        if self._at > len(self._raw):
            raise MessageError("it is cut short")
        return self._raw[start : self._at]

    def length(self) -> int:
        """Take the length of a sequence."""
        self._at += -self._at % 4
        return int.from_bytes(self.octets(4), "little" if self._order == "<" else "big")

    def text(self) -> str:
        """Take a string."""
        return self.octets(self.length())[:-1].decode(errors="replace")

    def time(self) -> int:
        """Take a builtin_interfaces/Time."""
        seconds, rest = self.numbers("i", 2)
        return int(seconds * SECOND + rest)

    def header(self) -> tuple[int, str]:
        """Take a std_msgs/Header: its stamp and frame."""
        return self.time(), self.text()

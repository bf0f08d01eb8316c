"""diagnostic_msgs/DiagnosticArray, which carries everything that is not geometry."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple

from swarm.messages.cdr import MessageError
from swarm.messages.typestore import deserialize, header, message_class, serialize, stamp_of


class Level(IntEnum):
    """The levels of REP 107."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


class Status(NamedTuple):
    """A DiagnosticStatus. Its values are sent as text, with every digit."""

    name: str
    level: int = Level.OK
    message: str = ""
    values: Mapping[str, Any] = {}
    hardware_id: str = ""


def encode_statuses(stamp: int, statuses: Sequence[Status]) -> bytes:
    """A DiagnosticArray."""
    entry = message_class("diagnostic_msgs/DiagnosticStatus")
    pair = message_class("diagnostic_msgs/KeyValue")
    entries = [
        entry(level, name, text, hardware_id, [pair(k, str(v)) for k, v in values.items()])
        for name, level, text, values, hardware_id in statuses
    ]
    return serialize("diagnostic_msgs/DiagnosticArray", header(stamp, ""), entries)


def decode_statuses(raw: bytes) -> tuple[int, list[Status]]:
    """The stamp and statuses of a DiagnosticArray."""
    message, statuses = deserialize("diagnostic_msgs/DiagnosticArray", raw), []
    for entry in message.status:
        values = {pair.key: pair.value for pair in entry.values}
        level = entry.level % 256  # rosbags reads a byte as signed
        statuses.append(Status(entry.name, level, entry.message, values, entry.hardware_id))
    return stamp_of(message), statuses


@contextmanager
def parsing() -> Iterator[None]:
    """Turn a missing or malformed value of a status into a `MessageError`."""
    try:
        yield
    except MessageError:
        raise
    except (
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise MessageError("a value is missing or malformed") from error

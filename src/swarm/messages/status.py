"""diagnostic_msgs/DiagnosticArray, which carries everything that is not geometry."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, NamedTuple

from swarm.messages.cdr import MessageError, Reader, Writer


class Level(IntEnum):
    """The levels of REP 107."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


class Status(NamedTuple):
    """A DiagnosticStatus. Its values travel as `str` gives them, which loses no digit."""

    name: str
    level: int = Level.OK
    message: str = ""
    values: Mapping[str, Any] = {}
    hardware_id: str = ""


def encode_statuses(stamp: int, statuses: Sequence[Status]) -> bytes:
    """A DiagnosticArray."""
    message = Writer().header(stamp, "").numbers("I", len(statuses))
    for status in statuses:
        message.numbers("B", status.level).text(status.name).text(status.message)
        message.text(status.hardware_id).numbers("I", len(status.values))
        for key, value in status.values.items():
            message.text(key).text(str(value))
    return message.done()


def decode_statuses(raw: bytes) -> tuple[int, list[Status]]:
    """The stamp and statuses of a DiagnosticArray."""
    message = Reader(raw)
    stamp, statuses = message.header()[0], []
    for _ in range(message.length()):
        (level,), name, text = message.numbers("B"), message.text(), message.text()
        hardware_id = message.text()
        values = {message.text(): message.text() for _ in range(message.length())}
        statuses.append(Status(name, level, text, values, hardware_id))
    return stamp, statuses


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

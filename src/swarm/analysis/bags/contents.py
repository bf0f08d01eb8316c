"""The topics, messages and reports of damage that every storage format gives."""

import bz2
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple, Protocol

import lz4.frame
import numpy as np
import zstandard

from swarm.common.errors import InputError
from swarm.world.records import Array

BLOCK = 1 << 21  # bytes read at a time
MAX_RECORD = 1 << 30  # bytes; a longer record is taken for damage
MAX_INFLATED = 256_000_000  # bytes of one compressed chunk or message
MAX_TOPICS = 200_000
ZSTD = b"\x28\xb5\x2f\xfd"  # how what it has compressed begins

_INFLATERS: dict[str, Callable[[BytesIO], Any]] = {
    "zstd": lambda raw: zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True),
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


class DamageError(Exception):
    """A part of a file cannot be read."""


class Topic(NamedTuple):
    """`type` is spelled as in ROS 2; `encoding` is `cdr` for ROS 2 and `ros1` for ROS 1."""

    name: str
    type: str
    encoding: str


Row = tuple[Topic, int, bytes]
"""A message's topic, the time in ns at which it was recorded, and its data."""


@dataclass
class Contents:
    """What has been learned of a bag while reading it."""

    topics: dict[Topic, int] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    """Damage that cost messages."""
    notes: list[str] = field(default_factory=list)
    """Damage that cost none."""


class BulkReader(Protocol):
    """Takes the messages of some topics a chunk at a time, where a format has chunks."""

    def number(self, topic: Topic) -> int:
        """Its own number for a topic; -1 for one that it leaves to be given as rows."""

    def add_block(self, data: bytes, heads: Array) -> None:
        """Take messages, each a row of its topic's number, its time, and its start and end."""


class BagFile(dict[int, Topic | None]):
    """The topics of one file of a bag, by their ids in it; None for those that are not wanted."""

    def __init__(
        self,
        label: str,
        contents: Contents,
        wanted: Callable[[Topic], bool],
        bulk: BulkReader | None = None,
    ) -> None:
        self.label, self._contents, self._wanted, self._bulk = label, contents, wanted, bulk
        self._numbers = np.full(1 << 16, -1, np.int32)  # the bulk reader's, by MCAP's 16-bit ids

    def __missing__(self, key: int) -> None:
        self.lose("has messages of no known topic")

    def add_topic(self, key: int, name: str, kind: str, encoding: str) -> None:
        """Declare a topic. Its type may be spelled as in ROS 1."""
        topic = Topic(name, kind.replace("/", "/msg/") if kind.count("/") == 1 else kind, encoding)
        self[key] = topic if self._wanted(topic) else None
        number = self._bulk.number(topic) if self._bulk and self[key] else -1
        if key in range(len(self._numbers)):
            self._numbers[key] = number
        if self._contents.topics.setdefault(topic, len(self._contents.topics)) >= MAX_TOPICS:
            raise InputError(f"the bag has more than the limit of {MAX_TOPICS:,} topics")

    def without_bulk(self, data: bytes, heads: Array) -> Array:
        """Give the bulk reader its share of a chunk's rows of id, time, start and end."""
        if not self._bulk or not len(heads):
            return heads
        numbers, firsts = self._numbers[heads[:, 0]], heads[:, 2].clip(max=len(data) - 1)
        plain = (numbers >= 0) & (np.frombuffer(data, np.uint8)[firsts] != ZSTD[0])
        if not plain.all() and (numbers[~plain] >= 0).any():  # as rows, they stay in order
            return heads
        if plain.any():
            self._bulk.add_block(data, np.column_stack([numbers[plain], heads[plain, 1:]]))
        return heads[~plain]

    def lose(self, cause: str) -> None:
        """Report damage that cost messages, once however often it is met."""
        if (text := f"{self.label} {cause}") not in self._contents.lost[-100:]:
            self._contents.lost.append(text)


def decompressed(data: bytes, compression: str) -> bytes:
    """The content of a compressed stream, or as much as there is of one that is cut short."""
    if compression in ("", "none"):
        return data
    if compression not in _INFLATERS:
        raise DamageError(f"unknown compression {compression[:20]!r}")
    parts, size = [], 0
    try:
        with _INFLATERS[compression](BytesIO(data)) as stream, suppress(EOFError):
            while part := stream.read1(BLOCK):
                parts.append(part)
                if (size := size + len(part)) > MAX_INFLATED:
                    raise DamageError(f"it inflates past the limit of {MAX_INFLATED // 10**6} MB")
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise DamageError(f"bad {compression} data") from error
    return b"".join(parts)

"""What every storage format is read into."""

import bz2
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import lz4.frame
import numpy as np
import zstandard

from swarm.common.errors import InputError
from swarm.world.records import Array, record

BLOCK = 1 << 21  # bytes read at a time
MAX_RECORD = 1 << 30  # bytes; a longer record is taken for damage
MAX_INFLATED = 256_000_000  # bytes of one compressed chunk or message
MAX_TOPICS = 200_000

# A message is `data[start:end]` of its batch. `topic` indexes `Contents.topics`, and `time` is when
# it was recorded, in ns.
MESSAGE = record("", "topic time start end")

_INFLATERS: dict[str, Callable[[BytesIO], Any]] = {
    "zstd": lambda raw: zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True),
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}


class DamageError(Exception):
    """A part of a file cannot be read."""


@dataclass(frozen=True)
class Topic:
    """`type` is spelled as in ROS 2; `encoding` is `cdr` for ROS 2 and `ros1` for ROS 1."""

    name: str
    type: str
    encoding: str

    @classmethod
    def named(cls, name: str, kind: str, encoding: str) -> "Topic":
        """A topic whose type may be spelled as in ROS 1."""
        return cls(name, kind.replace("/", "/msg/") if kind.count("/") == 1 else kind, encoding)


@dataclass(frozen=True)
class Batch:
    """Many serialized messages in one buffer."""

    data: bytes
    messages: Array
    """MESSAGE records."""

    @classmethod
    def of(cls, topics: Sequence[int], times: Sequence[int], payloads: Sequence[bytes]) -> "Batch":
        """A batch of separate messages."""
        messages = np.zeros(len(payloads), MESSAGE)
        sizes = np.fromiter(map(len, payloads), np.int64, len(payloads))
        messages["topic"], messages["time"], messages["end"] = topics, times, sizes.cumsum()
        messages["start"] = messages["end"] - sizes
        return cls(b"".join(payloads), messages)


def grouped(rows: Iterator[tuple[Any, ...]]) -> Iterator[list[tuple[Any, ...]]]:
    """Lists of rows, each of which ends in a message, that hold about BLOCK bytes."""
    group: list[tuple[Any, ...]] = []
    size = 0
    for row in rows:
        group.append(row)
        size += len(row[-1]) + 32  # an empty one takes room too
        if size > BLOCK:
            yield group
            group, size = [], 0
    if group:
        yield group


@dataclass
class Contents:
    """What has been learned of a bag while reading it."""

    topics: dict[Topic, int] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    """Damage that cost messages."""
    notes: list[str] = field(default_factory=list)
    """Damage that cost none."""

    def number(self, topic: Topic) -> int:
        """The index of a topic, which is the same in every file of the bag."""
        if topic not in self.topics and len(self.topics) == MAX_TOPICS:
            raise InputError(f"the bag has more than the limit of {MAX_TOPICS:,} topics")
        return self.topics.setdefault(topic, len(self.topics))

    def lose(self, text: str) -> None:
        """Note damage that cost messages, once however often it is met."""
        if text not in self.lost[-100:]:
            self.lost.append(text)

    def known(self, messages: Array, numbers: dict[int, int], label: str) -> Array:
        """Turn the topic ids of the file `label` into the bag's, and drop those that it lacks."""
        ids, inverse = np.unique(messages["topic"], return_inverse=True)
        found = np.array([numbers.get(key, -1) for key in ids.tolist()], np.int64)
        messages["topic"] = found[inverse]
        if found.min() >= 0:
            return messages
        self.lose(f"{label} has messages of no known topic")
        return messages[messages["topic"] >= 0]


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

"""What every storage format is read into."""

import bz2
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import lz4.frame
import numpy as np
import zstandard

from swarm.world.records import Array, record

BLOCK = 1 << 21  # bytes read at a time
MAX_RECORD = 1 << 30  # bytes; a longer record is taken for damage

# A message is `data[start:end]` of its batch. `topic` indexes `Contents.topics`, and `time` is when
# it was recorded, in ns.
MESSAGE = record("", "topic time start end")

_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(read_across_frames=True),
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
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


@dataclass
class Contents:
    """What has been learned of a bag while reading it."""

    topics: dict[Topic, int] = field(default_factory=dict)
    metadata: dict[str, dict[str, str]] = field(default_factory=dict)
    """MCAP metadata records by name, and the `custom_data` of metadata.yaml."""
    lost: list[str] = field(default_factory=list)
    """Damage that cost messages."""
    notes: list[str] = field(default_factory=list)
    """Damage that cost none."""

    def number(self, topic: Topic) -> int:
        """The index of a topic, which is the same in every file of the bag."""
        return self.topics.setdefault(topic, len(self.topics))


def renumbered(messages: Array, numbers: dict[int, int]) -> Array:
    """Turn a file's own topic ids into the bag's, and drop messages whose topic is not known."""
    ids, inverse = np.unique(messages["topic"], return_inverse=True)
    messages["topic"] = np.array([numbers.get(key, -1) for key in ids.tolist()], np.int64)[inverse]
    return messages[messages["topic"] >= 0]


def decompressed(data: bytes, compression: str) -> bytes:
    """The content of a compressed stream, or as much as there is of one that is cut short."""
    if compression in ("", "none"):
        return data
    if compression not in _DECOMPRESSORS:
        raise DamageError(f"unknown compression {compression[:20]!r}")
    try:
        return bytes(_DECOMPRESSORS[compression]().decompress(data))
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise DamageError(f"bad {compression} data") from error

"""Reads a ROS 1 bag from its start, so that one that was never closed needs no reindexing."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from swarm.analysis.bags.contents import (
    BLOCK,
    MAX_RECORD,
    MAX_TOPICS,
    MESSAGE,
    Batch,
    Contents,
    DamageError,
    Topic,
    decompressed,
)
from swarm.analysis.bags.mcap import little
from swarm.common.compiled import kernel
from swarm.world.records import Array

MAGIC = b"#ROSBAG V2.0\n"

_MESSAGE, _BAG_HEADER, _INDEX, _CHUNK, _CONNECTION = 2, 3, 4, 5, 7
_OP, _CONN, _TIME = (int.from_bytes(key, "little") for key in (b"op=", b"conn=", b"time="))


class Ros1File:
    """One bag; `label` names it where damage is reported."""

    def __init__(self, file: BinaryIO, label: str, contents: Contents) -> None:
        self._file, self._label, self._contents = file, label, contents
        self._numbers: dict[int, int] = {}
        self._data_end = 0  # where the index begins; 0 in a bag that was never closed

    def batches(self) -> Iterator[Batch]:
        """Every whole message, in the order of the file."""
        self._file.seek(len(MAGIC))
        rest, wanted = b"", BLOCK
        while len(rest) < MAX_RECORD and (more := self._file.read(wanted)):
            data = rest + more
            messages, others, used = _split(np.frombuffer(data, np.uint8))
            yield from self._records(data, messages, others)
            rest = data[used:]
            wanted = max(BLOCK, len(rest))
        place = self._file.tell() - len(rest)
        if 0 < self._data_end <= place:
            return
        self._contents.lose(f"{self._label} is cut short or damaged after byte {place:,}")
        body = 8 + int.from_bytes(rest[:4], "little")
        header = _fields(rest[4 : body - 4])
        if header.get("op") == bytes([_CHUNK]):
            yield from self._chunk(header, rest[body:], whole=False)

    def _records(self, data: bytes, messages: Array, others: Array) -> Iterator[Batch]:
        for op, at, start, end in others.tolist():
            header = _fields(data[at + 4 : start - 4])
            if op == _CHUNK:
                yield from self._chunk(header, data[start:end], whole=True)
            elif op == _BAG_HEADER:
                self._data_end = int.from_bytes(header.get("index_pos", b""), "little")
            elif op == _CONNECTION:
                name, kind = header.get("topic", b""), _fields(data[start:end]).get("type", b"")
                texts = (text.decode(errors="replace") for text in (name, kind))
                number = self._contents.number(Topic.named(next(texts), next(texts), "ros1"))
                self._numbers[int.from_bytes(header.get("conn", b""), "little")] = number
        if len(messages):
            yield Batch(data, self._contents.known(messages, self._numbers, self._label))

    def _chunk(self, header: dict[str, bytes], body: bytes, whole: bool) -> Iterator[Batch]:
        try:
            data = decompressed(body, header.get("compression", b"").decode(errors="replace"))
        except DamageError as error:
            self._contents.lose(f"{self._label} has a damaged chunk: {error}")
            return
        messages, others, used = _split(np.frombuffer(data, np.uint8))
        if (whole and used < len(data)) or len(others) > MAX_TOPICS:
            self._contents.lose(f"{self._label} has a damaged chunk")
        others = others[:MAX_TOPICS]
        yield from self._records(data, messages, others[others[:, 0] != _CHUNK])


def _fields(header: bytes) -> dict[str, bytes]:
    fields, at = {}, 0
    while size := int.from_bytes(header[at : at + 4], "little"):
        key, _, value = header[at + 4 : at + 4 + size].partition(b"=")
        fields[key.decode(errors="replace")] = value
        at += 4 + size
    return fields


@kernel
def _split(data: Array) -> tuple[Array, Array, int]:
    """The MESSAGE records, (op, header, start, end) of other records, and the bytes they fill."""
    messages = np.empty(len(data) // 16, MESSAGE)
    others = np.empty((len(data) // 16, 4), np.int64)
    at = count = other = 0
    while at + 16 <= len(data):
        start = at + 8 + little(data, at, 4)
        if start > len(data) or start + little(data, start - 4, 4) > len(data):
            break
        end, field, op, message = start + little(data, start - 4, 4), at + 4, 0, messages[count]
        while field + 8 <= start - 4:
            size = little(data, field, 4)
            if field + 4 + size > start - 4:
                break
            if size == 4 and little(data, field + 4, 3) == _OP:
                op = little(data, field + 7, 1)
            elif size == 9 and little(data, field + 4, 5) == _CONN:
                message.topic = little(data, field + 9, 4)
            elif size == 13 and little(data, field + 4, 5) == _TIME:
                message.time = little(data, field + 9, 4) * 10**9 + little(data, field + 13, 4)
            field += 4 + size
        if op == 0:
            break
        if op == _MESSAGE:
            message.start, message.end = start, end
            count += 1
        elif op != _INDEX:
            others[other, 0], others[other, 1] = op, at
            others[other, 2], others[other, 3] = start, end
            other += 1
        at = end
    return messages[:count], others[:other], at

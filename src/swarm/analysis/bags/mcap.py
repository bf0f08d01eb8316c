"""Reads an MCAP file from its start, so that it needs no index and survives a cut at any byte."""

import struct
import zlib
from collections.abc import Iterator
from io import SEEK_END, BytesIO
from typing import BinaryIO

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Schema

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
from swarm.common.compiled import kernel
from swarm.world.records import Array

MAGIC = b"\x89MCAP0\r\n"

_PREFIX = 9  # bytes of a record's opcode and length
_MESSAGE_HEAD = 22  # bytes of channel, sequence, log time and publish time
_CHUNK_HEAD = struct.Struct("<24xII")  # the CRC, and the length of the compression's name
_MESSAGE, _INDEX = Opcode.MESSAGE.value, Opcode.MESSAGE_INDEX.value


class McapFile:
    """One file of a bag; `label` names it where damage is reported."""

    def __init__(self, file: BinaryIO, label: str, contents: Contents) -> None:
        self._file, self._label, self._contents = file, label, contents
        self._types: dict[int, str] = {}
        self._numbers: dict[int, int] = {}
        self._complete = False

    def batches(self) -> Iterator[Batch]:
        """Every whole message, in the order of the file."""
        size = self._file.seek(0, SEEK_END)
        self._file.seek(len(MAGIC))
        rest, wanted = b"", BLOCK
        while not self._complete and (more := self._file.read(wanted)):
            data = rest + more
            messages, others, used = _split(np.frombuffer(data, np.uint8))
            yield from self._records(data, messages, others)
            rest = data[used:]
            length = int.from_bytes(rest[1:_PREFIX], "little")
            if rest[:1] == b"\0" or length > MAX_RECORD:
                break
            wanted = max(BLOCK, min(length + _PREFIX - len(rest), size))
        if self._complete:
            return
        place = self._file.tell() - len(rest)
        self._contents.lose(f"{self._label} is cut short or damaged after byte {place:,}")
        if rest and rest[0] == Opcode.CHUNK:
            yield from self._chunk(rest[_PREFIX:], whole=False)

    def _records(self, data: bytes, messages: Array, others: Array) -> Iterator[Batch]:
        for opcode, start, end in others.tolist():
            if opcode == Opcode.CHUNK:
                yield from self._chunk(data[start:end], whole=True)
                continue
            try:
                self._learn(opcode, ReadDataStream(BytesIO(data[start:end])))
            except (McapError, struct.error, ValueError, OverflowError):
                self._contents.lose(f"{self._label} has a damaged record")
        if len(messages):
            yield Batch(data, self._contents.known(messages, self._numbers, self._label))

    def _learn(self, opcode: int, stream: ReadDataStream) -> None:
        if opcode == Opcode.SCHEMA:
            schema = Schema.read(stream)
            self._types[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            kind = self._types.get(channel.schema_id, "")
            topic = Topic.named(channel.topic, kind, channel.message_encoding)
            self._numbers[channel.id] = self._contents.number(topic)
        elif opcode in (Opcode.DATA_END, Opcode.FOOTER):
            self._complete = True

    def _chunk(self, body: bytes, whole: bool) -> Iterator[Batch]:
        try:
            crc, size = _CHUNK_HEAD.unpack_from(body)
            start = _CHUNK_HEAD.size + size
            compression = body[_CHUNK_HEAD.size : start].decode(errors="replace")
            data = decompressed(body[start + 8 :], compression)
            if whole and crc and zlib.crc32(data) != crc:
                raise DamageError("wrong checksum")
        except (DamageError, struct.error) as error:
            if whole:
                self._contents.lose(f"{self._label} has a damaged chunk: {error}")
            return
        messages, others, used = _split(np.frombuffer(data, np.uint8))
        if (whole and used < len(data)) or len(others) > 2 * MAX_TOPICS:
            self._contents.lose(f"{self._label} has a damaged chunk")
        others = others[: 2 * MAX_TOPICS]
        yield from self._records(data, messages, others[others[:, 0] != Opcode.CHUNK])


@kernel
def little(data: Array, at: int, size: int) -> int:
    """The little-endian integer of `size` bytes at `at`."""
    value = 0
    for k in range(size):
        value |= int(np.int64(data[at + k])) << (8 * k)
    return value


@kernel
def _split(data: Array) -> tuple[Array, Array, int]:
    """The MESSAGE records, (opcode, start, end) of other records, and the bytes that they fill."""
    messages = np.empty(len(data) // (_PREFIX + _MESSAGE_HEAD), MESSAGE)
    others = np.empty((len(data) // _PREFIX, 3), np.int64)
    at = count = other = 0
    while at + _PREFIX <= len(data) and data[at]:
        start, length = at + _PREFIX, little(data, at + 1, 8)
        if not 0 <= length <= len(data) - start:
            break
        if data[at] == _MESSAGE and length >= _MESSAGE_HEAD:
            message = messages[count]
            message.topic, message.time = little(data, start, 2), little(data, start + 6, 8)
            message.start, message.end = start + _MESSAGE_HEAD, start + length
            count += 1
        elif data[at] != _INDEX:
            others[other, 0], others[other, 1], others[other, 2] = data[at], start, start + length
            other += 1
        at = start + length
    return messages[:count], others[:other], at

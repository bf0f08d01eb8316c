"""Reads an MCAP file from its start, so that it needs no index and survives a cut at any byte."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import BinaryIO
from zlib import crc32

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, DataEnd, Message, Schema
from mcap.stream_reader import StreamReader

from swarm.analysis.bags.contents import MAX_RECORD, BagFile, DamageError, Row, decompressed
from swarm.common.compiled import jitable, kernel
from swarm.world.records import Array

MAGIC = b"\x89MCAP0\r\n"

_PREFIX = 9  # bytes of a record's opcode and length
_MESSAGE, _FIELDS = 5, 22  # its opcode, and the bytes of its channel, sequence and two times
_ERRORS = (McapError, struct.error, ValueError, OverflowError, MemoryError)


def mcap_rows(stream: BinaryIO, file: BagFile) -> Iterator[Row]:
    """Every whole message, in the order of the file."""
    types: dict[int, str] = {}

    def declare(record: object) -> None:
        if isinstance(record, Schema):
            types[record.id] = record.name
        elif isinstance(record, Channel):
            kind = types.get(record.schema_id, "")
            file.add_topic(record.id, record.topic, kind, record.message_encoding)

    def unpack(chunk: Chunk, whole: bool) -> Iterator[Row]:
        # The library's own unpacking has no limit of size, and takes five times as long.
        try:
            data = decompressed(chunk.data, chunk.compression)
            if whole and chunk.uncompressed_crc and chunk.uncompressed_crc != crc32(data):
                raise DamageError("wrong checksum")
            messages, others, end = _index(np.frombuffer(data, np.uint8))
            for start, stop in others.tolist():
                declare(next(_records(BytesIO(data[start:stop])), None))
            for key, time, start, stop in file.without_bulk(data, messages).tolist():
                if topic := file[key]:
                    yield topic, time, data[start:stop]
            if end < len(data):
                raise DamageError("a record is broken")
            if len(data) < chunk.uncompressed_size:
                raise DamageError("it is too short")
        except DamageError as error:
            if whole:
                file.lose(f"has a damaged chunk: {error}")

    end = stream.seek(len(MAGIC))
    for record in _records(stream):
        end = stream.tell()
        declare(record)
        if isinstance(record, Message) and (topic := file[record.channel_id]):
            yield topic, record.log_time % 2**63, record.data
        elif isinstance(record, Chunk):
            yield from unpack(record, whole=True)
        elif isinstance(record, DataEnd):
            return
    file.lose(f"is cut short or damaged after byte {end:,}")
    stream.seek(end)
    with suppress(*_ERRORS):
        if stream.read(_PREFIX)[:1] == bytes([Opcode.CHUNK]):
            yield from unpack(Chunk.read(ReadDataStream(stream)), whole=False)


def _records(stream: BinaryIO) -> Iterator[object]:
    """The records up to the first that is cut short or damaged."""
    with suppress(*_ERRORS):
        yield from StreamReader(stream, True, True, record_size_limit=MAX_RECORD).records


@kernel
def _index(data: Array) -> tuple[Array, Array, int]:
    """The whole records of a chunk, and where they end.

    A message has a row of its channel, its log time, and the start and end of its data. Any other
    record has one of its own start and end.
    """
    counts, end = np.zeros(2, np.int64), 0
    while end + _PREFIX <= len(data) and data[end]:
        length = _integer(data, end + 1, 8)
        if not 0 <= length <= len(data) - end - _PREFIX:
            break
        counts[int(data[end] == _MESSAGE and length >= _FIELDS)] += 1
        end += _PREFIX + length
    others, messages = np.zeros((counts[0], 2), np.int64), np.zeros((counts[1], 4), np.int64)
    start = other = 0
    for record in range(counts.sum()):
        body, length = start + _PREFIX, _integer(data, start + 1, 8)
        if data[start] == _MESSAGE and length >= _FIELDS:
            row = messages[record - other]
            row[0], row[1] = _integer(data, body, 2), _integer(data, body + 6, 8)
            row[2], row[3] = body + _FIELDS, body + length
        else:
            others[other, 0], others[other, 1] = start, body + length
            other += 1
        start = body + length
    return messages, others, end


@jitable
def _integer(data: Array, at: int, size: int) -> int:
    value = 0
    for k in range(size):
        value |= int(np.int64(data[at + k])) << 8 * k
    return value

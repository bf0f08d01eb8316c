"""Reads an MCAP file from its start, so that it needs no index and survives a cut at any byte."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import BinaryIO
from zlib import crc32

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, DataEnd, Message, Schema
from mcap.stream_reader import StreamReader

from swarm.analysis.bags.contents import MAX_RECORD, BagFile, DamageError, Row, decompressed

MAGIC = b"\x89MCAP0\r\n"

_PREFIX = 9  # bytes of a record's opcode and length
_HEAD = struct.Struct("<BQH4xq8x")  # of a message: opcode, length, channel and log time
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
            data, end, message = decompressed(chunk.data, chunk.compression), 0, int(Opcode.MESSAGE)
            size = len(data)
            if whole and chunk.uncompressed_crc not in (0, crc32(data)):
                raise DamageError("wrong checksum")
            data += bytes(_HEAD.size)
            while (start := end) < size:
                opcode, length, key, time = _HEAD.unpack_from(data, start)
                if not opcode or (end := start + _PREFIX + length) > size:
                    raise DamageError("a record is broken")
                if opcode != message:
                    declare(next(_records(BytesIO(data[start:end])), None))
                elif topic := file[key]:
                    yield topic, time, data[start + _HEAD.size : end]
            if size < chunk.uncompressed_size:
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

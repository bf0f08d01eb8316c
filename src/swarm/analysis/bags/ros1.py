"""Reads a ROS 1 bag from its start. `rosbags` refuses one that is cut short or was never closed."""

import struct
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from typing import BinaryIO

from swarm.analysis.bags.contents import MAX_RECORD, BagFile, DamageError, Row, decompressed

MAGIC = b"#ROSBAG V2.0\n"

_MESSAGE, _BAG_HEADER, _CHUNK, _CONNECTION = b"\2", b"\3", b"\5", b"\7"
_TIME = struct.Struct("<II")


def ros1_rows(stream: BinaryIO, file: BagFile) -> Iterator[Row]:
    """Every whole message, in the order of the file."""
    stream.seek(len(MAGIC))
    end = index = 0  # a bag that was never closed does not say where its index begins
    for header, body, whole in _records(stream):
        fields, end = _fields(header), stream.tell() if whole else end
        if fields.get(b"op") == _BAG_HEADER:
            index = int.from_bytes(fields.get(b"index_pos", b""), "little")
        elif fields.get(b"op") == _CHUNK:
            try:
                chunk = decompressed(body, _text(fields, b"compression"))
                yield from _chunk_rows(BytesIO(chunk), file)
            except DamageError as error:
                if whole:
                    file.lose(f"has a damaged chunk: {error}")
    if not 0 < index <= end:
        file.lose(f"is cut short or damaged after byte {end:,}")


def _chunk_rows(chunk: BinaryIO, file: BagFile) -> Iterator[Row]:
    fields_of = cache(_fields)
    for header, body, whole in _records(chunk):
        before, timed, after = header.partition(b"\r\0\0\0time=")
        fields = fields_of(before + after[_TIME.size :])  # the same for a topic's every message
        op, key = fields.get(b"op"), int.from_bytes(fields.get(b"conn", b"")[:4], "little")
        if whole and op == _MESSAGE and timed and len(after) >= _TIME.size:
            seconds, nanoseconds = _TIME.unpack_from(after)
            if topic := file[key]:
                yield topic, seconds * 10**9 + nanoseconds, body
        elif whole and op == _CONNECTION:
            file.add_topic(key, _text(fields, b"topic"), _text(_fields(body), b"type"), "ros1")
        elif not whole or op in (None, _MESSAGE):
            raise DamageError("a record is broken")


def _records(stream: BinaryIO) -> Iterator[tuple[bytes, bytes, bool]]:
    """The header and body of each record, and whether the body is all there."""
    while size := int.from_bytes(stream.read(4), "little"):
        header = stream.read(min(size + 4, MAX_RECORD))
        length = int.from_bytes(header[size:], "little")
        body = stream.read(min(length, MAX_RECORD))
        yield header[:size], body, len(header) + len(body) == size + 4 + length


def _fields(header: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while size := int.from_bytes(header[at : at + 4], "little"):
        key, _, value = header[at + 4 : at + 4 + size].partition(b"=")
        fields[key], at = value, at + 4 + size
    return fields


def _text(fields: dict[bytes, bytes], key: bytes) -> str:
    return fields.get(key, b"").decode(errors="replace")

"""Reads a rosbag2 SQLite file, and salvages the pages of one that SQLite refuses."""

import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from swarm.analysis.bags.contents import BagFile, Row

MAGIC = b"SQLite format 3\0"

_ROWS = 128  # fetched at a time
_TABLE_LEAF = 13
_FIXED_SIZES = (0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0)  # bytes, by serial type


def sqlite_rows(path: Path, file: BagFile) -> Iterator[Row]:
    """The messages of the wanted topics. Only a file with a write-ahead log is written to."""
    last = -1  # the id of the last row given
    option = "" if Path(f"{path}-wal").exists() else "?immutable=1"
    with (
        suppress(sqlite3.DatabaseError, UnicodeError, KeyError),
        closing(sqlite3.connect(path.resolve().as_uri() + option, uri=True)) as database,
    ):
        topics = "SELECT CAST(id AS INTEGER), name, type, serialization_format FROM topics"
        for key, *texts in database.execute(topics):
            file.add_topic(key, *map(str, texts))
        wanted = {key: topic for key, topic in file.items() if topic}
        keys = ",".join(map(str, wanted))
        cursor = database.execute(
            "SELECT id, topic_id, timestamp, data FROM messages "
            f"WHERE topic_id IN ({keys}) AND typeof(data) = 'blob' "
            "AND typeof(timestamp) = 'integer' ORDER BY id"
        )
        while rows := cursor.fetchmany(_ROWS):
            ids, topic_ids, times, payloads = zip(*rows, strict=True)
            yield from zip(map(wanted.__getitem__, topic_ids), times, payloads, strict=True)
            last = ids[-1]
        if path.stat().st_size % _page_size(path) == 0:
            return
    file.lose("is cut short or damaged; its remaining pages were salvaged")
    for key, values in _salvage(path):
        if values[3:4] == ["cdr"] and all(isinstance(value, str) for value in values[1:3]):
            file.add_topic(key, *values[1:4])
    for key, values in _salvage(path):
        is_message = list(map(type, values[1:])) == [int, int, bytes]
        if is_message and key > last and (topic := file.get(values[1])):
            yield topic, values[2], values[3]


def _page_size(path: Path) -> int:
    with path.open("rb") as file:
        size = int.from_bytes(file.read(18)[16:], "big")
    return 65536 if size < 512 else size


def _salvage(path: Path) -> Iterator[tuple[int, Any]]:
    """The id and values of each whole row of any table, found without the tree that led to it."""
    with path.open("rb") as file:
        size = _page_size(path)

        def read(number: int) -> bytes:
            file.seek((number - 1) * size)
            return file.read(size)

        for number in range(2, path.stat().st_size // size + 2):
            page = read(number)
            count = int.from_bytes(page[3:5], "big")
            if len(page) < 8 + 2 * count or page[0] != _TABLE_LEAF:
                continue
            for at in struct.unpack_from(f">{count}H", page, 8):
                try:
                    key, payload = _cell(page, at, size, read)
                    yield key, _values(payload)
                except (IndexError, ValueError):
                    continue


def _cell(page: bytes, at: int, size: int, read: Callable[[int], bytes]) -> tuple[int, bytes]:
    """A row's id and record, whose tail may lie on a chain of overflow pages."""
    length, at = _varint(page, at)
    key, at = _varint(page, at)
    local, least, most = length, (size - 12) * 32 // 255 - 23, size - 35
    if length > most:
        local = least + (length - least) % (size - 4)
        local = local if local <= most else least
    payload, link, seen = bytearray(page[at : at + local]), page[at + local : at + local + 4], set()
    while len(payload) < length and len(link) == 4 and any(link) and link not in seen:
        seen.add(link)
        overflow = read(int.from_bytes(link, "big"))
        link = overflow[:4]
        payload += overflow[4:]
    if len(payload) < length:
        raise ValueError("the row is cut")
    return key, bytes(payload[:length])


def _values(payload: bytes) -> list[Any]:
    header_end, at = _varint(payload, 0)
    values: list[Any] = []
    start = header_end
    while at < header_end:
        serial, at = _varint(payload, at)
        end = start + (_FIXED_SIZES[serial] if serial < 12 else (serial - 12) // 2)
        raw, start = payload[start:end], end
        if serial >= 12:
            values.append(raw.decode() if serial % 2 else raw)
        else:
            values.append(1 if serial == 9 else int.from_bytes(raw, "big", signed=True))
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 127
        if data[end] < 128:
            return value, end + 1
    return value << 8 | data[at + 8], at + 9

"""Datagrams of signed MAVLink 2 V2_EXTENSION frames.

pymavlink reads these frames but does not check them here: it advances a stream's timestamp before
it verifies the signature, so a single forged frame would silence a drone.
"""

import hashlib
import hmac
import struct
from functools import lru_cache
from typing import NamedTuple

from fastcrc import crc16

EPOCH = 1_420_070_400  # s; MAVLink counts signing time from 2015
TICKS = 100_000  # of signing time in a second
CHUNK = 238  # bytes of a body in each frame
MAX_BODY = 200 * CHUNK

_MAGIC, _SIGNED = 0xFD, 0x01
_SYSTEM, _COMPONENT = 1, 191  # an onboard computer; stations are told apart by their session
_V2_EXTENSION, _CRC_EXTRA = 248, b"\x08"
_MESSAGE_TYPE = 0xD512  # in the range that needs no registration
_HEADER = struct.Struct("<BBBxBBBHx")  # magic, length, flags, sequence, system, component, message
_PART = struct.Struct("<H3x8sBB")  # type, no target; then our session, part and number of parts
_END = b"\x01"  # MAVLink drops a payload's trailing zeros
_TRAILER = 15  # checksum 2, link 1, timestamp 6, signature 6


class Sealed(NamedTuple):
    """A datagram's sender, its clock in s when it sent it, and what it sent."""

    session: bytes
    time: float
    body: bytes


class Sealer:
    """Signs the datagrams of one session."""

    def __init__(self, key: bytes, session: bytes) -> None:
        self._key, self._session = key, session
        self._ticks = self._sequence = 0

    def seal(self, body: bytes, time: float) -> bytes:
        """The datagram for a body of at most MAX_BODY bytes, sent `time` s after EPOCH."""
        chunks = [body[start : start + CHUNK] for start in range(0, len(body), CHUNK)]
        self._ticks = max(self._ticks, round(time * TICKS))
        return b"".join(
            self._frame(_PART.pack(_MESSAGE_TYPE, self._session, part, len(chunks)) + chunk + _END)
            for part, chunk in enumerate(chunks)
        )

    def _frame(self, payload: bytes) -> bytes:
        frame = _HEADER.pack(
            _MAGIC, len(payload), _SIGNED, self._sequence, _SYSTEM, _COMPONENT, _V2_EXTENSION
        )
        frame += payload
        frame += crc16.mcrf4xx(frame[1:] + _CRC_EXTRA).to_bytes(2, "little")
        frame += b"\0" + self._ticks.to_bytes(6, "little")
        self._ticks, self._sequence = self._ticks + 1, (self._sequence + 1) % 256
        return frame + _signature(self._key, frame)


@lru_cache(maxsize=8)  # the stations of a rehearsal all receive the same datagram
def unseal(key: bytes, datagram: bytes) -> Sealed | None:
    """What a datagram holds; None unless it is, whole and in order, one that was sealed."""
    chunks: list[bytes] = []
    origins, start = set(), 0
    while start + _HEADER.size + _PART.size + _TRAILER < len(datagram):
        end = start + _HEADER.size + datagram[start + 1] + _TRAILER
        frame, start = datagram[start:end], end
        if not hmac.compare_digest(_signature(key, frame[:-6]), frame[-6:]):
            return None
        if len(frame) <= _HEADER.size + _PART.size + _TRAILER:
            return None
        kind, session, part, parts = _PART.unpack_from(frame, _HEADER.size)
        message = _HEADER.unpack_from(frame)[-1]
        if (message, kind, part) != (_V2_EXTENSION, _MESSAGE_TYPE, len(chunks)):
            return None
        origins.add((session, parts, int.from_bytes(frame[-12:-6], "little") - part))
        chunks.append(frame[_HEADER.size + _PART.size : -_TRAILER - len(_END)])
    if len(origins) != 1 or start != len(datagram):
        return None
    session, parts, ticks = origins.pop()
    return Sealed(session, ticks / TICKS, b"".join(chunks)) if parts == len(chunks) else None


def _signature(key: bytes, signed: bytes) -> bytes:
    return hashlib.sha256(key + signed).digest()[:6]

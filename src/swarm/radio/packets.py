"""What a station says in one datagram."""

import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

VERSION = 2
MAX_CONTENT = 1_000_000  # bytes, inflated

_BEACON = struct.Struct("<BIdBBB")  # version, roster, clock, and three lengths
_REPLY = struct.Struct("<8sdf")
_MESSAGE = struct.Struct("<BIffI")  # topic length, serial, age, lag, data length


class Reply(NamedTuple):
    """Proof to one session that this packet was made after one of its own."""

    session: bytes
    sent: float
    """That packet's time, by its sender's clock."""
    held: float
    """s since it arrived."""


class Message(NamedTuple):
    """One serialized ROS message, with its stamp taken out."""

    topic: str
    serial: int
    age: float
    """s since it was given to the relay."""
    lag: float
    """s by which its stamp was older still; NaN if it had none."""
    data: bytes


class Packet(NamedTuple):
    """A beacon, and the messages that ride with it."""

    name: str
    roster: int
    """A checksum of the list of drones, which gives `heard` its meaning."""
    clock: float
    """The sender's ROS time."""
    heard: bytes
    """For each station on the roster, the age of its newest packet here."""
    replies: Sequence[Reply]
    messages: Sequence[Message]


def encode(packet: Packet) -> bytes:
    """The bytes of a packet."""
    name = packet.name.encode()
    lengths = len(name), len(packet.heard), len(packet.replies)
    parts = [_BEACON.pack(VERSION, packet.roster, packet.clock, *lengths)]
    parts += [name, packet.heard, *(_REPLY.pack(*reply) for reply in packet.replies)]
    content = []
    for topic, serial, age, lag, data in packet.messages:
        content += [_MESSAGE.pack(len(topic), serial, age, lag, len(data)), topic.encode(), data]
    if content:  # with a small window, which suits a packet and is far quicker to set up
        deflater = zlib.compressobj(wbits=12, memLevel=4)
        parts += [deflater.compress(b"".join(content)), deflater.flush()]
    return b"".join(parts)


@lru_cache(maxsize=8)  # the stations of a rehearsal all receive the same packet
def decode(body: bytes) -> Packet | None:
    """The packet in `body`; None if it is of another version, or unsound."""
    try:
        version, roster, clock, letters, stations, count = _BEACON.unpack_from(body)
        if version != VERSION:
            return None
        heard_at = _BEACON.size + letters
        replies_at = heard_at + stations
        content_at = replies_at + count * _REPLY.size
        name, heard = body[_BEACON.size : heard_at].decode(), body[heard_at:replies_at]
        replies = list(map(Reply._make, _REPLY.iter_unpack(body[replies_at:content_at])))
        inflater = zlib.decompressobj()
        content = inflater.decompress(body[content_at:], MAX_CONTENT)
        if content and not inflater.eof:  # too long or cut short, and so not checked
            return None
        return Packet(name, roster, clock, heard, replies, _messages(content))
    except (struct.error, zlib.error, ValueError):
        return None


def _messages(content: bytes) -> list[Message]:
    messages, end = [], 0
    while end < len(content):
        letters, serial, age, lag, size = _MESSAGE.unpack_from(content, end)
        start = end + _MESSAGE.size + letters
        end = start + size
        if end > len(content):
            raise ValueError("cut short")
        topic = content[start - letters : start].decode()
        messages.append(Message(topic, serial, age, lag, content[start:end]))
    return messages

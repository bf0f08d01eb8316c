"""One end of the radio protocol, with no socket and no clock of its own.

A station picks a random session at each start, and takes nothing from a peer until the peer has
quoted that session back. The same exchange measures the peer's steady clock against ours, which
gives every later packet an age. So no recording is ever taken for news, with no stored state and
whatever the calendar clocks say.
"""

import math
import secrets
import struct
from collections import Counter, deque
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from swarm.radio import packets
from swarm.radio.channels import GROUND, OBSERVER, TRAFFIC, Channel, incoming
from swarm.radio.frames import CHUNK, MAX_BODY, Sealer, unseal
from swarm.radio.packets import Message, Packet, Reply
from swarm.radio.peers import Peer
from swarm.radio.quorum import Quorum
from swarm.radio.station_list import StationLists

MAX_SESSIONS = 1024
MAX_WAITING = 512  # messages
MAX_REPLIES = 8  # in one packet
UNFRAGMENTED = 5 * CHUNK  # bytes of body that one Ethernet frame holds
RESYNC = 2.0  # s between exchanges with each peer
AGE_STEP, UNHEARD = 0.02, 255  # the unit of `Packet.heard` in s, and its value for no packet
STATIONS = "stations"  # the topic of the message that holds its sender's list of them

_STAMP = slice(4, 12)  # of a serialized message that begins with a Header
_STAMP_FORMATS = struct.Struct(">iI"), struct.Struct("<iI")  # by the CDR header's byte order

Delivery = tuple[Channel, bytes]


class Instant(NamedTuple):
    """One moment on both of a computer's clocks, in s."""

    steady: float
    """Never jumps. The protocol runs on this one."""
    ros: float


class _Waiting(NamedTuple):
    message: Message
    posted: float
    repeat: float


class Station:
    """A drone's or the ground station's relay. `refused` counts datagrams by cause.

    `horizon` is the age, in s, beyond which a packet is refused.
    """

    def __init__(
        self, name: str, drones: Sequence[str], key: bytes, horizon: float, now: Instant
    ) -> None:
        self.name, self.horizon = name, horizon
        self.quorum = Quorum(name, drones)
        self.refused: Counter[str] = Counter()
        self._lists = StationLists(drones)
        self._key, self._session, self._started = key, secrets.token_bytes(8), now.steady
        self._sealer = Sealer(key, self._session)
        self._peers: dict[bytes, Peer] = {}
        self._waiting: deque[_Waiting] = deque(maxlen=MAX_WAITING)
        self._serial = 0
        self._incoming = {channel.topic: channel for channel in incoming(name)}

    def peers(self) -> list[Peer]:
        """The stations that are live, or were within the horizon."""
        return [peer for peer in self._peers.values() if peer.proven and peer.name != OBSERVER]

    def witnessed(self, now: float, silence: float) -> list[str]:
        """The drones that another station hears, although this one has not for `silence` s."""
        live = [peer for peer in self.peers() if now - peer.arrival < silence]
        unheard = self._lists.slots.keys() - {self.name, GROUND, *(peer.name for peer in live)}
        return sorted(
            name
            for name in unheard
            if any(now - self._heard_at(peer, name) < silence / 2 for peer in live)
        )

    def post(self, channel: Channel, data: bytes, now: Instant) -> None:
        """Queue a serialized ROS message for the next packets."""
        lag = math.nan
        if any(data[_STAMP]):
            seconds, nanoseconds = _STAMP_FORMATS[data[1] & 1].unpack(data[_STAMP])
            lag, data = now.ros - seconds - nanoseconds / 1e9, _stamped(data, 0.0)
        self._serial += 1
        message = Message(channel.topic, self._serial, 0.0, lag, data)
        self._waiting.append(_Waiting(message, now.steady, channel.repeat))

    def transmit(self, now: Instant) -> list[bytes]:
        """The datagrams to send now: a beacon, with all that is waiting."""
        self._peers = {
            session: peer
            for session, peer in self._peers.items()
            if now.steady - peer.arrival <= 2 * self.horizon
        }
        heard, replies = self._heard(now.steady), self._replies(now.steady)
        lists, messages = self._lists, self._due(now.steady)
        packet = Packet(self.name, lists.checksum, now.ros, heard, replies, ())
        if any(peer.roster != lists.checksum for peer in self._peers.values()):
            messages.append(Message(STATIONS, 0, 0.0, math.nan, lists.text))
        bodies = [packets.encode(packet._replace(messages=messages))]
        if len(bodies[0]) > UNFRAGMENTED:  # a bulky topic must not take the others down with it
            topics = groupby(sorted(messages), key=lambda message: message.topic)
            bodies = [packets.encode(packet._replace(messages=list(some))) for _, some in topics]
        fitting = [body for body in bodies if len(body) <= MAX_BODY]
        if len(fitting) < len(bodies):
            self.refused["too large"] += 1
        return [self._sealer.seal(body, now.steady) for body in fitting]

    def receive(self, datagram: bytes, now: Instant) -> list[Delivery]:
        """The messages that are new in a datagram, stamped by our ROS clock."""
        sealed = unseal(self._key, datagram)
        if sealed is None:
            return self._refuse("wrong key")
        if sealed.session == self._session:
            return []
        if (packet := packets.decode(sealed.body)) is None:
            return self._refuse("other version")
        if (peer := self._peers.get(sealed.session)) is None:
            if len(self._peers) >= MAX_SESSIONS:
                return self._refuse("too many stations")
            peer = self._peers[sealed.session] = Peer(packet.name, now.steady)
        for reply in packet.replies:
            if reply.session == self._session:
                peer.synchronize(reply, sealed.time, now.steady, self.horizon)
        sent = peer.our_time(sealed.time, now.steady)
        if peer.proven and now.steady - sent > self.horizon:
            return self._refuse("too old")
        if peer.roster != packet.roster or not self._lists.slots_of(packet.roster):
            for message in (each for each in packet.messages if each.topic == STATIONS):
                self._lists.learn(message.data)
        if sealed.time > peer.their_time:
            peer.their_time, peer.arrival = sealed.time, now.steady
            self._take_beacon(peer, packet, now)
        return self._take_messages(peer, packet, sent, now) if peer.proven else []

    def _refuse(self, cause: str) -> list[Delivery]:
        self.refused[cause] += 1
        return []

    def _take_beacon(self, peer: Peer, packet: Packet, now: Instant) -> None:
        peer.roster, peer.heard = packet.roster, packet.heard
        peer.hears_us = self._age(peer, self.name) != UNHEARD
        if peer.proven:
            peer.ros_offset = packet.clock - (now.ros - (now.steady - peer.sent))
            if peer.name != OBSERVER:
                self._lists.admit(peer.name)
                if peer.hears_us:
                    self.quorum.acknowledge(peer.name, self._heard_at(peer, self.name))

    def _age(self, peer: Peer, name: str) -> int:
        """What a peer's newest beacon says of a station, in `AGE_STEP`."""
        slot = self._lists.slots_of(peer.roster).get(name, len(peer.heard))
        return peer.heard[slot] if slot < len(peer.heard) else UNHEARD

    def _heard_at(self, peer: Peer, name: str) -> float:
        """When the newest packet of a station that a peer has heard was sent."""
        age = self._age(peer, name)
        return -math.inf if age == UNHEARD else peer.sent - age * AGE_STEP

    def _take_messages(
        self, peer: Peer, packet: Packet, sent: float, now: Instant
    ) -> list[Delivery]:
        taken = []
        for topic, serial, age, lag, data in packet.messages:
            channel, posted = self._incoming.get(topic), sent - age
            # What was posted before we started may have been acted on by our last run.
            if not channel or posted < max(self._started, now.steady - self.horizon):
                continue
            mistakable = peer.name == self.name and channel == TRAFFIC  # for our own echo
            if serial > peer.serials.get(topic, 0) and not mistakable:
                peer.serials[topic] = serial
                stamp = now.ros - (now.steady - posted) - lag
                taken.append((channel, data if math.isnan(lag) else _stamped(data, stamp)))
        return taken

    def _due(self, now: float) -> list[Message]:
        due = [each.message._replace(age=now - each.posted) for each in self._waiting]
        again = [each for each in self._waiting if now - each.posted < each.repeat]
        self._waiting = deque(again, MAX_WAITING)
        return due

    def _heard(self, now: float) -> bytes:
        ages = bytearray([UNHEARD]) * len(self._lists.slots)
        for peer in self.peers():
            if (slot := self._lists.slots.get(peer.name)) is not None:
                ages[slot] = min(ages[slot], round((now - peer.sent) / AGE_STEP))
        return bytes(ages)

    def _replies(self, now: float) -> list[Reply]:
        due = [
            (peer.answered, session)
            for session, peer in self._peers.items()
            if now - peer.answered > RESYNC or not peer.hears_us or now - peer.first_arrival < 1
        ]
        replies = []
        for _, session in sorted(due, key=itemgetter(0))[:MAX_REPLIES]:
            peer = self._peers[session]
            peer.answered = now
            replies.append(Reply(session, peer.their_time, now - peer.arrival))
        return replies


def _stamped(data: bytes, time: float) -> bytes:
    """The message with this stamp; with zero in place of one that ROS cannot hold."""
    whole = round(time * 1e9) if 0 < time < 2**31 else 0
    stamp = _STAMP_FORMATS[data[1] & 1].pack(*divmod(whole, 10**9))
    return data[: _STAMP.start] + stamp + data[_STAMP.stop :]

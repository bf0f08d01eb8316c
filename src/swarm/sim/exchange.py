"""Plays the simulated link on real messages, so that pilot nodes hear what `Radio` says."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from swarm.messages.cdr import MessageError, nanoseconds
from swarm.messages.fleet import Description, decode_descriptions
from swarm.messages.motion import Pose, decode_odometry
from swarm.messages.reference import decode_reference
from swarm.sim.link_model import LOST
from swarm.sim.radio import Radio
from swarm.world.formation import LEADER
from swarm.world.records import TICK, Array

STEP = nanoseconds(TICK)

Deliver = Callable[[int, str, bytes], None]
"""Is given a receiver's row, `traffic`, `fleet` or `reference`, and the message."""


class _Packet(NamedTuple):
    sender: int
    pose: Pose
    broadcast: bytes
    description: tuple[Description, bytes] | None
    topic: str = "traffic"


class Exchange:
    """Hears /traffic and /fleet, and passes them on. A description travels with each broadcast.

    Without `deliver`, it only listens. What a drone outside the roster sends reaches everyone.
    """

    def __init__(
        self, radio: Radio, names: list[str], states: Array, reach: float, deliver: Deliver | None
    ) -> None:
        self.descriptions: dict[int, tuple[Description, bytes]] = {}
        self.last_ticks = [-1] * len(names)
        """The tick of each drone's newest broadcast."""
        self.delivered = [0] * len(names)
        """How many messages each drone has been sent."""
        self._radio, self._states, self._reach, self._deliver = radio, states, reach, deliver
        self._rows = {name: row for row, name in enumerate(names)}
        self._tick = 0
        self._leader: Pose | None = None
        self._queue: defaultdict[int, list[tuple[int, _Packet]]] = defaultdict(list)
        self._told: dict[tuple[int, int], Description] = {}

    def hear_fleet(self, raw: bytes) -> None:
        """Take a message from /fleet."""
        try:
            (said,) = decode_descriptions(raw)
            row = self._rows[said.name]
        except (ValueError, KeyError):
            self._flood("fleet", raw)
            return
        if said.supersedes(self.descriptions[row][0] if row in self.descriptions else None):
            self.descriptions[row] = said, raw

    def hear_traffic(self, raw: bytes) -> None:
        """Take a message from /traffic."""
        try:
            stamp, name, pose = decode_odometry(raw)
            sender = self._rows[name]
        except (MessageError, KeyError):
            self._flood("traffic", raw)
            return
        tick = self.last_ticks[sender] = min(max(stamp // STEP, 0), self._tick)
        packet = _Packet(sender, pose, raw, self.descriptions.get(sender))
        self._transmit(tick, packet, range(len(self._rows)))

    def hear_reference(self, raw: bytes) -> None:
        """Take a message from /reference. The leader is the last station on the link."""
        leader = len(self._rows) - 1
        try:
            stamp, slots, _ = decode_reference(raw)
            self._leader = Pose._make((*slots[LEADER][:3], 0.0, *slots[LEADER][3:]))
        except (MessageError, KeyError):
            return
        tick = self.last_ticks[leader] = min(max(stamp // STEP, 0), self._tick)
        followers = [self._rows[name] for name in slots if name != LEADER and name in self._rows]
        self._transmit(tick, _Packet(leader, self._leader, raw, None, "reference"), followers)

    def advance(self, tick: int) -> None:
        """Begin a tick, and deliver what arrives on it."""
        self._tick = tick
        for receiver, packet in self._queue.pop(tick, []):
            self._land(receiver, packet)

    def _transmit(self, tick: int, packet: _Packet, receivers: Iterable[int]) -> None:
        for receiver in receivers if self._deliver else ():
            arrival = self._radio.arrival(tick, packet.sender, receiver)
            if arrival > self._tick:
                self._queue[arrival].append((receiver, packet))
            elif arrival != LOST:
                self._land(receiver, packet)

    def _land(self, receiver: int, packet: _Packet) -> None:
        if receiver != packet.sender:
            if self._reach < math.inf and self._distance(receiver, packet) > self._reach:
                return
            told = self._told.get((packet.sender, receiver))
            if (
                packet.description
                and (said := packet.description[0]) != told
                and said.supersedes(told)
            ):
                self._told[packet.sender, receiver] = said
                self._send(receiver, "fleet", packet.description[1])
        self._send(receiver, packet.topic, packet.broadcast)

    def _distance(self, receiver: int, packet: _Packet) -> float:
        at = self._states[receiver].item() if receiver < len(self._states) else self._leader
        return math.dist(at[:3], packet.pose[:3]) if at else 0.0

    def _flood(self, topic: str, raw: bytes) -> None:
        for receiver in range(len(self._rows)):
            self._send(receiver, topic, raw)

    def _send(self, receiver: int, topic: str, raw: bytes) -> None:
        if self._deliver:
            self.delivered[receiver] += 1
            self._deliver(receiver, topic, raw)

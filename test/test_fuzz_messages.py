"""A damaged message is read into finite values, or refused with a MessageError."""

import math
from pathlib import Path

import numpy as np
import pytest
from fuzzing import damaged, fuzz, restated

from swarm.analysis.bags import Bag
from swarm.common.errors import InputError
from swarm.messages import boxes, fleet, flight, maps, motion, protocol, ranges, reference
from swarm.messages.cdr import MessageError, Writer
from swarm.messages.protocol import Order
from swarm.onboard.pilot_config import decode_config
from swarm.radio import frames, packets
from swarm.world.obstacles import Grid


def recorded(topic):
    bag = Bag(Path(__file__).parent / "stored" / "bag")
    return [message.data for message in bag.messages(lambda each: each.name == topic)][-1]


def scan():
    message = Writer().header(1, "laser").numbers("f", -1, 1, 0.5, 0, 0, 0.1, 30)
    return message.numbers("I", 5).numbers("f", 1, 2, 3, 4, 5).numbers("I", 0).done()


def cloud():
    message = Writer().header(1, "camera").numbers("I", 2, 2, 3)
    for at, name in enumerate("xyz"):
        message.text(name).numbers("I", 4 * at).numbers("B", 7).numbers("I", 1)
    message.numbers("B", 0).numbers("I", 12, 24, 48).numbers("f", *range(12))
    return message.numbers("B", 1).done()


SLOTS = {"f1": (1, 2, 3, 4, 5, 6)}


def decode_order(raw):
    return protocol.decode(raw, Order)


GEOMETRY = {
    motion.decode_odometry: lambda: motion.encode_odometry(1, "a", range(7))[:150] + bytes(600),
    motion.decode_command: lambda: recorded("/a/cmd_vel"),
    motion.decode_goal: lambda: motion.encode_goal(1, 2, 3),
    boxes.decode_boxes: lambda: boxes.encode_boxes(1, np.array([[0, 0, 1, 1, 2, 3, 0]])),
    maps.decode_map: lambda: maps.encode_map(1, Grid(np.eye(4, dtype=bool), 0.5, 1, 2)),
    reference.decode_reference: lambda: reference.encode_reference(
        reference.Reference(1, SLOTS, False)
    ),
    ranges.decode_scan: scan,
    ranges.decode_cloud: cloud,
}
STATUSES = {
    fleet.decode_descriptions: lambda: recorded("/fleet"),
    flight.decode_flight: lambda: recorded("/flight"),
    flight.decode_decision: lambda: recorded("/a/decision"),
    flight.decode_gate: lambda: flight.encode_gate(flight.Gate(1, 2)),
    decode_order: lambda: protocol.encode(1, Order(verb="goto", drones=["a"], goal=(1, 2))),
    decode_config: lambda: recorded("/a/brief"),
}


def finite(value):
    if isinstance(value, tuple | dict):
        return all(map(finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


@pytest.mark.parametrize("decode", GEOMETRY, ids=lambda decode: decode.__name__)
def test_fuzzed_geometry(decode):
    decode(sample := GEOMETRY[decode]())

    def attempt(rng):
        read = decode(damaged(sample, rng))
        assert finite(read) or decode is ranges.decode_scan  # whose range may be unlimited

    fuzz(attempt, 600, MessageError)


@pytest.mark.parametrize("decode", STATUSES, ids=lambda decode: decode.__name__)
def test_fuzzed_statuses(decode):
    decode(sample := STATUSES[decode]())
    fuzz(lambda rng: decode(restated(sample, rng)), 200, (MessageError, InputError))


def test_a_fuzzed_datagram_is_never_taken():
    key = bytes(range(32))
    sample = frames.Sealer(key, b"session1").seal(bytes(600), 5.0)

    def attempt(rng):
        datagram = damaged(sample, rng)
        assert (frames.unseal(key, datagram) is None) == (datagram != sample)

    fuzz(attempt, 1000)


def test_a_fuzzed_packet_gives_no_message_that_was_not_sent():
    sent = [packets.Message("/traffic", serial, 0.5, 0.25, bytes(20)) for serial in range(3)]
    replies = [packets.Reply(b"session1", 2.0, 0.5)]
    sample = packets.encode(packets.Packet("a", 7, 1.0, b"\1\2", replies, sent))

    def attempt(rng):
        if packet := packets.decode(damaged(sample, rng)):
            assert set(packet.messages) <= set(sent)

    fuzz(attempt, 1000)

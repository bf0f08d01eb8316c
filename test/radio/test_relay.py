"""Whole relays on a simulated radio, each with clocks of its own."""

import random
from collections import defaultdict

import pytest

from swarm.messages import protocol
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import decode_odometry, encode_goal, encode_odometry
from swarm.messages.status import Level, Status, decode_statuses, encode_statuses
from swarm.radio import channels
from swarm.radio.relay import Relay
from swarm.radio.station import Instant
from swarm.world.records import Phase
from swarm.world.schema import Safety

KEY = bytes(range(32))
DELAY, SILENCE = 0.2, 1.0  # the bounds that the pilots are given
STEP = 0.01


class Host:
    def __init__(self, air, name, drones=None, key=KEY, offset=0.0):
        self.air, self.name, self.offset = air, name, offset
        self.uptime, self.phase = air.random.uniform(0, 1e8), air.random.randrange(10)
        self.flying, self.got, self.sent = name != "ground", defaultdict(list), []
        safety = Safety(delay=DELAY, silence=SILENCE)
        self.relay = Relay(name, drones or air.drones, key, safety, self.now, self.send, self.take)
        self.echo = -1e9

    @property
    def now(self):
        return Instant(self.uptime + self.air.time, 1.8e9 + self.air.time + self.offset)

    @property
    def stamp(self):
        return round(self.now.ros * 1e9)

    def send(self, datagrams):
        self.sent += datagrams
        self.air.carry(self, datagrams)

    def take(self, channel, data):
        self.got[channel.topic].append(data)
        if channel == channels.TRAFFIC and decode_odometry(data).name == self.name:
            self.echo = decode_odometry(data).pose.x
        if channel in channels.outgoing(self.name, self.air.drones):  # as DDS hands it back
            self.relay.forward(channel, data + b"\0\0", self.now)

    def tick(self):
        if self.flying:  # x is the true time
            state = encode_odometry(self.stamp, self.name, (self.air.time, 0, 0, 0, 0, 0, 0))
            self.relay.broadcast(state, self.now)
        self.relay.tick(self.now)

    @property
    def brakes(self):
        return self.air.time - self.echo > DELAY + 0.2

    def heard(self, name):
        return [m for m in map(decode_odometry, self.got["/traffic"]) if m.name == name]

    def order(self, verb, **values):
        order = encode_statuses(self.stamp, [Status(verb, values=values)])
        self.relay.forward(channels.ORDERS, order, self.now)

    def orders(self):
        return [decode_statuses(data)[1][0].name for data in self.got["/orders"]]

    def troubles(self):
        checks = self.relay.health.checks(self.now.steady, "")
        return {check.name: check.message for check in checks if check.level != Level.OK}


class SimRadio:
    def __init__(self, drones, ground=True, loss=0.0, delay=0.03, jitter=0.0, seed=0):
        self.drones, self.loss, self.delay, self.jitter = list(drones), loss, delay, jitter
        self.random, self.steps, self.due = random.Random(seed), 0, defaultdict(list)
        self.passes = lambda sender, receiver: True
        self.hosts = {name: Host(self, name) for name in [*drones, *["ground"] * ground]}

    @property
    def time(self):
        return self.steps * STEP

    def __getitem__(self, name):
        return self.hosts[name]

    def carry(self, sender, datagrams):
        for host in self.hosts.values():
            for datagram in datagrams:
                if self.passes(sender.name, host.name) and self.random.random() >= self.loss:
                    late = self.delay + self.jitter * self.random.random()
                    self.due[self.steps + round(late / STEP)].append((host, datagram))

    def split(self, side):
        self.passes = lambda sender, receiver: (sender in side) == (receiver in side)

    def run(self, seconds):
        for _ in range(round(seconds / STEP)):
            self.steps += 1
            for host, datagram in self.due.pop(self.steps, ()):
                host.relay.receive(datagram, host.now)
            for host in self.hosts.values():
                if self.steps % 10 == host.phase:
                    host.tick()
        return self

    def braking(self):
        return {name for name in self.drones if self[name].brakes}


@pytest.mark.parametrize("offset", [0, 10, -10, -1.7e9])
def test_stamps_are_on_the_receivers_clock(offset):
    air = SimRadio("ab")
    air["b"].offset = offset
    air.run(2)
    for receiver, sender in ("ab", "ba"):
        heard = air[receiver].heard(sender)
        assert len(heard) > 15
        for motion in heard:
            true = 1.8e9 + motion.pose.x + air[receiver].offset
            assert motion.stamp / 1e9 == pytest.approx(true, abs=1e-3)
    assert not air.braking()
    assert air["a"].troubles() == ({"clock": f"clock offset: b {offset:+.0f} s"} if offset else {})


@pytest.mark.parametrize("jump", [3600, -3600])
def test_a_clock_that_jumps_does_no_harm_to_the_others(jump):
    air = SimRadio("ab").run(1)
    air["b"].offset = jump
    heard = air.run(1)["a"].heard("b")
    assert heard[-1].pose.x > 1.8
    assert all(m.stamp / 1e9 - 1.8e9 == pytest.approx(m.pose.x, abs=1e-3) for m in heard)


def test_a_lossy_link_carries_orders_once_and_in_order_and_brakes_nobody():
    air = SimRadio("abcdef", loss=0.2, jitter=0.12).run(2)
    for index in range(30):
        air["ground"].order(f"order{index}")
        assert not air.run(0.3).braking()
    air.run(1)
    for name in air.drones:
        assert air[name].orders() == [f"order{index}" for index in range(30)]
        for motion in air["ground"].heard(name):
            assert motion.stamp / 1e9 - 1.8e9 == pytest.approx(motion.pose.x, abs=0.07)


def test_a_goal_reaches_its_drone_alone_and_unchanged():
    air, goal = SimRadio("ab").run(1), encode_goal(0, 3.0, 4.0)
    air["ground"].relay.forward(channels.goals("a")[0], goal, air["ground"].now)
    air.run(2)
    assert air["a"].got["/a/goal"] == [goal]
    assert set(air["b"].got) == {"/traffic"}


def test_nothing_is_relayed_twice():
    air = SimRadio("ab").run(1)
    air["a"].relay.forward(channels.FLEET, encode_description(1, Description("a")), air["a"].now)
    air.run(1)
    assert [len(air[name].got["/fleet"]) for name in ("a", "b", "ground")] == [0, 1, 1]
    times = [motion.pose.x for motion in air["b"].heard("a")]
    assert times == sorted(set(times))


def test_a_foreign_track_on_the_ground_reaches_the_drones():
    air = SimRadio("a").run(1)
    track = encode_odometry(air["ground"].stamp, "helicopter", (5, 6, 7, 0, 0, 0, 0))
    air["ground"].relay.forward(channels.TRAFFIC, track, air["ground"].now)
    assert [motion.pose.y for motion in air.run(0.5)["a"].heard("helicopter")] == [6]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("fault", ["mute", "deaf", "both"])
def test_a_drone_brakes_before_the_others_assume_that_it_does(fault, seed):
    air = SimRadio("abc", delay=0.01 + 0.02 * seed, seed=seed).run(2)
    assert not air.braking()
    air.passes = lambda sender, receiver: (
        not ((sender == "a" and fault != "deaf") or (receiver == "a" and fault != "mute"))
    )
    cut = air.time
    while not air["a"].brakes:
        assert air.run(STEP).time < cut + SILENCE
    assert air.time <= air["b"].heard("a")[-1].pose.x + SILENCE or fault == "deaf"
    assert air.run(1).braking() == {"a"}
    assert air["a"].troubles()["link"].startswith("link lost")
    air.split(())
    assert not air.run(1).braking()


@pytest.mark.parametrize(
    ("drones", "side", "braking"),
    [
        ("abcde", {"a", "b"}, "ab"),
        ("abcde", {"a", "b", "ground"}, "ab"),
        ("abcd", {"a", "b", "ground"}, "cd"),
        ("ab", {"a"}, "a"),
        ("ab", {"ground"}, ""),
        ("a", {"ground"}, ""),
    ],
)
def test_one_side_of_a_split_flies_on(drones, side, braking):
    air = SimRadio(drones).run(1)
    air.split(side)
    assert air.run(1).braking() == set(braking)


def test_an_even_split_without_a_ground_station_stops_both_sides():
    air = SimRadio("abcd", ground=False).run(1)
    air.split({"a", "b"})
    assert air.run(1).braking() == set("abcd")


def test_landed_and_excused_drones_have_no_vote():
    air = SimRadio("abcde")
    del air.hosts["d"], air.hosts["e"]
    landed = encode_description(1, Description("c", phase=Phase.LANDED))
    air.run(1)["c"].relay.forward(channels.FLEET, landed, air["c"].now)
    air.run(0.5).split({"a", "b"})
    assert air.run(1)["a"].brakes
    air.split({"c"})
    excuse = protocol.Order(verb="excuse", drones=["a"], absent="d")
    air["ground"].relay.forward(channels.ORDERS, protocol.encode(0, excuse), air["ground"].now)
    air.run(0.5).split({"a", "b"})
    assert not air.run(1)["a"].brakes


def test_another_key_commands_nobody():
    air = SimRadio("ab")
    air.hosts["ground"] = Host(air, "ground", key=bytes(range(1, 33)))
    air.hosts["second b"] = Host(air, "b", key=bytes(range(1, 33)))
    del air.hosts["b"]
    air.run(1)["ground"].order("land")
    assert not any(air.run(1)["a"].got.values())
    assert air["a"].troubles()["packets"] == "refused: wrong key"


@pytest.mark.parametrize("restart", [None, "a", "ground"])
@pytest.mark.parametrize("wait", [0.2, 3, 10])
def test_a_recording_is_never_taken(restart, wait):
    air = SimRadio("ab").run(1)
    air["ground"].order("takeoff")
    assert air.run(0.3)["a"].orders() == ["takeoff"]
    recording = air["ground"].sent + air["b"].sent
    if restart:  # with a clock that is back where it was
        air.hosts[restart] = Host(air, restart, offset=-1.3 - wait)
    drone = air.run(wait)["a"]
    before = sum(map(len, drone.got.values()))
    for datagram in recording:
        drone.relay.receive(datagram, drone.now)
    assert sum(map(len, drone.got.values())) == before
    assert drone.orders() == ([] if restart == "a" else ["takeoff"])
    air.run(1)["ground"].order("land")
    assert air.run(0.5)["a"].orders()[-1] == "land"
    assert "names" not in air["b"].troubles()


def test_an_order_that_is_held_back_is_refused():
    air = SimRadio("a").run(1)
    air.delay = 2.5
    air["ground"].order("takeoff")
    assert air.run(5)["a"].orders() == []


def test_namesakes_are_named_and_both_stop():
    air = SimRadio("abc").run(1)
    twin = air.hosts["twin"] = Host(air, "a")
    air.run(1)
    for host in air.hosts.values():
        assert host.troubles()["names"] == "duplicate name: a"
    assert twin.brakes
    assert air.braking() == {"a"}


def test_stations_with_other_lists_of_drones_acknowledge_one_another():
    air = SimRadio("abc")
    air.hosts["c"] = Host(air, "c", drones=["b", "c", "z"])
    air.hosts["d"] = Host(air, "d", drones=["a", "b", "c", "d"])
    assert air.run(2).braking() == set()
    assert air["a"].heard("d") and air["c"].heard("a")


def test_an_oversized_message_does_not_stop_the_traffic():
    air = SimRadio("ab").run(1)
    huge = encode_statuses(1, [Status("x", message=air.random.randbytes(60_000).hex())])
    air["a"].relay.forward(channels.DIAGNOSTICS, huge, air["a"].now)
    count = len(air["b"].heard("a"))
    assert len(air.run(1)["b"].heard("a")) == count + 10
    assert air["a"].troubles() == {"packets": "refused: too large"}


def test_a_preflight_check_finds_the_fleet_and_disturbs_nothing():
    air = SimRadio("ab").run(1)
    for index in range(2):
        air.hosts[index] = Host(air, channels.OBSERVER, offset=50)
        air[index].flying = False
    assert {peer.name for peer in air.run(1)[0].relay.station.peers()} == {"a", "b", "ground"}
    assert air["a"].troubles() == {}
    air.split({"a", channels.OBSERVER})
    assert air.run(1).braking() == {"a"}

"""What the relay and the map cost one drone: python test/benchmarks/onboard_links.py

Every drone broadcasts at 10 Hz, and sends its description and diagnostics once a second. The times
are those of the logic, without ROS or sockets.
"""

import time

import numpy as np

from swarm.mapping.distance_field import EMPTY_FIELD
from swarm.mapping.mapper import Mapper, warm_up
from swarm.mapping.static_map import StaticMap
from swarm.messages.boxes import encode_boxes
from swarm.messages.fleet import Description, encode_description
from swarm.messages.maps import encode_map
from swarm.messages.motion import Motion, Pose, encode_odometry
from swarm.messages.ranges import Cloud, Scan
from swarm.messages.status import Status, encode_statuses
from swarm.onboard.map_worker import load_boxes
from swarm.radio.channels import DIAGNOSTICS, FLEET
from swarm.radio.relay import Relay
from swarm.radio.station import Instant
from swarm.world.equipment import Sensor
from swarm.world.scenario import Airspace
from swarm.world.schema import Safety

HEADERS = 28  # bytes of IPv4 and UDP
SETTLE, SECONDS = 3, 5
RANDOM = np.random.default_rng(0)


def speak(relay, name, now, second):
    stamp = round(now.ros * 1e9)
    if second:
        extras = {"model": RANDOM.bytes(32).hex(), "origin": "47.397742 8.545594", "stage": "fly"}
        said = Description(name, 0.5, 2.0, 5.0, 2.0, boot_id=RANDOM.bytes(16).hex(), extras=extras)
        relay.forward(FLEET, encode_description(stamp, said), now)
        relay.forward(DIAGNOSTICS, encode_statuses(stamp, relay.health.checks(now.steady, "")), now)
        for node in ("pilot", "bridge", "map"):
            status = Status(f"{name}/{node}", 0, "ok", {"battery": 80, "accuracy": 0.73}, name)
            relay.forward(DIAGNOSTICS, encode_statuses(stamp, [status]), now)
    relay.broadcast(encode_odometry(stamp, name, RANDOM.normal(size=7)), now)


def radio(count):
    names, air, safety = [f"drone{k}" for k in range(count)], [], Safety(delay=0.2, silence=1)
    relays = [
        Relay(name, names, bytes(32), safety, Instant(0, 0), air.extend, lambda *_: None)
        for name in names
    ]
    for tick in range(10 * (SETTLE + SECONDS)):
        if tick == 10 * SETTLE:
            sent, began = 0, time.process_time()
        for index, relay in enumerate(relays):
            now = Instant(steady := (tick + index / count) / 10, 1.8e9 + steady)
            speak(relay, names[index], now, tick % 10 == 0)
            for datagram in air:
                sent = sent + len(datagram) + HEADERS if tick >= 10 * SETTLE else 0
                for other in relays:
                    other.receive(datagram, now)
            air.clear()
    share = 100 * (time.process_time() - began) / count / SECONDS
    print(f"{count:3} drones: each sends {sent / count / SECONDS:.0f} B/s, {share:.2f}% of a core")


def mapping(label, sensor, message):
    airspace = Airspace(bounds={"x": (-99, 99), "y": (-99, 99)})
    mapper, known = Mapper(airspace, sensor, 0.5, 2.5, 2.5), StaticMap(EMPTY_FIELD, 2.5, (), 3.0)
    mapper.move(Motion(0, "a", Pose(0, 0, 10, 0, 0, 0, 0)), np.eye(3))
    spent = np.zeros(3)
    for turn in range(51):
        times = [time.process_time()]
        mapper.sense(message, float(turn))
        times.append(time.process_time())
        encode_map(turn, mapper.grid(float(turn)))
        raw = encode_boxes(turn, mapper.boxes(float(turn)))
        times.append(time.process_time())
        load_boxes(raw, known)
        spent += np.diff([*times, time.process_time()]) * bool(turn) * 1000 / 50
    print("{}: {:.1f} ms to take, {:.1f} to publish, {:.1f} in the pilot".format(label, *spent))


if __name__ == "__main__":
    for size in (2, 6, 21, 50):
        radio(size)
    warm_up()
    scan = Scan(0, 0, np.pi / 360, 0.1, 40, RANDOM.uniform(10, 60, 720))
    mapping("720 rays", Sensor(kind="scan", topic="scan", range=30), scan)
    points = RANDOM.uniform([5, -8, -8], [15, 8, 8], (640 * 480, 3)).astype("f4")
    camera = Sensor(kind="cloud", topic="points", range=20, field_of_view=(87, 58))
    mapping("640 x 480 points", camera, Cloud(0, "camera", points))

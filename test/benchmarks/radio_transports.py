"""Zenoh beside the relay's signed MAVLink 2, on a lossy link between network namespaces.

    sudo python test/benchmarks/radio_transports.py     (needs eclipse-zenoh and openssl)

Each station broadcasts its Odometry at 10 Hz. Zenoh gets the message deflated, as the relay sends
it. Its TLS and QUIC links check a certificate at both ends. Its UDP multicast checks nothing, so it
is left out.
"""

import argparse
import json
import os
import select
import subprocess
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from swarm.messages.motion import decode_odometry, encode_odometry

sys.path.insert(0, str(Path(__file__).parents[1]))
from airwaves import Airwaves

TRANSPORTS = ("mavlink", "zenoh-tls", "zenoh-quic")
SETTLE = 6.0  # s, without loss, for the sessions to open


def mavlink(name, names, hear):
    from swarm.radio.relay import Relay
    from swarm.radio.station import Instant
    from swarm.radio.udp import Udp, steady
    from swarm.world.equipment import RadioSettings
    from swarm.world.schema import Safety

    def now():
        return Instant(steady(), time.time())

    link = Udp(RadioSettings(addresses=Airwaves.broadcast, key_file="unused"))
    key, safety = bytes(range(32)), Safety(delay=0.2, silence=1)
    relay = Relay(name, names, key, safety, now(), link.send, lambda _, data: hear(data))

    def wait(seconds):
        if select.select([link], [], [], seconds)[0]:
            relay.receive(link.receive(), now())

    return lambda data: relay.broadcast(data, now()), wait


def zenoh_session(name, names, hear, kind):
    import zenoh

    index, config = names.index(name), zenoh.Config()
    settings = {"mode": "peer", "scouting/multicast/enabled": False}
    tls = {"root_ca_certificate": "ca.pem", "enable_mtls": True}
    for end in ("listen", "connect"):
        tls |= {f"{end}_private_key": "station.key", f"{end}_certificate": "station.pem"}
    settings |= {
        "scouting/gossip/enabled": False,
        "listen/endpoints": [f"{kind}/10.77.0.{index + 1}:7447"],
        "connect/endpoints": [f"{kind}/10.77.0.{k + 1}:7447" for k in range(index)],
        "connect/retry": {"period_init_ms": 200, "period_max_ms": 200},
        "transport/link/tls": tls | {"verify_name_on_connect": False},
    }
    for key, value in settings.items():
        config.insert_json5(key, json.dumps(value))
    session = zenoh.open(config)
    session.declare_subscriber("traffic", lambda s: hear(zlib.decompress(s.payload.to_bytes())))
    out = session.declare_publisher(
        "traffic", reliability=zenoh.Reliability.BEST_EFFORT, express=True
    )
    return lambda data, _keep=session: out.put(zlib.compress(data)), time.sleep


def station(transport, name, count, start, seconds):
    names, heard = [f"d{k}" for k in range(count)], defaultdict(list)

    def hear(data):
        motion = decode_odometry(data)
        if motion.name != name:  # every namespace has the same monotonic clock, sent here as z
            heard[motion.name].append((time.monotonic() - start, motion.pose.z))

    if transport == "mavlink":
        send, wait = mavlink(name, names, hear)
    else:
        send, wait = zenoh_session(name, names, hear, transport.split("-")[1])
    due, cpu, random = time.monotonic(), None, np.random.default_rng(names.index(name))
    while (now := time.monotonic()) < start + seconds:
        if cpu is None and now > start:
            cpu = time.process_time()
        if now >= due:
            x, y, *rest = random.normal(size=6)
            send(encode_odometry(time.time_ns(), name, (x, y, now - start, *rest)))
            due += 0.1
        wait(max(due - time.monotonic(), 0))
    print(json.dumps({"heard": heard, "cpu": (time.process_time() - cpu) / seconds}), flush=True)
    os._exit(0)


def certify(folder):
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    for words in (
        "-subj /CN=fleet -keyout ca.key -out ca.pem",
        "-subj /CN=station -keyout station.key -out station.pem -CA ca.pem -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:station",
    ):
        subprocess.run(f"{new} {words}".split(), cwd=folder, check=True, capture_output=True)


def measure(transport, count, loss, seconds, folder):
    names = [f"d{k}" for k in range(count)]
    with Airwaves(names, delay=0.02) as air:
        start = time.monotonic() + SETTLE + 2 * count
        own = [sys.executable, Path(__file__).resolve(), "station", transport]
        stations = [
            subprocess.Popen(
                air.command(name, [*own, name, count, start, seconds]),
                stdout=subprocess.PIPE,
                cwd=folder,
            )
            for name in names
        ]
        time.sleep(start - time.monotonic())
        air.loss, before = loss, air.sent.total()
        time.sleep(seconds)
        rate = (air.sent.total() - before) / count / seconds
        results = [json.loads(each.communicate()[0]) for each in stations]
    ticks, ages = np.arange(0, seconds, 0.01), []
    for arrivals in (a for result in results for a in result["heard"].values()):
        arrived, sent = np.array(arrivals).T
        newest = np.maximum.accumulate(sent)[np.searchsorted(arrived, ticks, "right") - 1]
        ages.append(ticks - newest)
    assert len(ages) == count * (count - 1), "some stations never heard one another"
    median, rare, worst = np.percentile(ages, [50, 99, 100])
    cpu = 100 * np.mean([result["cpu"] for result in results])
    print(
        f"{transport:16} {loss:4.0%} {median:7.2f} {rare:7.2f} {worst:7.2f} {rate:8.0f} {cpu:6.2f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--loss", type=float, nargs="+", default=[0.05, 0.2])
    parser.add_argument("--transports", nargs="+", default=TRANSPORTS, choices=TRANSPORTS)
    given = parser.parse_args()
    print("The age of the newest report of each peer, in s; each station's bytes and CPU")
    print(f"{'transport':16} loss  median     99%   worst  bytes/s  % CPU")
    with tempfile.TemporaryDirectory() as folder:
        certify(folder)
        for loss in given.loss:
            for transport in given.transports:
                measure(transport, given.stations, loss, given.seconds, folder)


if __name__ == "__main__":
    if sys.argv[1:2] == ["station"]:
        station(*sys.argv[2:4], int(sys.argv[4]), *map(float, sys.argv[5:]))
    main()

"""What one drone's whole stack takes while it flies among 20 neighbors. Needs root.

    PYTHONPATH=test python test/benchmarks/aircraft_load.py [MINUTES]

The drone and its ground relay are real nodes in network namespaces. The neighbors are 20 relays
in one process, which circle it and send what real drones send. Where `ros2` is on the path and
finds this package, `ros2 launch` starts the drone's nodes, and is counted with them.
"""

import cmath
import itertools
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from fieldwork import Field, write_fleet

from swarm.messages.cdr import nanoseconds
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import encode_odometry
from swarm.messages.status import Status, encode_statuses
from swarm.radio.channels import DIAGNOSTICS, FLEET
from swarm.radio.key import read_key
from swarm.radio.relay import Relay
from swarm.radio.station import Instant
from swarm.radio.udp import Udp, steady
from swarm.world.fleet import load_fleet

NAMES = ["own", *(f"n{index}" for index in range(20))]
CENTER, RADIUS, SPEED = 0 + 15j, 38.0, 2.0
STACK = ("captain", "bridge", "support")
HEALTH = ("pilot", "bridge", "recorder", "map: sensor", *(f"relay: {k}" for k in range(5)))


def instant():
    return Instant(steady(), time.time())


def be_the_crowd(file):
    fleet = load_fleet(file)
    link, key, safety = Udp(fleet.radio), read_key(fleet.radio.key_file), fleet.airspace().safety
    ours = set()

    def send(datagrams):
        ours.update(datagrams)
        link.send(datagrams)

    relays = [
        Relay(name, NAMES, key, safety, instant(), send, lambda *_: None) for name in NAMES[1:]
    ]
    extras = fleet.conventions() | {"stage": "under way", "stage_age": "1.0", "model": "0" * 64}
    extras |= {"order": "01234567", "refusal": "", "accuracy": "0.75", "ready": "true"}
    began, parent = time.monotonic(), os.getppid()
    for step in itertools.takewhile(lambda _: os.getppid() == parent, itertools.count()):
        time.sleep(max(began + step * 0.005 - time.monotonic(), 0))
        while datagram := link.receive():
            if datagram in ours:
                ours.remove(datagram)
                continue
            for relay in relays:
                relay.receive(datagram, instant())
        tick, index = divmod(step, 20)
        name, relay, stamp = NAMES[index + 1], relays[index], nanoseconds(time.time())
        if tick % 10 == index % 10:
            said = Description(name, 0.5, 2.0, 4.75, 1.6, 0.0, 0.0, boot_id=name, extras=extras)
            relay.forward(FLEET, encode_description(stamp, said), instant())
            statuses = [Status(f"{name}/{part}", 0, "ok", {}, name) for part in HEALTH]
            relay.forward(DIAGNOSTICS, encode_statuses(stamp, statuses), instant())
        turn = cmath.rect(1, index * math.tau / 20 + SPEED / RADIUS * (time.monotonic() - began))
        at, way = CENTER + RADIUS * turn, 1j * SPEED * turn
        pose = (at.real, at.imag, 10, cmath.phase(way), way.real, way.imag, 0)
        relay.broadcast(encode_odometry(stamp, name, pose), instant())


def time_a_start(field):
    """Start the drone's three processes at once, and wait until the bridge passes on a command."""
    for executable in STACK:
        field.kill("own", executable)
    time.sleep(1)
    began = time.monotonic()
    bridge = field.start("own", "bridge", stderr=subprocess.PIPE)
    for executable in ("captain", "support"):
        field.start("own", executable)
    next(line for line in bridge.stderr if "commands are arriving" in line)
    return time.monotonic() - began


def alone(processes):
    """The PSS in MB with no other program to share with: private pages, and shared ones once."""
    private, shared = 0, {}
    for process in processes:
        for mapping in process.memory_maps():
            private += mapping.private_clean + mapping.private_dirty
            resident = mapping.shared_clean + mapping.shared_dirty
            shared[mapping.path] = max(shared.get(mapping.path, 0), resident)
    return (private + sum(shared.values())) / 1e6


def anonymous(processes):
    """The MB that are no copy of a file, and that the kernel therefore cannot take back."""
    return sum(part.anonymous for process in processes for part in process.memory_maps()) / 1e6


@contextmanager
def flying_stack(field):
    """Yield the drone's processes by name, once it is on the ground and ready."""
    if not shutil.which("ros2"):
        field.reach("on the ground", 300)
        yield {name: psutil.Process(field.children["own", name].pid) for name in STACK}
        return
    for executable in STACK:
        field.kill("own", executable)
    command = ["ros2", "launch", "swarm", "onboard.launch.py", "drone:=own", f"fleet:={field.file}"]
    command = ["env", "-u", "SWARM_PARENT", *command]  # the nodes' parent is the launcher
    launcher = psutil.Process(field.run("own", "launch", command).pid)
    try:
        field.reach("on the ground", 300)
        nodes = {Path(child.cmdline()[1]).name: child for child in launcher.children()}
        yield nodes | {"launch": launcher}
    finally:
        launcher.send_signal(signal.SIGINT)
        field.children["own", "launch"].wait()


def measure(field, stack, minutes):
    processes = stack.values()
    chance = random.Random(0)

    def used():
        return [sum(process.cpu_times()[:2]) for process in processes]

    print(
        "minute   PSS MB ("
        + ", ".join(stack)
        + ")   MB alone   anonymous   % of a core   radio B/s"
    )
    for minute in range(1, minutes + 1):
        began, before, sent = time.monotonic(), used(), field.air.sent["own"]
        while time.monotonic() - began < 60:
            goal = CENTER + cmath.rect(25, chance.uniform(0, math.tau))
            field.publish({"own": (goal.real, goal.imag)})
            time.sleep(10)
        span = time.monotonic() - began
        memory = [process.memory_full_info().pss / 1e6 for process in processes]
        load = [100 * (after - first) / span for first, after in zip(before, used(), strict=True)]
        print(
            f"{minute:6}   {sum(memory):.1f} ({', '.join(f'{each:.1f}' for each in memory)})"
            f"   {alone(processes):.1f}   {anonymous(processes):.1f}"
            f"   {sum(load):.1f} ({', '.join(f'{each:.1f}' for each in load)})"
            f"   {(field.air.sent['own'] - sent) / span:.0f}   {field.stage('own')}",
            flush=True,
        )
        del field.tracks[:], field.diagnostics[:-500]


def main(minutes):
    subprocess.run([sys.executable, "-m", "swarm", "warm"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        file = write_fleet(Path(folder), NAMES)
        with Field(file, flying=["own"], others=["crowd"], ground=["relay"]) as field:
            field.run("crowd", "crowd", [sys.executable, __file__, "--crowd", file])
            with flying_stack(field) as stack:
                while field.stage("own") != "holding":  # a busy computer makes it wait, or refuse
                    field.swarm("order", "takeoff", "own")
                    time.sleep(15)
                measure(field, stack, minutes)
            starts = [time_a_start(field) for _ in range(3)]
            print(f"first command after {', '.join(f'{each:.2f}' for each in starts)} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--crowd"]:
        be_the_crowd(sys.argv[2])
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 2)

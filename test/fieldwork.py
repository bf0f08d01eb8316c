"""A fleet on real nodes, in real time: each computer in a network namespace of its own.

Each emulated autopilot runs in this process, on a UDP socket inside its drone's namespace. Run as
a script, this is the operator: it prints /diagnostics, and publishes the goals that it reads.
"""

import ctypes
import json
import os
import select
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import yaml
from airwaves import Airwaves

from swarm.common.shipped import share
from swarm.radio.key import write_key
from swarm.ros import deployment, runner
from swarm.vehicles.emulator.autopilot import Emulator
from swarm.vehicles.mavlink.port import UdpPort
from swarm.world.fleet import load_fleet

AUTOPILOT_PORT = 14540
GROUND = ("watch", "dispatcher", "relay")
FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


def write_fleet(folder, names, **changes):
    """The shipped field, with a radio, and as many pads as there are names."""
    fleet = yaml.safe_load((share() / "config/fleets/field.yaml").read_text())
    fleet["radio"] = {"addresses": Airwaves.broadcast, "key_file": "fleet.key"}
    fleet["recording"] = {"folder": "flights"}
    fleet["drones"] = [
        {
            "name": name,
            "autopilot": ("px4", "ardupilot")[index % 2],
            "connection": f"udpin:127.0.0.1:{AUTOPILOT_PORT}",
            "pad": [8 * (index % 3 - 1), 8 * (index // 3 - 1)],
        }
        for index, name in enumerate(names)
    ]
    write_key(folder / "fleet.key")
    (folder / "fleet.yaml").write_text(yaml.safe_dump(fleet | changes))
    return folder / "fleet.yaml"


class Field:
    """`tracks` gathers the time and the true (x, y, z) of each drone, 40 times a second.

    `diagnostics` gathers (time, name, level, message) as they reach the ground station.
    """

    def __init__(self, file, flying=None, offsets=None, others=(), ground=GROUND):
        self.file, self.fleet = file, load_fleet(file)
        self.names = list(flying or self.fleet.names)
        self.air = Airwaves([*self.names, "ground", *others])
        self.emulators, self.children = {}, {}
        self.tracks, self.diagnostics = [], []
        self._offsets, self._stack, self._over = offsets or {}, ExitStack(), threading.Event()
        self._listed = {name: deployment.onboard(str(file), name) for name in self.names}
        self._listed["ground"] = [
            each for each in deployment.ground(str(file)) if each.executable in ground
        ]

    def __enter__(self):
        with self._stack as stack:
            stack.enter_context(self.air)
            stack.callback(lambda: runner.stop(list(self.children.values())))
            self._thread(self._fly)
            stack.callback(self._over.set)
            operator = [sys.executable, __file__, *self.fleet.names]
            self._operator = self.run("ground", "operator", operator, piped=True)
            threading.Thread(target=self._listen, daemon=True).start()
            for host, listed in self._listed.items():
                for process in listed:
                    self.start(host, process.executable)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, host, executable, **options):
        (process,) = (each for each in self._listed[host] if each.executable == executable)
        command = [sys.executable, "-m", process.module, *process.command_line()]
        return self.run(host, executable, command, **options)

    def run(self, host, label, command, piped=False, stderr=None):
        pipe = subprocess.PIPE if piped else None
        self.children[host, label] = child = subprocess.Popen(
            self.air.command(host, command),
            env=self._environment(host),
            stdin=pipe,
            stdout=pipe,
            stderr=stderr,
            text=True,
        )
        return child

    def kill(self, host, executable):
        """Returns the time."""
        self.children[host, executable].kill()
        now = time.monotonic()
        self.children[host, executable].wait()
        return now

    def swarm(self, *words, host="ground"):
        command = [sys.executable, "-m", "swarm", *words, "--fleet", self.file]
        command = self.air.command(host, command)
        return subprocess.run(command, env=self._environment(host), capture_output=True, text=True)

    def order(self, *words):
        result = self.swarm("order", *words)
        assert result.returncode == 0, result.stdout + result.stderr

    def publish(self, goals):
        """On each /NAME/goal at once."""
        print(json.dumps(goals), file=self._operator.stdin, flush=True)

    def send(self, goals):
        """Publish the goals, and wait until all are under way."""
        began = time.monotonic()
        self.publish(goals)
        for name in goals:
            self.heard(f"{name}/pilot", began, "under way")

    def stage(self, name):
        said = (entry[3] for entry in reversed(self.diagnostics) if entry[1] == f"{name}/pilot")
        return next(said, None)

    def wait(self, until, seconds):
        deadline = time.monotonic() + seconds
        while not (found := until()):
            troubles = {entry[1]: entry[2:] for entry in self.diagnostics[-300:]}
            assert time.monotonic() < deadline, troubles
            time.sleep(0.1)
        return found

    def reach(self, stage, seconds, names=None):
        self.wait(lambda: all(self.stage(name) == stage for name in names or self.names), seconds)

    def heard(self, name, since, text=None):
        """The s from `since` until a status first came as a fault, or else with that text."""

        def arrivals():
            return [
                at
                for at, key, level, message in self.diagnostics[:]
                if at > since and key == name and (text in message if text else level)
            ]

        return self.wait(arrivals, 10)[0] - since

    def ready(self, seconds=240):
        """Wait for the nodes, which may have to compile, and for their first faults to pass."""
        self.reach("on the ground", seconds)

        def calm():
            recent = [entry for entry in self.diagnostics[-500:] if entry[0] > time.monotonic() - 2]
            return not any(level and "/pilot" in name for _, name, level, _ in recent)

        self.wait(calm, 30)

    def places(self, since=0.0):
        """By sample, drone and axis."""
        return np.array([places for at, places in self.tracks[:] if at > since])

    def least_gap(self):
        """The least horizontal distance between any two drones that were both in the air."""
        places, pairs = self.places(), np.triu_indices(len(self.names), 1)
        first, second = places[:, pairs[0]], places[:, pairs[1]]
        aloft = (first[..., 2] > 0) & (second[..., 2] > 0)
        return np.linalg.norm(first[..., :2] - second[..., :2], axis=2)[aloft].min()

    def _environment(self, host):
        variables = {"ROS_DOMAIN_ID": "0", "ROS_LOG_DIR": str(self.file.parent)}
        variables |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        variables |= {"SWARM_PARENT": str(os.getpid())}
        if host in self._offsets:
            variables |= {"LD_PRELOAD": str(FAKETIME), "FAKETIME": f"{self._offsets[host]:+d}"}
            variables |= {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
        return {**os.environ, **variables}

    def _thread(self, target):
        thread = threading.Thread(target=target, daemon=True)
        thread.start()
        self._stack.callback(thread.join)

    def _fly(self):
        for name in self.names:
            with Path("/run/netns", self.air.command(name, [])[-1]).open() as space:
                assert ctypes.CDLL(None).setns(space.fileno(), 0) == 0  # of this thread alone
            port = UdpPort("127.0.0.1", AUTOPILOT_PORT, listen=False)
            port.read()  # opens the socket, which stays in the namespace
            self.emulators[name] = Emulator(self.fleet, name, port, time.monotonic())
        while not self._over.wait(0.025):
            now = time.monotonic()
            for emulator in self.emulators.values():
                emulator.step(now)
            self.tracks.append(
                (now, [each.airframe.pose()[:3] for each in self.emulators.values()])
            )

    def _listen(self):
        for line in self._operator.stdout:
            self.diagnostics.append(json.loads(line))


def operate(names):
    from diagnostic_msgs.msg import DiagnosticArray
    from geometry_msgs.msg import PoseStamped

    from swarm.messages.motion import encode_goal
    from swarm.messages.status import decode_statuses
    from swarm.ros.node import SwarmNode, best_effort

    node = SwarmNode("operator")
    writers = {name: node.writer(PoseStamped, f"/{name}/goal") for name in names}

    def show(raw):
        for status in decode_statuses(raw)[1]:
            print(json.dumps([time.monotonic(), *status[:3]]), flush=True)

    def read():
        if select.select([sys.stdin], [], [], 0)[0]:
            for name, goal in json.loads(sys.stdin.readline() or "{}").items():
                writers[name](encode_goal(node.now(), *goal))

    node.reader(DiagnosticArray, "/diagnostics", show, best_effort(1000))
    node.every(0.1, read, steady=True)
    return [node]


if __name__ == "__main__":
    from swarm.ros import host

    host.run(lambda: operate(sys.argv[1:]))

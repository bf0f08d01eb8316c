"""Real relays and real DDS, each computer in a network namespace of its own."""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import airwaves
import pytest

from swarm.radio.key import write_key

pytest.importorskip("rclpy")
pytestmark = airwaves.needed

FLEET = """
origin: {latitude: 47, longitude: 8}
bounds: {x: [-60, 60], y: [-60, 60]}
radio: {addresses: 10.77.0.255, key_file: fleet.key}
drones: [{name: a, autopilot: px4}, {name: b, autopilot: px4}]
"""


class Computer:
    def __init__(self, air, name, fleet, stack):
        script = Path(__file__).with_name("relay_probe.py")
        argv = [
            sys.executable,
            script,
            "--ros-args",
            "-p",
            f"fleet:={fleet}",
            "-p",
            f"drone:={name}",
        ]
        env = os.environ | {"ROS_DOMAIN_ID": "0", "ROS_LOG_DIR": str(fleet.parent), "SWARM_DDS": ""}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(air.command(name, argv), text=True, env=env, **pipes)
        stack.enter_context(self.process)
        stack.callback(self.process.kill)
        self.heard, self._news = [], queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.heard.append(words := tuple(json.loads(line)))
            self._news.put(words)

    def expect(self, *words):
        deadline = time.monotonic() + 90
        while self._news.get(timeout=max(deadline - time.monotonic(), 0)) != words:
            pass


def test_only_the_fleets_topics_cross_and_an_echo_needs_the_radio(tmp_path):
    (fleet := tmp_path / "fleet.yaml").write_text(FLEET)
    write_key(tmp_path / "fleet.key")
    names, frames = ["a", "b", "ground"], []
    with airwaves.Airwaves(names, loss=0.1, delay=0.02) as air, ExitStack() as stack:
        air.tap = lambda _, frame: frames.append(frame)
        air.split({"a"})
        a, b, ground = (Computer(air, name, fleet, stack) for name in names)
        b.expect("traffic", "b")
        for _ in range(10):
            a.expect("private", "a")
        a.expect("a/relay: link", "link lost: no station is heard")
        assert ("traffic", "a") not in a.heard

        air.heal()
        a.expect("traffic", "a")
        b.expect("traffic", "a")
        ground.expect("a/relay: link", "ok")
        print("land", file=ground.process.stdin, flush=True)
        a.expect("goal", 7.0, 8.0)
        b.expect("land", "order")

        print("simulate", file=ground.process.stdin, flush=True)
        cause = "a simulator is in this ROS domain, so no goal or traffic is sent"
        ground.expect("ground/relay: simulator", cause)
        print("hold", file=ground.process.stdin, flush=True)
        a.expect("hold", "order")

        air.split({"a"})
        ground.expect("b/relay: link", "not heard: a")
        assert a.heard.count(("land", "order")) == 1 and ("goal", 7.0, 9.0) not in a.heard
        for name, computer in zip(names, (a, b, ground), strict=True):
            assert {words[1] for words in computer.heard if words[0] == "private"} == {name}
            computer.process.terminate()
            assert computer.process.wait(30) == 0
    # All that left any computer was IPv4, UDP, to the radio's port, and MAVLink 2: no DDS.
    kinds = {(frame[12:14], frame[23], frame[36:38], frame[42]) for frame in frames}
    assert kinds == {(b"\x08\x00", 17, (14600).to_bytes(2, "big"), 0xFD)}

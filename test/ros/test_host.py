"""The loop that serves a process's nodes."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("rclpy")

from graph import private_domain

STARVED = """
import time
from swarm.ros import host
from swarm.ros.node import SwarmNode

calls = []

def nodes():
    node = SwarmNode("starved")

    def slow():
        calls.append("slow")
        retry.reset()
        time.sleep(0.012)

    def count():
        calls.append("count")
        node.done = calls.count("count") >= 40

    retry = node.every(0.005, slow)
    node.every(0.01, slow)
    node.every(0.02, count)
    return [node]

host.run(nodes)
assert "slow" * 5 not in "".join(calls[calls.index("count") :])  # by then, all are late
"""


def test_timers_that_are_always_late_take_turns():
    with private_domain() as domain:
        environment = os.environ | domain
        subprocess.run([sys.executable, "-c", STARVED], env=environment, check=True, timeout=120)

"""Measures the ground station with 50 drones: how far its page lags, how soon an order is on
/orders, and whether its memory stays level.

    python test/benchmarks/ground_page.py [lag] [memory]

The fleet is a stand-in that publishes what pilots do, since 50 real stacks need more computers.
"""

import itertools
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from flask import has_request_context

sys.path.insert(0, str(Path(__file__).parents[1]))

from browsing import CHROMIUM, FLAGS, LAPTOP, chromium
from graph import private_domain, swarm_process

from swarm.common import documents
from swarm.dispatch.fleet_client import FleetClient
from swarm.ground import app
from swarm.ground.server import serving
from swarm.ground.station import Station
from swarm.messages import protocol
from swarm.messages.cdr import SECOND
from swarm.messages.motion import encode_odometry
from swarm.messages.status import Level, Status, encode_statuses
from swarm.world.fleet import Fleet

NAMES = [f"d{index}" for index in range(50)]
FLEET = Fleet(
    origin={"latitude": 47, "longitude": 8},
    bounds={"x": [-100, 1000], "y": [-100, 500]},
    drones=[
        {"name": name, "autopilot": "px4", "connection": f"udpin:127.0.0.1:{15000 + index}"}
        for index, name in enumerate(NAMES)
    ],
)
TARGET = 0.3  # s
SECONDS, ORDERS = 20, 30  # of each measurement of lag
STATES, BATCH = 18_000, 20  # 30 minutes at 10 Hz
SIZES = re.compile(r"sizes (\d+) (\d+)")
GROWTH = 1.0  # MB over the last 25 minutes, from which memory does not count as level

# On each animation frame: the age of the height that the last row shows. See `messages`.
SAMPLE_LAG = """seconds => new Promise(done => {
    const cell = [...document.querySelectorAll(".height")].at(-1), lags = [], began = Date.now();
    const sample = () => {
        lags.push((Date.now() / 1000 - parseFloat(cell.textContent) / 10 + 1) % 100 - 1);
        Date.now() - began < 1000 * seconds ? requestAnimationFrame(sample) : done(lags);
    };
    requestAnimationFrame(sample);
})"""
DELAY = """() => {
    const request = fetch, pause = () => new Promise(resume => setTimeout(resume, 400));
    window.fetch = (...given) => pause().then(() => request(...given));
}"""
# The page shows states without a pause. It fetches one in `BATCH`, and sees that one again in
# between, with a later clock. It gives an order at every hundredth, and logs its size each minute.
# After the last of `STATES` it keeps them all, as the control.
HURRY = f"""<script>{{
    const request = fetch, pause = setTimeout, kept = [];
    let text, states = 0;
    window.setTimeout = resume => states % {BATCH} ? resume() : pause(resume);
    window.fetch = async (path, options) => {{
        if (path !== "state") return request(path, options);
        if (states % {BATCH} === 0) text = await (await request(path, options)).text();
        if (++states % 100 === 0) document.getElementById("hold-all").click();
        if (states % 600 === 0) {{
            gc();
            console.log(`sizes ${{states / 600}} ${{performance.memory.usedJSHeapSize}}`);
        }}
        const state = {{...JSON.parse(text), clock: states / 10}};
        if (states > {STATES}) kept.push(state);
        return {{ok: true, json: () => state}};
    }};
}}</script>"""


def messages(stamp, tick):
    """Drones circle, and faults come and go. A height is ten times the stamp's last 100 s."""
    for index, name in enumerate(NAMES):
        angle, height = tick / 80 + index, stamp / SECOND % 100 * 10
        x, y = 100 * (index % 10) + 40 * math.cos(angle), 100 * (index // 10) + 40 * math.sin(angle)
        pose = x, y, height, 0, -5 * math.sin(angle), 5 * math.cos(angle), 0
        yield "/traffic", encode_odometry(stamp, name, pose)
        if (tick + index) % 10 == 0:
            values = {"order": "", "arrived": False, "goal": f"[{x}, {y}, 10]", "battery": 80}
            statuses = [Status(f"{name}/pilot", Level.OK, "under way", values, name)]
            if (tick // 50 + index) % 100 == 0:
                statuses.append(Status(f"{name}/pilot: blocked", Level.WARN, str(tick), {}, name))
            yield "/diagnostics", encode_statuses(stamp, statuses)


def answers(stamp, raw):
    order = protocol.decode(raw, protocol.Order)
    said = (protocol.Answer(order=order.id, drone=name) for name in order.drones)
    return order.id, [("/answers", protocol.encode(stamp, answer)) for answer in said]


def publish(node, arrived, ended):
    """Be the fleet on ROS, and note when each order first came."""
    from diagnostic_msgs.msg import DiagnosticArray
    from nav_msgs.msg import Odometry

    from swarm.ros.node import reliable

    kinds = {"/traffic": Odometry, "/diagnostics": DiagnosticArray, "/answers": DiagnosticArray}
    send = {topic: node.writer(kind, topic, reliable(100)) for topic, kind in kinds.items()}
    inbox, tick = node.inbox(DiagnosticArray, "/orders", reliable(100)), 0
    while not ended.wait(0.1 - time.time() % 0.1):
        outgoing = list(messages(node.now(), tick := tick + 1))
        for when, _, raw in inbox.take():
            identity, said = answers(node.now(), raw)
            arrived.setdefault(identity, when / SECOND)
            outgoing += said
        for topic, raw in outgoing:
            send[topic](raw)


def measure_lag(page, arrived, label, seconds, orders):
    lags, delays = page.evaluate(SAMPLE_LAG, seconds), []
    for _ in range(orders):
        arrived.clear()
        clicked = page.locator("#hold-all").evaluate("button => [Date.now(), button.click()][0]")
        while not arrived:
            page.wait_for_timeout(50)
        delays.append(min(arrived.values()) - clicked / 1000)
        page.locator("#answer", has_not_text="Waiting").wait_for()
    for what, values in (("page behind the topics", lags), ("click to /orders", delays)):
        median, most, worst = np.percentile(values, (50, 99, 100))
        figures = f"median {median:.3f} s, 99% {most:.3f} s, worst {worst:.3f} s"
        print(f"{label}{what}: {figures} of {len(values)}: {'ok' if most < TARGET else 'TOO SLOW'}")


def lag():
    from swarm.ros.console import open_node
    from swarm.ros.node import SwarmNode

    arrived, ended = {}, threading.Event()
    with (
        tempfile.TemporaryDirectory() as folder,
        private_domain() as environment,
        open_node(lambda: SwarmNode("fleet"), domain := int(environment["ROS_DOMAIN_ID"])) as node,
        chromium() as browser,
    ):
        (file := Path(folder, "fleet.yaml")).write_text(documents.dump(FLEET))
        station = swarm_process("ground", file, "--port", 0, domain=domain)
        (fleet := threading.Thread(target=publish, args=(node, arrived, ended))).start()
        try:
            page = browser.new_page(**LAPTOP)
            page.goto(re.search(r"http://\S+", station.stdout.readline())[0])
            page.wait_for_timeout(10_000)  # the station's nodes start
            print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
            process = psutil.Process(station.pid)
            process.cpu_percent()
            measure_lag(page, arrived, "", SECONDS, ORDERS)
            share, size = process.cpu_percent(), process.memory_info().rss / 1e6
            print(f"the page's server: {share:.0f}% of a core, {size:.0f} MB")
            page.evaluate(DELAY)
            measure_lag(page, arrived, "control, with requests 0.4 s late: ", 3, 3)
        finally:
            ended.set()
            fleet.join()
            station.send_signal(signal.SIGINT)
            station.communicate()


class HurriedFleet:
    """A `Transport` whose time passes by `BATCH` ticks at each call of `step`."""

    def __init__(self):
        self.tick, self._waiting = 10, []

    def step(self):
        for _ in range(BATCH):
            self.tick += 1
            self._waiting += messages(self.now(), self.tick)

    def send(self, order):
        self._waiting += answers(self.now(), order)[1]

    def receive(self):
        taken, self._waiting = self._waiting, []
        return taken

    def now(self):
        return self.tick * SECOND // 10

    steady, sleep = staticmethod(time.monotonic), staticmethod(time.sleep)


def memory():
    """Chromium runs by itself here: its developer tools would keep every reply."""
    fleet = HurriedFleet()
    station = Station.of_fleet("fleet", "rehearsal", FleetClient(FLEET, fleet))
    state, render, heaps = station.state, app.render_template, {}
    station.state = lambda: (has_request_context() and fleet.step()) or state()
    app.render_template = lambda *given, **context: render(*given, **context) + HURRY
    with serving(station, 0) as served, tempfile.TemporaryDirectory() as profile:
        flags = [f"--disable-{flag}" for flag in FLAGS] + ["--no-sandbox"] * (os.geteuid() == 0)
        flags += ["--js-flags=--expose-gc", "--enable-precise-memory-info", "--no-first-run"]
        flags += ["--headless", "--enable-logging=stderr", "--window-size=1366,768"]
        command = [CHROMIUM, *flags, f"--user-data-dir={profile}", served.link]
        print("minutes, the page's heap MB, its process MB, the server's process MB")
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as browser:
            logged = (found for line in browser.stderr for found in SIZES.findall(line))
            for minute, heap in itertools.islice(logged, STATES // 600 + 1):
                heaps[int(minute)] = int(heap) / 1e6
                family = browser.children(recursive=True)
                tabs = [each for each in family if "--type=renderer" in " ".join(each.cmdline())]
                tab = max(tabs, key=lambda each: each.cpu_times().user)
                sizes = [int(heap), *(each.memory_info().rss for each in (tab, psutil.Process()))]
                if int(minute) % 5 == 0:
                    print(minute, *(f"{size / 1e6:.1f}" for size in sizes), sep=", ")
            browser.terminate()
            browser.communicate()
    for label, growth in (
        ("the heap, from minute 5 to 30", heaps[30] - heaps[5]),
        ("control, which keeps a minute's states", heaps[31] - heaps[30]),
    ):
        print(f"{label}: {growth:+.1f} MB: {'level' if growth < GROWTH else 'GROWS'}")


if __name__ == "__main__":
    for part in (lag, memory):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()

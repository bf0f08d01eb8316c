"""The page of each command that serves one, over real nodes."""

import json
import os
import re
import signal
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest
from browsing import LAPTOP, chromium, opened
from graph import PATIENCE, private_domain, swarm_process
from rehearsals import fleet_of

from swarm.common import documents
from swarm.ros.network import REHEARSAL_DOMAIN

pytest.importorskip("rclpy")


@contextmanager
def serving(*arguments, domain=""):
    """Yield a command's process and the link that it printed; then interrupt it."""
    with swarm_process(*arguments, domain=domain) as process:
        try:
            said = process.stderr if arguments[0] == "fly" else process.stdout
            links = (link for line in said for link in re.findall(r"http://\S+", line))
            yield process, next(links, None) or pytest.fail(process.stderr.read())
        finally:
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]


def state_at(link):
    with urlopen(link.partition("#")[0] + "state") as reply:
        return json.load(reply)


def children_of(process):
    """By the module that each runs."""
    listed = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    lines = {int(pid): Path(f"/proc/{pid}/cmdline").read_text() for pid in listed}
    return {name: pid for pid, line in lines.items() for name in re.findall(r"(\w+)_node", line)}


def test_a_live_rehearsal_takes_orders_from_its_page_and_from_a_second_one(tmp_path):
    (file := tmp_path / "one.yaml").write_text(documents.dump(fleet_of(pads=[(0, 0)])))
    with (
        serving("rehearse", file, "--live", "--port", 0) as (_, link),
        chromium() as browser,
        opened(browser, link, **LAPTOP) as page,
    ):
        page.locator("#row-a", has_text="on the ground").wait_for(timeout=1000 * PATIENCE)
        page.click("[data-verb=land]")
        page.locator("#answer", has_text="land all. Accepted by a.").wait_for()
        with (
            serving("ground", file, "--port", 0, domain=REHEARSAL_DOMAIN) as (second, other),
            opened(browser, other, **LAPTOP) as beside,
        ):
            beside.locator("#row-a", has_text="on the ground").wait_for()
            beside.click("[data-verb=goto]")
            for axis in "xy":
                beside.fill(f"[name={axis}]", "5")
            beside.click("#goal .primary")
            beside.locator("#answer", has_text="Refused by a: it has not taken off").wait_for()
            assert beside.inner_text(".mode") == "rehearsal" and not children_of(second)


def test_the_ground_station_starts_its_nodes_again_and_takes_them_with_it():
    with (
        private_domain() as environment,
        serving("ground", "lab", "--port", 0, domain=environment["ROS_DOMAIN_ID"]) as (ours, link),
    ):
        while len(nodes := children_of(ours)) < 2:
            time.sleep(0.1)
        assert nodes.keys() == {"watch", "dispatcher"}
        os.kill(nodes["watch"], signal.SIGKILL)
        next(line for line in ours.stderr if "the watch node has ended" in line)
        assert {drone["link"] for drone in state_at(link)["drones"]} == {"never heard"}
        while "watch" not in (nodes := children_of(ours)):
            time.sleep(0.1)
    assert ours.returncode == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in nodes.values())


@pytest.mark.slow
def test_a_simulated_flight_waits_for_its_page_and_is_shown_on_it(tmp_path):
    (scenario := tmp_path / "s.yaml").write_text(
        "drones: [{name: a, start: [0, 0], goal: [60, 0]}]"
    )
    with serving("fly", scenario, "--page", "--port", 0) as (flight, link):
        assert not children_of(flight)
        while not ((drone := state_at(link)["drones"][0])["x"] or 0) > 1:
            time.sleep(0.05)
        assert (drone["goal"], drone["z"], drone["stale"]) == ([60, 0, 10], 10, False)
        assert flight.wait(PATIENCE) == 0


def test_the_page_of_a_simulated_flight_ends_with_its_verdict(tmp_path):
    (scenario := tmp_path / "s.yaml").write_text("drones: [{name: a, start: [0, 0], goal: [9, 0]}]")
    with (
        chromium() as browser,
        serving("fly", scenario, "--lockstep", "--page", "--port", 0) as (flight, link),
        opened(browser, link, **LAPTOP) as page,
    ):
        assert flight.wait(PATIENCE) == 0
        page.wait_for_timeout(1000)  # by when data that has stopped is grayed out
        assert page.inner_text("#banner") == "SAFE: 0 collisions, 1 of 1 arrived"
        assert "ended" in page.inner_text("#row-a") and not page.locator(".stopped").count()

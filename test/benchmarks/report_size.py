"""Measures the report of long and of crowded flights: size, memory, and time to write and open.

python test/benchmarks/report_size.py FOLDER
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from browsing import chromium

from swarm.report.flight import FlightReport
from swarm.rules.monitor import Monitor
from swarm.world.records import STATE
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits

FLIGHTS = ((50, 60), (50, 3600), (50, 36_000), (10_000, 120))  # drones, seconds


def write(count, seconds, path):
    """Drones circle on a lattice, each near its neighbors. Returns CPU seconds and peak MB."""
    rng, side = np.random.default_rng(0), int(count**0.5)
    centers = 85 * (np.arange(count) % side + 1j * (np.arange(count) // side))
    rates, phases = rng.uniform(0.1, 0.3, count), rng.uniform(0, 7, count)
    roster = Roster.of([f"drone{index}" for index in range(count)], [VehicleLimits()] * count)
    monitor, report = Monitor(Airspace(), roster), FlightReport(Airspace(), roster, "Circles", path)
    states, spent = np.zeros(count, STATE), 0.0
    for tick in range(10 * seconds + 1):
        arms = 40 * np.exp(1j * (phases + rates * tick / 10))
        states["x"], states["y"] = (centers + arms).real, (centers + arms).imag
        states["vx"], states["vy"] = -rates * arms.imag, rates * arms.real
        monitor.step(tick / 10, states)
        began = time.process_time()
        report.watch(tick / 10, states)
        spent += time.process_time() - began
    summary, began = monitor.summary(), time.process_time()
    report.write(summary)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return spent + time.process_time() - began, peak


def open_page(path):
    """The seconds to the first frame: of the page's thread, and by the clock."""
    with chromium() as browser:
        page = browser.new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        began = time.perf_counter()
        page.goto(path.as_uri(), timeout=0)
        page.evaluate("new Promise(requestAnimationFrame)")
        metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
        return metrics["ThreadTime"], time.perf_counter() - began


def main(folder):
    print("drones, seconds, page MB, CPU s to write, peak MB, CPU s to open, s to open")
    for count, seconds in FLIGHTS:
        path = folder.resolve() / f"report-{count}-{seconds}.html"
        with ProcessPoolExecutor(1) as fresh:
            written = fresh.submit(write, count, seconds, path).result()
        figures = (path.stat().st_size / 1e6, *written, *open_page(path))
        print(count, seconds, *(f"{figure:.1f}" for figure in figures), sep=", ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Each command as a user runs it, start-up included, on a small input and on a large one.

A figure is the median of three runs, after one that compiles.
"""

import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from swarm.common import documents
from swarm.sim.cases import crowd, crowd_3d
from swarm.world.scenario import Scenario

RUNS = 3
COMMANDS = [
    "--help",
    "schema scenario",
    "check headon",
    "check 1000.yaml",
    "check 10000.yaml",
    "check towers.yaml",
    "sim headon",
    "sim headon --report flight.html",
    "sim formation",
    "sim towers.yaml",
    "sim 300-3d.yaml",
    "sim 1000.yaml",
    "sim 1000.yaml --tracks 1000.csv",
    "analyze 1000.csv",
    "eval paper",
    "eval crowd --flights 10000",
    "fly headon --lockstep",
    "replay {stored}/bag",
    "analyze {stored}/bag",
    "rehearse field",
    "rehearse survey",
    "formation --episodes 2 --method shipped",
    "migrate baseline",
]


def write_inputs(folder):
    """Crowds whose drones each go some 150 m, and 20 drones across a kilometre of 2,000 towers."""
    rng = np.random.default_rng(0)
    for count in (1000, 10_000):
        data = crowd(rng, rng, count, 35 * math.sqrt(count))
        for drone in data["drones"]:
            drone["goal"] = (drone["start"] + rng.normal(0, 120, 2)).round(2).tolist()
        (folder / f"{count}.yaml").write_text(documents.dump(Scenario.model_validate(data)))
    boxed = Scenario.model_validate(crowd_3d(rng, rng, 300, 200))
    (folder / "300-3d.yaml").write_text(documents.dump(boxed))
    places = rng.uniform(0, 1000, (2000, 2)).round(1).tolist()
    towers = {
        "obstacles": [{"center": at, "radius": 3} for at in places],
        "drones": [
            {"name": f"d{k}", "start": [-20, 50 * k], "goal": [1020, 950 - 50 * k]}
            for k in range(20)
        ],
        "time_limit": 400,
    }
    (folder / "towers.yaml").write_text(json.dumps(towers))


def measure(words, folder):
    """The seconds by the clock and of processor time, and the peak MB of the largest process."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "swarm", *words]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"swarm {shlex.join(words)} failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(folder):
    stored = Path(__file__).resolve().parents[1] / "stored"

    write_inputs(folder)
    print(f"{'swarm':42}{'s':>7}{'CPU s':>7}{'MB':>6}")
    for command in sys.argv[1:] or COMMANDS:
        words = [word.format(stored=stored) for word in command.split()]
        runs = [measure(words, folder) for _ in range(RUNS + 1)][1:]
        clock, processor, peak = map(statistics.median, zip(*runs, strict=True))
        print(f"{command:42}{clock:7.2f}{processor:7.2f}{peak:6.0f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

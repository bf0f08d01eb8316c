"""The processor time that `swarm fly` takes for each second of flight, by process.

python test/benchmarks/fly_scale.py [SCENARIO] [--lockstep]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from swarm.ros import runner
from swarm.ros.simulation import flight as plan


def cpu_seconds():
    """Of each child process, by its module."""
    used = {}
    for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split():
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        if len(words) > 2:
            used[f"{words[2]} ({pid})"] = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return used


def main():
    names = [word for word in sys.argv[1:] if word != "--lockstep"]
    flight = plan.FlightOptions(names[0] if names else "crowd", lockstep="--lockstep" in sys.argv)
    samples, began = {}, time.monotonic()

    def sample(progress):
        if progress.get("time", 0) >= 1:
            samples.setdefault(progress["time"], (time.monotonic(), cpu_seconds()))

    with tempfile.TemporaryDirectory() as folder:
        summary = runner.fly(plan.processes(flight), Path(folder), sample)
    (start, first), (end, last) = samples[min(samples)], samples[max(samples)]
    flown = max(samples) - min(samples)
    for name in last:
        print(f"{name}: {(last[name] - first[name]) / flown:.2f} cores at real time")
    print(f"start-up: {start - began - 1:.1f} s, {sum(first.values()):.1f} s of processor time")
    print(f"{flown:.1f} s of flight in {end - start:.1f} s")
    print({key: summary[key] for key in ("drones", "arrived", "collisions", "late_commands")})
    print(summary["interventions"])


if __name__ == "__main__":
    main()

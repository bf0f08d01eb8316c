"""Runs the other scripts of this folder, one at a time: all of them, or those that are named.

    python test/benchmarks/run.py [NAME...]

What each prints is also kept, in log/benchmarks/NAME.txt.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUT = HERE.parents[1] / "log" / "benchmarks"
NAMES = sorted(path.stem for path in HERE.glob("*.py") if path.stem != "run")
NEED_ROOT = {"aircraft_load", "radio_transports"}  # for network namespaces
MISSIONS = os.environ.get("SWARM_PUBLIC_MISSIONS")  # the folder that public_missions reads
ARGUMENTS = {"report_size": [OUT], "public_missions": [MISSIONS]}


def run(name):
    """Whether the benchmark ran to its end."""
    command = [sys.executable, "-u", HERE / f"{name}.py", *ARGUMENTS.get(name, ())]
    paths = os.pathsep.join(filter(None, [str(HERE.parent), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": paths}
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process,
        (OUT / f"{name}.txt").open("w") as kept,
    ):
        for line in process.stdout:
            print(line, end="", flush=True)
            kept.write(line)
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"no benchmark is named {unknown.pop()}; use {', '.join(NAMES)}")
    OUT.mkdir(parents=True, exist_ok=True)
    failed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        began = time.monotonic()
        if name in NEED_ROOT and os.geteuid():
            print("skipped: it needs root")
        elif name == "public_missions" and not MISSIONS:
            print("skipped: it needs SWARM_PUBLIC_MISSIONS")
        elif run(name):
            print(f"({time.monotonic() - began:.0f} s)")
        else:
            failed.append(name)
    return f"failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())

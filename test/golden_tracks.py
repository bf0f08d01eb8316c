"""Shows that a change moves no drone: freezes the tracks of many flights, or compares with them.

    python test/golden_tracks.py FOLDER    # before the change, to freeze; after it, to compare

The tracks hold only for one computer, since onnxruntime rounds differently on other processors.
"""

import filecmp
import subprocess
import sys
import tempfile
from pathlib import Path

FLIGHTS = [
    *(f"sim {name}" for name in ("headon", "converge", "merge", "obstacles", "formation")),
    *(f"sim {name}" for name in ("dense-crowd", "maze", "one-lane", "stack", "packed", "patrol")),
    *(f"sim crowd+{fault}" for fault in ("bad-link", "blackout", "range", "intruder", "left")),
    *(f"sim clutter --pilot {pilot}" for pilot in ("rules", "orca", "astar-apf")),
    "sim door+dead-radio",
    "sim rooms+dead-radio+delay",
    "sim formation+bad-link+frozen",
    "sim clutter+lag+noise+wind",
    "rehearse field",
    "rehearse lab",
]


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    moved = 0
    with tempfile.TemporaryDirectory() as scratch:
        for flight in FLIGHTS:
            golden = folder / f"{flight.replace(' ', '_')}.csv"
            tracks = Path(scratch, golden.name) if golden.exists() else golden
            command = [sys.executable, "-m", "swarm", *flight.split(), "--tracks", tracks]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
            if not (tracks.exists() and filecmp.cmp(tracks, golden, shallow=False)):
                moved += 1
                print(f"differs: swarm {flight}")
    print(f"{len(FLIGHTS) - moved} of {len(FLIGHTS)} flights match {folder}")
    return bool(moved)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

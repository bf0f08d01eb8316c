"""Prints how far an emulated aircraft flies beyond its planned stop after each failure."""

import sys
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from vehicles.overrun import AIRCRAFT, FAILURES, SHARES, overrun

if __name__ == "__main__":
    for fleet, (firmware, drag), failure in product(("field", "lab"), AIRCRAFT, FAILURES):
        metres = max(overrun(firmware, fleet, failure, share, drag)[0] for share in SHARES)
        print(f"{fleet}, {firmware}, drag {drag}, {failure}: {metres:.2f} m")

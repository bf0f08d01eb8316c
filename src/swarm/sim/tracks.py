"""Writes the tracks file."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from swarm.outputs import replacing
from swarm.sim.simulation import Watcher
from swarm.world.records import Array, Phase

FIELDS = ("x", "y", "z", "yaw", "vx", "vy", "vz")


@contextmanager
def tracks_writer(path: Path, names: list[str]) -> Iterator[Watcher]:
    """Yield a function that adds a row for each airborne drone; `path` appears when all is done."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("t", "drone", *FIELDS))

        def write(time: float, states: Array) -> None:
            rows = np.flatnonzero(states["phase"] != Phase.LANDED)
            values = np.column_stack([states[field][rows] for field in FIELDS]).round(6) + 0.0
            writer.writerows(
                (round(time, 6), names[row], *state)
                for row, state in zip(rows.tolist(), values.tolist(), strict=True)
            )

        yield write

"""Writes the figures of each episode of an evaluation as CSV."""

import csv
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from swarm.common.outputs import replacing
from swarm.report.tracks import cell_of
from swarm.world.records import Array

# Each column's heading, and its field of an EPISODE record.
COLUMNS = {
    "seed": "seed",
    "drones": "drones",
    "flights": "flights",
    "successes": "successes",
    "collisions": "collisions",
    "downwash_breaches": "breaches",
    "acr_conflicts": "conflicts",
    "passes_due": "due",
    "passes_lawful": "lawful",
    "total_delay": "delay",
    "total_solo_time": "solo",
    "min_separation": "min_separation",
    "ticks": "ticks",
    "filtered_ticks": "filtered",
}


@contextmanager
def episodes_writer(path: Path) -> Iterator[Callable[[dict[str, Any], Array], None]]:
    """Yield a function that takes a row of an evaluation and its EPISODE records."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("scenario", "pilot", *COLUMNS, "plugins"))

        def write(row: dict[str, Any], episodes: Array) -> None:
            names = cell_of(row["scenario"]), cell_of(row["pilot"])
            used = cell_of(" ".join(map("@".join, row.get("plugins", {}).items())))
            for values in episodes[list(COLUMNS.values())].tolist():
                writer.writerow((*names, *(v if math.isfinite(v) else "" for v in values), used))

        yield write

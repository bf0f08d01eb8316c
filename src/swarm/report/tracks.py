"""Writes the tracks file."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np

from swarm.common.outputs import replacing
from swarm.world.records import STATE, Array, Phase

FIELDS = ("x", "y", "z", "yaw", "vx", "vy", "vz")

_FORMULA = re.compile(r"'*\s*[-=+@]")


@contextmanager
def tracks_writer(path: Path, names: list[str]) -> Iterator[Callable[[float, Array], None]]:
    """Yield a function that adds a row for each airborne drone; `path` appears when all is done.

    Numbers keep every digit, so that the file is judged exactly as the flight was.
    """
    cells = [cell_of(name) for name in names]
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("t", "drone", *FIELDS))

        def write(time: float, states: Array) -> None:
            rows = np.flatnonzero(states["phase"] != Phase.LANDED)
            values = np.column_stack([states[field][rows] for field in FIELDS]) + 0.0
            writer.writerows(
                (round(time, 6), cells[row], *state)
                for row, state in zip(rows.tolist(), values.tolist(), strict=True)
            )

        yield write


def cell_of(name: str) -> str:
    """A name as a cell that no spreadsheet takes for a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def name_in(cell: str) -> str:
    """The inverse of `cell_of`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def read_back(path: Path, names: list[str]) -> Iterator[tuple[float, Array]]:
    """The time and the STATE records of each tick in a file that `tracks_writer` wrote."""
    rows = {name: row for row, name in enumerate(names)}
    with path.open(newline="", encoding="utf-8") as file:
        for time, lines in groupby(csv.DictReader(file), lambda line: float(line["t"])):
            states = np.zeros(len(names), STATE)
            states["phase"] = Phase.LANDED.value
            for line in lines:
                pose = (float(line[field]) for field in FIELDS)
                states[rows[line["drone"]]] = (*pose, Phase.CRUISE.value)
            yield time, states

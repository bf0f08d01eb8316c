"""Finds the header of a tracks file, and what each column holds."""

import csv
import math
import re
from dataclasses import dataclass
from typing import NamedTuple, TextIO

from swarm.common.errors import InputError
from swarm.common.words import printable

TITLE_LINES = 50  # may come before the header
MAX_LINE = 250_000  # characters

_SECONDS = {
    "s": 1,
    "sec": 1,
    "seconds": 1,
    "utc": 1,
    "ms": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "ns": 1e-9,
}
_METRES = {"m": 1, "cm": 0.01, "mm": 0.001, "km": 1000, "ft": 0.3048}
_SPEEDS = {"m/s": 1, "mps": 1, "km/h": 1 / 3.6}
_DEGREES = {"deg": 1.0, "°": 1.0}

# Each column's spellings, the usual one first, and the units that it may state.
_COLUMNS: dict[str, tuple[str, dict[str, float]]] = {
    "t": ("t time timestamp stamp datetime", _SECONDS),
    "drone": ("drone drone_id drone_name name uav vehicle agent id", {}),
    "x": ("x east", _METRES),
    "y": ("y north", _METRES),
    "z": ("z up alt altitude height", _METRES),
    "lat": ("lat latitude", _DEGREES),
    "lon": ("lon longitude lng long", _DEGREES),
    "yaw": ("yaw", {"rad": 1, "deg": math.pi / 180, "°": math.pi / 180}),
    "vx": ("vx", _SPEEDS),
    "vy": ("vy", _SPEEDS),
    "vz": ("vz", _SPEEDS),
}
_STEMS = {word.partition("_")[0] for words, _ in _COLUMNS.values() for word in words.split()}
_LIKELY = re.compile(rf"(?i)({'|'.join(_STEMS)})(id|name)?([\s(\[_/-]|$)")


class Column(NamedTuple):
    """A column's place, and its unit in SI units; None where the header states none."""

    index: int  # type: ignore[assignment]
    unit: float | None


@dataclass(frozen=True)
class Header:
    """The header row, which is line `line` of its file."""

    line: int
    delimiter: str
    cells: list[str]
    columns: dict[str, Column]
    required: tuple[str, ...]


def find_header(text: TextIO, source: str) -> Header:
    """Read up to and including the first line that names the required columns."""
    nearest: tuple[int, str] = (0, "no line names the columns t, drone, x and y")
    for line in range(1, TITLE_LINES + 2):
        content = text.readline(MAX_LINE).lstrip("\ufeff#")
        content = content.replace("\0", "\ufffd")  # Python 3.10's csv refuses a NUL
        for delimiter in ",;\t| ":
            row = next(csv.reader([content], delimiter=delimiter, skipinitialspace=True), [])
            cells = [cell.strip() for cell in row]
            likely = [(at, cell.lower()) for at, cell in enumerate(cells) if _LIKELY.match(cell)]
            found = {key: _matches(likely, key) for key in _COLUMNS}
            geodetic = found["lat"] and not (found["x"] and found["y"])
            required = ("t", "drone", *(("lat", "lon") if geodetic else ("x", "y")))
            missing = [key for key in required if not found[key]]
            if not missing:
                unused = ("x", "y") if geodetic else ("lat", "lon")
                columns = {
                    key: _column(key, matches, f"{source}:{line}")
                    for key, matches in found.items()
                    if matches and key not in unused
                }
                return Header(line, delimiter, cells, columns, required)
            if (count := len(required) - len(missing)) > max(nearest[0], 1):
                has = printable(", ".join(cells))[:200]
                nearest = (count, f"line {line} lacks a column for {', '.join(missing)}: {has}")
    raise InputError(f"{source}: not a bag, a log or a tracks file: {nearest[1]}")


def _matches(cells: list[tuple[int, str]], key: str) -> list[tuple[int, str]]:
    """The place and stated unit of the cells with the best spelling of `key` that any has."""
    spellings, units = _COLUMNS[key]
    suffix = "|".join(units) or "$^"
    for spelling in spellings.split():
        name = spelling.replace("_", "[ _-]?")
        pattern = rf"{name}(?:\s*[(\[](.*)[)\]]|[ _/]({suffix}))?"
        hits = [(at, re.fullmatch(pattern, cell)) for at, cell in cells]
        if found := [(at, (hit[1] or hit[2] or "").strip()) for at, hit in hits if hit]:
            return found
    return []


def _column(key: str, matches: list[tuple[int, str]], place: str) -> Column:
    (index, unit), units = matches[0], _COLUMNS[key][1]
    if len(matches) > 1:
        raise InputError(f"{place}: columns {index + 1} and {matches[1][0] + 1} are both '{key}'")
    if unit and units and unit not in units:
        raise InputError(f"{place}: {key}: unknown unit {unit[:20]!r}; use {', '.join(units)}")
    return Column(index, units.get(unit))

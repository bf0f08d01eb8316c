"""The names and units that the columns of a tracks file may have."""

import math
import re
from typing import NamedTuple

from swarm.common.errors import InputError

_SECONDS: dict[str, float] = {"s": 1, "sec": 1, "seconds": 1, "utc": 1}
_SECONDS |= {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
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


class Column(NamedTuple):
    """A column's place in a row, and its unit in SI units; None where the header states none."""

    place: int
    unit: float | None


def find_columns(header: list[str]) -> dict[str, Column]:
    """The column of each quantity, under the best spelling that the header has."""
    columns = {}
    for key, (spellings, units) in _COLUMNS.items():
        for spelling in spellings.split():
            name, suffix = spelling.replace("_", "[ _-]?"), "|".join(units) or "$^"
            pattern = re.compile(rf"{name}(?:\s*[(\[](.*)[)\]]|[ _/]({suffix}))?")
            hits = {at: hit for at, cell in enumerate(header) if (hit := pattern.fullmatch(cell))}
            if not hits:
                continue
            (place, hit), *others = hits.items()
            if others:
                raise InputError(f"columns {place + 1} and {others[0][0] + 1} are both '{key}'")
            unit = (hit[1] or hit[2] or "").strip()
            if unit and units and unit not in units:
                raise InputError(f"{key}: unknown unit {unit[:20]!r}; use {', '.join(units)}")
            columns[key] = Column(place, units.get(unit))
            break
    unused = ("x", "y") if "lat" in required(columns) else ("lat", "lon")
    return {key: column for key, column in columns.items() if key not in unused}


def required(columns: dict[str, Column]) -> tuple[str, ...]:
    """The columns that a file with these must have."""
    geodetic = "lat" in columns and not {"x", "y"} <= columns.keys()
    return "t", "drone", *(("lat", "lon") if geodetic else ("x", "y"))

"""The names and units that the columns of a table may have."""

import math
import re
from typing import NamedTuple

from swarm.analysis.dataset import Trait
from swarm.analysis.mapping import Columns
from swarm.common.errors import InputError


def _units(**spellings: float) -> dict[str, float]:
    return {word: size for words, size in spellings.items() for word in words.split("_")}


_SECONDS = _units(
    s_sec_secs_second_seconds_utc=1,
    ms_msec_millisecond_milliseconds=1e-3,
    us_usec_microsecond_microseconds=1e-6,
    ns_nsec_nanosecond_nanoseconds=1e-9,
) | {"μs": 1e-6}
_METRES = _units(m_meters_metres=1, cm=0.01, mm=0.001, km=1000, ft_feet=0.3048)
_SPEEDS = {"m/s": 1, "mps": 1, "m s^-1": 1, "km/h": 1 / 3.6, "mph": 0.44704}
_DEGREES = _units(deg_degrees=1, dege7=1e-7) | {"°": 1}
_ANGLES = _units(rad=1, deg_degrees=math.pi / 180) | {"°": math.pi / 180}
_AXIS = "{0} p{0} t{0} pos_{0} position_{0} p_rs_r_{0} pose_position_{0} field_pose_position_{0}"
_SEA_LEVEL = "altitude_above_sealevel altitude_msl alt_msl amsl msl"
_TAKEOFF = "rel_alt relative_alt relative_altitude alt_rel height_above_takeoff"

# Each column's spellings, the best first, and the units that it may state. `_` stands for any
# separator or none. `date` is the UTC time of a row whose `t` counts from the start.
COLUMNS: dict[str, tuple[str, dict[str, float]]] = {
    "t": ("t time timestamp stamp datetime date_time utc", _SECONDS),
    "date": ("datetime utc", _SECONDS),
    "drone": ("drone drone_id drone_name name uav uav_id vehicle vehicle_id agent callsign id", {}),
    "x": (_AXIS.format("x") + " east", _METRES),
    "y": (_AXIS.format("y") + " north", _METRES),
    "z": (f"{_AXIS.format('z')} up {_SEA_LEVEL} alt altitude {_TAKEOFF} height agl", _METRES),
    "down": ("down", _METRES),
    "lat": ("lat latitude", _DEGREES),
    "lon": ("lon longitude lng long", _DEGREES),
    "lat_lon": ("lat_lon", {}),
    "yaw": ("yaw", _ANGLES),
    "vx": ("vx", _SPEEDS),
    "vy": ("vy", _SPEEDS),
    "vz": ("vz", _SPEEDS),
    "valid": ("xy_valid lat_lon_valid", {}),
    "fix": ("fix_type", {}),
}
_HEIGHT_LIKE = re.compile(r"(?<![a-z])(alt|height|elev|h[oö]e?he|agl|a?msl|[zh](?![a-z]))|altitude")
_STATED = r"(?:\s*[(\[](.*)[)\]]|[ _/]({}))?"  # a unit after a name

_PX4 = {"timestamp": "t (us)", "vx": "", "vy": "", "vz": "", "yaw": ""}
_NED = {"x": "north", "y": "east", "z": "down"}
_RECEIVER = _PX4 | {"time_utc_usec": "utc (us)"}
_INTEGERS = {"lat": "lat (degE7)", "lon": "lon (degE7)", "alt": "alt_msl (mm)"}
_FLIGHTRADAR = {"position": "lat_lon", "altitude": "altitude (ft)", "callsign": ""}

# Exports whose headers leave out units or frames: the columns that identify each, what its
# columns stand for, and what else is known of it.
_EXPORTS: list[tuple[str, dict[str, str], Trait]] = [
    ("callsign position altitude", _FLIGHTRADAR, Trait.TRANSPONDER),
    ("callsign no_position altitude", _FLIGHTRADAR, Trait.TRANSPONDER),
    ("timestamp xy_valid", _PX4 | _NED, Trait.OWN_FRAME | Trait.OWN_CLOCK),
    ("timestamp time_utc_usec lat", _RECEIVER | _INTEGERS, Trait.OWN_CLOCK),
    ("timestamp time_utc_usec latitude_deg", _RECEIVER, Trait.OWN_CLOCK),
    ("timestamp lat_lon_reset_counter", _PX4 | {"alt": "alt_msl"}, Trait.OWN_CLOCK),
    ("t drone x y z yaw vx vy vz", {}, Trait.AIRBORNE_ONLY),
]


class Column(NamedTuple):
    """A column's place in a row, and its unit in SI units; None where the header states none."""

    place: int
    unit: float | None
    spelling: str


class TableLayout(NamedTuple):
    """What the columns of one table hold."""

    columns: dict[str, Column]
    traits: Trait
    missing: list[str]
    """The columns that it needs and lacks."""


def layout_of(header: list[str], named: Columns) -> TableLayout:
    """Read a header in lower case. `named` has the columns that the user has named."""
    cells, traits = list(header), Trait(0)
    for signature, meanings, known in _EXPORTS:
        if set(signature.split()) <= set(header):
            cells, traits = [meanings.get(cell, cell).lower() for cell in header], known
            break
    columns: dict[str, Column] = {}
    for key in COLUMNS:
        given = getattr(named, key, None)
        name = given.name.strip().lower() if given else None
        if given and name and name in header:
            stated = re.search(r"[(\[](.*)[)\]]$", name)
            unit = _unit(key, given.unit or (stated[1] if stated else ""))
            columns[key] = Column(header.index(name), unit, key)
        elif name != "" and (column := _find(key, cells)):
            columns[key] = column
    geodetic = bool({"lat", "lat_lon"} & columns.keys()) and not {"x", "y"} <= columns.keys()
    unused = {"x", "y", "down"} if geodetic else {"lat", "lon", "lat_lon"}
    unused |= {"z"} if named.down and "down" in columns else {"down"} if "z" in columns else set()
    unused |= {"date"} if "drone" in columns or columns.get("date") == columns.get("t") else set()
    columns = {key: column for key, column in columns.items() if key not in unused}
    axes = ("lat_lon",) if "lat_lon" in columns else ("lat", "lon") if geodetic else ("x", "y")
    missing = [key for key in ("t", *axes) if key not in columns]
    if height := columns.get("z") if geodetic else None:
        traits |= Trait.SEA_LEVEL if height.spelling in _SEA_LEVEL.split() else traits
        traits |= Trait.ABOVE_TAKEOFF if height.spelling in _TAKEOFF.split() else traits
    if not missing and not {"z", "down"} & columns.keys() and not (named.z and not named.z.name):
        if absent := named.z or named.down:
            raise InputError(f"there is no column {absent.name[:40]!r}, which the mapping names")
        for cell in filter(_HEIGHT_LIKE.search, header):
            raise InputError(
                f"is {cell[:40]!r} the height? Write `columns: {{z: {cell[:40]!r}}}` in a "
                "--mapping file, or `columns: {z: ''}` if the file has no heights"
            )
    return TableLayout(columns, traits, missing)


def _find(key: str, cells: list[str]) -> Column | None:
    spellings, units = COLUMNS[key]
    stated = _STATED.format("|".join(map(re.escape, units)) or "$^")
    for spelling in spellings.split():
        pattern = re.compile("[%_]*" + spelling.replace("_", "[ _./-]?") + stated)
        if hits := [(at, hit) for at, cell in enumerate(cells) if (hit := pattern.fullmatch(cell))]:
            (place, hit), *others = hits
            if others:
                raise InputError(f"columns {place + 1} and {others[0][0] + 1} are both '{key}'")
            return Column(place, _unit(key, hit[1] or hit[2] or ""), spelling)
    return None


def _unit(key: str, name: str) -> float | None:
    units, name = COLUMNS[key][1], name.strip().lower()
    if name and units and name not in units:
        known = ", ".join({size: word for word, size in reversed(units.items())}.values())
        raise InputError(f"{key}: unknown unit {name[:20]!r}; use {known}")
    return units.get(name)

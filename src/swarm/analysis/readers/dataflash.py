"""Reads ArduPilot's onboard logs, in binary or as text."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from swarm.analysis.dataset import Dataset, Trait
from swarm.analysis.readers.log_track import FIX_3D, GPS_EPOCH, LogTrack, as_utc, samples_at
from swarm.analysis.readers.text import split_lines, text_lines
from swarm.analysis.sample_store import latest_at
from swarm.world.records import Array

WEEK = 604_800  # s
LEAP_WEEKS = (1695, 1851, 1930)  # the GPS weeks from which UTC is 16, 17 and 18 s behind

_KINDS = ["POS", "GPS", "EV"]
_ARMED, _DISARMED, _LANDED, _TOOK_OFF = 10, 11, 18, 28  # the ids of EV
# The field of a message's time in each generation of the firmware, and its unit.
_CLOCKS = {"TimeUS": 1e-6, "T": 1e-3, "TimeMS": 1e-3, "Time": 1e-3}

Entry = tuple[str, dict[str, float]]


def read_binary(path: Path, _: Dataset) -> list[LogTrack]:
    """The track of a `.bin` file."""
    from pymavlink.DFReader import DFReader_binary

    with closing(DFReader_binary(str(path), zero_time_base=True)) as log:
        entries = iter(lambda: log.recv_match(type=_KINDS), None)
        return [_track(path, ((entry.get_type(), entry.to_dict()) for entry in entries))]


def read_text(path: Path, _: Dataset) -> list[LogTrack]:
    """The track of a `.log` file, whose FMT rows name the columns of the others."""
    return [_track(path, _text_entries(path))]


def _text_entries(path: Path) -> Iterator[Entry]:
    columns: dict[str, list[str]] = {}
    wanted = ("FMT", *_KINDS)
    lines = (line for line in text_lines(path) if line.lstrip('\ufeff" ').startswith(wanted))
    for kind, *cells in split_lines(lines):
        if kind.strip("\ufeff ") == "FMT" and len(cells) > 4:
            columns[cells[2].strip()] = ",".join(cells[4:]).replace(" ", "").strip(",").split(",")
        elif kind in _KINDS and len(cells) >= len(names := columns.get(kind, [])) > 0:
            with suppress(ValueError):  # a damaged row is a missing sample
                values = (float(cell.replace(",", ".").replace("−", "-")) for cell in cells)
                yield kind, dict(zip(names, values, strict=False))


def _track(path: Path, entries: Iterator[Entry]) -> LogTrack:
    rows: dict[str, list[tuple[float, ...]]] = {"POS": [], "GPS": [], "EV": []}
    fixes, time, traits = [], 0.0, Trait.SEA_LEVEL
    for kind, fields in entries:
        if kind != "EV" and not fields.keys() & _CLOCKS.keys():  # old events have no time
            raise KeyError("TimeUS")
        time = next((fields[key] * unit for key, unit in _CLOCKS.items() if key in fields), time)
        fixed = kind == "POS" or fields.get("Status", 0) >= FIX_3D
        if kind == "EV":
            rows[kind].append((time, fields["Id"]))
        elif fields.get("I", 0) == 0:  # the first receiver
            place = fields["Lat"], fields["Lng"] if fixed else math.nan, fields["Alt"]
            rows[kind].append((time, *place))
        if kind == "GPS" and fixed and (week := fields.get("GWk", fields.get("Week", 0))) > 0:
            leap = 15 + sum(week >= first for first in LEAP_WEEKS)
            seconds = fields.get("GMS", fields.get("TimeMS", 0)) / 1e3
            fixes.append((time, GPS_EPOCH + week * WEEK + seconds - leap))
    # Other messages show that the log goes on where its positions do not.
    unplaced = rows["GPS"] * bool(rows["POS"]) + [row for row in rows["EV"] if row[0]]
    places = (rows["POS"] or rows["GPS"]) + [(row[0], *[math.nan] * 3) for row in unplaced]
    samples = samples_at(*np.reshape(places, (-1, 4)).T)
    samples["landed"] = _landed(samples["time"], rows["EV"])
    if fixes:
        samples["time"] = as_utc(samples["time"], *np.array(fixes).T)
    else:
        traits |= Trait.OWN_CLOCK
    cause = f"{path} has no POS message, and no GPS message with a fix"
    return LogTrack(path.stem, samples, cause, traits)


def _landed(times: Array, events: list[tuple[float, ...]]) -> Array:
    """Whether it is on the ground at each time; NaN where the log does not say."""
    logs_takeoffs = any(event == _TOOK_OFF for _, event in events)  # as a copter does
    armed = 1.0 if logs_takeoffs else math.nan
    states = {_ARMED: armed, _DISARMED: 1.0, _LANDED: 1.0, _TOOK_OFF: 0.0}
    changes = [(time, states[int(event)], event) for time, event in events if event in states]
    before = 1.0 if changes and changes[0][2] in (_ARMED, _TOOK_OFF) else math.nan
    return latest_at(times, *np.array([(-math.inf, before, 0), *changes]).T[:2])

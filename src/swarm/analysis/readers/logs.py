"""Reads autopilot logs onto one clock: UTC as each aircraft's GPS receiver gave it."""

import io
import re
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swarm.analysis.dataset import DEGREE, Dataset, Stream, StreamType, Trait
from swarm.analysis.readers import dataflash, telemetry, ulog
from swarm.analysis.readers.log_track import LogTrack
from swarm.analysis.sample_store import picked
from swarm.common.errors import InputError
from swarm.common.words import printable
from swarm.world.records import Array

ROAMING, ROAMING_SPEED = 10.0, 1.0  # m and m/s; further and faster than a parked drone drifts


class LogFormat(NamedTuple):
    """A kind of log, the endings that its files have, and a pattern for their first bytes."""

    name: str
    suffixes: tuple[str, ...]
    start: bytes
    read: Callable[[Path, Dataset], list[LogTrack]]


_FORMATS = (
    LogFormat("PX4 log", (".ulg", ".ulog"), rb"ULog\x01\x12\x35", ulog.read_ulog),
    LogFormat("ArduPilot log", (".bin",), rb"\xa3\x95\x80", dataflash.read_binary),
    LogFormat("telemetry log", (".tlog",), rb"\0[\4-\7].{6}[\xfd\xfe]", telemetry.read_telemetry),
    LogFormat("ArduPilot text log", (), rb".*?F\0?M\0?T[\W\0]+1\0?2\0?8", dataflash.read_text),
)


def log_format(path: Path) -> LogFormat | None:
    """The kind of log that a file is, by its first bytes or else by its name."""
    with path.open("rb") as file:
        head = file.read(2000)
    known = [form for form in _FORMATS if re.match(form.start, head, re.DOTALL)]
    return next(iter(known + [f for f in _FORMATS if path.suffix.lower() in f.suffixes]), None)


def read_log(path: Path, form: LogFormat, dataset: Dataset) -> None:
    """Add a stream for each aircraft of a log, named after the file."""
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            tracks = form.read(path, dataset)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # the libraries raise whatever their parsing runs into
        cause = f"it lacks the field {error}" if isinstance(error, KeyError) else f"{error!s:.200}"
        remedy = "copy it from the aircraft or the ground station again"
        raise InputError(f"{path}: not a readable {form.name} ({cause}); {remedy}") from error
    if not any(len(track.samples) for track in tracks):
        cause = "it is empty or damaged, or holds no message about an aircraft's position"
        raise InputError(f"{path}: not a usable {form.name}: {cause}")
    for name, samples, cause, traits in tracks:
        samples = picked(samples, samples["time"].argsort(kind="stable"))
        if geodetic := Trait.OWN_FRAME not in traits:
            samples["x"][(samples["x"] == 0) & (samples["y"] == 0)] = np.nan
        flags = samples["landed"].copy()
        _distrust_landed(samples, DEGREE if geodetic else 1.0)
        if np.isnan(samples["x"]).all() and len(flags) and (flags == 1).all():
            dataset.notes.append(f"{printable(name)} has no position, but never left the ground")
            dataset.grounded.append(cause)
            continue
        stream = Stream(str(path), printable(name), StreamType.LOG, geodetic, traits=traits)
        samples["stream"], samples["received"] = dataset.number(stream), samples["time"]
        dataset.causes[stream] = cause
        dataset.add(samples, expected=~np.isnan(samples["y"]))
        if len(flags) and flags[0] == 1 and flags[-1] == 0:
            dataset.lost.append(f"{path} ends with {printable(name)} still in the air")


@np.errstate(all="ignore")  # a damaged log holds any number
def _distrust_landed(samples: Array, scale: float) -> None:
    """Clear the landed flag where a drone travels on, as when the take-off was not logged."""
    rows = np.flatnonzero(~np.isnan(samples["x"]))
    if len(rows) < 2:
        return
    places = np.column_stack([samples["x"] * scale, samples["y"] * scale, samples["z"]])[rows]
    landed, times = samples["landed"][rows] == 1, samples["time"][rows]
    touchdown = np.maximum.accumulate(np.where(landed, 0, np.arange(len(rows))))
    fast = np.linalg.norm(np.diff(places, axis=0), axis=1) > ROAMING_SPEED * np.diff(times)
    far = np.linalg.norm(places - places[touchdown], axis=1) > ROAMING
    samples["landed"][rows[landed & far & np.append(False, fast)]] = np.nan

"""Reads a ground station's telemetry log, which may hold several aircraft."""

import math
from array import array
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from swarm.analysis.dataset import Dataset
from swarm.analysis.other_aircraft import SeenAircraft
from swarm.analysis.readers.log_track import FIX_3D, GPS_EPOCH, LogTrack, samples_at
from swarm.analysis.sample_store import joined, latest_at
from swarm.world.records import Array

HAS_POSITION = 16  # in the estimator flags of both firmwares
REBOOT = 5.0  # s; a stamp this far out of line was made with another boot's clock

_AUTOPILOT, _STATION = 1, 190  # component ids
_NO_AUTOPILOT, _ANTENNA_TRACKER, _ARMED, _ON_GROUND = 8, 5, 128, 1  # MAVLink's values
_POSITION, _FIX, _ADSB = "GLOBAL_POSITION_INT", "GPS_RAW_INT", "ADSB_VEHICLE"
_KINDS = [_POSITION, _FIX, "HEARTBEAT", "SYSTEM_TIME", "EXTENDED_SYS_STATE"]
_KINDS += ["EKF_STATUS_REPORT", "ESTIMATOR_STATUS"]

Series = defaultdict[str, list[tuple[float, ...]]]
"""What one system sent, as rows that begin with the ground station's time."""


def read_telemetry(path: Path, dataset: Dataset) -> list[LogTrack]:
    """A track for each system id that has an autopilot, or that sends positions."""
    from pymavlink import mavutil

    senders: dict[tuple[int, int], Series] = defaultdict(lambda: defaultdict(list))
    notes, traffic = dataset.notes, dict[str, SeenAircraft]()
    with closing(mavutil.mavlogfile(str(path))) as log:
        for entry in iter(lambda: log.recv_match(type=[*_KINDS, _ADSB]), None):
            if entry.get_type() == _ADSB:
                _add_aircraft(traffic, entry, log.timestamp)
            else:
                _add(senders[entry.get_srcSystem(), entry.get_srcComponent()], entry, log.timestamp)
    systems: dict[int, Series] = {}
    for (system, component), series in sorted(senders.items()):
        other = component == _STATION or (series["other"] and not series["armed"])
        if not other and (series["armed"] or series[_POSITION] or component == _AUTOPILOT):
            systems.setdefault(system, series)
    # The ground station's clock, as set right by the aircraft that know GPS time.
    errors = [row[2] - row[0] for series in systems.values() for row in series["clock"]]
    error = float(np.median(errors)) if errors else 0.0
    for name, seen in traffic.items():
        seen.rows()[:, :2] += error
        dataset.aircraft.setdefault(name, replace(seen, samples=array("d"))).samples += seen.samples
    tracks = []
    for system, series in systems.items():
        name = path.stem if len(systems) == 1 else f"{path.stem}_{system}"
        if series[_POSITION] and not errors:
            notes.append(f"{name} sent no GPS time; the ground station's clock was used")
        cause = f"system {system} of {path} sent no {_POSITION} with a position"
        if series[_POSITION] and series["lost"] and all(lost for _, lost in series["lost"]):
            cause = (
                f"the estimator of system {system} in {path} disowned every position that it sent "
                f"(its status flags are clear), and there is no {_FIX} with a fix to use instead"
            )
        tracks.append(LogTrack(name, _samples(series, error, name, notes), cause))
    return tracks


def _add_aircraft(traffic: dict[str, SeenAircraft], entry: Any, heard: float) -> None:
    from swarm.vehicles.mavlink.traffic import Datums, adsb_report

    if report := adsb_report(entry, Datums(0.0, 0.0, 0.0, 0.0)):
        seen = traffic.setdefault(report.name, SeenAircraft(report.kind, "", geodetic=True))
        seen.label, place = report.callsign or seen.label, (report.longitude, report.latitude)
        repeat = report.speed > 2 and tuple(seen.samples[-4:-2]) == place  # as ArduPilot does
        if not repeat:
            seen.add(heard - report.age, heard - report.age, *place, *report.height)


def _add(series: Series, entry: Any, heard: float) -> None:
    kind = entry.get_type()
    if kind in (_POSITION, _FIX):
        fixed = getattr(entry, "fix_type", FIX_3D) >= FIX_3D and (entry.lat or entry.lon)
        place = entry.lat / 1e7, entry.lon / 1e7 if fixed else math.nan, entry.alt / 1e3
        boot = entry.time_usec / 1e6 if kind == _FIX else entry.time_boot_ms / 1e3
        series[kind].append((heard, boot, *place))
    elif kind == "HEARTBEAT":
        flies = entry.autopilot != _NO_AUTOPILOT and entry.type != _ANTENNA_TRACKER
        series["armed" if flies else "other"].append((heard, bool(entry.base_mode & _ARMED)))
    elif kind == "SYSTEM_TIME":
        if (utc := entry.time_unix_usec / 1e6) > GPS_EPOCH:
            series["clock"].append((heard, utc - entry.time_boot_ms / 1e3, utc))
    elif kind == "EXTENDED_SYS_STATE":
        if entry.landed_state:
            series["landed"].append((heard, entry.landed_state == _ON_GROUND))
    else:
        series["lost"].append((heard, not entry.flags & HAS_POSITION))


def _samples(series: Series, error: float, name: str, notes: list[str]) -> Array:
    def state(key: str, times: Array) -> Array:
        return latest_at(times, *np.array(series[key] or [(0, math.nan)]).T[:2])

    heard, boot, *place = np.reshape(series[_POSITION], (-1, 5)).T
    place[1][state("lost", heard) == 1] = np.nan  # ArduPilot repeats the last that it had
    if np.isnan(place[1]).all() and any(not math.isnan(row[3]) for row in series[_FIX]):
        notes.append(f"{name}'s estimator gave no position; the GPS receiver's own was used")
        heard, boot, *place = np.reshape(series[_FIX], (-1, 5)).T
    if series["clock"]:
        error = float(np.median([row[2] - row[0] for row in series["clock"]]))
    times = boot + state("clock", heard)
    samples = samples_at(
        np.where(abs(times - heard - error) < REBOOT, times, heard + error), *place
    )
    # Other messages show that the aircraft is there while it sends no position.
    others = np.array([row[0] for key in ("armed", "landed", "lost") for row in series[key]])
    samples, heard = joined([samples, samples_at(others + error)]), np.append(heard, others)
    samples["landed"] = np.where(state("armed", heard) == 0, 1, state("landed", heard))
    return samples

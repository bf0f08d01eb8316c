"""Reads autopilot logs onto one clock: UTC as each aircraft's GPS receiver gave it."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from swarm.analysis.dataset import Dataset, Stream, StreamType
from swarm.analysis.sample_store import blank, latest_at
from swarm.common.errors import InputError
from swarm.common.words import printable
from swarm.world.records import Array

GPS_EPOCH = 315_964_800 - 18  # s of UTC at the start of GPS week 0, less the leap seconds since
WEEK = 604_800  # s
FIX_3D = 3
LEAP = 1.5  # s; a receiver this far out of line has yet to learn the leap seconds
RUN = 15  # fixes whose median sets the clock at one point
HAS_POSITION = 16  # in the estimator flags of both firmwares
REBOOT = 5.0  # s; a telemetry stamp this far out of line was made with another boot's clock

_LANDED_EVENTS = {18: 1.0, 28: 0.0}  # ArduPilot's LAND_COMPLETE and NOT_LANDED

Tracks = dict[str, Array]  # SAMPLE records by the drone's name


def read_log(path: Path, dataset: Dataset) -> None:
    """Add a geodetic stream for each aircraft of a log, named after the file."""
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            tracks = LOG_READERS[path.suffix.lower()](path, dataset.notes)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # both libraries raise whatever their parsing runs into
        raise InputError(f"{path}: not a readable {path.suffix} log ({error!s:.200})") from error
    for name, samples in tracks.items():
        samples["stream"] = dataset.number(Stream(str(path), printable(name), StreamType.LOG, True))
        samples["received"] = samples["time"]
        dataset.add(samples[(samples["x"] != 0) | (samples["y"] != 0)])
        if samples["landed"][0] == 1 and samples["landed"][-1] == 0:
            dataset.lost.append(f"{path} ends with {printable(name)} still in the air")


def _ulog(path: Path, notes: list[str]) -> Tracks:
    from pyulog import ULog

    names = ["vehicle_global_position", "vehicle_land_detected", "vehicle_gps_position"]
    log = ULog(str(path), [*names, "sensor_gps"])
    sets = {data.name: data.data for data in log.data_list if data.multi_id == 0}
    place, landing, gps = (sets.get(name) for name in names)
    gps = gps or sets.get("sensor_gps")
    if not gps or not (timed := gps["time_utc_usec"] > 0).any():
        raise InputError(
            f"{path}: holds no GPS time to align it by, as in a simulator or indoors; "
            "give the drone's bag or the ground station's .tlog in its place"
        )
    if not place:
        notes.append(f"{path} holds no vehicle_global_position; the GPS receiver's own was used")
        place = _receiver(gps)
    if log.file_corruption:
        notes.append(f"{path} is damaged in places; the rest was read")
    boot = gps["timestamp"].astype(float) + gps.get("timestamp_time_relative", 0)
    times = _utc(place["timestamp"] / 1e6, boot[timed] / 1e6, gps["time_utc_usec"][timed] / 1e6)
    samples = _track(times, place["lat"], place["lon"], place["alt"])
    for flag in ("lat_lon_valid", "alt_valid"):
        samples["x"][~np.broadcast_to(place.get(flag, 1), len(samples)).astype(bool)] = np.nan
    if landing:
        samples["landed"] = latest_at(place["timestamp"], landing["timestamp"], landing["landed"])
    return {path.stem: samples}


def _receiver(gps: dict[str, Array]) -> dict[str, Array]:
    """A sensor_gps, in floats or in the older integers, as a vehicle_global_position."""
    if "latitude_deg" in gps:
        lat, lon, alt = gps["latitude_deg"], gps["longitude_deg"], gps["altitude_msl_m"]
    else:
        lat, lon, alt = gps["lat"] / 1e7, gps["lon"] / 1e7, gps["alt"] / 1e3
    fixed = gps["fix_type"] >= FIX_3D
    return {"timestamp": gps["timestamp"], "lat": lat, "lon": lon, "alt": alt, "alt_valid": fixed}


def _dataflash(path: Path, _: list[str]) -> Tracks:
    from pymavlink.DFReader import DFReader_binary

    places: dict[str, list[tuple[float, ...]]] = {"POS": [], "GPS": []}
    fixes, events = [], []
    with closing(DFReader_binary(str(path), zero_time_base=True)) as log:
        for entry in _entries(log, ["POS", "GPS", "EV"]):
            kind, time = entry.get_type(), entry.TimeUS / 1e6
            if kind == "EV" and entry.Id in _LANDED_EVENTS:
                events.append((time, _LANDED_EVENTS[entry.Id]))
            fixed = kind == "GPS" and entry.Status >= FIX_3D and entry.GWk > 0
            if fixed:
                fixes.append((time, GPS_EPOCH + entry.GWk * WEEK + entry.GMS / 1e3))
            if kind == "POS" or (fixed and getattr(entry, "I", 0) == 0):
                places[kind].append((time, entry.Lat, entry.Lng, entry.Alt))
    if not fixes:
        raise InputError(f"{path}: holds no GPS time to align it by; is it an ArduPilot log?")
    times, *place = np.array(places["POS"] or places["GPS"]).T
    samples = _track(_utc(times, *np.array(fixes).T), *place)
    if events:
        samples["landed"] = latest_at(times, *np.array([(0, 1 - events[0][1]), *events]).T)
    return {path.stem: samples}


def _telemetry(path: Path, notes: list[str]) -> Tracks:
    from pymavlink import mavutil

    kinds = ["GLOBAL_POSITION_INT", "SYSTEM_TIME", "EXTENDED_SYS_STATE"]
    kinds += ["EKF_STATUS_REPORT", "ESTIMATOR_STATUS"]
    places, clocks, landings, lost = (
        defaultdict[int, list[tuple[float, ...]]](list) for _ in range(4)
    )
    with closing(mavutil.mavlogfile(str(path))) as log:
        for entry in _entries(log, kinds):
            kind, system, heard = entry.get_type(), entry.get_srcSystem(), log.timestamp
            if entry.get_srcComponent() != mavutil.mavlink.MAV_COMP_ID_AUTOPILOT1:
                continue  # a ground station, a camera or a companion computer
            if kind == "GLOBAL_POSITION_INT":
                place = (entry.lat / 1e7, entry.lon / 1e7, entry.alt / 1e3)
                places[system].append((heard, entry.time_boot_ms / 1e3, *place))
            elif kind == "SYSTEM_TIME" and entry.time_unix_usec / 1e6 > GPS_EPOCH:
                offset = entry.time_unix_usec / 1e6 - entry.time_boot_ms / 1e3
                clocks[system].append((heard, offset))
            elif kind in ("EKF_STATUS_REPORT", "ESTIMATOR_STATUS"):
                lost[system].append((heard, not entry.flags & HAS_POSITION))
            elif kind == "EXTENDED_SYS_STATE" and entry.landed_state:
                on_ground = entry.landed_state == mavutil.mavlink.MAV_LANDED_STATE_ON_GROUND
                landings[system].append((heard, on_ground))
    if not places:
        raise InputError(f"{path}: holds no GLOBAL_POSITION_INT message; is it a telemetry log?")
    tracks = {}
    for system, rows in places.items():
        name = path.stem if len(places) == 1 else f"{path.stem}_{system}"
        heard, boot, *columns = np.array(rows).T
        tracks[name] = samples = _track(heard, *columns)
        if clocks[system]:
            times = boot + latest_at(heard, *np.array(clocks[system]).T)
            astray = np.abs(times - heard - np.median(times - heard)) > REBOOT
            samples["time"] = np.where(astray, np.nan, times)
        else:
            notes.append(f"{name} sent no GPS time; the ground station's clock was used")
        if lost[system]:  # ArduPilot goes on repeating the last position that it had
            samples["x"][latest_at(heard, *np.array(lost[system]).T) == 1] = np.nan
        if landings[system]:
            samples["landed"] = latest_at(heard, *np.array(landings[system]).T)
    return tracks


def _utc(times: Array, booted: Array, utc: Array) -> Array:
    """Times since boot as UTC, given each fix's time on both clocks. The first one drifts."""
    offsets = utc - booted
    sound = np.flatnonzero(np.abs(offsets - np.sort(offsets)[len(offsets) // 2]) < LEAP)
    runs = np.array_split(sound, max(len(sound) // RUN, 1))
    knots = np.array([(np.median(booted[run]), np.median(offsets[run])) for run in runs])
    return times + np.interp(times, knots[:, 0], knots[:, 1])


def _entries(log: Any, kinds: list[str]) -> Iterator[Any]:
    return iter(lambda: log.recv_match(type=kinds), None)


def _track(times: Array, latitudes: Array, longitudes: Array, altitudes: Array) -> Array:
    samples = blank(len(times))
    samples["time"], samples["z"] = times, altitudes
    samples["x"], samples["y"] = longitudes, latitudes
    return samples


LOG_READERS: dict[str, Callable[[Path, list[str]], Tracks]] = {
    ".ulg": _ulog,
    ".ulog": _ulog,
    ".bin": _dataflash,
    ".tlog": _telemetry,
}

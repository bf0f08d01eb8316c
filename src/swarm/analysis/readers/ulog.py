"""Reads PX4's ULog files."""

from pathlib import Path

import numpy as np

from swarm.analysis.dataset import Dataset, Trait
from swarm.analysis.readers.log_track import FIX_3D, LogTrack, as_utc, samples_at
from swarm.analysis.sample_store import joined, latest_at
from swarm.world.records import Array

_RECEIVERS = ("vehicle_gps_position", "vehicle_gnss", "sensor_gps", "sensor_gnss")
_GLOBAL, _LOCAL = "vehicle_global_position", "vehicle_local_position"
_LANDING = "vehicle_land_detected"
# A receiver's latitude, longitude and altitude in each generation of PX4, and their units.
_FIXES = {
    ("latitude", "longitude", "altitude_msl"): (1, 1, 1),
    ("latitude_deg", "longitude_deg", "altitude_msl_m"): (1, 1, 1),
    ("lat", "lon", "alt"): (1e-7, 1e-7, 1e-3),
}

Fields = dict[str, Array]


def read_ulog(path: Path, dataset: Dataset) -> list[LogTrack]:
    """The estimator's global position, or else the receiver's, or else the local position."""
    from pyulog import ULog

    log = ULog(str(path), [_GLOBAL, _LOCAL, _LANDING, *_RECEIVERS])
    topics = {
        topic.name: {name.removeprefix("receiver."): topic.data[name] for name in topic.data}
        | {"timestamp": topic.data["timestamp"] / 1e6}
        for topic in log.data_list
        if topic.multi_id == 0
    }
    if log.file_corruption:
        dataset.notes.append(f"{path} is damaged in places; the rest was read")
    gps = next((topics[name] for name in _RECEIVERS if name in topics), {})
    samples, traits = _estimate(topics.get(_GLOBAL, {})), Trait.SEA_LEVEL
    if np.isnan(samples["x"]).all() and not np.isnan((fixes := _receiver(gps))["x"]).all():
        dataset.notes.append(f"{path} holds no {_GLOBAL}; the GPS receiver's own was used")
        samples = fixes
    elif np.isnan(samples["x"]).all():
        samples, traits = _local(topics.get(_LOCAL, {})), Trait.OWN_FRAME
    if landing := topics.get(_LANDING):
        samples = joined([samples, samples_at(landing["timestamp"])])
        samples["landed"] = latest_at(samples["time"], landing["timestamp"], landing["landed"])
    if gps and (timed := gps["time_utc_usec"] > 0).any():
        boot = gps["timestamp"] + gps.get("timestamp_time_relative", 0) / 1e6
        samples["time"] = as_utc(samples["time"], boot[timed], gps["time_utc_usec"][timed] / 1e6)
    elif booted := log.msg_info_dict.get("boot_time_utc_us"):
        samples["time"] += booted / 1e6
    else:
        traits |= Trait.OWN_CLOCK
    cause = f"{path} has no valid {_GLOBAL} or {_LOCAL}, and no GPS fix"
    return [LogTrack(path.stem, samples, cause, traits)]


def _valid(samples: Array, fields: Fields, *flags: str) -> Array:
    for flag in fields.keys() & flags:
        samples["x"][fields[flag] == 0] = np.nan
    return samples


def _estimate(fields: Fields) -> Array:
    if not fields:
        return samples_at(np.zeros(0))
    samples = samples_at(fields["timestamp"], fields["lat"], fields["lon"], fields["alt"])
    return _valid(samples, fields, "lat_lon_valid", "alt_valid")


def _receiver(fields: Fields) -> Array:
    for names, units in _FIXES.items():
        if fields.keys() >= set(names):
            place = (fields[name] * unit for name, unit in zip(names, units, strict=True))
            samples = samples_at(fields["timestamp"], *place)
            return _valid(samples, {"fixed": fields["fix_type"] >= FIX_3D}, "fixed")
    return samples_at(np.zeros(0))


def _local(fields: Fields) -> Array:
    if not fields:
        return samples_at(np.zeros(0))
    samples = samples_at(fields["timestamp"], fields["x"], fields["y"], -fields["z"])
    return _valid(samples, fields, "xy_valid", "z_valid")

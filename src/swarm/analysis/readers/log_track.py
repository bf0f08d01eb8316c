"""What the readers of autopilot logs have in common."""

from typing import Any, NamedTuple

import numpy as np

from swarm.analysis.dataset import Trait
from swarm.analysis.sample_store import blank
from swarm.world.records import Array

GPS_EPOCH = 315_964_800  # s of UTC at the start of GPS week 0
FIX_3D = 3
LEAP = 1.5  # s; a receiver this far out of line has yet to learn the leap seconds
RUN = 15  # fixes whose median sets the clock at one point


class LogTrack(NamedTuple):
    """One aircraft of a log. Its samples' x is NaN where it shows itself but has no position."""

    name: str
    samples: Array
    cause: str
    """Why it has no position, should it have none."""
    traits: Trait = Trait.SEA_LEVEL


def samples_at(times: Array, north: Any = np.nan, east: Any = np.nan, up: Any = np.nan) -> Array:
    """SAMPLE records. `north` and `east` are in degrees, or in m in a local frame."""
    samples = blank(len(times))
    samples["time"], samples["x"], samples["y"], samples["z"] = times, east, north, up
    return samples


def as_utc(times: Array, booted: Array, utc: Array) -> Array:
    """Times since boot as UTC, given each fix's time on both clocks. The first clock drifts."""
    offsets = utc - booted
    sound = np.flatnonzero(np.abs(offsets - np.sort(offsets)[len(offsets) // 2]) < LEAP)
    runs = np.array_split(sound, max(len(sound) // RUN, 1))
    knots = np.array([(np.median(booted[run]), np.median(offsets[run])) for run in runs])
    return times + np.interp(times, knots[:, 0], knots[:, 1])

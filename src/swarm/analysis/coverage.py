"""Decides how to resample each track, and lists the times at which a drone was not observed."""

import numpy as np

from swarm.analysis.dataset import StreamType
from swarm.analysis.timeline import RESAMPLING, Timeline
from swarm.analysis.track_stats import GPS_BAND
from swarm.analysis.tracks import Track
from swarm.common.errors import InputError
from swarm.common.words import listed
from swarm.world.records import Array

SHORT_GAP = 0.5  # s; always bridged
GAP_PERIODS = 2.5  # so that one lost sample is bridged
LONG_GAP = 60.0  # s; never bridged unless the user says so
SPARSE = 1.5  # s between samples, beyond which the straight line between them is worth a note
GROUND_BAND = 0.3  # m
LOW_FLIGHT = 10.0  # m; flown at the lowest GPS altitude, it shows that this is not the ground
TRAVEL = 2.0  # radii; a drone that goes this far without leaving ground level is flying there
VELOCITY_ERROR = 0.3  # of the distance flown; beyond it, velocities are not those of the positions
POSITION_NOISE = 0.1  # m


def resampling_of(
    tracks: list[Track],
    stats: Array,
    drones: Array,
    ground: float,
    max_gap: float | None,
    notes: list[str],
) -> Array:
    """The RESAMPLING records for tracks with these TRACK_STATS and DRONE records."""
    if not max_gap and (period := stats["period"].min()) > LONG_GAP:
        raise InputError(
            f"samples are about {period:,.0f} s apart: if times are in ms, head the column "
            "'t (ms)'; to join them all the same, give --max-gap"
        )
    resampling = np.zeros(len(tracks), RESAMPLING)
    resampling["max_gap"] = max_gap or np.clip(GAP_PERIODS * stats["period"], SHORT_GAP, LONG_GAP)
    allowed = VELOCITY_ERROR**2 * stats["flown"] + POSITION_NOISE**2 * stats["strides"]
    resampling["trusted"] = stats["error"] <= allowed
    bearings = np.arctan2(*(drones[f"goal_{axis}"] - drones[f"start_{axis}"] for axis in "yx"))
    resampling["yaw"], resampling["ground"] = np.nan_to_num(bearings), ground
    resampling["band"] = _ground_bands(tracks, stats, drones, ground)
    flat = np.array([track.stats["heights"] == 0 for track in tracks])
    low = np.maximum(stats["z0"] - ground, ground - stats["z1"]) <= resampling["band"]
    for these, text in (
        (flat, "no heights given, so taken to be on the traffic layer"),
        (
            low & (stats["flagged"] == 0),
            f"taken to be on the ground while at rest near z = {ground:g}",
        ),
        (resampling["trusted"] == 0, "velocities disagree with positions, which were used instead"),
        (stats["period"] > SPARSE, "sparse samples, taken to be joined by straight flight"),
    ):
        _note(notes, text, tracks, these)
    return resampling


def unobserved(
    tracks: list[Track], stats: Array, timeline: Timeline, lands: bool | None, notes: list[str]
) -> list[tuple[str, float, float]]:
    """The drone, start and end of each time in which it may have flown unseen.

    `lands` says whether drones leave the layer on arrival; None if that is not known. A tracks
    file has rows for airborne drones only, so there a track may begin or end at rest.
    """
    resampling = timeline.resampling
    table = np.array([track.stream.kind == StreamType.TABLE for track in tracks])
    first, last = stats["first"] - timeline.start, stats["last"] - timeline.start
    late = (first > resampling["max_gap"]) & (resampling["first_down"] == 0)
    early = (last.max() - last > resampling["max_gap"]) & (resampling["last_down"] == 0)
    took_off = late & (resampling["first_still"] == 1) & table & (lands is None)
    landed = early & (resampling["last_still"] == 1) & (table if lands is None else lands)
    _note(notes, "begins late and at rest, so taken to have taken off then", tracks, took_off)
    _note(notes, "ends early and at rest, so taken to have landed", tracks, landed & (not lands))
    spans = list(timeline.gaps)
    spans += [(row, 0.0, first[row]) for row in np.flatnonzero(late & ~took_off).tolist()]
    spans += [(row, last[row], last.max()) for row in np.flatnonzero(early & ~landed).tolist()]
    return [(tracks[row].name, float(start), float(end)) for row, start, end in spans]


def _ground_bands(tracks: list[Track], stats: Array, drones: Array, ground: float) -> Array:
    """How near the ground a drone may be on it; negative if that level is flown, as in 2-D data."""
    geodetic = np.array([track.stream.geodetic for track in tracks])
    bands = np.where(geodetic, GPS_BAND, np.minimum(GROUND_BAND, drones["radius"]))
    level = np.maximum(stats["z1"] - ground, ground - stats["z0"]) <= bands
    travel = np.hypot(stats["x1"] - stats["x0"], stats["y1"] - stats["y0"])
    flown = level & (travel > np.maximum(TRAVEL * drones["radius"], 4 * bands))
    flown |= geodetic & ((stats["low_flight"] > LOW_FLIGHT) | (stats["z0"] < ground - 2 * bands))
    planned = np.abs(drones["goal_z"] - ground) <= bands
    return np.full(len(tracks), -1.0) if (flown | planned).any() else bands


def _note(notes: list[str], text: str, tracks: list[Track], these: Array) -> None:
    if these.any():
        notes.append(f"{listed([tracks[row].name for row in np.flatnonzero(these)])}: {text}")

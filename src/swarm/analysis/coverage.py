"""Decides how far each track can be believed, and what of the flight nobody observed."""

import numpy as np

from swarm.analysis.choice import Track
from swarm.analysis.recording import Kind
from swarm.analysis.survey import GPS_BAND
from swarm.analysis.timeline import READING, Timeline
from swarm.common.errors import InputError
from swarm.common.words import listed
from swarm.world.records import Array

SHORT_GAP = 0.5  # s; always bridged
GAP_PERIODS = 2.5  # so that one lost sample is bridged
LONG_GAP = 60.0  # s; never bridged unless the user says so
SPARSE = 1.5  # s between samples, beyond which the straight line between them is worth a note
GROUND_BAND = 0.3  # m
SKIM = 10.0  # m; flown at the lowest GPS altitude, it shows that this is not the ground
TRAVEL = 2.0  # radii; a drone that goes this far without leaving ground level is flying there
VELOCITY_ERROR = 0.3  # of the distance flown; beyond it, velocities are not those of the positions
POSITION_NOISE = 0.1  # m


def readings_of(
    tracks: list[Track],
    survey: Array,
    drones: Array,
    ground: float,
    max_gap: float | None,
    notes: list[str],
) -> Array:
    """The READING records for tracks with these SURVEY and DRONE records."""
    if not max_gap and (period := survey["period"].min()) > LONG_GAP:
        raise InputError(
            f"samples are about {period:,.0f} s apart: if times are in ms, head the column "
            "'t (ms)'; to join them all the same, give --max-gap"
        )
    readings = np.zeros(len(tracks), READING)
    readings["max_gap"] = max_gap or np.clip(GAP_PERIODS * survey["period"], SHORT_GAP, LONG_GAP)
    allowed = VELOCITY_ERROR**2 * survey["flown"] + POSITION_NOISE**2 * survey["strides"]
    readings["trusted"] = survey["error"] <= allowed
    bearings = np.arctan2(*(drones[f"goal_{axis}"] - drones[f"start_{axis}"] for axis in "yx"))
    readings["yaw"], readings["ground"] = np.nan_to_num(bearings), ground
    readings["band"] = _ground_bands(tracks, survey, drones, ground)
    flat = np.array([track.tally["heights"] == 0 for track in tracks])
    low = np.maximum(survey["z0"] - ground, ground - survey["z1"]) <= readings["band"]
    for these, text in (
        (flat, "no heights given, so taken to be on the traffic layer"),
        (
            low & (survey["flagged"] == 0),
            f"taken to be on the ground while at rest near z = {ground:g}",
        ),
        (readings["trusted"] == 0, "velocities disagree with positions, which were used instead"),
        (survey["period"] > SPARSE, "sparse samples, taken to be joined by straight flight"),
    ):
        _note(notes, text, tracks, these)
    return readings


def unobserved(
    tracks: list[Track], survey: Array, timeline: Timeline, lands: bool | None, notes: list[str]
) -> list[tuple[str, float, float]]:
    """The drone, start and end of each time in which it may have flown unseen.

    `lands` says whether drones leave the layer on arrival; None if that is not known. A tracks
    file has rows for airborne drones only, so there a track may begin or end at rest.
    """
    readings, table = timeline.readings, np.array([t.stream.kind == Kind.TABLE for t in tracks])
    first, last = survey["first"] - timeline.start, survey["last"] - timeline.start
    late = (first > readings["max_gap"]) & (readings["first_down"] == 0)
    early = (last.max() - last > readings["max_gap"]) & (readings["last_down"] == 0)
    took_off = late & (readings["first_still"] == 1) & table & (lands is None)
    landed = early & (readings["last_still"] == 1) & (table if lands is None else lands)
    _note(notes, "begins late and at rest, so taken to have taken off then", tracks, took_off)
    _note(notes, "ends early and at rest, so taken to have landed", tracks, landed & (not lands))
    spans = list(timeline.gaps)
    spans += [(row, 0.0, first[row]) for row in np.flatnonzero(late & ~took_off).tolist()]
    spans += [(row, last[row], last.max()) for row in np.flatnonzero(early & ~landed).tolist()]
    return [(tracks[row].name, float(start), float(end)) for row, start, end in spans]


def _ground_bands(tracks: list[Track], survey: Array, drones: Array, ground: float) -> Array:
    """How near the ground a drone may be on it; negative if that level is flown, as in 2-D data."""
    geodetic = np.array([track.stream.geodetic for track in tracks])
    bands = np.where(geodetic, GPS_BAND, np.minimum(GROUND_BAND, drones["radius"]))
    level = np.maximum(survey["z1"] - ground, ground - survey["z0"]) <= bands
    travel = np.hypot(survey["x1"] - survey["x0"], survey["y1"] - survey["y0"])
    flown = level & (travel > np.maximum(TRAVEL * drones["radius"], 4 * bands))
    flown |= geodetic & ((survey["skimmed"] > SKIM) | (survey["z0"] < ground - 2 * bands))
    planned = np.abs(drones["goal_z"] - ground) <= bands
    return np.full(len(tracks), -1.0) if (flown | planned).any() else bands


def _note(notes: list[str], text: str, tracks: list[Track], these: Array) -> None:
    if these.any():
        notes.append(f"{listed([tracks[row].name for row in np.flatnonzero(these)])}: {text}")

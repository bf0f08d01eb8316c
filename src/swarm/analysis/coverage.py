"""Decides how to resample each track, and lists the times at which a drone was not observed."""

from datetime import timedelta

import numpy as np

from swarm.analysis.dataset import StreamType, Trait
from swarm.analysis.screening import ScreenedStore
from swarm.analysis.timeline import RESAMPLING, Timeline
from swarm.analysis.track_stats import GPS_BAND
from swarm.analysis.tracks import Track
from swarm.common.errors import InputError
from swarm.common.words import listed
from swarm.world.records import TICK, Array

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
        unit = "ms" if period < 1e4 else "us" if period < 1e7 else "ns"
        hint = f"if times are in {unit}, head the column 't ({unit})'; "
        tabular = tracks[0].stream.kind in (StreamType.TABLE, StreamType.EXPORT)
        raise InputError(
            f"samples are about {float(f'{period:.1g}'):,.0f} s apart: {hint * tabular}"
            "to join them all the same, give --max-gap"
        )
    resampling = np.zeros(len(tracks), RESAMPLING)
    resampling["max_gap"] = max_gap or np.clip(GAP_PERIODS * stats["period"], SHORT_GAP, LONG_GAP)
    allowed = VELOCITY_ERROR**2 * stats["flown"] + POSITION_NOISE**2 * stats["strides"]
    resampling["trusted"] = stats["error"] <= allowed
    resampling["airborne_only"] = [Trait.AIRBORNE_ONLY in track.stream.traits for track in tracks]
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


def extent(stats: Array, store: ScreenedStore) -> tuple[float, float]:
    """The first and last time at which any drone was observed, or may have flown unobserved."""
    first = min(stats["first"].min(), store.drones["first_missing"].min() + SHORT_GAP)
    last = max(stats["last"].max(), store.drones["last_missing"].max() - SHORT_GAP)
    return (
        float(first if first == stats["first"].min() else first - SHORT_GAP),
        float(last if last == stats["last"].max() else last + SHORT_GAP),
    )


def unobserved(
    tracks: list[Track],
    stats: Array,
    store: ScreenedStore,
    timeline: Timeline,
    lands: bool | None,
    notes: list[str],
) -> list[tuple[str, float, float]]:
    """The drone, start and end of each time in which it may have flown unseen.

    `lands` says whether drones leave the layer on arrival; None if that is not known. A tracks
    file may have rows for airborne drones only, and then a track may begin or end at rest.
    """
    rules, (start, end) = timeline.resampling, extent(stats, store)
    reach, first, last = rules["max_gap"], stats["first"], stats["last"]
    table = np.array([track.stream.kind == StreamType.TABLE for track in tracks])
    table &= stats["z0"].min() > rules["ground"] + rules["band"]
    table |= rules["airborne_only"] == 1
    late = (first - start > reach) & (rules["first_down"] == 0)
    early = (end - last > reach) & (rules["last_down"] == 0)
    took_off = late & (rules["first_still"] == 1) & table & (lands is None)
    landed = early & (rules["last_still"] == 1) & (table if lands is None else lands)
    # Before and after its track, a drone counts from the first and to the last sign that it flew.
    since = np.where(late & ~took_off, start, store.drones["first_missing"])
    until = np.where(early & ~landed, end, store.drones["last_missing"])
    late, early = first - since > reach, until - last > reach
    for text, these in (
        ("begins late and at rest, so taken to have taken off then", took_off & ~late),
        ("ends early and at rest, so taken to have landed", landed & ~early & (not lands)),
        ("some samples are zeros, frozen or jumps, so not used", store.drones["rejected"] > 0),
    ):
        _note(notes, text, tracks, these)
    spans = [(jump.drone, jump.start, jump.end + TICK) for jump in store.jumps]
    _note(
        notes,
        "jumps further than it can have flown",
        tracks,
        np.isin(range(len(tracks)), [span[0] for span in spans]),
    )
    spans += [(row, since[row], first[row]) for row in np.flatnonzero(late).tolist()]
    spans += [(row, last[row], until[row]) for row in np.flatnonzero(early).tolist()]
    spans = timeline.gaps + [(row, a - timeline.start, b - timeline.start) for row, a, b in spans]
    return [(tracks[row].name, float(a), float(b)) for row, a, b in spans]


def cut_off(tracks: list[Track], timeline: Timeline) -> list[str]:
    """A line on a recording that shows several drones take off, but not all of them land."""
    rules = timeline.resampling
    partial = any(t.simulated or Trait.AIRBORNE_ONLY in t.stream.traits for t in tracks)
    if partial or len(tracks) < 2 or not rules["first_down"].all() or rules["last_down"].all():
        return []
    names = [tracks[row].name for row in np.flatnonzero(rules["last_down"] == 0)]
    return [f"the recording ends with {listed(names)} still in the air"]


def never_together(tracks: list[Track], stats: Array) -> list[str]:
    """A note on the drones whose tracks overlap no other in time."""
    order = stats["first"].argsort()
    waits = stats["first"][order][1:] - np.maximum.accumulate(stats["last"][order])[:-1]
    apart = np.concatenate([[True], waits > 0, [True]])
    alone = [tracks[row].name for row in order[apart[:-1] & apart[1:]]]
    if len(tracks) == 1 or not alone:
        return []
    who = "never flew together" if len(alone) == len(tracks) else "never flew with another drone"
    return [
        f"{listed(alone)} {who}: the tracks do not overlap in time, and lie up to "
        f"{timedelta(seconds=round(waits.max()))} apart. If a clock is wrong, give a "
        "`time_offset` in a --mapping file"
    ]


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

"""Brings the chosen streams into one frame, and learns each drone's rate and habits."""

import math

import numpy as np

from swarm.analysis.choice import Track, by_receipt, east_north
from swarm.analysis.mapping import Mapping
from swarm.analysis.recording import Kind, Recording
from swarm.analysis.spool import SAMPLE, Spool, picked
from swarm.compiled import kernel
from swarm.errors import InputError
from swarm.world.records import Array, record
from swarm.world.vehicle import norm

APART = 86_400.0  # s; a track that begins this long after the others end is on another clock
STRIDE = 0.5  # s over which a velocity is compared with the positions

# Of a drone: the times of its first and last samples, the box round its track, its usual `period`,
# and, summed over `strides`, the squares of the distance flown and of its velocities' `error`.
# (x, y) is where the stride began, at `since`, and (dx, dy) where the velocities have led.
SURVEY = record(
    "first last x0 y0 z0 x1 y1 z1 period flown error since x y dx dy clash", "count strides"
)

_SHORTEST, _BINS, _BINS_AN_OCTAVE = 1e-3, 96, 4  # the histogram of times between samples


def align(
    tracks: list[Track], recording: Recording, mapping: Mapping, altitudes: Array, out: Spool
) -> None:
    """Fill `out` with the tracks' samples, whose `stream` becomes the index of their track.

    A track that has no heights is put at its entry of `altitudes`.
    """
    owner = np.full(len(recording.streams), -1)
    for index, track in enumerate(tracks):
        owner[[recording.streams[stream] for stream in track.streams]] = index
    distrusted = by_receipt(tracks, recording)
    late = np.array([stream.source in distrusted for stream in recording.streams])
    geodetic = np.array([track.stream.geodetic for track in tracks])
    flat = np.array([track.tally["heights"] == 0 for track in tracks])
    offsets = np.array([(*(t.told.offset or (0, 0, 0)), t.told.time_offset) for t in tracks])
    origin = mapping.origin or _origin(tracks, recording)
    for window in recording.spool.windows():
        samples = picked(window, owner[window["stream"]] >= 0)
        if distrusted:
            samples["time"] = np.where(
                late[samples["stream"]], samples["received"], samples["time"]
            )
        samples["stream"] = drone = owner[samples["stream"]]
        if (rows := geodetic[drone]).any():
            places = east_north(samples["x"][rows], samples["y"][rows], origin)
            samples["x"][rows], samples["y"][rows] = places
            samples["z"][rows] -= origin[2]
        if flat.any():
            samples["z"] = np.where(flat[drone], altitudes[drone], samples["z"])
        if offsets.any():
            for field, column in zip(("x", "y", "z", "time"), offsets.T, strict=True):
                samples[field] += column[drone]
        placed = ~np.isnan(samples["z"])
        recording.unusable += int((~placed).sum())
        out.add(samples if placed.all() else picked(samples, placed))


def survey(spool: Spool, count: int) -> Array:
    """A SURVEY record for each of `count` drones. `clash` is a time with two places, or NaN."""
    drones, intervals = np.zeros(count, SURVEY), np.zeros((count, _BINS), np.int64)
    drones["clash"] = np.nan
    latest = np.zeros(count, SAMPLE)
    for window in spool.windows():
        _survey(window, latest, drones, intervals)
    # The lower median, so that a track of a few samples does not take its gap for its period.
    middle = (2 * intervals.cumsum(axis=1) >= intervals.sum(axis=1, keepdims=True)).argmax(axis=1)
    drones["period"] = _SHORTEST * 2 ** (middle / _BINS_AN_OCTAVE)
    return drones


def check_times(tracks: list[Track], drones: Array) -> None:
    """Refuse times that cannot be those of one flight; `drones` are the SURVEY records."""
    for track, clash in zip(tracks, drones["clash"].tolist(), strict=True):
        if track.stream.kind == Kind.TABLE and not math.isnan(clash):
            raise InputError(
                f"{track.name} is in two places at t = {round(clash, 6)}: "
                "were the times rounded, or do two drones share the name?"
            )
    order = drones["first"].argsort()
    waits = drones["first"][order][1:] - np.maximum.accumulate(drones["last"][order])[:-1]
    if waits.max(initial=0) > APART:
        before, after = (tracks[order[waits.argmax() + k]].name for k in (0, 1))
        raise InputError(
            f"{after} begins {waits.max() / APART:,.0f} days after {before} ends: if they flew "
            "together, give one a `time_offset` in a --mapping file"
        )


def _origin(tracks: list[Track], recording: Recording) -> tuple[float, float, float]:
    """Where the first GPS track begins, at the altitude at which the lowest begins."""
    starts = [
        (track.tally["y"], track.tally["x"], track.tally["z"] + (track.told.offset or (0, 0, 0))[2])
        for track in tracks
        if track.stream.geodetic
    ]
    if not starts:
        return 0.0, 0.0, 0.0
    low = min((float(z) for *_, z in starts if not math.isnan(z)), default=0.0)
    latitude, longitude, _ = starts[0]
    recording.notes.append(f"(0, 0, 0) is at {latitude:.7f}°, {longitude:.7f}°, {low:.1f} m")
    return float(latitude), float(longitude), low


@kernel
def _survey(samples: Array, latest: Array, drones: Array, intervals: Array) -> None:
    for now in samples:
        drone, was = drones[now.stream], latest[now.stream]
        wait = now.time - was.time
        if drone.count == 0:
            drone.first = drone.since = now.time
            drone.x = drone.x0 = drone.x1 = now.x
            drone.y = drone.y0 = drone.y1 = now.y
            drone.z0 = drone.z1 = now.z
        elif wait > 0:
            octaves = max(math.log2(wait / _SHORTEST), 0.0)
            intervals[now.stream, min(round(octaves * _BINS_AN_OCTAVE), _BINS - 1)] += 1
            drone.dx += (now.vx + was.vx) / 2 * wait
            drone.dy += (now.vy + was.vy) / 2 * wait
        elif norm(now.x - was.x, now.y - was.y, now.z - was.z) > 1e-3:
            drone.clash = np.fmin(drone.clash, now.time)
        if now.time - drone.since >= STRIDE:
            x, y = now.x - drone.x, now.y - drone.y
            if wait <= 4 * STRIDE and math.isfinite(drone.dx + drone.dy):
                drone.flown += x * x + y * y
                drone.error += (x - drone.dx) ** 2 + (y - drone.dy) ** 2
                drone.strides += 1
            drone.since, drone.x, drone.y, drone.dx, drone.dy = now.time, now.x, now.y, 0.0, 0.0
        drone.x0, drone.y0, drone.z0 = (
            min(drone.x0, now.x),
            min(drone.y0, now.y),
            min(drone.z0, now.z),
        )
        drone.x1, drone.y1, drone.z1 = (
            max(drone.x1, now.x),
            max(drone.y1, now.y),
            max(drone.z1, now.z),
        )
        drone.last, drone.count = now.time, drone.count + 1
        latest[now.stream] = now

"""Brings the chosen streams into one frame and onto one clock."""

import math

import numpy as np

from swarm.analysis.dataset import Dataset, Trait
from swarm.analysis.mapping import Mapping
from swarm.analysis.other_aircraft import SeenAircraft
from swarm.analysis.sample_store import NEW_FILE, SampleStore, blank, latest_at, picked
from swarm.analysis.tracks import Track, east_north, unusable_stamps
from swarm.common.words import listed
from swarm.world.other_aircraft import Kind
from swarm.world.records import Array, record

MARGIN = 2.0  # s by which other topics may outlast the one that is used

# A goal that was recorded at `received`; `time` is that of its track's first sample after that.
GOAL = record("received time x y z", "track")


class TrackAligner:
    """Applies the offsets and transforms. A track with no heights gets its one of `altitudes`.

    The tracks that `outside` names come last, and are added to the dataset's other aircraft.
    """

    def __init__(
        self,
        tracks: list[Track],
        dataset: Dataset,
        mapping: Mapping,
        altitudes: Array,
        outside: dict[str, Kind],
    ) -> None:
        self._dataset, self._altitudes = dataset, altitudes
        self._drones = len(tracks) - len(outside)
        self._outside = {
            t.name: SeenAircraft(outside[t.name], t.name) for t in tracks[self._drones :]
        }
        self._owner = np.full(len(dataset.streams), -1)
        labels = {(track.stream.label, track.stream.kind): at for at, track in enumerate(tracks)}
        for stream in dataset.streams.keys() - dataset.starts().keys():  # which only show a drone
            self._owner[dataset.streams[stream]] = labels.get((stream.label, stream.kind), -1)
        for index, track in enumerate(tracks):
            self._owner[[dataset.streams[stream] for stream in track.streams]] = index
        distrusted = unusable_stamps(tracks, dataset)
        self._late = np.array([stream.source in distrusted for stream in dataset.streams])
        lags = [0 if t.stream.source in distrusted else t.stats["least_lag"] for t in tracks]
        self._lags = np.array(lags)
        self._signs = _signs(tracks[: self._drones], dataset)
        self._geodetic = np.array([track.stream.geodetic for track in tracks])
        self._flat = np.array([track.stats["heights"] == 0 for track in tracks])
        self._offsets = np.array([(*track.offset, track.mapped.time_offset) for track in tracks])
        self._turns = np.array([track.link.yaw if track.link else 0.0 for track in tracks])
        relative = all(Trait.ABOVE_TAKEOFF in track.stream.traits for track in tracks)
        self._sea_level = all(
            Trait.SEA_LEVEL in track.stream.traits for track in tracks[: self._drones]
        )
        self._origin = mapping.origin or _origin(tracks[: self._drones], relative, dataset.notes)
        if relative:
            self._origin = (*self._origin[:2], 0.0)
            dataset.notes.append("heights are above each take-off point, taken to be on one level")
        self._simulated = np.array([track.simulated for track in tracks])
        self._landings = {
            index: rows
            for index, track in enumerate(tracks)
            if len(rows := dataset.history.landings(track.name)) and not track.simulated
        }
        goals = [
            (received, math.inf, *goal, index)
            for index, track in enumerate(tracks[: self._drones])
            for received, *goal in dataset.history.goals(track.name).tolist()
        ]
        self.goals: Array = np.array(goals, GOAL)
        """GOAL records, whose times `fill` works out."""

    def fill(self, out: SampleStore) -> None:
        """Add the tracks' samples to `out`, with the index of their track as their `stream`."""
        for window in self._dataset.store.windows():
            samples = picked(window, self._owner[window["stream"]] >= 0)
            first = samples["time"] == self._dataset.stats["time"][samples["stream"]]
            samples["marks"] = NEW_FILE * first
            if self._late.any():
                late = self._late[samples["stream"]]
                samples["time"][late] = samples["received"][late]
            samples["stream"] = self._owner[samples["stream"]]
            missing = np.isnan(samples["x"])
            self._move(samples, missing)
            self._annotate(samples)
            no_height = np.isnan(samples["z"]) & ~missing
            self._dataset.unusable += int(no_height.sum())
            samples["x"][no_height] = np.nan
            out.add(self._without_outsiders(samples) if self._outside else samples)
        self._move(self._signs, np.ones(len(self._signs), bool))
        out.add(self._signs)
        self._align_aircraft()
        self._dataset.aircraft |= self._outside

    def _without_outsiders(self, samples: Array) -> Array:
        outside, seen = samples["stream"] >= self._drones, list(self._outside.values())
        rows = picked(samples, outside & ~np.isnan(samples["x"]))[["stream", "time", "x", "y", "z"]]
        for stream, time, *place in rows.tolist():
            seen[stream - self._drones].add(time, time, *place, 0.0)
        return picked(samples, ~outside)

    def _align_aircraft(self) -> None:
        """Bring what receivers reported onto the drones' clock, and into their frame."""
        aircraft = self._dataset.aircraft
        if not self._sea_level and (unplaced := [n for n, a in aircraft.items() if a.geodetic]):
            self._dataset.notes.append(
                f"{listed(unplaced)}: other aircraft that were not judged, since the drones' "
                "positions are not all GPS positions above sea level"
            )
            self._dataset.aircraft = aircraft = {
                n: a for n, a in aircraft.items() if not a.geodetic
            }
        for seen in aircraft.values():
            rows = seen.rows()
            rows[:, 0] = rows[:, int(self._late.any())] + self._offsets[0, 3]
            if seen.geodetic:
                rows[:, 2:4] = east_north(rows[:, 2], rows[:, 3], self._origin).T
                rows[:, 4] -= self._origin[2]

    def _move(self, samples: Array, missing: Array) -> None:
        track = samples["stream"]
        # A message with no position may have no stamp either, so it has its time of receipt.
        samples["time"][missing] -= self._lags[track[missing]]
        if (rows := self._geodetic[track]).any():
            places = east_north(samples["x"][rows], samples["y"][rows], self._origin)
            samples["x"][rows], samples["y"][rows] = places
            samples["z"][rows] -= self._origin[2]
        if self._flat.any():
            samples["z"] = np.where(self._flat[track], self._altitudes[track], samples["z"])
        if self._turns.any():
            samples["yaw"] += self._turns[track]
            turns = np.exp(1j * self._turns)[track]
            for x, y in (("x", "y"), ("vx", "vy")):
                turned = (samples[x] + 1j * samples[y]) * turns
                samples[x], samples[y] = turned.real, turned.imag
        if self._offsets.any():
            for field, column in zip(("x", "y", "z", "time"), self._offsets.T, strict=True):
                samples[field] += column[track]

    def _annotate(self, samples: Array) -> None:
        """Match the history's landings and goals to the samples that were recorded beside them."""
        track = np.ascontiguousarray(samples["stream"])
        samples["landed"][self._simulated[track]] = 0
        for index, landings in self._landings.items():
            rows = np.flatnonzero(track == index)
            samples["landed"][rows] = latest_at(samples["received"][rows], *landings.T)
        for index in np.unique(self.goals["track"]):
            own, goals = picked(samples, track == index), self.goals["track"] == index
            rows = np.maximum.accumulate(own["received"]).searchsorted(
                self.goals["received"][goals]
            )
            times = np.append(own["time"], math.inf)[rows]
            self.goals["time"][goals] = np.minimum(self.goals["time"][goals], times)


def _signs(tracks: list[Track], dataset: Dataset) -> Array:
    """Samples with no position, at times when /fleet or a drone's other streams show it flying."""
    rows = []
    for index, track in enumerate(tracks):
        if track.simulated or track.stats["most_lag"] - track.stats["least_lag"] > 10 * MARGIN:
            continue  # its clock does not keep pace with the recorder's
        stats = dataset.stats[[dataset.streams[stream] for stream in track.others]]
        spans = stats[["aloft_since", "aloft_until"]].tolist()
        for start, end in spans + dataset.history.airborne_spans(track.name):
            if end - start > 2 * MARGIN:
                rows += [(index, start + MARGIN), (index, end - MARGIN)]
    signs = blank(len(rows))
    signs["stream"], signs["time"] = np.reshape(rows, (-1, 2)).T
    return signs


def _origin(tracks: list[Track], relative: bool, notes: list[str]) -> tuple[float, float, float]:
    """Where the first GPS track begins, at the altitude at which the lowest begins."""
    starts = [
        (track.stats["y"], track.stats["x"], track.stats["z"] + track.offset[2])
        for track in tracks
        if track.stream.geodetic
    ]
    if not starts:
        return 0.0, 0.0, 0.0
    low = min((float(z) for *_, z in starts if not (math.isnan(z) or relative)), default=0.0)
    latitude, longitude, _ = starts[0]
    notes.append(f"(0, 0, 0) is at {latitude:.7f}°, {longitude:.7f}°, {low:.1f} m")
    return float(latitude), float(longitude), low

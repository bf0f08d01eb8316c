"""A recorded flight, ready for the monitor."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from swarm.analysis import readers
from swarm.analysis.alignment import TrackAligner
from swarm.analysis.bags import natural
from swarm.analysis.coverage import resampling_of, unobserved
from swarm.analysis.dataset import Dataset, StreamType
from swarm.analysis.limits import check_size
from swarm.analysis.naming import name_streams
from swarm.analysis.options import Options
from swarm.analysis.participants import check_scale, roster_of
from swarm.analysis.sample_store import SampleStore
from swarm.analysis.timeline import Timeline
from swarm.analysis.track_stats import track_stats
from swarm.analysis.tracks import Track, select_tracks
from swarm.common.errors import InputError
from swarm.common.words import listed
from swarm.rules.monitor import Monitor
from swarm.world.records import TICK, Array, Phase
from swarm.world.scenario import MAX_DRONES, Airspace, Scenario

DATED = 1e8  # s; a time beyond this counts from 1970

_GAP = "{drone} was unobserved from {start:.1f} s to {end:.1f} s"


@contextmanager
def open_flight(paths: list[Path], options: Options | None = None) -> Iterator["RecordedFlight"]:
    """Read the files of one flight into temporary files that last as long as the block."""
    with TemporaryFile() as raw, TemporaryFile() as aligned:
        dataset = Dataset(raw)
        for path in readers.sources(paths):
            readers.read(path, dataset)
        try:
            flight = RecordedFlight(dataset, SampleStore(aligned), options or Options())
        except InputError as error:
            raise InputError(f"{listed([str(path) for path in paths])}: {error}") from None
        raw.truncate(0)
        yield flight


class RecordedFlight:
    """One track for each drone, in one frame and on one clock."""

    def __init__(self, dataset: Dataset, store: SampleStore, options: Options) -> None:
        self.notes, history = dataset.notes, dataset.history
        """A line for each choice and assumption."""
        options = history.completed(options, self.notes)
        self.airspace = options.airspace or Airspace()
        found = {track.name: track for track in _tracks(dataset, options)}
        self.roster = roster_of(found, options, history.fleet, self.notes)
        self._rows = np.array([row for row, name in enumerate(self.roster.names) if name in found])
        self._tracks = tracks = [found[self.roster.names[row]] for row in self._rows]
        drones, ground = self.roster.drones[self._rows], options.mapping.ground
        altitudes = np.nan_to_num(drones["start_z"], nan=self.airspace.altitude)
        alignment = TrackAligner(tracks, dataset, options.mapping, altitudes)
        alignment.fill(store)
        self._stats = track_stats(store, tracks, ground)
        resampling = resampling_of(tracks, self._stats, drones, ground, options.max_gap, self.notes)
        check_scale(tracks, self._stats, options, history.fleet)
        check_size(self._stats, resampling, drones)
        self._timeline = Timeline(store, resampling, float(self._stats["first"].min()))
        self._zero = 0.0 if self._timeline.start > DATED else self._timeline.start
        self.end = self._clock(self._stats["last"].max())
        """s; the time of the last sample."""
        self._goals = np.sort(alignment.goals, order=["time", "received"])
        truths = self._stats["count"][[track.simulated for track in tracks]].sum()
        self._lost = dataset.lost + history.missing(int(truths))
        self._simulators_notes = history.flight.notes if history.flight else {}
        if len(tracks) == 1:
            self.notes.append("only one drone was found, so no pair was judged")
        if dataset.unusable:
            self.notes.append(f"{dataset.unusable:,} messages or rows held no valid position")

    def judge(self, *watchers: Callable[[float, Array], None]) -> dict[str, Any]:
        """Run the monitor over the flight, once. Each watcher is given what the monitor is."""
        monitor, everyone = Monitor(self.airspace, self.roster), self.roster.initial_states()
        everyone["phase"] = Phase.LANDED
        goals = deque(
            (self._clock(time), x, y, int(self._rows[track]))
            for _, time, x, y, track in self._goals.tolist()
        )
        for tick, states in self._timeline:
            time = round(self._zero + tick * TICK, 6)
            while goals and goals[0][0] <= time:
                _, x, y, row = goals.popleft()
                if (x, y) != monitor.watched[["goal_x", "goal_y"]].item(row):
                    monitor.retarget(row, x, y)
            if len(states) < len(everyone):
                everyone[self._rows] = states
                states = everyone
            monitor.step(time, states)
            for watch in watchers:
                watch(time, states)
        monitor.finish()
        return self._summary(monitor.summary())

    def _clock(self, time: float) -> float:
        """The monitor's time for a time of the samples."""
        return round(self._zero + float(time) - self._timeline.start, 6)

    def _summary(self, judged: dict[str, Any]) -> dict[str, Any]:
        gaps, start = self._gaps(), self._timeline.start
        vanished = {gap["drone"] for gap in gaps if gap["end"] >= self.end - TICK}
        dated = datetime.fromtimestamp(start, timezone.utc) if DATED < start < 1e11 else None
        lines = [_GAP.format(**gap) for gap in gaps]
        # Of a drone whose last moments are missing, nobody knows whether it arrived.
        late = [name for name in judged["not_arrived"] if not (self._lost or name in vanished)]
        return (
            self._simulators_notes
            | judged
            | {
                "not_arrived": late,
                "unobserved": self._lost + lines,
                "gaps": gaps,
                "sources": [
                    _described(*pair) for pair in zip(self._tracks, self._stats, strict=True)
                ],
                "start": dated and dated.isoformat(timespec="milliseconds"),
                "notes": self.notes,
            }
        )

    def _gaps(self) -> list[dict[str, Any]]:
        lands = self.airspace.on_arrival == "land" if isinstance(self.airspace, Scenario) else None
        spans = unobserved(self._tracks, self._stats, self._timeline, lands, self.notes)
        absent = set(self.roster.names) - {track.name for track in self._tracks}
        spans += [(name, 0.0, self.end - self._zero) for name in absent]
        return [
            {
                "drone": name,
                "start": round(self._zero + start, 3),
                "end": round(self._zero + end, 3),
            }
            for name, start, end in sorted(spans, key=lambda span: (span[1], span[0]))
        ]


def _tracks(dataset: Dataset, options: Options) -> list[Track]:
    firsts = dataset.stats[["x", "y", "count"]].tolist()
    starts = {
        stream: firsts[at][:2]
        for stream, at in dataset.streams.items()
        if at < len(firsts) and firsts[at][2]
    }
    drones = name_streams(starts, options.mapping, dataset.tree)
    if not drones:
        topics = [f"\n  {name} ({kind})" for name, kind in sorted(dataset.topics.items())[:200]]
        raise InputError(
            "no usable topic or row: none gives a drone's position (in a bag, as Odometry, "
            "PoseStamped, NavSatFix, a transform, named poses or PX4's own messages)"
            + "".join(f"; {text}" for text in dataset.lost)
            + (". Its topics are:" + "".join(topics) if topics else "")
        )
    if len(drones) > MAX_DRONES:
        raise InputError(f"more than the limit of {MAX_DRONES:,} drones")
    airspace = options.airspace or Airspace()
    placed = isinstance(airspace, Scenario) or bool(airspace.obstacles or airspace.bounds)
    tracks = select_tracks(drones, dataset, options.mapping, placed)
    for track in tracks:
        label, frame = track.stream.label, track.stream.frame
        if others := {s.frame for s in drones[track.name] if s.label == label} - {frame}:
            cause = f"only '{frame}' was used, not '{min(others)}'"
            dataset.lost.append(f"{track.name} changes frames on {label}: {cause}")
    frames = {track.stream.frame for track in tracks if not track.stream.geodetic} - {""}
    if len(frames) > 1 and not any(track.mapped.offset or track.link for track in tracks):
        dataset.notes.append(f"the frames {listed(sorted(frames))} were taken to be one")
    used = {stream.label for track in tracks for stream in track.streams}
    others = {
        stream.label
        for stream in dataset.streams
        if stream.kind != StreamType.TF or dataset.tree.is_a_vehicle(stream.body)
    }
    unused = sorted(others - used, key=natural)
    if unused and not tracks[0].simulated:
        dataset.notes.append(f"not used: {listed(unused)}")
    return tracks


def _described(track: Track, drone: Any) -> dict[str, Any]:
    stream, span = track.stream, float(drone["last"] - drone["first"])
    return {
        "drone": track.name,
        "file": stream.source,
        "topic": stream.label if stream.in_a_bag else None,
        "kind": stream.kind.value,
        "samples": int(drone["count"]),
        "rate": round((int(drone["count"]) - 1) / span, 2) if span else None,
    }

"""A recorded flight, ready for the monitor."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from swarm.analysis.accounting import Accounting
from swarm.analysis.alignment import TrackAligner
from swarm.analysis.bags import Bag
from swarm.analysis.coverage import (
    GROUND_BAND,
    cut_off,
    extent,
    never_together,
    resampling_of,
    unobserved,
)
from swarm.analysis.dataset import DATED, Dataset
from swarm.analysis.limits import check_size
from swarm.analysis.logger import BagLogger
from swarm.analysis.naming import name_streams
from swarm.analysis.options import Options
from swarm.analysis.other_aircraft import AircraftTimeline
from swarm.analysis.participants import check_scale, outsiders, roster_of, visitors
from swarm.analysis.readers import read_all
from swarm.analysis.sample_store import SampleStore
from swarm.analysis.screening import SCREENING, ScreenedStore
from swarm.analysis.timeline import Timeline
from swarm.analysis.track_stats import GPS_BAND, track_stats
from swarm.analysis.tracks import Track, check_clocks, select_tracks
from swarm.analysis.waypoints import WaypointAudit
from swarm.common.errors import InputError
from swarm.common.words import listed
from swarm.report.flight_log import FlightLog
from swarm.rules.monitor import Monitor
from swarm.world.records import TICK, Array, Phase
from swarm.world.scenario import MAX_DRONES, Airspace, Scenario

_GAP = "{drone} was unobserved from {start:.1f} s to {end:.1f} s"


@contextmanager
def open_flight(paths: list[Path], options: Options | None = None) -> Iterator["RecordedFlight"]:
    """Read the files of one flight into temporary files that last as long as the block."""
    with TemporaryFile() as raw, TemporaryFile() as aligned:
        dataset, options = Dataset(raw), options or Options()
        read_all(paths, dataset, options.mapping)
        try:
            flight = RecordedFlight(dataset, SampleStore(aligned), options)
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
        accounting = _account(dataset, options)
        outside = outsiders(accounting.tracks, dataset, options)
        found = {track.name: track for track in accounting.tracks}
        others = [found.pop(name) for name in outside]
        self.roster = roster_of(found, options, history.fleet, self.notes)
        self._rows = np.array([row for row, name in enumerate(self.roster.names) if name in found])
        self._tracks = tracks = [found[self.roster.names[row]] for row in self._rows]
        drones, ground = self.roster.drones[self._rows], options.mapping.ground
        altitudes = np.nan_to_num(drones["start_z"], nan=self.airspace.altitude)
        altitudes = np.append(altitudes, np.full(len(others), self.airspace.altitude))
        alignment = TrackAligner(tracks + others, dataset, options.mapping, altitudes, outside)
        alignment.fill(store)
        self._store = ScreenedStore(store, _screening(tracks, drones, ground))
        self._stats = track_stats(self._store, tracks, ground)
        resampling = resampling_of(tracks, self._stats, drones, ground, options.max_gap, self.notes)
        check_scale(tracks, self._stats, options, history.fleet)
        first, last = extent(self._stats, self._store)
        check_size(last - first, self._stats, resampling, drones)
        self._timeline = Timeline(self._store, resampling, first)
        self._zero = 0.0 if self._timeline.start > DATED else self._timeline.start
        self.end = self._clock(last)
        """s; the time of the last sample."""
        self._aircraft = AircraftTimeline(dataset.aircraft, self._clock)
        self._visitors = visitors(tracks, dataset, options)
        self._offsets = {track.name: track.mapped.time_offset for track in tracks}
        plans = {plan.checksum: plan for plan in options.plans} | history.plans
        self._waypoints = WaypointAudit(history.progress, plans, self.roster.names, self._clock_of)
        self.notes += self._waypoints.notes
        if outside:
            self.notes.append(
                f"{listed(list(outside))}: no drone of the flight, so only near misses count"
            )
        self._goals = np.sort(alignment.goals, order=["time", "received"])
        truths = self._stats["count"][[track.simulated for track in tracks]].sum()
        self._lost = accounting.lines + history.missing(int(truths))
        self._lost += _without_heights(tracks, drones)
        self.notes += never_together(tracks, self._stats)
        self._bags = list(dataset.topics) if history.fleet else []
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
            (self._clock(time), goal, int(self._rows[track]))
            for _, time, *goal, track in self._goals.tolist()
        )
        monitor.aircraft.visitors.update(map(self.roster.names.index, self._visitors))
        watchers += (self._waypoints,) if self._waypoints.runs else ()
        aircraft = iter(self._aircraft)
        coming = next(aircraft, None)
        for tick, states in self._timeline:
            time = round(self._zero + tick * TICK, 6)
            while coming and coming.time <= time:
                monitor.aircraft.table.hear([coming])
                coming = next(aircraft, None)
            while goals and goals[0][0] <= time:
                _, goal, row = goals.popleft()
                monitor.retarget(row, *goal)
            if len(states) < len(everyone):
                everyone[self._rows] = states
                states = everyone
            monitor.step(time, states)
            for watch in watchers:
                watch(time, states)
        monitor.finish()
        return self._summary(monitor.summary())

    def explain(self, log: FlightLog) -> None:
        """Read its bags again, for what swarm's own topics say of reasons, orders and faults."""
        for track in self._aircraft:
            log.aircraft(track.time, track)
        logger = BagLogger(log, self._clock_of)
        for path in self._bags:
            logger.read(Bag(Path(path)))
        logger.finish()

    def _clock_of(self, time: float, name: str) -> float:
        """The monitor's time for a time on the clock of the named drone."""
        return self._clock(time + self._offsets.get(name, 0.0))

    def _clock(self, time: float) -> float:
        """The monitor's time for a time of the samples."""
        return round(self._zero + float(time) - self._timeline.start, 6)

    def _summary(self, judged: dict[str, Any]) -> dict[str, Any]:
        gaps, start = self._gaps(), self._timeline.start
        vanished = {gap["drone"] for gap in gaps if gap["end"] >= self.end - TICK}
        dated = datetime.fromtimestamp(start, timezone.utc) if DATED < start < 1e11 else None
        lines = [_GAP.format(**gap) for gap in gaps]
        if not (lines or self._lost):
            self._lost = cut_off(self._tracks, self._timeline)
        # Of a drone whose last moments are missing, nobody knows whether it arrived.
        late = [name for name in judged["not_arrived"] if not (self._lost or name in vanished)]
        return (
            self._simulators_notes
            | judged
            | {
                "not_arrived": late,
                "unobserved": self._lost + lines,
                "gaps": gaps,
                "missions": self._waypoints.missions(self.airspace.goal_tolerance),
                "sources": [
                    _described(*pair) for pair in zip(self._tracks, self._stats, strict=True)
                ],
                "start": dated and dated.isoformat(timespec="milliseconds"),
                "notes": self.notes,
            }
        )

    def _gaps(self) -> list[dict[str, Any]]:
        lands = self.airspace.on_arrival == "land" if isinstance(self.airspace, Scenario) else None
        spans = unobserved(
            self._tracks, self._stats, self._store, self._timeline, lands, self.notes
        )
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


def _account(dataset: Dataset, options: Options) -> Accounting:
    """Select the tracks, and account for the rest of the input."""
    drones = name_streams(dataset.starts(), options.mapping, dataset.tree)
    if len(drones) > MAX_DRONES:
        raise InputError(f"more than the limit of {MAX_DRONES:,} drones")
    airspace = options.airspace or Airspace()
    placed = isinstance(airspace, Scenario) or bool(airspace.obstacles or airspace.bounds)
    tracks = select_tracks(drones, dataset, options.mapping, placed) if drones else []
    check_clocks(tracks)
    contact = 2 * (options.radius or airspace.vehicle.radius)
    accounting = Accounting(dataset, options.mapping, tracks, contact)
    if not tracks:
        raise InputError(_why_empty(dataset, accounting.lines + dataset.grounded))
    frames = {track.stream.frame for track in tracks if not track.stream.geodetic} - {""}
    if len(frames) > 1 and not any(track.mapped.offset or track.link for track in tracks):
        dataset.notes.append(f"the frames {listed(sorted(frames))} were taken to be one")
    return accounting


def _why_empty(dataset: Dataset, causes: list[str]) -> str:
    types = sorted({item for topics in dataset.topics.values() for item in topics.items()})
    if not dataset.topics:
        return "no drone has a position: " + ("; ".join(causes[:10]) or "all are ignored")
    return (
        "no usable topic: none gives a drone's position as Odometry, PoseStamped, NavSatFix, a "
        "transform, named poses or PX4's own messages"
        + "".join(f"; {text}" for text in causes[:10])
        + ". Its topics are:" * bool(types)
        + "".join(f"\n  {name} ({kind})" for name, kind in types[:200])
    )


def _screening(tracks: list[Track], drones: Array, ground: float) -> Array:
    """The SCREENING records of tracks with these DRONE records."""
    records = np.zeros(len(tracks), SCREENING)
    for field in ("radius", "goal_x", "goal_y"):
        records[field] = drones[field]
    for record, track in zip(records, tracks, strict=True):
        geodetic = track.stream.geodetic
        record["x"], record["y"], record["z"] = (np.nan,) * 3 if geodetic else track.offset
        record["floor"] = ground + (GPS_BAND if geodetic else GROUND_BAND)
        if track.simulated:  # which is exact
            record["radius"], record["x"] = np.inf, np.nan
    return records


def _without_heights(tracks: list[Track], drones: Array) -> list[str]:
    """A line on the drones whose heights are unknown while those of others are known."""
    flat = np.array([track.stats["heights"] == 0 for track in tracks])
    names = [tracks[row].name for row in np.flatnonzero(flat & np.isnan(drones["start_z"]))]
    return (
        [f"{listed(names)}: no heights, though others have them"]
        if names and not flat.all()
        else []
    )


def _described(track: Track, drone: Any) -> dict[str, Any]:
    stream, count, span = track.stream, drone["count"], float(drone["last"] - drone["first"])
    if len({each.label for each in track.streams}) > 1:  # sorties, with hours between them
        count, span = track.stats["count"], float(track.stats["until"] - track.stats["since"])
    return {
        "drone": track.name,
        "file": stream.source,
        "topic": stream.label if stream.in_a_bag else None,
        "kind": stream.kind.value,
        "samples": int(drone["count"]),
        "rate": round((int(count) - 1) / span, 2) if span else None,
        "files": len({each.source for each in track.streams}),
    }

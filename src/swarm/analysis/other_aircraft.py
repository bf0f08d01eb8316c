"""The aircraft of a recording that are none of its drones, as tracks for the monitor."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from swarm.world.other_aircraft import AircraftTrack, Kind
from swarm.world.records import Array

SHORTEST = 0.4  # s between two samples that are kept; every receiver reports the same aircraft
LONGEST = 60.0  # s between two that are joined by a straight line
PERIOD = 1.0  # s between the tracks that the monitor is given


@dataclass
class SeenAircraft:
    """A `geodetic` one has longitude, latitude and altitude above sea level for x, y and z."""

    kind: Kind
    label: str
    geodetic: bool = False
    samples: array = field(default_factory=lambda: array("d"))
    """For each: its time, the time at which it was recorded, x, y, z and the error of z."""

    def add(self, time: float, received: float, *place: float) -> None:
        """Keep a sample, unless it is too soon after the last."""
        if not (self.samples and abs(time - self.samples[-6]) < SHORTEST):
            self.samples.extend((time, received, *place))

    def rows(self) -> Array:
        """The samples, which may be edited in place."""
        return np.frombuffer(self.samples).reshape(-1, 6)


class AircraftTimeline:
    """Joins the samples of each aircraft. `clock` gives the monitor's time for one of theirs."""

    def __init__(self, seen: dict[str, SeenAircraft], clock: Callable[[float], float]) -> None:
        self._seen, zero = list(seen.items()), clock(0.0)
        parts = [
            np.column_stack([rows, np.full(len(rows), index)])
            for index, aircraft in enumerate(seen.values())
            for rows in _resampled(aircraft.rows())
        ]
        rows = np.vstack([np.zeros((0, 9)), *parts])
        self._rows = rows[rows[:, 0].argsort(kind="stable")]
        self._rows[:, 0] += zero

    def __iter__(self) -> Iterator[AircraftTrack]:
        """In order of time. Each track's velocity leads to its aircraft's next."""
        for row in self._rows:
            time, x, y, z, error, vx, vy, vz, index = row.tolist()
            name, seen = self._seen[int(index)]
            yield AircraftTrack(name, seen.kind, time, (x, y, z), (vx, vy, vz), error, seen.label)


def _resampled(samples: Array) -> Iterator[Array]:
    """For each unbroken stretch: rows of time, x, y, z, the error of z, and the velocity."""
    samples = samples[np.isfinite(samples).all(axis=1)]
    samples = samples[samples[:, 0].argsort(kind="stable")]
    for part in np.split(samples, np.flatnonzero(np.diff(samples[:, 0]) > LONGEST) + 1):
        if len(part):
            first, last = part[[0, -1], 0]
            times = np.linspace(first, last, round((last - first) / PERIOD) + 1)
            values = np.column_stack([np.interp(times, part[:, 0], v) for v in part[:, 2:].T])
            moves = np.diff(values[:, :3], axis=0) / np.diff(times)[:, None]
            velocities = np.vstack([moves, moves[-1] if len(moves) else np.zeros(3)])
            yield np.column_stack([times, values, velocities])

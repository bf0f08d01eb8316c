"""Judges the passes between the fleet's drones and aircraft from outside it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from swarm.rules.aircraft_table import AircraftTable
from swarm.rules.events import Violation
from swarm.world.other_aircraft import UNKNOWN_HEIGHT, AircraftTrack, Kind
from swarm.world.records import TICK, Array, Phase

NEAR_MISS: dict[Kind, tuple[float, float]] = {"crewed": (152.4, 30.48), "drone": (10.0, 5.0)}
"""m sideways and vertically. The first is a near mid-air collision, of 500 and 100 ft."""

COASTING = 5.0  # s for which an unheard track is judged; beyond that it could invent a near miss
FAR, FAR_PERIOD = 500.0, 1.0  # m and s; while all stay this far away, they are checked this seldom
MAX_PASSES = 4096  # aircraft whose closest approach is remembered


class Approach(NamedTuple):
    """An aircraft as seen from a drone at one moment. `above` is negative if it is below."""

    distance: float
    time: float
    aircraft: str
    kind: Kind
    drone: str
    aside: float
    above: float

    def violation(self) -> Violation:
        """As a near miss."""
        message = f"{self.drone} had a near miss with {self.aircraft}: "
        message += offset_in_words(self.aside, self.above)
        return Violation("near_miss", [self.drone, self.aircraft], self.time, message)


def offset_in_words(aside: float, above: float) -> str:
    """Where an aircraft passes a drone."""
    return f"{aside:.0f} m aside and {abs(above):.0f} m {'below' if above <= -0.5 else 'above'}"


class NearMisses:
    """Give `table` each track, on the clock of `step`. No fence or rule binds these aircraft."""

    def __init__(self, names: Sequence[str]) -> None:
        self.table = AircraftTable()
        self.closest: dict[str, Approach] = {}
        """Of each aircraft, to any drone in the air."""
        self.visitors: set[int] = set()
        """The rows of other operators' drones, whose near misses are not the fleet's."""
        self._names = names
        self._open: dict[tuple[str, int], Approach] = {}
        self._ended: list[Approach] = []
        self._taken, self._checked, self._due = 0, -math.inf, -math.inf

    def step(self, time: float, states: Array) -> None:
        """Check the motion up to these STATE records."""
        if not (self.table.tracks or self._open) or self._checked < time < self._due:
            return
        span = time - self._checked if time < self._due + FAR_PERIOD else TICK
        self._checked, self._due = time, time + FAR_PERIOD - TICK / 2
        places = np.column_stack([states[axis] for axis in ("x", "y", "z")])
        flying = (states["phase"] != Phase.LANDED) & np.isfinite(places).all(axis=1)
        flying[list(self.visitors)] = False
        rows = np.flatnonzero(flying)
        velocities = np.column_stack([states[axis][rows] for axis in ("vx", "vy", "vz")])
        before, self._open = self._open, {}
        for track in self.table.current(time, places.tolist()):
            if len(rows) and track.height_error < UNKNOWN_HEIGHT and time - track.time < COASTING:
                for row, found in self._check(track, max(span, 0), rows, places[rows], velocities):
                    key = track.name, row
                    self._open[key] = min(found, before.pop(key, found))
        self._ended += before.values()

    def finish(self) -> None:
        """End the near misses that are under way."""
        self._ended += self._open.values()
        self._open = {}

    def take(self) -> list[Violation]:
        """The near misses that have ended since the last call, each at its closest."""
        fresh, self._taken = self._ended[self._taken :], len(self._ended)
        return [each.violation() for each in fresh]

    def violations(self) -> list[Violation]:
        """Every near miss so far."""
        return [each.violation() for each in (*self._ended, *self._open.values())]

    def passes(self) -> list[dict[str, Any]]:
        """The closest approach of each aircraft, nearest first, as plain data."""
        return [each._asdict() for each in sorted(self.closest.values())]

    def _check(
        self, track: AircraftTrack, span: float, rows: Array, places: Array, velocities: Array
    ) -> list[tuple[int, Approach]]:
        """Note the closest approach in the last `span` s, and return those that are near misses."""
        time = self._checked
        offsets, moves = track.at(time) - places, (track.velocity - velocities) * span
        ago = (offsets * moves).sum(axis=1) / np.maximum((moves * moves).sum(axis=1), 1e-12)
        ago = np.nan_to_num(ago).clip(0, 1)
        offsets -= ago[:, None] * np.nan_to_num(moves)
        aside, above = np.hypot(offsets[:, 0], offsets[:, 1]), offsets[:, 2]

        def approach(k: int) -> Approach:
            who = track.label, track.kind, self._names[rows[k]]
            offset = float(aside[k]), float(above[k])
            return Approach(math.hypot(*offset), float(time - ago[k] * span), *who, *offset)

        nearest = approach(int(np.hypot(aside, above).argmin()))
        if nearest.distance < FAR + 2 * FAR_PERIOD * math.hypot(*track.velocity):
            self._due = time
        self.closest[track.name] = min(nearest, self.closest.get(track.name, nearest))
        if len(self.closest) > MAX_PASSES:
            del self.closest[max(self.closest, key=self.closest.__getitem__)]
        horizontal, vertical = NEAR_MISS[track.kind]
        inside = np.flatnonzero((aside < horizontal) & (abs(above) < vertical))
        return [(int(rows[k]), approach(k)) for k in inside.tolist()]

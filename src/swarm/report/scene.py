"""What a map of a flight shows, for the page and the picture alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarm.report.page import BLUE, GREEN, ORANGE, PURPLE, SKY
from swarm.report.track_buffer import TrackBuffer, Tracks
from swarm.rules.region import outline
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

ROWS = 500  # events that are listed; the worst come first
DRONE_COLORS = (BLUE, ORANGE, GREEN, PURPLE, SKY, "#555555")  # vermilion is kept for trouble

_SIDES = {True: "lawful", False: "wrong side", None: "no side"}
_SEVERITY = ("collision", "downwash", "wrong side", "ACR conflict", "lawful", "no side")


@dataclass(frozen=True)
class EventRow:
    """An encounter, a collision or the onset of a conflict. `drones` index the roster."""

    time: float
    outcome: str
    text: str
    drones: list[int]
    distance: float | None = None

    @property
    def bad(self) -> bool:
        """Whether it breaks a rule."""
        return self.outcome in _SEVERITY[:-2]


class FlightScene:
    """A recorded flight in its airspace. Every x and y is measured from `tracks.origin`."""

    def __init__(
        self, airspace: Airspace, roster: Roster, track_buffer: TrackBuffer, summary: dict[str, Any]
    ) -> None:
        self.names, self.radii = roster.names, roster.drones["radius"]
        self.rows, self.events = _rows(summary, roster.names)
        self.tracks: Tracks = track_buffer.tracks([(row.time, row.drones) for row in self.rows])
        origin = self.tracks.origin
        self.hexagon = outline(airspace.region, airspace.side)
        self.goals = np.column_stack([roster.drones["goal_x"], roster.drones["goal_y"]]) - origin
        self.discs = np.array(
            [(*(o.center - origin), o.radius) for o in airspace.obstacles if o.center]
        ).reshape(-1, 3)
        self.polygons: list[Array] = [o.polygon - origin for o in airspace.obstacles if o.polygon]
        self.fence = airspace.fence()[:2].T - origin if airspace.bounds else None
        """The low corner, then the high one."""

    def extent(self) -> Array:
        """The low and the high corner of a box that holds every track and goal, with a margin."""
        poses = self.tracks.poses
        points = np.vstack([np.column_stack([poses["x"], poses["y"]]), self.goals, [[0, 0]]])
        points = points[np.isfinite(points).all(axis=1)]
        low, high = points.min(axis=0), points.max(axis=0)
        room = 0.03 * (high - low).max() + 4 * self.radii.max(initial=0.01)
        return np.array([low - room, high + room])


def _rows(summary: dict[str, Any], names: list[str]) -> tuple[list[EventRow], int]:
    """The most severe events, in order of time, and the number of all events."""
    index = {name: row for row, name in enumerate(names)}
    rows = [
        EventRow(
            met["time"],
            _SIDES[met["compliant"]],
            f"{' and '.join(met['drones'])}: {met['kind'].replace('_', '-')}",
            [index[name] for name in met["drones"]],
            met["distance"],
        )
        for met in summary["encounters"]
    ]
    outcomes = {"collision": "collision", "downwash": "downwash", "acr_conflict": "ACR conflict"}
    rows += [
        EventRow(
            found["time"],
            outcomes[found["kind"]],
            found["message"],
            [index[name] for name in found["drones"]],
        )
        for found in summary["violations"]
        if found["kind"] in outcomes
    ]
    rows.sort(key=lambda row: (_SEVERITY.index(row.outcome), row.distance or 0))
    return sorted(rows[:ROWS], key=lambda row: row.time), len(rows)

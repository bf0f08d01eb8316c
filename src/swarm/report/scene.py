"""What a map of a flight shows, for the page and the picture alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swarm.report.airspace import fence_corners, zones
from swarm.report.events import LISTED, FlightEvent, ranked_events
from swarm.report.track_buffer import TrackBuffer, Tracks
from swarm.rules.region import outline
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace


class FlightScene:
    """A recorded flight in its airspace. Every x and y is measured from `tracks.origin`."""

    def __init__(
        self,
        airspace: Airspace,
        roster: Roster,
        track_buffer: TrackBuffer,
        summary: dict[str, Any],
        logged: Sequence[FlightEvent] = (),
    ) -> None:
        self.airspace, self.roster = airspace, roster
        self.names, self.radii = roster.names, roster.drones["radius"]
        self.events = ranked_events(summary, roster.names, track_buffer.closest[0], logged)
        """Gravest first."""
        moments = [(event.time, event.drones) for event in self.events[:LISTED]]
        self.tracks: Tracks = track_buffer.tracks(moments)
        origin = self.tracks.origin
        self.hexagon = outline(airspace.region, airspace.side)
        self.goals = np.column_stack([roster.drones["goal_x"], roster.drones["goal_y"]]) - origin
        obstacles = zones(airspace).values()
        self.discs = np.array(
            [(*(o.center - origin), o.radius) for o in obstacles if o.center]
        ).reshape(-1, 3)
        self.polygons: list[Array] = [o.polygon - origin for o in obstacles if o.polygon]
        self.fence = fence_corners(airspace.bounds) - origin if airspace.bounds else None

    def extent(self) -> Array:
        """The low and the high corner of a box that holds every track and goal, with a margin."""
        poses = self.tracks.poses
        points = np.vstack([np.column_stack([poses["x"], poses["y"]]), self.goals, [[0, 0]]])
        points = points[np.isfinite(points).all(axis=1)]
        low, high = points.min(axis=0), points.max(axis=0)
        room = 0.03 * (high - low).max() + 4 * self.radii.max(initial=0.01)
        return np.array([low - room, high + room])

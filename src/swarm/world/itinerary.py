"""Keeps each drone's place in its list of waypoints."""

import numpy as np

from swarm.world.placement import whole_path
from swarm.world.records import TICK, Array
from swarm.world.roster import Roster


def path_of(roster: Roster, row: int) -> Array:
    """The start, waypoints and goal of a drone that has waypoints, as rows of (x, y, z)."""
    drone = roster.drones[row]
    start, goal = (np.array([drone[f"{end}_{a}"] for a in "xyz"]) for end in ("start", "goal"))
    return whole_path(start, roster.waypoints[row], goal)


class Itinerary:
    """The waypoints that the drones of a roster have yet to pass."""

    def __init__(self, roster: Roster, tolerance: float) -> None:
        counts = np.zeros(len(roster.drones), np.int64)
        counts[list(roster.waypoints)] = [len(points) for points in roster.waypoints.values()]
        rows, last = sorted(roster.waypoints), np.zeros((1, 3))
        self.points: Array = np.vstack([*(path_of(roster, row)[1:-1] for row in rows), last])
        """Rows of (x, y, z)."""
        self._heights = np.vstack([*(roster.waypoints[row] for row in rows), last])[:, 2]
        self.end: Array = np.cumsum(counts)
        self.next: Array = self.end - counts
        """Drone i has `points[next[i]:end[i]]` left."""
        self.reach: Array = np.maximum(tolerance, roster.drones["max_speed"] * TICK)
        """m; how near a drone must come for a waypoint to count."""

    def advance(self, states: Array) -> Array:
        """Tick off the waypoints that `states` are at, and return the drones that passed one."""
        if len(self.points) == 1:
            return self.next[:0]
        x, y, _ = self.points[self.next].T
        rise = np.nan_to_num(states["z"] - self._heights[self.next])
        there = np.hypot(np.hypot(states["x"] - x, states["y"] - y), rise) <= self.reach
        passed = np.flatnonzero(there & (self.next < self.end))
        self.next[passed] += 1
        return passed

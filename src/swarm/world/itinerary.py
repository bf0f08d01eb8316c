"""Keeps each drone's place in its list of waypoints."""

import numpy as np

from swarm.world.records import TICK, Array
from swarm.world.roster import Roster


class Itinerary:
    """The waypoints that the drones of a roster have yet to pass."""

    def __init__(self, roster: Roster, tolerance: float) -> None:
        counts = np.zeros(len(roster.drones), np.int64)
        counts[list(roster.waypoints)] = [len(points) for points in roster.waypoints.values()]
        lists = [roster.waypoints[index] for index in sorted(roster.waypoints)]
        self.points: Array = np.vstack([*lists, np.zeros((1, 2))])
        self.end: Array = np.cumsum(counts)
        self.next: Array = self.end - counts
        """Drone i has `points[next[i]:end[i]]` left."""
        self.reach: Array = np.maximum(tolerance, roster.drones["max_speed"] * TICK)
        """m; how near a drone must come for a waypoint to count."""

    def advance(self, states: Array) -> Array:
        """Tick off the waypoints that `states` are at, and return the drones that passed one."""
        if len(self.points) == 1:
            return self.next[:0]
        x, y = self.points[self.next].T
        there = np.hypot(states["x"] - x, states["y"] - y) <= self.reach
        passed = np.flatnonzero(there & (self.next < self.end))
        self.next[passed] += 1
        return passed

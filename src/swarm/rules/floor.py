"""Judges a fleet's floor, which binds no pad, take-off or landing."""

import numpy as np

from swarm.rules.events import EVENT, EventType
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace


class OpenFloor:
    """Below the floor, a drone may fly only up and down, in the column where it began to."""

    def __init__(self, airspace: Airspace, roster: Roster) -> None:
        safety = airspace.safety
        self._floor = airspace.fence()[2, 0]
        errors = (safety.position_error or 0.0) + (safety.tracking_error or 0.0)
        self._width = 2 * (roster.drones["radius"] + errors)
        self._columns = np.full(len(roster.drones), np.nan, complex)
        self._strayed = np.zeros(len(roster.drones), bool)

    def step(self, time: float, states: Array, present: Array) -> Array:
        """An EVENT record for each drone that has just left its column."""
        below, places = (states["z"] < self._floor) & (present != 0), states["x"] + 1j * states["y"]
        columns = np.where(np.isnan(self._columns), places, self._columns)
        self._columns = np.where(below, columns, np.nan)
        newly = (np.abs(places - self._columns) > self._width) & ~self._strayed
        self._strayed = below & (self._strayed | newly)
        events = np.zeros(np.count_nonzero(newly), EVENT)
        events["time"], events["what"] = time, EventType.FENCE
        events["a"], events["b"] = np.flatnonzero(newly), -1
        return events

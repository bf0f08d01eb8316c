"""Turns one drone's newest messages from its neighbors into the `Traffic` that a pilot takes."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.fleet import Description
from swarm.messages.motion import Motion
from swarm.messages.neighbors import Neighbor
from swarm.pilot.quantize import quantize
from swarm.pilot.tracker import derate
from swarm.pilot.traffic import Traffic, has_gone
from swarm.world.records import REPORT, Record
from swarm.world.roster import INSTANT, Roster, rank
from swarm.world.settings import Settings

OVERHEAD = 2.0  # layer heights; an aircraft from outside the fleet keeps its z above this


class TrafficTable:
    """`own` is the drone's REPORT. With a `layer`, every neighbor is taken to be at that height."""

    def __init__(
        self, roster: Roster, own: Record, settings: Settings, layer: float | None = None
    ) -> None:
        self.names: list[str] = []
        """The drone of each row of the last `view`."""
        self.gone: list[str] = []
        """Those left out of it, because they fell silent by landing or by leaving radio range."""
        self.silent: set[str] = set()
        """Those that fell silent otherwise, and are kept as hazards."""
        self._own, self._settings, self._layer = own, settings, layer
        self._order = {name: index for index, name in enumerate(roster.names)}
        drones = roster.drones
        self._worst = (  # what a drone does not say of itself is taken to be the fleet's worst
            float(drones["radius"].max()),
            float(own["margin"] * drones["radius"].max() / own["radius"]),
            float(drones["max_speed"].max()),
            float(derate(drones, settings)[1].min()),
        )

    def view(self, neighbors: Mapping[str, Neighbor], echo: float, now: float) -> Traffic:
        """The neighbors, in an order that does not depend on the order in which they were heard."""
        names = sorted(neighbors, key=lambda name: (self._order.get(name, math.inf), name))
        reports = np.array([self._report(name, *neighbors[name]) for name in names], REPORT)
        quantize(reports)
        rows = np.flatnonzero(now - reports["stamp"] > self._settings.silence).tolist()
        newly = (row for row in rows if names[row] not in self.silent)
        gone = [row for row in newly if has_gone(reports[row], self._own, self._settings)]
        self.gone = [names[row] for row in gone]
        self.silent = {names[row] for row in rows if row not in gone}
        self.names = [name for name in names if name not in self.gone]
        reports = np.delete(reports, gone) if gone else reports
        count = len(reports)
        return Traffic(reports, np.array([0, count]), np.arange(count), np.array([echo]))

    def _report(self, name: str, motion: Motion, description: Description | None) -> tuple:
        x, y, z, yaw, vx, vy, vz = motion.pose
        if self._layer is not None and (name in self._order or z < OVERHEAD * self._layer):
            z, vz = self._layer, 0.0
        traits = _traits((description or Description(name))[:9], self._worst)
        return (motion.stamp / SECOND, x, y, z, yaw, vx, vy, vz, *traits)


@lru_cache(maxsize=1024)
def _traits(described: tuple, worst: tuple[float, ...]) -> tuple:
    """The fields of a REPORT from `radius` on, given those of a `Description` up to `formation`."""
    name, *given, phase, formation = described
    radius, margin, speed, accel, *aim = (
        default if value is None else value
        for value, default in zip(given, (*worst, 0.0, 0.0), strict=True)
    )
    return radius, margin, speed, min(accel, INSTANT), *aim, phase.value, rank(name), formation

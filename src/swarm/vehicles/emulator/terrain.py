"""The ground that emulated aircraft stand on and land on."""

import math
from collections.abc import Sequence

from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector
from swarm.world.missions.plan import Land


class Terrain:
    """A smooth surface through some points, tilted by `slope` (m per m east and north)."""

    def __init__(self, points: Sequence[Vector], slope: tuple[float, float] = (0.0, 0.0)) -> None:
        self._points, self._slope = list(points), slope
        self._level = len({z for _, _, z in points}) == 1

    @classmethod
    def of(cls, fleet: Fleet, slope: tuple[float, float] | None = None) -> "Terrain":
        """Through the pads and the missions' landings; with a slope, a plane through the pads."""
        pads = [(each.pad[0], each.pad[1], each.pad_height) for each in fleet.drones if each.pad]
        if slope:
            x, y, z = (math.fsum(axis) / len(pads) for axis in zip(*pads, strict=True))
            return cls([(x, y, z)], slope)
        sites = [
            (point.x, point.y, point.item.ground)
            for each in fleet.drones
            if each.pad and each.plan
            for point in each.plan.path((*each.pad[:2], each.pad_height))
            if isinstance(point.item, Land)
        ]
        return cls(list(dict.fromkeys([*pads, *sites])))

    def height(self, x: float, y: float) -> float:
        """The z of the ground. Between points, each counts by a power of its inverse distance."""
        east, north, up = self._points[0]
        if self._level:
            return up + self._slope[0] * (x - east) + self._slope[1] * (y - north)
        weights = [((x - px) ** 2 + (y - py) ** 2 + 1e-6) ** -1.5 for px, py, _ in self._points]
        return sum(w * point[2] for w, point in zip(weights, self._points, strict=True)) / sum(
            weights
        )

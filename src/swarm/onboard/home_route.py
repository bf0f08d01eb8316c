"""Keeps track of how much longer than the straight line a drone's route home is."""

from dataclasses import dataclass

import numpy as np

from swarm.mapping.distance_field import DistanceField
from swarm.planning.route import RouteStatus
from swarm.planning.router import Router
from swarm.world.kinematics import Vector
from swarm.world.records import REPORT, Array, Phase, Record
from swarm.world.roster import Roster
from swarm.world.settings import Settings

PERIOD = 2.0  # s between searches


@dataclass
class HomeRouteState:
    """What a `HomeRoute` remembers."""

    detour: float = 0.0
    """s that the map added to the way home, by the last search that found one."""
    searched: int = -1
    """The period of the steady clock in which the last search began."""


class HomeRoute:
    """Searches with a router of its own, a slice on each tick. `roster` is of its one drone."""

    def __init__(self, roster: Roster) -> None:
        self.state, self._roster = HomeRouteState(), roster
        self._own = np.zeros(1, REPORT)
        self._router: Router | None = None

    def plan(
        self, now: float, own: Record, home: Vector, field: DistanceField, settings: Settings
    ) -> None:
        """Work on the route from the REPORT `own` to a place over its home."""
        if field.empty:
            self.state.detour = 0.0
        elif not self._router and self.state.searched != (period := int(now // PERIOD)):
            self.state.searched, self._own[0], self._own["phase"] = period, own, Phase.CRUISE
            self._router = Router(self._own, self._roster, settings)
            self._router.set_fields(field, None)
            self._router.set_goal(0, home)
            self._router.follow()
        if router := self._router:
            router.plan()
            if (status := router.routes["status"][0]) == RouteStatus.FOUND:
                self.state.detour = _detour(self._own[0], router.routes[0], router.corners[0], home)
            self._router = router if status == RouteStatus.SEARCHING else None


def _detour(own: Record, route: Record, corners: Array, home: Vector) -> float:
    start = own[["x", "y", "z"]].item()
    routed = _seconds(np.vstack([start, corners[: route["corners"]]]), own)
    routed += route["rest"] / own["max_speed"]
    return max(float(routed - _seconds(np.array([start, home]), own)), 0.0)


def _seconds(path: Array, own: Record) -> float:
    legs = np.diff(path, axis=0)
    by_speed = np.linalg.norm(legs, axis=1) / own["max_speed"]
    return float(np.maximum(by_speed, np.abs(legs[:, 2]) / own["max_climb"]).sum())

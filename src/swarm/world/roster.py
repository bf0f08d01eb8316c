"""The drones of a flight as arrays: what a scenario and a seed come to."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from swarm.world.placement import scatter, waypoint_rows
from swarm.world.records import DRONE, STATE, Array, Phase, snapshot
from swarm.world.scenario import Scenario
from swarm.world.schema import VehicleLimits

INSTANT = 1e5  # m/s²; stands for an unlimited acceleration


@dataclass(frozen=True, eq=False)
class Roster:
    """The drones of one world, or of a batch of independent worlds."""

    names: list[str]
    drones: Array
    """DRONE records."""
    waypoints: dict[int, Array]
    """Rows of (x, y, z), for those drones that have any. A z of NaN is any height."""

    @classmethod
    def of(cls, names: Sequence[str], vehicles: Sequence[VehicleLimits]) -> "Roster":
        """One world of drones whose starts and goals are not known (NaN)."""
        drones = np.zeros(len(names), DRONE)
        for field in VehicleLimits.model_fields.keys() - {"max_climb"}:
            drones[field] = [getattr(vehicle, field) for vehicle in vehicles]
        drones["max_climb"] = [vehicle.climb for vehicle in vehicles]
        drones["max_accel"] = np.minimum(drones["max_accel"], INSTANT)
        drones["rank"] = [rank(name) for name in names]
        for axis in "xyz":
            drones[f"start_{axis}"] = drones[f"goal_{axis}"] = np.nan
        return cls(list(names), drones, {})

    @classmethod
    def draw(cls, scenario: Scenario, seed: int) -> "Roster":
        """The world that `seed` makes of `scenario`."""
        return next(cls.draws([scenario], [seed]))

    @classmethod
    def draws(cls, scenarios: Sequence[Scenario], seeds: Sequence[int]) -> Iterator["Roster"]:
        """A world for each scenario and seed. One that comes again is not read again."""
        last = None
        for scenario, seed in zip(scenarios, seeds, strict=True):
            if scenario is not last:
                last, plain, spots = scenario, cls._unplaced(scenario), scenario.spots()
            drones, rng = snapshot(plain.drones), np.random.default_rng(seed)
            place = (scenario.obstacles, scenario.bounds, rng)
            for key, points in (("start", spots.starts), ("goal", spots.goals)):
                moved = scatter(points, spots.radii, getattr(scenario.randomize, key), *place)
                if key == "goal":  # a follower ends in its slot
                    moved[len(scenario.drones) :] = points[len(scenario.drones) :]
                for axis, values in zip("xyz", moved.T, strict=True):
                    drones[f"{key}_{axis}"] = values
            yield cls(plain.names, drones, plain.waypoints)

    @classmethod
    def _unplaced(cls, scenario: Scenario) -> "Roster":
        roster = cls.of(scenario.names, scenario.vehicles())
        roster.drones["formation"][len(scenario.drones) :] = 1
        for index, drone in enumerate(scenario.drones):
            roster.drones["scripted"][index] = drone.intruder
            if drone.waypoints:
                roster.waypoints[index] = waypoint_rows(drone.waypoints)
        return roster

    @classmethod
    def batch(cls, worlds: Sequence["Roster"]) -> "Roster":
        """Several worlds side by side."""
        sizes = [len(world.names) for world in worlds]
        drones = np.concatenate([world.drones for world in worlds], dtype=DRONE)
        drones["world"] = np.repeat(np.arange(len(worlds)), sizes)
        waypoints = {
            int(first) + index: points
            for world, first in zip(worlds, np.cumsum([0, *sizes]), strict=False)
            for index, points in world.waypoints.items()
        }
        return cls([name for world in worlds for name in world.names], drones, waypoints)

    def only(self, index: int) -> "Roster":
        """One drone, as its own pilot knows it."""
        waypoints = {0: self.waypoints[index]} if index in self.waypoints else {}
        return Roster([self.names[index]], self.drones[[index]], waypoints)

    def world_starts(self) -> Array:
        """The first row of each world, then the number of rows."""
        worlds = self.drones["world"]
        return np.append(np.flatnonzero(np.diff(worlds, prepend=-1)), len(worlds))

    def initial_states(self) -> Array:
        """Every drone at rest on its start, facing its goal."""
        drones, states = self.drones, np.zeros(len(self.drones), STATE)
        for axis in "xyz":
            states[axis] = drones[f"start_{axis}"]
        states["yaw"] = np.arctan2(drones["goal_y"] - states["y"], drones["goal_x"] - states["x"])
        states["phase"] = np.where(drones["scripted"], Phase.UNYIELDING, Phase.CRUISE)
        return states


def rank(name: str) -> int:
    """A drone's priority in a stand-off, which every other drone can work out from its name."""
    return zlib.crc32(name.encode())

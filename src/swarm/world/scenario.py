"""The scenario file: an airspace, and the drones that fly in it."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from swarm import documents, shipped
from swarm.documents import Document, PlacedError
from swarm.world.placement import Spots, check_placement
from swarm.world.records import Array
from swarm.world.schema import (
    Bounds,
    Coordinate,
    Drone,
    Extent,
    Faults,
    Length,
    Link,
    Obstacle,
    Randomize,
    Region,
    Safety,
    Vehicle,
)

MAX_DRONES = 100_000
MAX_OBSTACLES = 100_000


class Airspace(Document):
    """The place and its rules: all that a pilot or a monitor needs besides the drones."""

    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    vehicle: Vehicle = Vehicle()
    bounds: Bounds | None = None
    obstacles: tuple[Obstacle, ...] = Field((), max_length=MAX_OBSTACLES)
    link: Link = Link()
    faults: Faults = Faults()
    safety: Safety = Safety()
    region: Region = Region()
    altitude: Coordinate = 10.0
    """m; the layer, for positions given as [x, y]."""
    layer_height: Length = 5.0
    """m; further apart than this vertically, the rules do not apply."""
    traffic_side: Literal["right", "left"] = "right"
    goal_tolerance: Length = 3.0
    """m"""
    on_arrival: Literal["hover", "land"] = "hover"
    terminal_zone: Extent = 0.0
    """m; the radius round a shared goal where the rules are waived."""
    time_limit: float = Field(120.0, gt=0, le=86_400)
    """s"""

    @property
    def side(self) -> float:
        """1 for keep-right traffic, and -1 for its mirror image."""
        return 1.0 if self.traffic_side == "right" else -1.0

    def fence(self) -> Array:
        """The bounds as rows of (low, high) for x, y and z; infinite where there are none."""
        return np.array(self.bounds.spans() if self.bounds else [(-np.inf, np.inf)] * 3, float)

    @model_validator(mode="after")
    def _no_dead_zone(self) -> "Airspace":
        if 0 < self.terminal_zone <= self.goal_tolerance:
            cause = f"must exceed goal_tolerance ({self.goal_tolerance:g} m), or no drone enters it"
            raise PlacedError(["terminal_zone"], cause)
        return self


class Scenario(Airspace):
    """One flight, or a family of them where `randomize` is set."""

    randomize: Randomize = Randomize()
    seed: int = Field(0, ge=0, le=2**62)
    """The seed of a single flight, unless the command gives one."""
    drones: tuple[Drone, ...] = Field(min_length=1, max_length=MAX_DRONES)

    @property
    def names(self) -> list[str]:
        """The drones' names, in the order of every array."""
        return [drone.name for drone in self.drones]

    def vehicles(self) -> list[Vehicle]:
        """Each drone's limits."""
        return [self.vehicle.overridden(drone.vehicle) for drone in self.drones]

    def spots(self) -> Spots:
        """The starts and goals as the file gives them."""
        return Spots.of(self.drones, self.vehicles(), self.altitude)

    @model_validator(mode="after")
    def _flyable(self) -> "Scenario":
        first: dict[str, int] = {}
        for index, name in enumerate(self.names):
            if first.setdefault(name, index) != index:
                cause = f"duplicate name: '{name}' is already drones[{first[name]}]"
                raise PlacedError(["drones", index, "name"], cause)
        for index, blackout in enumerate(self.link.blackouts):
            if blackout.drone not in first:
                cause = f"no drone is named '{blackout.drone}'"
                raise PlacedError(["link", "blackouts", index, "drone"], cause)
        check_placement(self.drones, self.spots(), self.obstacles, self.bounds)
        return self


def load_scenario(name: str | Path) -> Scenario:
    """Read the scenario at a path, or the shipped one of that name."""
    return documents.load(shipped.locate("scenarios", name), Scenario)

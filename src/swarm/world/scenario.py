"""The scenario file: an airspace, and the drones that fly in it."""

from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from pydantic import Field, model_validator

from swarm.common import documents, shipped
from swarm.common.documents import Document, PlacedError
from swarm.common.errors import InputError
from swarm.world.fence import Obstacles
from swarm.world.formation import LEADER, Formation
from swarm.world.passage import check_formation
from swarm.world.placement import MAX_NEAR_PAIRS, MAX_PILED_PAIRS, Spots, check_placement, crowding
from swarm.world.records import Array
from swarm.world.schema import (
    Bounds,
    Coordinate,
    Drone,
    Extent,
    Faults,
    Length,
    Link,
    Randomize,
    Region,
    Safety,
    VehicleLimits,
)

MAX_DRONES = 100_000
MAX_OBSTACLES = 100_000

A = TypeVar("A", bound="Airspace")


class Airspace(Document):
    """The place and its rules: all that a pilot or a monitor needs besides the drones."""

    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    vehicle: VehicleLimits = VehicleLimits()
    bounds: Bounds | None = None
    """The fence; without one, there is none."""
    ceiling: Coordinate | None = None
    """m; the highest that a drone may fly, where `bounds.z` does not say."""
    open_floor: bool = False
    """True lets drones go through the floor to take off and land, as a fleet's do."""
    obstacles: Obstacles = Field((), max_length=MAX_OBSTACLES, validate_default=True)
    """Cylinders and prisms."""
    link: Link = Link()
    faults: Faults = Faults()
    safety: Safety = Safety()
    region: Region = Region()
    altitude: Coordinate = 10.0
    """m; the layer, for positions given as [x, y]."""
    layer_height: Length = 5.0
    """m; further apart than this vertically, the rules do not apply."""
    traffic_side: Literal["right", "left"] = "right"
    """The side that traffic keeps to; left mirrors every rule."""
    goal_tolerance: Length = 3.0
    """m; this near its goal, a drone has arrived."""
    on_arrival: Literal["hover", "land"] = "hover"
    """hover stays as traffic; land stops, then leaves the airspace."""
    terminal_zone: Extent = 0.0
    """m; the radius round a shared goal where the rules are waived."""
    time_limit: float = Field(120.0, gt=0, le=86_400)
    """s; after this, a drone that is still under way has failed."""

    @property
    def side(self) -> float:
        """1 for keep-right traffic, and -1 for its mirror image."""
        return 1.0 if self.traffic_side == "right" else -1.0

    @property
    def layered(self) -> bool:
        """Whether drones pass one another sideways only, as they do without `bounds.z`."""
        return not (self.bounds and self.bounds.z)

    def with_filter(self: A, on: bool) -> A:
        """The same with the safety filter on or off."""
        return self.model_copy(update={"safety": self.safety.model_copy(update={"filter": on})})

    def fence(self) -> Array:
        """The bounds as rows of (low, high) for x, y and z; infinite where there are none."""
        fence = np.array(self.bounds.spans() if self.bounds else [(-np.inf, np.inf)] * 3, float)
        if self.layered and self.ceiling is not None:
            fence[2, 1] = self.ceiling
        return fence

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
    drones: tuple[Drone, ...] = Field((), max_length=MAX_DRONES)
    """Those that fly free."""
    formation: Formation | None = None
    """Beside `drones`, or in their place."""
    _vehicle_model: str | None = None

    @property
    def vehicle_model(self) -> str | None:
        """The plug-in that moves its simulated vehicles. No file or bag can name one."""
        return self._vehicle_model

    def with_vehicle_model(self, name: str | None) -> "Scenario":
        """The same flight with this plug-in, or with the built-in model."""
        if name == self._vehicle_model:
            return self
        changed = self.model_copy()
        changed._vehicle_model = name
        return changed

    @property
    def names(self) -> list[str]:
        """The drones' names, in the order of every array: free drones, then followers."""
        followers = self.formation.followers if self.formation else []
        return [drone.name for drone in self.drones] + followers

    def vehicles(self) -> list[VehicleLimits]:
        """Each drone's limits."""
        vehicles = [self.vehicle.overridden(drone.vehicle) for drone in self.drones]
        if self.formation:
            vehicles += [self.vehicle.overridden(self.formation.vehicle)] * self.formation.size
        return vehicles

    def spots(self) -> Spots:
        """The starts and goals as the file gives them."""
        vehicles = self.vehicles()
        free = Spots.of(self.drones, vehicles[: len(self.drones)], self.altitude)
        if not self.formation:
            return free
        slots = self.formation.spots(vehicles[-1].radius, self.altitude)
        return Spots(*map(np.concatenate, zip(free, slots, strict=True))) if self.drones else slots

    @model_validator(mode="after")
    def _flyable(self) -> "Scenario":
        if not (self.drones or self.formation):
            raise PlacedError(["drones"], "give at least one drone, or a formation")
        taken = {LEADER, *self.formation.followers} if self.formation else set()
        first: dict[str, int] = {}
        for index, name in enumerate(drone.name for drone in self.drones):
            if name in taken:
                raise PlacedError(["drones", index, "name"], f"the formation has a '{name}'")
            if first.setdefault(name, index) != index:
                cause = f"duplicate name: '{name}' is already drones[{first[name]}]"
                raise PlacedError(["drones", index, "name"], cause)
        for index, blackout in enumerate(self.link.blackouts):
            if blackout.drone not in first and blackout.drone not in taken:
                cause = f"no drone is named '{blackout.drone}'"
                raise PlacedError(["link", "blackouts", index, "drone"], cause)
        spots, ground = self.spots(), (self.obstacles, self.bounds)
        if self.safety.filter and (self.link.range or np.inf) <= 2.1 * spots.radii.max():
            cause = f"too short to hear '{self.names[spots.radii.argmax()]}' before touching it"
            raise PlacedError(["link", "range"], cause)
        if self.drones:
            free = Spots(*(rows[: len(self.drones)] for rows in spots))
            self._check_crowding(free)
            check_placement(self.drones, free, *ground)
        if self.formation:
            self.formation.check_gaps(float(spots.radii[-1]))
            check_formation(self.formation, self.names, spots, self.altitude, *ground)
        return self

    def _check_crowding(self, spots: Spots) -> None:
        """Time and memory go with the pairs that are near each other, which could be all."""
        if len(self.drones) ** 2 <= 2 * MAX_PILED_PAIRS:
            return
        usual = self.vehicle.overridden(self.drones[len(self.drones) // 2].vehicle)
        silence = self.safety.given().get("silence") or self.link.delay + self.link.jitter
        seconds = usual.max_speed / (2 * usual.max_accel) + 2 * silence
        side = 6 * usual.radius + usual.max_speed * seconds
        if (pairs := crowding(spots.starts[:, :2], side)) > MAX_NEAR_PAIRS:
            cause = f"{pairs:,} pairs start within stopping distance ({side:,.0f} m) of each other"
            raise PlacedError(["drones"], f"{cause}; the limit is {MAX_NEAR_PAIRS:,}")
        if self.randomize.goal and crowding(spots.goals, 2 * usual.radius) > MAX_PILED_PAIRS:
            cause = f"more than {MAX_PILED_PAIRS:,} pairs share a goal, too many to move apart"
            raise PlacedError(["randomize", "goal"], cause)


def load_scenario(name: str | Path) -> Scenario:
    """Read the scenario at a path, or the shipped one of that name."""
    path = shipped.locate("scenarios", name)
    try:
        scenario = documents.load(path, Scenario)
    except InputError as error:
        if "unknown key" in str(error) and "drones.autopilot" in documents.top_keys(path):
            raise InputError(f"{path}: this is a fleet file, which swarm rehearse flies") from None
        raise
    if (formation := scenario.formation) and formation.model:  # it is relative to the file
        formation = formation.model_copy(
            update={"model": (path.parent / formation.model).resolve()}
        )
        return scenario.model_copy(update={"formation": formation})
    return scenario

"""The fleet file: one description of real aircraft and their airspace, the same on every one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import numpy as np
import shapely
from pydantic import AfterValidator, Field, model_validator

from swarm.common import documents, shipped
from swarm.common.documents import Document, PlacedError
from swarm.common.errors import InputError
from swarm.world.equipment import RadioSettings
from swarm.world.fence import Obstacles, area_of, with_fence
from swarm.world.fleet_aircraft import Aircraft, Limits
from swarm.world.fleet_sections import Battery, FleetSafety, Recording
from swarm.world.geozones import Terrain, beyond_escape, first_unheeded, place_zones
from swarm.world.missions.checks import first_unflyable
from swarm.world.missions.files import has_geofence, read_mission
from swarm.world.missions.plan import MissionPlan
from swarm.world.obstacles import shapes
from swarm.world.origin import Origin
from swarm.world.other_aircraft import OtherAircraft
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import (
    AIRCRAFT,
    Bounds,
    Length,
    VehicleLimits,
)

MAX_AIRCRAFT = 250
CEILING, HEADROOM = 120.0, 10.0  # m; the default ceiling, which is at least so far over the layer
RESERVED = ("all", "fleet", "ground")  # these address the whole fleet, or its ground station


class Fleet(Document):
    """Real aircraft and their airspace. Lengths are in the shared frame."""

    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    origin: Origin | None = None
    """Without one, the shared frame is that of the motion capture."""
    bounds: Bounds
    altitude: Length = 10.0
    """m; the layer."""
    climb_speed: float = Field(1.0, ge=0.1, le=5)
    """m/s; of take-offs and landings and, unless the vehicle has a `max_climb`, of all climbs."""
    obstacles: Obstacles = Field((), max_length=10_000, validate_default=True)
    """No-fly zones in metres. Those of `no_fly` add to them."""
    no_fly: tuple[Path, ...] = Field((), max_length=100)
    """GeoJSON, ED-318 or ED-269 files, or QGroundControl plans, relative to this one."""
    authorized: tuple[str, ...] = Field((), max_length=1000)
    """The identifiers or names of the zones of those files that the fleet may fly in."""
    traffic_side: Literal["right", "left"] = "right"
    """The side that traffic keeps to; left mirrors every rule."""
    goal_tolerance: Length = 1.5
    """m; this near its goal, a drone has arrived."""
    vehicle: Annotated[Limits, AfterValidator(AIRCRAFT.overridden)] = AIRCRAFT
    """A limit that is left out is that of this default."""
    safety: FleetSafety = FleetSafety()
    radio: RadioSettings | None = None
    """Without one, nothing leaves this computer."""
    battery: Battery = Battery()
    other_aircraft: OtherAircraft = OtherAircraft()
    recording: Recording = Recording()
    model: Path | None = None
    """A shipped policy's name, or an ONNX file relative to this one, in place of the default."""
    drones: tuple[Aircraft, ...] = Field(min_length=1, max_length=MAX_AIRCRAFT)
    """Every aircraft of the fleet."""

    @property
    def names(self) -> list[str]:
        """The drones' names, in the file's order."""
        return [drone.name for drone in self.drones]

    def aircraft(self, name: str) -> Aircraft:
        """The drone of that name."""
        if name not in self.names:
            raise InputError(f"the fleet has no drone '{name}'; it has {', '.join(self.names)}")
        return self.drones[self.names.index(name)]

    def limits(self, name: str) -> VehicleLimits:
        """One drone's limits."""
        return self._climbing(self.vehicle.overridden(self.aircraft(name).vehicle))

    def heights(self, name: str) -> tuple[float, float]:
        """The lowest and the highest z that a drone may be sent to."""
        skim = self.limits(name).radius + self.safety.tracking_error
        lowest = min(self.aircraft(name).pad_height + skim, self.altitude)
        return self.bounds.z or (lowest, self._ceiling())

    def reach(self, name: str) -> float:
        """How far, in m, a drone's rim may be from the place that it broadcasts."""
        return self.limits(name).radius + self.safety.position_error + self.safety.tracking_error

    def headroom(self, name: str) -> float:
        """How near, in m, to a top or an underside a drone can still reach a waypoint."""
        error = self.safety.for_filter(indoors=not self.origin).height_error or 0.0
        return max(error + self.reach(name) - self.goal_tolerance / 2, 0.0)

    def fence_inset(self, margin: float) -> float:
        """How far inside the fence, in m, a place must be for a drone with that margin to stay."""
        return max(2 * margin - 0.9 * self.goal_tolerance, 0.0)

    def separation(self, names: Sequence[str]) -> float:
        """The least distance, in m, that the filter keeps between the largest two of these."""
        return 2 * max(self.reach(name) for name in names)

    def read_mission(self, name: str, path: Path) -> MissionPlan:
        """What a mission's file means to one drone. Its geofence must bind the fleet already."""
        drone = self.aircraft(name)
        plan = read_mission(path, drone.autopilot, self.origin, drone.pad_height)
        if not (self.origin and has_geofence(path)):
            return plan
        if part := first_unheeded(path, self.origin, self.bounds, self.obstacles):
            raise InputError(
                f"{path}: {part}: the fleet does not keep to it, and an upload changes no fence; "
                "list this plan under no_fly in the fleet file, or remove its geofence"
            )
        return plan

    def check_mission(self, name: str, plan: MissionPlan) -> None:
        """Raise `InputError` if a drone cannot fly a mission in this airspace."""
        drone = self.aircraft(name)
        if plan.autopilot not in (None, drone.autopilot) or plan.origin not in (
            None,
            str(self.origin),
        ):
            raise InputError(
                f"{plan.name} was read for another firmware or origin; use one fleet file"
            )
        floor = self.heights(name)[0]
        if not self.bounds.z:  # the mission may know of lower ground than the pad's
            floor += min((drone.pad_height, *plan.grounds)) - drone.pad_height
        forbidden = partial(self.first_forbidden, headroom=self.headroom(name))
        if cause := first_unflyable(plan, drone.pad, self.altitude, floor, forbidden):
            raise InputError(f"{plan.name}: {cause}")

    def roster(self) -> Roster:
        """The drones, with no starts or goals."""
        return Roster.of(self.names, [self.limits(name) for name in self.names])

    def broadcast_topic(self, name: str) -> str:
        """Where a drone publishes its state: to its relay, if it has one."""
        return f"/{name}/broadcast" if self.radio else "/traffic"

    def conventions(self) -> dict[str, str]:
        """What every drone must agree on, as it is stated on /fleet."""
        return {"origin": str(self.origin or "motion capture"), "traffic_side": self.traffic_side}

    def airspace(self) -> Airspace:
        """The place and its rules, as a pilot or a monitor takes them."""
        return Airspace(
            vehicle=self._climbing(self.vehicle),
            ceiling=self._ceiling(),
            open_floor=True,
            bounds=self.bounds,
            obstacles=self.obstacles,
            safety=self.safety.for_filter(indoors=not self.origin),
            altitude=self.altitude,
            traffic_side=self.traffic_side,
            goal_tolerance=self.goal_tolerance,
            time_limit=86_400,
        )

    def first_forbidden(self, points: Array, headroom: float = 0.0) -> tuple[int, str] | None:
        """The first row of (x, y, z) that is in a zone or outside the fence, and which it is.

        The floor is not checked, since it binds no pad, take-off or landing. So many m of
        `headroom` must be free over and under each zone.
        """
        ceiling = self.airspace().fence()[2, 1]
        outside = ~shapely.intersects_xy(area_of(self.bounds), points[:, :2])
        hit = np.full(len(points), -1)
        if self.obstacles:
            hit = shapes(self.obstacles).touched(points, np.zeros(len(points)), headroom)
        for row in np.flatnonzero(outside | (hit >= 0) | (points[:, 2] > ceiling))[:1].tolist():
            if outside[row]:
                return row, "lies outside the bounds of the fence"
            if hit[row] < 0:
                return row, f"lies above the fence's ceiling of {ceiling:g} m"
            zone = self.obstacles[hit[row]]
            label = f"{'' if zone.name else 'the no-fly zone '}{zone.label(hit[row])}"
            near = headroom and not self.first_forbidden(points[row : row + 1])
            return (
                row,
                f"needs {headroom:.1f} m over or under {label}" if near else f"lies in {label}",
            )
        return None

    def _ceiling(self) -> float:
        return max(CEILING, self.altitude + HEADROOM)

    def _climbing(self, vehicle: VehicleLimits) -> VehicleLimits:
        return vehicle.model_copy(update={"max_climb": vehicle.max_climb or self.climb_speed})

    @model_validator(mode="after")
    def _flyable(self) -> "Fleet":
        shapes(self.obstacles)
        floor, ceiling = self.bounds.spans()[2]
        if not floor < self.altitude < ceiling:
            raise PlacedError(["altitude"], f"the layer lies outside bounds.z ({self.altitude:g})")
        if self.no_fly and not self.origin:
            raise PlacedError(["no_fly"], "these files need an origin; give obstacles in metres")
        for index, drone in enumerate(self.drones):
            if problem := self._problem(drone, self.drones[:index]):
                raise PlacedError(["drones", index, problem[0]], problem[1])
        return self

    def _problem(self, drone: Aircraft, earlier: tuple[Aircraft, ...]) -> tuple[str, str] | None:
        if drone.name in RESERVED:
            return "name", f"'{drone.name}' is reserved; choose another"
        if drone.name in (other.name for other in earlier):
            return "name", f"duplicate name: '{drone.name}'"
        if self.origin and drone.pose:
            return "pose", "motion capture has its own frame; remove either this or origin"
        if not self.origin and not drone.pose:
            return "pose", "give the fleet an origin, or each drone a motion-capture pose topic"
        if drone.pose and drone.pose in (other.pose for other in earlier):
            return "pose", "another drone has the same topic"
        if drone.sensor and drone.sensor.range < (least := 2 * self.reach(drone.name)):
            return "sensor", f"its range must be at least {least:g} m, or it sees no room to move"

        if drone.pad_height and self.origin and self.origin.datum == "takeoff":
            return "pad", "z is measured from each pad; give the origin an altitude and a datum"
        if drone.pad_height >= self.altitude:
            return "pad", "must lie below the layer"
        if drone.pad and not shapely.contains_xy(area_of(self.bounds), *drone.pad[:2]):
            return "pad", "lies outside the bounds of the fence"
        return None


def _with_zones(fleet: Fleet, files: list[Path], path: Path) -> Fleet:
    """The fleet with the zones of these files among its obstacles, and inside their fences."""
    assert fleet.origin
    heights = [drone.pad_height for drone in fleet.drones]
    terrain = Terrain(fleet.origin, min(heights), max(heights))
    zones, bounds = place_zones(files, terrain, fleet.bounds, fleet.authorized)
    zones += beyond_escape(zones, bounds, fleet.airspace().fence()[2, 1])
    obstacles = with_fence((*fleet.obstacles, *zones), bounds)
    documents.validate({"obstacles": obstacles}, Airspace, str(path))  # their number, in all
    return fleet.model_copy(update={"bounds": bounds, "obstacles": obstacles, "no_fly": ()})


def _check_pads(fleet: Fleet, path: Path) -> None:
    """Refuse a pad from which a drone cannot climb to the layer."""
    padded = [(index, drone) for index, drone in enumerate(fleet.drones) if drone.pad]
    shares = np.linspace(0.001, 1, 32)
    columns = [
        (*(drone.pad or ())[:2], drone.pad_height + share * (fleet.altitude - drone.pad_height))
        for _, drone in padded
        for share in shares
    ]
    if columns and (found := fleet.first_forbidden(np.array(columns))):
        (which, step), cause = divmod(found[0], len(shares)), found[1]
        index, drone = padded[which]
        what = f"the climb from the pad of '{drone.name}'" if step else f"the pad of '{drone.name}'"
        raise documents.blame(path, PlacedError(["drones", index, "pad"], f"{what} {cause}"))


def _check_missions(fleet: Fleet, path: Path) -> None:
    for index, drone in enumerate(fleet.drones):
        try:
            if plan := drone.plan:
                fleet.check_mission(drone.name, plan)
        except InputError as error:
            raise documents.blame(
                path, PlacedError(["drones", index, "mission"], str(error))
            ) from None


def _checked(fleet: Fleet, zones: list[Path], path: Path) -> Fleet:
    """The fleet among the zones of these files, if its pads and its missions fit there."""
    fleet = _with_zones(fleet, zones, path) if zones else fleet
    _check_pads(fleet, path)
    _check_missions(fleet, path)
    return fleet


def _portable(file: Path) -> Path:
    """A path in a fleet file may have been typed on Windows."""
    return Path(PureWindowsPath(file).as_posix()).expanduser()


def load_fleet(name: str | Path) -> Fleet:
    """Read the fleet file at a path, or the shipped one of that name, with its zones and plans."""
    path = shipped.locate("fleets", name)
    if path.suffix.lower() in (".plan", ".waypoints"):
        raise InputError(f"{name}: give it to a drone as its mission, and name that fleet file")
    try:
        fleet = documents.load(path, Fleet)
    except InputError:
        keys = documents.top_keys(path)
        if "drones.goal" in keys and "drones.autopilot" not in keys:
            raise InputError(f"{path}: this is a scenario, which swarm sim flies") from None
        raise

    folder = path.resolve().parent

    def beside(file: Path) -> Path:
        return folder / _portable(file)

    def with_mission(drone: Aircraft) -> Aircraft:
        file, plan = drone.mission, drone.plan
        if isinstance(file, Path):
            plan = read_mission(beside(file), drone.autopilot, fleet.origin, drone.pad_height)
        return drone.model_copy(update={"mission": plan}) if plan else drone

    zones = [beside(file) for file in fleet.no_fly]
    missions = [beside(drone.mission) for drone in fleet.drones if isinstance(drone.mission, Path)]
    fleet = fleet.model_copy(update={"drones": tuple(map(with_mission, fleet.drones))})
    fenced = [file for file in dict.fromkeys(missions) if file not in zones and has_geofence(file)]
    try:
        fleet = _checked(fleet, zones + fenced, path)
    except InputError as error:
        if not fenced:
            raise
        _checked(fleet, zones, path)  # raises if no geofence is to blame
        names = ", ".join(file.name for file in fenced)
        raise InputError(f"{error}; every drone keeps to the geofence of {names}") from None
    return fleet.model_copy(
        update={
            "model": fleet.model and shipped.locate_model(_portable(fleet.model), folder),
            "radio": fleet.radio
            and fleet.radio.model_copy(update={"key_file": beside(fleet.radio.key_file)}),
            "recording": fleet.recording.model_copy(
                update={"folder": beside(fleet.recording.folder)}
            ),
        }
    )

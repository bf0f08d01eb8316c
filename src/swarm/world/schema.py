"""The parts of a scenario file."""

import math
import re
from typing import Annotated, Any

import shapely
from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from swarm.common.documents import Document, PlacedError
from swarm.common.words import printable

MAX_COORDINATE = 1e6  # m
MAX_VERTICES = 10_000  # of one polygon
FENCE = "bounds.polygon"  # the name of each obstacle that stands for the outside of that polygon


def _ros_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9]){0,62}", name):
        raise ValueError(
            f"{name[:40]!r} cannot name a ROS namespace: "
            "start with a letter, then use letters, digits and single underscores"
        )
    return name


def _ascending(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise ValueError(f"give the lower end first, not [{span[0]:g}, {span[1]:g}]")
    return span


def _simple(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if len(corners) > 2 and not (outline := shapely.Polygon(corners)).is_valid:
        raise ValueError(f"not a simple polygon: {shapely.is_valid_reason(outline)}")
    return corners


Name = Annotated[str, AfterValidator(_ros_name)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Length = Annotated[float, Field(gt=0, le=MAX_COORDINATE)]
Extent = Annotated[float, Field(ge=0, le=MAX_COORDINATE)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Point = tuple[Coordinate, Coordinate]
Position = Annotated[tuple[Coordinate, ...], Field(min_length=2, max_length=3)]
Outline = Annotated[tuple[Point, ...], AfterValidator(_simple)]
Span = Annotated[tuple[Coordinate, Coordinate], AfterValidator(_ascending)]


class VehicleLimits(Document):
    """A sphere whose velocity moves toward its command within these limits."""

    radius: float = Field(1.5, ge=0.01, le=100)
    """m; of a sphere that holds the drone."""
    max_speed: float = Field(15.0, ge=0.05, le=200)
    """m/s; its top speed."""
    max_accel: float = Field(5.0, ge=0.05, allow_inf_nan=True)
    """m/s², turns included; `.inf` changes velocity at once."""
    max_yaw_rate: float = Field(1.0, gt=0, le=100)
    """rad/s; how fast it turns to face its way."""
    max_climb: float | None = Field(None, ge=0.05, le=200)
    """m/s, up and down; without one, `max_speed`."""
    downwash: float = Field(2.0, ge=1, le=20)
    """Two drones keep this many times their summed radii apart when one is over the other."""

    @property
    def climb(self) -> float:
        """Its greatest vertical speed, in m/s."""
        return min(self.max_climb or math.inf, self.max_speed)

    def overridden(self, other: "VehicleLimits | None") -> "VehicleLimits":
        """This vehicle, with the limits that `other` states in their place."""
        return self.model_copy(update=other.model_dump(exclude_unset=True)) if other else self


AIRCRAFT = VehicleLimits(radius=0.5, max_speed=5.0, max_accel=2.0, max_yaw_rate=1.0)
"""Limits that any multicopter can fly on its autopilot's stock settings."""


class Bounds(Document):
    """The geofence, which each drone's center must stay within."""

    polygon: Outline | None = Field(None, min_length=3, max_length=MAX_VERTICES)
    """The [x, y] corners, in either winding, in place of `x` and `y`. It may be concave."""
    x: Span = Field(None, validate_default=True)
    """[west, east], in m."""
    y: Span = Field(None, validate_default=True)
    """[south, north], in m."""
    z: Span | None = None
    """[floor, ceiling], in m."""

    @field_validator("x", "y", mode="wrap")
    @classmethod
    def _box_of_polygon(
        cls, given: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        if not (corners := info.data.get("polygon")):
            if given is None:
                raise ValueError("field required: give x and y, or a polygon")
            return check(given)
        values = [corner[info.field_name == "y"] for corner in corners]
        span = min(values), max(values)
        if given is not None and check(given) != span:
            raise ValueError("give either x and y, or a polygon")
        return span

    def spans(self) -> tuple[tuple[float, float], ...]:
        """The limits in x, y and z; infinite where there are none."""
        return self.x, self.y, self.z or (-math.inf, math.inf)

    def box_holds(self, x: float, y: float, inset: float) -> bool:
        """Whether a place is so many m inside the limits in x and y."""
        return all(
            low + inset <= at <= high - inset for at, (low, high) in ((x, self.x), (y, self.y))
        )


class Obstacle(Document):
    """An upright cylinder (`center`, `radius`) or prism (`polygon`)."""

    name: str | None = Field(None, min_length=1, max_length=400)
    """What messages call it."""
    center: Point | None = None
    """[x, y] of a cylinder."""
    radius: Length | None = None
    """m; of a cylinder."""
    polygon: tuple[Point, ...] | None = Field(None, min_length=3, max_length=MAX_VERTICES)
    """The [x, y] corners of a prism, in either winding."""
    height: Length | None = None
    """m; the z of its top. Without one, no drone can fly over it."""
    base: Extent = 0.0
    """m; the z of its underside. At 0 it stands on the ground, and no drone can fly under it."""

    @model_validator(mode="after")
    def _one_shape(self) -> "Obstacle":
        given = (self.center is not None, self.radius is not None, self.polygon is not None)
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError("give either center and radius, or polygon")
        if self.base >= self.top:
            raise PlacedError(["base"], f"must lie below height, the z of its top ({self.top:g})")
        return self

    def label(self, index: int) -> str:
        """What to call it, as item `index` of its list."""
        return printable(self.name) if self.name else f"obstacles[{index}]"

    @property
    def top(self) -> float:
        """The height, infinite where none is given."""
        return self.height or math.inf

    @property
    def bottom(self) -> float:
        """The base, or minus infinity where it stands on the ground."""
        return self.base or -math.inf


class Blackout(Document):
    """A time in which one drone's radio neither sends nor receives."""

    drone: Name
    """Its name."""
    start: Seconds
    """s; when the radio goes down."""
    duration: Seconds | None = None
    """s; without one, the radio stays dead."""


class Link(Document):
    """The radio between drones. Each receiver's faults are independent of the others'."""

    delay: float = Field(0.0, ge=0, le=5)
    """s that each message takes."""
    jitter: float = Field(0.0, ge=0, le=5)
    """s; each message is later by a uniform share of this."""
    loss: float = Field(0.0, ge=0, le=1)
    """The fraction of messages lost."""
    range: Length | None = None
    """m beyond which nothing is heard."""
    blackouts: tuple[Blackout, ...] = Field((), max_length=10_000)
    """Times in which a drone's radio is down."""


class Faults(Document):
    """How the simulated vehicles and their position sensors fall short of the ideal."""

    position_noise: Extent = 0.0
    """m; the largest horizontal error that is drawn anew on each tick."""
    position_bias: Extent = 0.0
    """m; the largest horizontal error that drifts slowly."""
    wind: Point = (0.0, 0.0)
    """m/s; the drift that the autopilot leaves uncorrected."""
    gust: Extent = 0.0
    """m/s; the largest further drift, which changes over seconds."""
    lag: float = Field(0.0, ge=0, le=5)
    """s; the time constant of the response to a velocity command."""


def _without_default(schema: dict[str, Any]) -> None:
    for key in SafetyBounds.model_fields:
        del schema["properties"][key]["default"]


class SafetyBounds(Document):
    """What the safety filter assumes of the radio and the vehicle. Defaults suit an aircraft."""

    delay: Seconds = 0.2
    """s; the longest that a message takes."""
    silence: Seconds = 1.0
    """s; the greatest age that the newest message from a working radio reaches."""
    position_error: Extent = 1.0
    """m; how far a drone may be from where it believes it is."""
    height_error: Extent = 3.0
    """m; the same, for its height."""
    tracking_error: Extent = 1.0
    """m; how far a vehicle strays from the motion that was commanded."""
    lag: Seconds = 0.5
    """s; the time constant of the response to a velocity command, which commands make up for."""


class Safety(SafetyBounds, json_schema_extra=_without_default):
    """A scenario's bounds. One that is left out follows from `link` and `faults`."""

    filter: bool = True
    """False flies the pilot's commands unchecked."""
    reaction: Seconds = 0.0
    """s for which a vehicle may fly on before it brakes, once its commands have stopped."""

    @classmethod
    def suiting(cls, vehicle: VehicleLimits) -> "Safety":
        """Bounds for a real multicopter of which nothing is known but its limits."""
        accel = min(vehicle.max_accel, 10.0)  # it leans no further, whatever is claimed
        tracking = 0.1 * max(vehicle.max_speed, accel)
        error = vehicle.radius / 3
        return cls(
            position_error=error, height_error=error, tracking_error=tracking, lag=0.2, reaction=0.5
        )

    def given(self) -> dict[str, float]:
        """The bounds that were not left out."""
        return {key: getattr(self, key) for key in self.model_fields_set - {"filter"}}

    @model_serializer(mode="wrap")
    def _only_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        left_out = SafetyBounds.model_fields.keys() - self.model_fields_set
        return {key: value for key, value in serialize(self).items() if key not in left_out}


class Randomize(Document):
    """How far each seed may move the drones from where the file puts them."""

    start: Extent = 0.0
    """m, anywhere in a disc."""
    goal: Extent = 0.0
    """m, anywhere in a disc."""
    yaw: float = Field(0.0, ge=0, le=7)
    """rad, either way from facing the goal; 3.1416 is any heading."""


class Region(Document):
    """The asymmetric conflict region, in radii of its drone."""

    delta1: float = Field(1.5, gt=0, le=20)
    """Its reach on the side where others pass lawfully."""
    delta2: float = Field(3.0, gt=0, le=20)
    """Its reach on the other side."""
    h: float = 0.5
    """How far its longest chord lies toward the lawful side."""
    epsilon: float = Field(1e-6, ge=0)
    """The overlap, in radii squared, above which two regions conflict."""

    @model_validator(mode="after")
    def _convex(self) -> "Region":
        if not -self.delta2 < self.h < self.delta1:
            raise PlacedError(["h"], "must lie between -delta2 and delta1")
        return self


class Drone(Document):
    """One free drone."""

    name: Name
    """Its ROS namespace: a letter, then letters, digits and single underscores."""
    start: Position
    """[x, y] or [x, y, z], in m east, north and up."""
    goal: Position
    """Likewise; without a height, it is level with the start."""
    waypoints: tuple[Position, ...] = Field((), max_length=1000)
    """Points to fly through, in order, before the goal. One without a height is at any height."""
    vehicle: VehicleLimits | None = None
    """Limits that differ from the scenario's."""
    intruder: bool = False
    """True flies its waypoints straight, and yields to nobody."""
    freeze_at: Seconds | None = None
    """s; the time at which it stops dead and answers no more commands."""

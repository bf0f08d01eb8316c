"""A mission in the shared frame. Its items mean the same on every firmware."""

import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, model_validator

from swarm.world.schema import Coordinate, Point, Seconds

MAX_ITEMS = 10_000
MAX_FLOAT = 3e38  # MAVLink's parameters are single precision

Autopilot = Literal["px4", "ardupilot"]
Point3 = tuple[Coordinate, Coordinate, Coordinate]
Parameter = Annotated[float, Field(ge=-MAX_FLOAT, le=MAX_FLOAT)] | None
Parameters = Annotated[tuple[Parameter, ...], Field(min_length=7, max_length=7)]

_CONFIG = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class MissionItem(BaseModel):
    """One step. An item of a file may become several, which share its `number`."""

    model_config = _CONFIG

    number: int = Field(ge=0, le=65_535)
    """As the program that drew the mission shows it."""


class Takeoff(MissionItem):
    """Climb straight up to `z`, from the ground if need be."""

    kind: Literal["takeoff"] = "takeoff"
    z: Coordinate


class Waypoint(MissionItem):
    """Fly a straight line to a point. A coordinate of None stays as it is."""

    kind: Literal["waypoint"] = "waypoint"
    xy: Point | None = None
    z: Coordinate | None = None
    hold: Seconds = 0.0
    yaw: float | None = None
    """rad, counter-clockwise from east; None faces the way that it flies."""


class Land(MissionItem):
    """Fly level to `xy`, if it is given, and land."""

    kind: Literal["land"] = "land"
    xy: Point | None = None
    ground: Coordinate = 0.0
    """The z at which the mission expects the ground."""


class ReturnHome(MissionItem):
    """Return and land, as the order `return` does."""

    kind: Literal["return"] = "return"


class Delay(MissionItem):
    """Wait, in the air or on the ground."""

    kind: Literal["delay"] = "delay"
    seconds: Seconds


class Pause(MissionItem):
    """Wait for the order `resume`."""

    kind: Literal["pause"] = "pause"


class SetSpeed(MissionItem):
    """Cap one of the speeds from here on."""

    kind: Literal["speed"] = "speed"
    axis: Literal["level", "up", "down"] = "level"
    speed: Annotated[float, Field(ge=0.05)] | None = None
    """m/s; None is the vehicle's own limit."""


class Turn(MissionItem):
    """Turn, and keep that heading until the next waypoint has been left."""

    kind: Literal["turn"] = "turn"
    angle: float = Field(ge=-100, le=100)
    """rad, counter-clockwise: from east or, if it is `relative`, from the present heading."""
    relative: bool = False
    direction: Literal[-1, 0, 1] = 0
    """1 is counter-clockwise, and 0 the shorter way."""
    rate: Annotated[float, Field(gt=0)] | None = None
    """rad/s"""


class Face(MissionItem):
    """Keep facing a point; with None, face the way of flight again."""

    kind: Literal["face"] = "face"
    xy: Point | None = None


class Jump(MissionItem):
    """Go on from the item at the index `target`, the first `repeats` times; with -1, always."""

    kind: Literal["jump"] = "jump"
    target: int = Field(ge=0)
    repeats: int = Field(ge=-1, le=65_535)


class Payload(MissionItem):
    """A MAVLink command for a camera, a gimbal, a servo or a gripper."""

    kind: Literal["payload"] = "payload"
    command: int = Field(ge=0, le=65_535)
    params: Parameters
    """None is NaN. A region of interest has its latitude, its longitude and its z."""


Item = Annotated[
    Takeoff
    | Waypoint
    | Land
    | ReturnHome
    | Delay
    | Pause
    | SetSpeed
    | Turn
    | Face
    | Jump
    | Payload,
    Field(discriminator="kind"),
]


class PathPoint(NamedTuple):
    """Where an item takes a drone. A landing's z is that from which it descends."""

    item: Takeoff | Waypoint | Land
    x: float
    y: float
    z: float


class MissionPlan(BaseModel):
    """What one drone is to fly."""

    model_config = _CONFIG

    name: str = Field(max_length=80)
    """That of its file."""
    autopilot: Autopilot | None = None
    origin: str | None = Field(None, max_length=80)
    """The firmware and the fleet's origin that a file was read for."""
    items: tuple[Item, ...] = Field(min_length=1, max_length=MAX_ITEMS)

    @classmethod
    def through(cls, points: Sequence[Sequence[float]], name: str = "waypoints") -> "MissionPlan":
        """The mission that flies through a list of [x, y, z]."""
        items = (Waypoint(number=n, xy=(x, y), z=z) for n, (x, y, z) in enumerate(points, 1))
        return cls(name=name, items=tuple(items))

    @cached_property
    def packed(self) -> bytes:
        """As it travels over the radio, and is stored."""
        return zlib.compress(self._json)

    @cached_property
    def checksum(self) -> int:
        """Tells it from any other mission. It is never 0."""
        return zlib.crc32(self._json) or 1

    @cached_property
    def grounds(self) -> tuple[float, ...]:
        """The z of the ground at each of its landings."""
        return tuple(item.ground for item in self.items if isinstance(item, Land))

    @cached_property
    def _json(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    def path(self, start: Sequence[float]) -> list[PathPoint]:
        """Its places in the order of its items, for a drone that starts at (x, y, z)."""
        (x, y, z), points = start, []
        for item in self.items:
            if isinstance(item, ReturnHome):
                x, y = start[:2]
            elif isinstance(item, Takeoff | Waypoint | Land):
                x, y = (x, y) if isinstance(item, Takeoff) else item.xy or (x, y)
                z = z if isinstance(item, Land) or item.z is None else item.z
                points.append(PathPoint(item, x, y, z))
        return points

    @model_validator(mode="after")
    def _jumps_land(self) -> "MissionPlan":
        if any(isinstance(item, Jump) and item.target > len(self.items) for item in self.items):
            raise ValueError("a jump leads to no item")
        return self

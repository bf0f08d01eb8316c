"""What the bridge, the pilot and the operator tell one another."""

import time
import uuid
from enum import Enum
from typing import Annotated, NamedTuple

from pydantic import Field, model_validator

from swarm.autopilot.faults import Faults
from swarm.autopilot.frames import Quaternion, Vector
from swarm.documents import Document
from swarm.world.formation import ShapeName
from swarm.world.schema import Length, Name, Point

STALE = 0.35  # s, after which a state or a command is not acted on


class Estimate(NamedTuple):
    """Where a drone is, in the shared frame."""

    time: float
    position: Vector
    velocity: Vector
    """In the world frame."""
    orientation: Quaternion
    spin: Vector = (0.0, 0.0, 0.0)
    """rad/s, in the body frame."""


class Setpoint(NamedTuple):
    """An ENU velocity in m/s, and a counter-clockwise yaw rate in rad/s."""

    velocity: Vector = (0.0, 0.0, 0.0)
    yaw_rate: float = 0.0


class Request(Enum):
    """What a pilot asks of the autopilot besides a velocity. It repeats it on every tick."""

    NONE = ""
    TAKEOFF = "takeoff"
    LAND = "land"
    RESUME = "resume"


class Mode(Enum):
    """Who flies the aircraft."""

    ENGAGED = "engaged"  # Offboard or Guided
    LANDING = "landing"
    PARKED = "parked"  # the autopilot's own hover
    OTHER = "other"


class Craft(Document):
    """The autopilot's condition, as the bridge reports it."""

    armed: bool = False
    airborne: bool = False
    mode: Mode = Mode.OTHER
    battery: float | None = None
    """Percent."""
    accuracy: float = 0.0
    """m, horizontal."""
    faults: Faults = Field(default_factory=dict)


class Stage(Enum):
    """How far a drone is in its mission."""

    GROUND = "on the ground"
    CLAIM = "claiming"
    ARM = "arming"
    CLIMB = "climbing"
    HOLD = "holding"
    GOTO = "under way"
    FORMATION = "in formation"
    RETURN = "returning"
    SETTLE = "settling"
    DESCEND = "descending"
    TOUCHDOWN = "touching down"
    MANUAL = "manual"
    ADRIFT = "without a pilot"  # the bridge speaks for it


class Verb(Enum):
    """What an operator can order."""

    TAKEOFF = "takeoff"
    GOTO = "goto"
    FORMATION = "formation"
    HOLD = "hold"
    RETURN = "return"
    LAND = "land"
    RESUME = "resume"
    EXCUSE = "excuse"


class Order(Document):
    """One message on /orders. Its sender repeats it until each drone has answered on /fleet."""

    version: int = Field(1, ge=1, le=1)
    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:8], min_length=1, max_length=40)
    given: float = Field(default_factory=time.time)
    """When it was given, by which an order that was overtaken is known."""
    verb: Verb
    drones: Annotated[tuple[Name, ...], Field(min_length=1, max_length=250)]
    goal: Point | None = None
    """For `goto` and `formation`."""
    start: Point | None = None
    """Of a formation's middle. Its `drones` are listed in the order of their slots."""
    shape: ShapeName | None = None
    spacing: Length | None = None
    absent: Name | None = None
    """For `excuse`."""

    @model_validator(mode="after")
    def _complete(self) -> "Order":
        if (self.goal is None) == (self.verb in (Verb.GOTO, Verb.FORMATION)):
            raise ValueError("goto and formation need a goal, and no other order takes one")
        if (self.start is None) == (self.verb is Verb.FORMATION):
            raise ValueError("a formation needs a start, and no other order takes one")
        if (self.absent is None) == (self.verb is Verb.EXCUSE):
            raise ValueError("excuse needs the name of the absent drone")
        return self

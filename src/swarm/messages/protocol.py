"""The typed messages between the operator, the pilot and the other nodes of an aircraft.

Each travels as JSON in a DiagnosticArray of one status, which is named after its type and states
the version of this schema. `encode` and `decode` are the only codec.
"""

import time
import uuid
from enum import Enum
from functools import lru_cache
from typing import Annotated, Literal, TypeVar, cast

from pydantic import Field, model_validator

from swarm.common.documents import Document
from swarm.messages.cdr import MessageError, restamp
from swarm.messages.faults import Faults
from swarm.messages.status import Status, decode_statuses, encode_statuses, parsing
from swarm.world.formation import ShapeName
from swarm.world.missions.plan import Parameters
from swarm.world.schema import Length, Name, Position

VERSION = "2"
STALE = 0.35  # s, after which a state or a command is not acted on
PART_SIZE = 1000  # characters of a mission in one order, which then fits in one Ethernet frame
MAX_PARTS = 1000

Place = tuple[float, ...]
"""m east and north, and up if it has a height."""


class Request(Enum):
    """What a pilot asks of the autopilot besides a velocity. It repeats it on every tick."""

    NONE = ""
    TAKEOFF = "takeoff"
    DESCEND = "descend"
    """It is descending to land. Should it fall silent, the autopilot is to finish the landing."""
    LAND = "land"
    RESUME = "resume"


class FlightMode(Enum):
    """Who flies the aircraft."""

    ENGAGED = "engaged"  # Offboard or Guided
    LANDING = "landing"
    PARKED = "parked"  # the autopilot's own hover
    OTHER = "other"


class PayloadCommand(Document):
    """A command for a camera, a gimbal, a servo or a gripper. The bridge runs each `id` once."""

    id: str = Field(max_length=60)
    command: int = Field(ge=0, le=65_535)
    params: Parameters
    session: str = ""
    """That of the bridge that was first asked. Another one cannot know whether it has run."""


class PayloadOutcome(Document):
    """How a `PayloadCommand` ended."""

    id: str
    failure: str = ""


class Home(Document):
    """Where an aircraft first took off since its autopilot was switched on."""

    position: tuple[float, float, float]
    altitude: float = 0.0
    """m above sea level of the ground that z is measured from, if the datum is `takeoff`."""


class VehicleStatus(Document):
    """NAME/autopilot: the autopilot's condition, as the bridge reports it."""

    armed: bool = False
    airborne: bool = False
    mode: FlightMode = FlightMode.OTHER
    battery: float | None = None
    """Percent."""
    accuracy: float = 0.0
    """m, horizontal."""
    height_accuracy: float = 0.0
    has_fix: bool = True
    """False while the estimator goes on without satellites, which it does for a few seconds."""
    home: Home | None = None
    faults: Faults = Field(default_factory=dict)
    session: str = ""
    """It changes each time that the bridge starts."""
    payload: PayloadOutcome | None = None
    """Of the command that it was last asked for."""


class VehicleRequest(Document):
    """NAME/request: what the pilot asks of the bridge."""

    request: Request
    payload: PayloadCommand | None = None
    """The pilot repeats it until the bridge states its outcome."""


class NodeFaults(Document):
    """NAME/faults: the faults of the relay or the map node. Each repeats it twice a second."""

    node: Literal["relay", "map"]
    faults: Faults = Field(default_factory=dict)
    witnessed: tuple[str, ...] = ()
    """The drones that another station hears, and this relay does not."""


class Stage(Enum):
    """How far a drone is in its mission."""

    GROUND = "on the ground"
    CLAIM = "claiming"
    ARM = "arming"
    CLIMB = "climbing"
    HOLD = "holding"
    GOTO = "under way"
    FORMATION = "in formation"
    MISSION = "on a mission"
    STREAM = "following cmd_vel_in"
    RETURN = "returning"
    SETTLE = "settling"
    DESCEND = "descending"
    TOUCHDOWN = "touching down"
    MANUAL = "manual"
    ADRIFT = "without a pilot"  # the bridge speaks for it


class OrderType(Enum):
    """What an operator can order."""

    TAKEOFF = "takeoff"
    GOTO = "goto"
    FORMATION = "formation"
    HOLD = "hold"
    RETURN = "return"
    LAND = "land"
    RESUME = "resume"
    EXCUSE = "excuse"
    MISSION = "mission"
    START = "start"


class MissionPart(Document):
    """One piece of a packed mission. A drone takes the mission once it has every piece."""

    checksum: int
    """Of the whole mission."""
    index: int = Field(ge=0)
    count: int = Field(ge=1, le=MAX_PARTS)
    data: str = Field(max_length=PART_SIZE)
    """Base64."""


class Order(Document):
    """/orders: an operator's order. Its sender repeats it until each drone has answered."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:8], min_length=1, max_length=40)
    given: float = Field(default_factory=time.time)
    """When it was given, by which an order that was overtaken is known."""
    verb: OrderType
    drones: Annotated[tuple[Name, ...], Field(min_length=1, max_length=250)]
    goal: Position | None = None
    """For `goto` and `formation`. One without a height is on the layer."""
    start: Position | None = None
    """Of a formation's middle. Its `drones` are listed in the order of their slots."""
    shape: ShapeName | None = None
    spacing: Length | None = None
    absent: Name | None = None
    """For `excuse`."""
    part: MissionPart | None = None
    """For `mission`."""
    streamed: bool = False
    """Whether it stands for a goal on a topic, which a hold, a return or a landing outranks."""

    @model_validator(mode="after")
    def _complete(self) -> "Order":
        if (self.goal is None) == (self.verb in (OrderType.GOTO, OrderType.FORMATION)):
            raise ValueError("goto and formation need a goal, and no other order takes one")
        if (self.start is None) == (self.verb is OrderType.FORMATION):
            raise ValueError("a formation needs a start, and no other order takes one")
        if (self.absent is None) == (self.verb is OrderType.EXCUSE):
            raise ValueError("excuse needs the name of the absent drone")
        if (self.part is None) == (self.verb is OrderType.MISSION):
            raise ValueError("mission needs a part of one, and no other order takes that")
        return self


class Answer(Document):
    """/answers: a drone's answer to an order, sent each time that the order comes."""

    order: str
    """The order's id."""
    drone: Name
    refusal: str = ""
    """Why it was not obeyed; empty if it was."""


M = TypeVar("M", bound=Document)


def encode(stamp: int, message: M) -> bytes:
    """The message as a DiagnosticArray."""
    values = {"version": VERSION, "json": message.model_dump_json(exclude_none=True)}
    return encode_statuses(stamp, [Status(type(message).__name__, values=values)])


def decode(raw: bytes, kind: type[M]) -> M:
    """Read what `encode` wrote. Raises `MessageError` for another type or version."""
    return cast(M, _decode(restamp(raw, 0), kind))


@lru_cache(maxsize=64)  # most are repeated on every tick
def _decode(raw: bytes, kind: type[Document]) -> Document:
    with parsing():
        (status,) = decode_statuses(raw)[1]
        if (status.name, status.values.get("version")) != (kind.__name__, VERSION):
            raise MessageError(
                f"it is no {kind.__name__} of version {VERSION}; install one release"
            )
        return kind.model_validate_json(status.values["json"])

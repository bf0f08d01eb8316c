"""One drone's entry in a fleet file."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Discriminator, Field, PlainSerializer, Tag
from pydantic.json_schema import SkipJsonSchema

from swarm.common.documents import Document, PlacedError
from swarm.world.equipment import Sensor
from swarm.world.missions.files import Points
from swarm.world.missions.plan import MissionPlan
from swarm.world.schema import (
    Name,
    Position,
    VehicleLimits,
)

MAX_SPEED, MAX_ACCEL = 50.0, 30.0  # m/s and m/s²


def _connection(text: str) -> str:
    udp = re.fullmatch(r"udp(in|out):[\w.-]+:(\d{1,5})", text)
    if baud := re.fullmatch(r"(/dev/.*)[:,](\d{4,})", text):
        raise ValueError(f"give the device alone, {baud[1]}, and beside it baud: {baud[2]}")
    if not (text.startswith("/dev/") or (udp and 0 < int(udp[2]) < 65536)):
        raise ValueError(
            "give a serial device such as /dev/serial0, udpin:HOST:PORT to listen, "
            f"or udpout:HOST:PORT to call, not {text[:40]!r}"
        )
    return text


def _flyable_limits(vehicle: VehicleLimits) -> VehicleLimits:
    for key, most in (("max_speed", MAX_SPEED), ("max_accel", MAX_ACCEL)):
        if key in vehicle.model_fields_set and getattr(vehicle, key) > most:
            raise PlacedError([key], f"must be at most {most:g} for a real aircraft")
    return vehicle


Limits = Annotated[VehicleLimits, AfterValidator(_flyable_limits)]


def _mission_form(given: object) -> str:
    loaded = isinstance(given, MissionPlan) or (isinstance(given, dict) and "items" in given)
    return "loaded" if loaded else "file" if isinstance(given, str | Path) else "list"


def _whole(plan: MissionPlan) -> dict:
    """An item's `kind` is a default, but must never be left out."""
    return plan.model_dump(mode="json", exclude_none=True)


MissionSource = Annotated[
    Annotated[Path, Tag("file")]
    | Annotated[Points, Tag("list")]
    | Annotated[SkipJsonSchema[MissionPlan], Tag("loaded"), PlainSerializer(_whole)],
    Discriminator(_mission_form),
]


class Aircraft(Document):
    """One drone of the fleet."""

    name: Name
    """Also its ROS namespace."""
    autopilot: Literal["px4", "ardupilot"]
    """Its firmware."""
    connection: Annotated[str, AfterValidator(_connection)] = "/dev/serial0"
    """A serial device, udpin:HOST:PORT to listen, or udpout:HOST:PORT to call."""
    baud: int = Field(921_600, ge=57_600, le=12_000_000)
    """Of a serial connection."""
    system_id: int | None = Field(None, ge=1, le=254)
    """The autopilot's MAVLink id; needed only where a connection carries several."""
    pad: Position | None = None
    """Where it stands in a rehearsal. In flight it returns to where it first took off."""
    pose: str | None = Field(None, pattern=r"^(/[A-Za-z_]\w*)+$")
    """The PoseStamped topic from motion capture, in a fleet that has no origin."""
    vehicle: Limits | None = None
    """Limits that differ from the fleet's."""
    sensor: Sensor | None = None
    """With one, it flies only where the sensor has seen room to stop."""
    mission: MissionSource | None = None
    """A .plan or a .waypoints file, relative to this one, or a list of [x, y, z]."""
    stamped_cmd_vel: bool = True
    """False takes a Twist on its cmd_vel_in, in the body frame, in place of a TwistStamped."""

    @property
    def plan(self) -> MissionPlan | None:
        """Its mission. One that is in a file is there once `load_fleet` has read it."""
        if isinstance(self.mission, tuple):
            return MissionPlan.through(self.mission)
        return self.mission if isinstance(self.mission, MissionPlan) else None

    @property
    def pad_height(self) -> float:
        """The z of the ground that it takes off from."""
        return self.pad[2] if self.pad and len(self.pad) > 2 else 0.0

"""The parts of a fleet file that describe the radio and the range sensors."""

from contextlib import suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, field_validator, model_validator

from swarm.common.documents import Document, PlacedError


def _reachable(text: str) -> str:
    with suppress(ValueError):
        if not ((address := IPv4Address(text)).is_multicast or address.is_unspecified):
            return text
    raise ValueError(
        "give the network's broadcast address, such as 192.168.8.255, "
        f"or each station's own, not {text[:40]!r}"
    )


Address = Annotated[str, AfterValidator(_reachable)]
Offset = Annotated[float, Field(ge=-100, le=100)]
Angle = Annotated[float, Field(ge=-360, le=360)]
Opening = Annotated[float, Field(gt=0, le=360)]


class RadioSettings(Document):
    """The IP network over which the drones and the ground station hear one another."""

    addresses: tuple[Address, ...] = Field(min_length=1, max_length=256)
    """The network's broadcast address, or the address of every station."""
    port: int = Field(14600, ge=1024, le=65535)
    """UDP"""
    key_file: Path
    """Made by `swarm key`; relative to the fleet file."""

    @field_validator("addresses", mode="before", json_schema_input_type=list[str] | str)
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given


class Sensor(Document):
    """A lidar or a depth camera, fixed to the airframe."""

    kind: Literal["scan", "cloud"]
    """sensor_msgs/LaserScan or sensor_msgs/PointCloud2."""
    topic: str = Field(pattern=r"^/?[A-Za-z]\w*(/[A-Za-z]\w*)*$")
    """Under the drone's namespace, unless it starts with a slash."""
    range: float = Field(gt=0, le=1000)
    """m; how far it can be relied on to see an obstacle."""
    field_of_view: tuple[Opening, Opening] | None = None
    """Degrees across and up, centered on its axis. A scan states its own."""
    position: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)
    """m forward, left and up from the drone's center."""
    rotation: tuple[Angle, Angle, Angle] = (0.0, 0.0, 0.0)
    """Degrees of roll, pitch (positive looks down) and yaw (positive looks left)."""
    memory: float = Field(20.0, ge=1, le=3600)
    """s for which a hit that is out of view stays on the map."""
    timeout: float = Field(0.5, ge=0.4, le=5)
    """s without a message, after which the sensor is stale."""

    @model_validator(mode="after")
    def _view_is_known(self) -> "Sensor":
        if self.kind == "cloud" and self.field_of_view is None:
            cause = "a cloud does not show where it looked: give field_of_view: [across, up]"
            raise PlacedError(["kind"], cause)
        if self.kind == "scan" and self.field_of_view is not None:
            raise PlacedError(["field_of_view"], "a scan states its own; leave this out")
        return self

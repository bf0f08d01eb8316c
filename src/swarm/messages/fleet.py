"""What a drone says of itself on /fleet: one status, named after it."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from swarm.messages.cdr import MessageError, Reader
from swarm.messages.motion import MAX_NAME, MAX_SPEED
from swarm.messages.status import Status, decode_statuses, encode_statuses, parsing
from swarm.world.records import Phase
from swarm.world.schema import MAX_COORDINATE

_RANGES = {
    "radius": (1e-3, 100.0),
    "margin": (0.0, 1000.0),
    "max_speed": (1e-3, MAX_SPEED),
    "max_accel": (0.01, math.inf),
    "aim_x": (-MAX_COORDINATE, MAX_COORDINATE),
    "aim_y": (-MAX_COORDINATE, MAX_COORDINATE),
}


class Description(NamedTuple):
    """The part of a REPORT that seldom changes. A limit that the sender left out is None."""

    name: str
    radius: float | None = None
    margin: float | None = None
    max_speed: float | None = None
    max_accel: float | None = None
    aim_x: float | None = None
    aim_y: float | None = None
    phase: Phase = Phase.CRUISE
    formation: int = 0
    boot_id: str = ""
    """Differs each time that its pilot starts."""
    revision: int = 0
    """Rises with each change within one boot."""
    extras: Mapping[str, str] = {}
    """Every other key, such as `accuracy`, `origin`, `traffic_side`, `model` and `ready`."""

    def supersedes(self, known: "Description | None") -> bool:
        """Whether this should take the place of what was `known`, rather than being late."""
        return known is None or self.boot_id != known.boot_id or self.revision >= known.revision


def encode_description(stamp: int, description: Description) -> bytes:
    """One drone's message for /fleet."""
    values = {key: value for key, value in description._asdict().items() if value is not None}
    name, extras = values.pop("name"), values.pop("extras")
    values["phase"] = phase = Phase(description.phase).name.lower()
    return encode_statuses(stamp, [Status(name, 0, phase, {**extras, **values}, name)])


@lru_cache(maxsize=256)  # the nodes of one process all hear the same messages
def decode_descriptions(raw: bytes) -> tuple[Description, ...]:
    """The drones in a message from /fleet. Refuses a NaN and absurd values."""
    with parsing():
        return tuple(_description(status) for status in decode_statuses(raw)[1])


def describer(raw: bytes) -> str:
    """The first name in a message from /fleet, and no more of it; empty if there is none."""
    try:
        message = Reader(raw)
        message.header()
        message.length()
        message.numbers("B")
        return message.text()
    except MessageError:
        return ""


def _description(status: Status) -> Description:
    extras = dict(status.values)
    if not 0 < len(status.name) <= MAX_NAME:
        raise MessageError("its name is empty or too long")
    limits = {key: float(extras.pop(key)) for key in _RANGES if key in extras}
    for key, value in limits.items():
        if not _RANGES[key][0] <= value <= _RANGES[key][1]:
            raise MessageError(f"its {key} is absurd")
    formation = int(extras.pop("formation", 0))
    if not 0 <= formation < 2**63:
        raise MessageError("its formation is absurd")
    return Description(
        status.name,
        **limits,
        phase=Phase[extras.pop("phase", "cruise").upper()],
        formation=formation,
        boot_id=extras.pop("boot_id", ""),
        revision=int(extras.pop("revision", 0)),
        extras=extras,
    )

"""What a drone says of itself on /fleet: one status, named after it."""

import json
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from swarm.messages.cdr import SECOND, MessageError, Reader, nanoseconds, restamp
from swarm.messages.motion import MAX_NAME, MAX_SPEED, Motion, Pose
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
    "aim_z": (-MAX_COORDINATE, MAX_COORDINATE),
    "downwash": (1.0, 20.0),
    "height_margin": (0.0, 1000.0),
}
_NAMED = TypeAdapter(dict[str, Any])


class LostPeer(NamedTuple):
    """The last that a drone heard of a silent one, passed on to those that were not listening."""

    motion: Motion
    unheard: float
    """s for which it may have flown on since, unheard by the witness too."""
    as_of: int
    """The stamp up to which the witness has heard no more of it."""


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
    lost: tuple[LostPeer, ...] = ()
    aim_z: float | None = None
    downwash: float | None = None
    height_margin: float | None = None
    ticket: int = 0

    @property
    def in_fleet(self) -> bool:
        """Whether it is an aircraft that flies by a fleet file, listed in this one's or not."""
        return "stage" in self.extras

    def grounded(self) -> dict[str, Any]:
        """The drones that it does not hear and knows not to be flying, each with any place."""
        if not (text := self.extras.get("grounded")):
            return {}
        try:
            return _NAMED.validate_json(text)
        except ValidationError:
            return {}

    def supersedes(self, known: "Description | None") -> bool:
        """Whether this should take the place of what was `known`, rather than being late."""
        return known is None or self.boot_id != known.boot_id or self.revision >= known.revision


def encode_description(stamp: int, description: Description) -> bytes:
    """One drone's message for /fleet."""
    values = {key: value for key, value in description._asdict().items() if value is not None}
    name, extras = values.pop("name"), values.pop("extras")
    if lost := values.pop("lost"):  # by age, since the relay moves a message onto another clock
        rows = {
            motion.name: [
                (stamp - motion.stamp) / SECOND,
                unheard + (stamp - as_of) / SECOND,
                *motion.pose,
            ]
            for motion, unheard, as_of in lost
        }
        values["lost"] = json.dumps(rows, separators=(",", ":"))
    values["phase"] = phase = Phase(description.phase).name.lower()
    return encode_statuses(stamp, [Status(name, 0, phase, {**extras, **values}, name)])


def decode_descriptions(raw: bytes) -> tuple[Description, ...]:
    """The drones in a message from /fleet. Refuses a NaN and absurd values."""
    with parsing():
        stamp = Reader(raw).header()[0]
    return tuple(_dated(each, stamp) if each.lost else each for each in _decode(restamp(raw, 0)))


def _dated(described: Description, stamp: int) -> Description:
    """With the times of its lost peers, which were decoded as of 0, as of a stamp."""
    lost = (
        LostPeer(motion._replace(stamp=motion.stamp + stamp), unheard, stamp)
        for motion, unheard, _ in described.lost
    )
    return described._replace(lost=tuple(lost))


@lru_cache(maxsize=256)  # a drone repeats itself, and the nodes of one process all hear it
def _decode(raw: bytes) -> tuple[Description, ...]:
    with parsing():
        return tuple(map(_description, decode_statuses(raw)[1]))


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
    numbers = {key: int(extras.pop(key, 0)) for key in ("formation", "ticket")}
    for key, number in numbers.items():
        if not 0 <= number < 2**62:
            raise MessageError(f"its {key} is absurd")
    return Description(
        status.name,
        **limits,
        phase=Phase[extras.pop("phase", "cruise").upper()],
        formation=numbers["formation"],
        ticket=numbers["ticket"],
        boot_id=extras.pop("boot_id", ""),
        revision=int(extras.pop("revision", 0)),
        lost=tuple(_lost(*entry) for entry in json.loads(extras.pop("lost", "{}")).items()),
        extras=extras,
    )


def _lost(name: str, row: list[float]) -> LostPeer:
    age, unheard, *pose = map(float, row)
    sound = all(abs(value) <= MAX_COORDINATE for value in row) and min(age, unheard) >= 0
    if not (sound and math.hypot(*pose[4:]) <= MAX_SPEED):
        raise MessageError("what it says of a lost drone is absurd")
    return LostPeer(Motion(-nanoseconds(age), name, Pose(*pose)), unheard, 0)

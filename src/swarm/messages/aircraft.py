"""Other aircraft in messages: the tracks on /aircraft, and the strangers on /traffic."""

import math
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from swarm.common.documents import Document
from swarm.messages import protocol
from swarm.messages.cdr import SECOND, Reader
from swarm.messages.fleet import Description
from swarm.messages.motion import MAX_NAME, Motion
from swarm.world.other_aircraft import UNKNOWN_HEIGHT, AircraftTrack, Kind
from swarm.world.records import Phase
from swarm.world.schema import Coordinate

TOPIC = "/aircraft"
MAX_SIGHTINGS = 64  # in one message
MAX_SPEED = 700.0  # m/s along each axis; ADS-B can state no more
CREWED_SPEED = 20.0  # m/s; a track that says nothing of itself is crewed once it has been faster
CREWED_RADIUS = 2.0  # m; so is one that states a larger radius, and no kind

_Speed = Annotated[float, Field(ge=-MAX_SPEED, le=MAX_SPEED)]


class Sighting(Document):
    """An `AircraftTrack`. It has an age for a time, since the relay moves it onto another clock."""

    name: str = Field(min_length=1, max_length=MAX_NAME)
    kind: Kind = "crewed"
    age: float = Field(0.0, ge=0, le=3600)
    """s before the message's stamp."""
    position: tuple[Coordinate, Coordinate, Coordinate]
    velocity: tuple[_Speed, _Speed, _Speed] = (0.0, 0.0, 0.0)
    height_error: float = Field(0.0, ge=0, le=UNKNOWN_HEIGHT)
    callsign: str = Field("", max_length=32)


class Sightings(Document):
    """/aircraft: what one receiver has heard since its last message."""

    aircraft: tuple[Sighting, ...] = Field(max_length=MAX_SIGHTINGS)


def encode_tracks(stamp: int, now: float, tracks: Iterable[AircraftTrack]) -> bytes:
    """A message for /aircraft. `now` is the moment of `stamp`, on the clock of the tracks."""
    sightings = [
        {
            "name": track.name,
            "kind": track.kind,
            "age": round(max(now - track.time, 0.0), 2),
            "position": [round(value, 1) for value in track.position],
            "velocity": [round(value, 2) for value in track.velocity],
            "height_error": round(track.height_error, 1),
            "callsign": track.callsign,
        }
        for track in tracks
    ]
    return protocol.encode(stamp, Sightings.model_validate({"aircraft": sightings}))


def decode_tracks(raw: bytes, stamp: int, now: float) -> list[AircraftTrack]:
    """The tracks in a message that came at `stamp`, which is `now` on the clock that they get."""
    sightings = protocol.decode(raw, Sightings).aircraft
    sent = now - max(stamp - (Reader(raw).time() or stamp), 0) / SECOND
    return [
        AircraftTrack(
            s.name, s.kind, sent - s.age, s.position, s.velocity, s.height_error, s.callsign
        )
        for s in sightings
    ]


def kind_of(speed: float, said: Description | None) -> Kind | None:
    """Of an unlisted name on /traffic, from its top speed so far. None for a pilot that yields."""
    if not said:
        return "crewed" if speed > CREWED_SPEED else "drone"
    if stated := said.extras.get("kind"):
        return "drone" if stated == "drone" else "crewed"
    if said.boot_id or said.phase != Phase.UNYIELDING:
        return None
    if said.radius is None:
        return kind_of(speed, None)
    return "crewed" if said.radius > CREWED_RADIUS else "drone"


def speed_of(motion: Motion) -> float:
    """m/s"""
    return math.hypot(*motion.pose[4:])


def track_of(motion: Motion, kind: Kind, time: float) -> AircraftTrack:
    """A message from /traffic as a track, at that time."""
    return AircraftTrack(motion.name, kind, time, motion.pose[:3], motion.pose[4:])

"""What the monitor reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from swarm.world.records import record
from swarm.world.schema import Obstacle


class EventType(IntEnum):
    """The types of event."""

    COLLISION = 0  # two drones touch
    OBSTACLE = 1  # a drone touches obstacle `b`
    FENCE = 2  # a drone leaves the bounds
    CONFLICT = 3  # two regions begin to overlap
    ENCOUNTER = 4  # two drones that were near have parted
    DOWNWASH = 5  # one drone comes into the downwash of another, without touching it


class EncounterKind(IntEnum):
    """The kinds of encounter."""

    STATIONARY = 0
    HEAD_ON = 1
    OVERTAKING = 2
    CONVERGING = 3


# `a` and `b` are rows of the roster. For an encounter, `time` and `distance` are those of closest
# approach, and `verdict` is 1 for lawful, -1 for the wrong side and 0 where no rule applies. For a
# breach of downwash, `verdict` is 1 if `a` is the higher of the two.
EVENT = record("time distance", "what a b kind verdict")


@dataclass(frozen=True)
class Encounter:
    """A pass of two drones, from when they come near until they separate."""

    kind: str
    drones: list[str]
    time: float
    compliant: bool | None
    distance: float


@dataclass(frozen=True)
class Violation:
    """The onset of a `collision`, of `downwash` or of an `acr_conflict`; a `wrong_side` pass;
    or a `near_miss` of a drone and an aircraft from outside the fleet.
    """

    kind: str
    drones: list[str]
    time: float
    message: str


def encounter(event: tuple, names: list[str]) -> Encounter:
    """Describe an ENCOUNTER event, given as the tuple of its fields."""
    time, distance, _, a, b, kind, verdict = event
    compliant = verdict > 0 if verdict else None
    return Encounter(
        EncounterKind(kind).name.lower(), [names[a], names[b]], time, compliant, distance
    )


def violation(event: tuple, names: list[str], obstacles: Sequence[Obstacle]) -> Violation | None:
    """Describe an event, given as the tuple of its fields; None if it breaks no rule."""
    time, distance, what, a, b, kind, verdict = event
    if what == EventType.OBSTACLE:
        return Violation("collision", [names[a]], time, f"{names[a]} hit {obstacles[b].label(b)}")
    if what == EventType.FENCE:
        return Violation("collision", [names[a]], time, f"{names[a]} left the bounds")
    pair, both = [names[a], names[b]], f"{names[a]} and {names[b]}"
    if what == EventType.COLLISION:
        return Violation("collision", pair, time, f"{both} collided")
    if what == EventType.DOWNWASH:
        above, below = pair if verdict > 0 else pair[::-1]
        message = f"{below} was in the downwash of {above}, {distance:.1f} m apart"
        return Violation("downwash", pair, time, message)
    if what == EventType.CONFLICT:
        return Violation("acr_conflict", pair, time, f"{both} conflict, {distance:.1f} m apart")
    if verdict < 0:
        message = f"{both} passed on the wrong side ({EncounterKind(kind).name.lower()})"
        return Violation("wrong_side", pair, time, message)
    return None

"""Aircraft from outside the fleet: their kinds, their tracks, and the distance kept from them."""

from typing import Literal, NamedTuple

from pydantic import Field

from swarm.common.documents import Document
from swarm.world.kinematics import Vector
from swarm.world.schema import Coordinate

Kind = Literal["crewed", "drone"]

UNKNOWN_HEIGHT = 10_000.0  # m; the `height_error` of a track that states no height


class AircraftTrack(NamedTuple):
    """One report of another aircraft, in the shared frame."""

    name: str
    kind: Kind
    time: float
    """s at which it was there, on the clock of whoever holds the track."""
    position: Vector
    velocity: Vector
    height_error: float = 0.0
    """m by which its z may be off, as when the datum of its altitude is in doubt."""
    callsign: str = ""

    @property
    def label(self) -> str:
        """What an operator knows it by."""
        return self.callsign or self.name

    def at(self, time: float) -> Vector:
        """Where it is at another time, if it holds its velocity."""
        (x, y, z), (vx, vy, vz), flown = self.position, self.velocity, time - self.time
        return x + vx * flown, y + vy * flown, z + vz * flown


class StandOff(Document):
    """A cylinder round an aircraft. A drone is clear if it keeps either distance."""

    horizontal: float = Field(ge=1, le=2000)
    """m"""
    vertical: float = Field(ge=0.5, le=1000)
    """m"""


class OtherAircraft(Document):
    """How drones give way to aircraft from outside the fleet."""

    give_way: bool = True
    """False only alerts the operator."""
    crewed: StandOff = StandOff(horizontal=250, vertical=50)
    """From anything that may carry people."""
    drone: StandOff = StandOff(horizontal=20, vertical=10)
    """From other operators' drones. Without an origin, it applies only if it is given."""
    lowest: Coordinate | None = None
    """m; the z to which drones may sink. By default the layer, and in need 3 m above the pads."""

    def stand_offs(self, outdoors: bool) -> dict[Kind, StandOff]:
        """By kind. Indoors there is no room for the default one from a drone."""
        drones = outdoors or "drone" in self.model_fields_set
        return {"crewed": self.crewed, "drone": self.drone} if drones else {"crewed": self.crewed}

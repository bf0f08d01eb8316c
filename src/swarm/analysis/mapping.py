"""The mapping file: what an operator knows of a recording that it does not say itself."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from swarm.common.documents import Document
from swarm.world.schema import Coordinate

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class Mapped(Document):
    """One drone of a recording."""

    source: str | None = None
    """Its topic, its name in a table or a log, its file, or a folder of its onboard logs."""
    offset: tuple[Coordinate, Coordinate, Coordinate] | None = None
    """m; added to its positions, to bring them into the shared frame."""
    time_offset: float = Field(0.0, ge=-1e10, le=1e10)
    """s; added to its times. Logs with no GPS time need it to be read together."""
    radius: float | None = Field(None, ge=0.01, le=100)
    """m; of a sphere that holds the drone."""
    kind: Literal["crewed", "drone", "own"] | None = None
    """A crewed aircraft, or another operator's drone, is judged only by its near misses."""


def _spelled_out(entry: Any) -> Any:
    return {"source": entry} if isinstance(entry, str) else entry or {}


Entry = Annotated[Mapped, BeforeValidator(_spelled_out, json_schema_input_type=Mapped | str | None)]


class ColumnName(Document):
    """One column of a table."""

    name: str
    """As in the header."""
    unit: str | None = None
    """Such as ms, ft or degE7; by default, the one in the header, or else SI."""


def _named(entry: Any) -> Any:
    return {"name": entry} if isinstance(entry, str) else entry


Named = Annotated[
    ColumnName | None, BeforeValidator(_named, json_schema_input_type=ColumnName | str | None)
]


class Columns(Document):
    """The columns of tables whose names are not known. An empty name says that there is none."""

    t: Named = None
    """The time."""
    drone: Named = None
    """The drone's name."""
    x: Named = None
    """East."""
    y: Named = None
    """North."""
    z: Named = None
    """Up, or the altitude."""
    down: Named = None
    """In place of z, where it points down."""
    lat: Named = None
    """The latitude."""
    lon: Named = None
    """The longitude."""
    yaw: Named = None
    """Counter-clockwise from east."""


class Mapping(Document):
    """Which streams are which drones, and how their frames fit together."""

    version: int = Field(1, ge=1, le=1)
    """The format of this file."""
    drones: dict[str, Entry] = Field({})
    """Drones to name or adjust; the others are found as usual."""
    ignore: tuple[str, ...] = ()
    """Drones, topics or files to leave out. A file's name may have a `*`."""
    columns: Columns = Field(default_factory=Columns)
    """The names of the tables' columns."""
    shared_frame: bool = False
    """True says that all local positions are in one frame, however they look."""
    origin: tuple[Latitude, Longitude, Coordinate] | None = None
    """Degrees, degrees and m: where (0, 0, 0) is, for GPS positions."""
    ground: Coordinate = 0.0
    """m; the z of the ground."""

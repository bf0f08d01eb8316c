"""Where on the Earth a fleet's shared frame lies."""

from typing import Literal

import numpy as np
import pymap3d
from pydantic import Field, model_validator

from swarm.common.documents import Document, PlacedError
from swarm.world.records import Array


class Origin(Document):
    """The point (0, 0, 0) of the frame `map`, whose x points east and y north."""

    latitude: float = Field(ge=-85, le=85)
    """Degrees, WGS 84."""
    longitude: float = Field(ge=-180, le=180)
    """Degrees, WGS 84."""
    altitude: float | None = Field(None, ge=-500, le=9000)
    """m above the datum."""
    datum: Literal["takeoff", "sea_level", "ellipsoid"] = "takeoff"
    """`takeoff` measures each drone's z from the ground that it armed on, and needs no altitude."""

    @model_validator(mode="after")
    def _altitude_has_a_datum(self) -> "Origin":
        if self.datum == "takeoff" and self.altitude is not None:
            cause = "say what it is measured from: add datum: sea_level or datum: ellipsoid"
            raise PlacedError(["altitude"], cause)
        if self.datum != "takeoff" and self.altitude is None:
            raise PlacedError(["datum"], f"give the origin's altitude above {self.datum} too")
        return self

    def to_map(self, latitude: float, longitude: float) -> tuple[float, float]:
        """The (x, y) of a place, in m."""
        height = self.altitude or 0.0
        x, y, z = pymap3d.geodetic2enu(
            latitude, longitude, height, self.latitude, self.longitude, height
        )
        if z < -1e6:  # the far side of the Earth must not project to somewhere near
            return float(-z), float(-z)
        return float(x), float(y)

    def all_to_map(self, places: Array) -> Array:
        """Rows of (x, y), for rows of longitude and latitude that lie near the origin."""
        height, (longitudes, latitudes) = self.altitude or 0.0, places.T
        here = self.latitude, self.longitude, height
        return np.column_stack(pymap3d.geodetic2enu(latitudes, longitudes, height, *here)[:2])

    def __str__(self) -> str:
        height = "" if self.altitude is None else f" {self.altitude:.1f}"
        return f"{self.latitude:.7f} {self.longitude:.7f}{height} {self.datum}"

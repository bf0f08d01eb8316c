"""What the user knows of a flight beyond its files."""

from dataclasses import dataclass, field

from swarm.analysis.mapping import Mapping
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits


@dataclass(frozen=True)
class Options:
    """The options of `swarm analyze`. Each may be left out."""

    airspace: Airspace | None = None
    """A `Scenario` gives the goals too."""
    seed: int | None = None
    radius: float | None = None
    """m; of every drone that the mapping gives none."""
    max_gap: float | None = None
    """s; by default it follows from each drone's rate."""
    mapping: Mapping = field(default_factory=Mapping)
    vehicles: dict[str, VehicleLimits] = field(default_factory=dict)
    """Of a fleet's drones, any of which may have stayed at home."""

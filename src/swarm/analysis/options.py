"""What the user knows of a flight beyond its files."""

from dataclasses import dataclass, field, replace

from swarm.analysis.mapping import Mapping
from swarm.world.fleet import Fleet
from swarm.world.missions.plan import MissionPlan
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
    plans: tuple[MissionPlan, ...] = ()
    """The missions of a fleet's drones, for bags that do not hold them."""

    def of_fleet(self, fleet: Fleet) -> "Options":
        """These, with a fleet's airspace, vehicles and missions."""
        vehicles = {name: fleet.limits(name) for name in fleet.names}
        plans = tuple(plan for drone in fleet.drones if (plan := drone.plan))
        return replace(self, airspace=fleet.airspace(), vehicles=vehicles, plans=plans)

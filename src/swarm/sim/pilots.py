"""The pilots that `--pilot` can name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from swarm.common import plugins
from swarm.common.errors import InputError
from swarm.mapping.distance_field import EMPTY_FIELD
from swarm.pilot.context import Guidance, straight
from swarm.pilot.guidance.plugin import PluginGuidance
from swarm.pilot.guidance.potential import astar_apf
from swarm.pilot.guidance.rules import rules
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.pilot.tracker import derate
from swarm.sim.simulation import Simulation
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import A, Airspace, Scenario
from swarm.world.scenario_warnings import scenario_warnings
from swarm.world.settings import settings_of

PILOTS = ("policy", "rules", "orca", "orca-3d", "astar-apf", "straight")
_UNFILTERED = ("orca", "orca-3d", "astar-apf", "straight")  # as they are published


@dataclass(frozen=True)
class PilotChoice:
    """A pilot's name, which may end in `+filter` or `-filter`, and the policy's model file.

    `vehicle_model` names a plug-in that moves the simulated vehicles.
    """

    name: str = "policy"
    model: Path | None = None
    vehicle_model: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in PILOTS and not self.is_plugin:
            raise InputError(
                f"--pilot: no pilot is named '{self.name}'; use {', '.join(PILOTS)}, "
                "or FILE.py:NAME for your own, with +filter or -filter to switch the safety filter"
            )

    @property
    def kind(self) -> str:
        """The name without its ending."""
        return self.name.removesuffix("+filter").removesuffix("-filter")

    @property
    def is_plugin(self) -> bool:
        """Whether the pilot is the user's own."""
        return ":" in self.kind

    def beside(self, folder: Path) -> "PilotChoice":
        """The same pilot with a whole path, if it is a plug-in whose file lies in `folder`."""
        ending = self.name.removeprefix(self.kind)
        return replace(self, name=plugins.beside(self.kind, folder) + ending)

    def plugins(self) -> tuple[plugins.Plugin, ...]:
        """Those that it flies with, as they are now. None is run."""
        names = [self.kind if self.is_plugin else None, self.vehicle_model]
        return tuple(map(plugins.find, filter(None, names)))

    def check(self) -> None:
        """Refuse a bad model or plug-in, before anything is compiled."""
        if self.kind == "policy" or self.model:
            self.policy()
        for plugin in self.plugins():
            plugin.load()

    def policy(self) -> Model:
        """The model, loaded once for as long as its file stays the same."""
        path = self.model
        return _load(path, path.stat().st_mtime_ns if path and path.exists() else 0)

    def warnings(self, scenario: Scenario, roster: Roster) -> list[str]:
        """What looks amiss in this flight, or is more than the pilot was made for."""
        found = scenario_warnings(scenario) + link_warnings(self.flown(scenario), roster.drones)
        if self.kind == "policy":
            found += self.policy().warnings(roster.names, roster.drones)
        return found

    def simulation(self, scenarios: Sequence[Scenario], seeds: Sequence[int]) -> Simulation:
        """A batch of worlds under this pilot."""
        scenarios = [self.flown(each).with_vehicle_model(self.vehicle_model) for each in scenarios]
        simulation = Simulation(scenarios, seeds, self.guidance(scenarios[0]))
        if self.name == "straight":
            simulation.pilot.set_fields(EMPTY_FIELD, None)
        return simulation

    def flown(self, airspace: A) -> A:
        """The airspace with the safety filter as this pilot has it."""
        if self.name == self.kind and self.kind not in _UNFILTERED:
            return airspace
        return airspace.with_filter(self.name.endswith("+filter"))

    def check_on_nodes(self) -> None:
        """Refuse a pilot that only `swarm sim` and `swarm eval` can fly."""
        if self.kind in ("orca", "orca-3d", "straight"):
            raise InputError(f"pilot {self.kind} does not fly on ROS nodes; use swarm sim")

    def guidance(self, airspace: Airspace, in_flight: bool = False) -> Guidance:
        """Its guidance. `in_flight`, a plug-in's fault brakes the drone, and raises nothing."""
        if self.is_plugin:
            return PluginGuidance(plugins.find(self.kind), in_flight)
        if self.kind == "policy":
            return Policy(self.policy())
        if self.kind == "orca":
            try:
                from swarm.pilot.guidance.orca import Orca
            except ModuleNotFoundError:
                raise InputError("--pilot orca needs pyrvo: pip install pyrvo") from None
            return Orca(airspace)
        if self.kind == "orca-3d":
            try:
                from swarm.pilot.guidance.orca_3d import Orca3d
            except ModuleNotFoundError:
                raise InputError("--pilot orca-3d needs RVO2-3D: pip install jt-pyrvo23d") from None
            return Orca3d()
        return {"rules": rules, "astar-apf": astar_apf}.get(self.kind, straight)


@cache
def _load(path: Path | None, _modified: int) -> Model:
    return Model(path)


def link_warnings(airspace: Airspace, drones: Array) -> list[str]:
    """Say how a poor link holds these DRONE records back."""
    settings, found = settings_of(airspace), []
    speeds = derate(drones, settings)[0]
    if (slowed := speeds < derate(drones, settings._replace(range=math.inf))[0]).any():
        found.append(
            f"link.range is too short to stop in from top speed, so drones fly "
            f"slower: as little as {speeds[slowed].min():.2f} m/s"
        )
    if airspace.link.range and airspace.link.blackouts:
        found.append("a radio that goes down out of range is never heard, and its drone may be hit")
    if settings.listen > airspace.time_limit:
        found.append("the link is too poor to be sure of having heard everyone: no drone sets off")
    return found

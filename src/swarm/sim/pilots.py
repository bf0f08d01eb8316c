"""The pilots that `--pilot` can name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from swarm.common.errors import InputError
from swarm.pilot.model import Model
from swarm.pilot.pilot import Guidance
from swarm.pilot.policy import Policy
from swarm.pilot.records import cautions
from swarm.sim.baselines.potential import astar_apf
from swarm.sim.baselines.rules import rules
from swarm.sim.simulation import Simulation
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace, Scenario
from swarm.world.scenario_warnings import scenario_warnings

PILOTS = ("policy", "rules", "orca", "astar-apf", "straight")
_AS_THE_SCENARIO_SAYS = ("policy", "rules")  # the others are published without a safety filter


@dataclass(frozen=True)
class PilotChoice:
    """A pilot's name, which may end in `+filter` or `-filter`, and the policy's model file."""

    name: str = "policy"
    model: Path | None = None

    def __post_init__(self) -> None:
        if self.kind not in PILOTS:
            raise InputError(
                f"--pilot: no pilot is named '{self.name}'; use {', '.join(PILOTS)}, "
                "with +filter or -filter to put the safety filter on or off"
            )

    @property
    def kind(self) -> str:
        """The name without its ending."""
        return self.name.removesuffix("+filter").removesuffix("-filter")

    def policy(self) -> Model:
        """The model, loaded once for as long as its file stays the same."""
        path = self.model
        return _load(path, path.stat().st_mtime_ns if path and path.exists() else 0)

    def warnings(self, scenario: Scenario, roster: Roster) -> list[str]:
        """What looks amiss in this flight, or is more than the pilot was made for."""
        found = scenario_warnings(scenario) + cautions(self._flown(scenario), roster.drones)
        if self.kind == "policy":
            found += self.policy().warnings(roster.names, roster.drones)
        return found

    def simulation(self, scenarios: Sequence[Scenario], seeds: Sequence[int]) -> Simulation:
        """A batch of worlds under this pilot."""
        scenarios = [self._flown(each) for each in scenarios]
        simulation = Simulation(scenarios, seeds, self._steering(scenarios[0]))
        if self.name == "straight":
            simulation.pilot.set_map(None)
        return simulation

    def _flown(self, scenario: Scenario) -> Scenario:
        if self.name in _AS_THE_SCENARIO_SAYS:
            return scenario
        return scenario.with_filter(self.name.endswith("+filter"))

    def _steering(self, airspace: Airspace) -> Guidance:
        if self.kind == "policy":
            return Policy(self.policy())
        if self.kind == "orca":
            try:
                from swarm.sim.baselines.orca import Orca
            except ModuleNotFoundError:
                raise InputError("--pilot orca needs pyrvo: pip install pyrvo") from None
            return Orca(airspace)
        return {"rules": rules, "astar-apf": astar_apf}.get(self.kind, lambda *_: None)


@cache
def _load(path: Path | None, _modified: int) -> Model:
    return Model(path)

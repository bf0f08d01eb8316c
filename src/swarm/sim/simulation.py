"""Flies a batch of worlds in one process: pilots, radio, vehicles and monitor."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.context import Guidance, Reason
from swarm.pilot.pilot import Pilot
from swarm.pilot.traffic import Traffic
from swarm.rules.monitor import Monitor
from swarm.sim.radio import Radio
from swarm.sim.vehicles import Vehicles
from swarm.world.records import Array, Phase
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario

if TYPE_CHECKING:
    from swarm.sim.formations import Formations

Watcher = Callable[[float, Array], None]
"""Is given the time and the true STATE records of every tick."""


class Simulation:
    """One world for each scenario and seed. The scenarios may differ in their drones alone.

    A world flies the same whether it is alone or in a batch.
    """

    def __init__(
        self, scenarios: Sequence[Scenario], seeds: Sequence[int], guidance: Guidance
    ) -> None:
        self.scenario = scenarios[0]
        self.roster = Roster.batch(list(Roster.draws(scenarios, seeds)))
        self.vehicles = Vehicles(scenarios, self.roster, seeds)
        self.radio = Radio(scenarios, self.roster, seeds)
        self.pilot = Pilot(self.scenario, self.roster, guidance)
        self.formations: Formations | None = None
        if any(scenario.formation for scenario in scenarios):
            from swarm.sim import formations  # only a formation pays for loading its code

            self.formations = formations.Formations(scenarios, seeds, self.pilot)
        self.monitor = Monitor(self.scenario, self.roster)
        self.states = self.vehicles.states
        self.events = self.monitor.step(0.0, self.states)
        """The monitor's EVENT records of the last tick."""
        self.reasons = np.zeros((len(self.states), len(Reason)), np.int64)
        """Each drone's ticks under way so far, by `Reason`."""
        self._active = np.ones(len(self.states), bool)

    @property
    def finished(self) -> bool:
        """Whether every world is over, or time is up."""
        return self.monitor.finished or self.vehicles.time >= self.scenario.time_limit - 1e-9

    def run(self, *watchers: Watcher) -> "Simulation":
        """Fly to the end."""
        while True:
            for watch in watchers:
                watch(self.vehicles.time, self.states)
            if self.finished:
                self.monitor.finish()
                return self
            self.advance(self.pilot.command(self.listen()))

    def listen(self) -> Traffic:
        """Begin a tick: every drone measures itself and broadcasts. Returns what they hear."""
        _retire(self.monitor.watched, self.monitor.worlds, self.pilot.own, self._active)
        self.pilot.sense(self.vehicles.measure(), self.vehicles.time)
        if self.formations:
            self.formations.lead(self.states, self._active, self.vehicles.tick)
        return self.radio.exchange(self.pilot, self.states, self._active, self.vehicles.tick)

    def advance(self, commands: Array) -> None:
        """End a tick: the vehicles fly their commands, and the monitor judges the moves."""
        self.pilot.plan()
        _tally(self.pilot.own, self.pilot.reasons, self.states, self.reasons)
        self.vehicles.advance(commands)
        self.events = self.monitor.step(self.vehicles.time, self.states)

    def summary(self) -> dict[str, Any]:
        """The monitor's metrics, and what the pilots had to say."""
        stranded = np.flatnonzero(self.states["phase"] == Phase.STRANDED)
        totals = self.reasons.sum(axis=0).tolist()
        flown = {"formation": self.formations.flights[0].summary()} if self.formations else {}
        return (
            self.monitor.summary()
            | flown
            | {
                "unreachable": [self.roster.names[index] for index in stranded],
                "blocked_by": self._blocked_by(),
                "interventions": {
                    reason.name.lower(): totals[reason]
                    for reason in Reason
                    if reason and totals[reason]
                },
            }
        )

    def _blocked_by(self) -> dict[str, str]:
        names, blockers = self.roster.names, self.pilot.blockers.tolist()
        named = dict(zip(self.roster.drones["rank"].tolist(), names, strict=True))
        return {name: named[rank] for name, rank in zip(names, blockers, strict=True) if rank >= 0}


@kernel
def _retire(watched: Array, worlds: Array, own: Array, active: Array) -> None:
    """Take the drones of the worlds that are over out of the air."""
    for i in range(len(own)):
        active[i] = not worlds[watched[i].world].finished
        if not active[i]:
            own[i].phase = Phase.LANDED.value


@kernel
def _tally(own: Array, reasons: Array, states: Array, counts: Array) -> None:
    for i in range(len(own)):
        states[i].phase = own[i].phase
        if own[i].phase <= Phase.BLOCKED or (reasons[i] and own[i].phase < Phase.UNYIELDING):
            counts[i, reasons[i]] += 1

"""Tells a report's log why each simulated drone flew as it did."""

import numpy as np

from swarm.pilot.context import Reason
from swarm.report.flight_log import FlightLog, Mark
from swarm.sim.simulation import Simulation
from swarm.world.records import TICK, Array


class SimulationLogger:
    """A `Watcher` of a simulation of one world."""

    def __init__(self, simulation: Simulation, log: FlightLog) -> None:
        self._simulation, self._log = simulation, log
        roster = simulation.roster
        self._named = dict(zip(roster.drones["rank"].tolist(), roster.names, strict=True))
        self._logged = np.full((2, len(roster.names)), -1)

    def __call__(self, time: float, states: Array) -> None:
        """Log the commands that have led to these states, and any formation's slots."""
        simulation, names = self._simulation, self._simulation.roster.names
        now = np.array([simulation.pilot.reasons, simulation.pilot.causes])
        changed = np.flatnonzero((now != self._logged).any(axis=0))
        for row, reason, cause in zip(changed.tolist(), *now[:, changed].tolist(), strict=True):
            why = {"reason": Reason(reason).name.lower(), "cause": self._named.get(cause, "")}
            self._log.update(max(time - TICK, 0.0), names[row], **why)
        self._logged = now
        if simulation.formations:
            leader = simulation.formations.flights[0].leader
            self._log.mark(time, Mark("leader", ""), leader.position.tolist())
            followers = names[-len(leader.places) :]
            for name, place in zip(followers, leader.places.tolist(), strict=True):
                self._log.mark(time, Mark("slot", name), place)

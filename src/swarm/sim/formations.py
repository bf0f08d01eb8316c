"""Flies the formations of a simulation: each leader, its link, and its followers' steering."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from swarm.formation.figures import Log
from swarm.formation.follower import Followers
from swarm.formation.leader import Leader
from swarm.pilot.context import Context
from swarm.pilot.pilot import Pilot
from swarm.sim.link_model import LOST
from swarm.sim.radio import Radio
from swarm.world.formation import LEADER, Formation
from swarm.world.records import REPORT, Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace, Scenario


def with_leader(scenario: Scenario) -> Roster:
    """The stations on a world's link: its drones and then, if it has one, the virtual leader."""
    vehicles = scenario.vehicles()
    if not scenario.formation:
        return Roster.of(scenario.names, vehicles)
    return Roster.of([*scenario.names, LEADER], [*vehicles, vehicles[-1]])


def leader_of(scenario: Scenario, airspace: Airspace | None = None) -> Leader:
    """The leader of a scenario's formation. It plans by the rules of `airspace`, if given."""
    assert scenario.formation
    return Leader(airspace or scenario, scenario.formation)


class Flight:
    """One world's formation. That world's drones are the rows from `first` on."""

    def __init__(self, scenario: Scenario, formation: Formation, seed: int, first: int) -> None:
        self.leader = Leader(scenario, formation)
        self._free, count = len(scenario.drones), len(scenario.names)
        self.rows = slice(first, first + count)
        radius = scenario.vehicles()[-1].radius
        followers = np.arange(first + self._free, first + count)
        self.followers = Followers.of(formation, radius, followers)
        self._log = Log(self.leader, radius)
        self._radio, self._range = (
            Radio([scenario], with_leader(scenario), [seed]),
            scenario.link.range,
        )
        self._heard = np.zeros(count, REPORT)
        self._heard["stamp"] = -np.inf
        self.leader.reports = self._heard[self._free :]
        self._in_flight: dict[tuple[bool, int], list[tuple[int, Any]]] = defaultdict(list)

    def lead(self, own: Array, states: Array, now: float, tick: int) -> None:
        """The leader hears this world's broadcasts, steps, and is heard, all through the link."""
        places = np.column_stack([states[axis] for axis in "xyz"])
        self._log.add(places[self._free :], self.followers.routed)
        self._carry(own, self._heard, places, tick, to_leader=True)
        others = self._heard[: self._free]
        reference = self.leader.step(now, others[others["stamp"] >= 0])
        self._carry(reference, self.followers.slots, places, tick, to_leader=False)

    def summary(self) -> dict[str, Any]:
        """The formation's figures so far."""
        return self._log.summary()

    def _carry(self, sent: Array, held: Array, places: Array, tick: int, to_leader: bool) -> None:
        """Send a record for each of the last drones, and put those that are due into `held`."""
        if self._radio.perfect:
            held[:] = sent
            return
        leader, first = len(places), len(places) - len(sent)
        reach = np.linalg.norm(places[first:] - self.leader.position, axis=1)
        for row in np.flatnonzero(reach <= (self._range or np.inf)).tolist():
            ends = (first + row, leader) if to_leader else (leader, first + row)
            if (arrival := self._radio.arrival(tick, *ends)) != LOST:
                self._in_flight[to_leader, arrival].append((row, sent[row].copy()))
        for row, message in self._in_flight.pop((to_leader, tick), ()):
            if message["stamp"] > held["stamp"][row]:
                held[row] = message


class Formations:
    """The formations of a batch. They take over the steering of their followers from `pilot`."""

    def __init__(self, scenarios: Sequence[Scenario], seeds: Sequence[int], pilot: Pilot) -> None:
        firsts = np.searchsorted(pilot.drones["world"], range(len(scenarios))).tolist()
        self.flights = [
            Flight(scenario, scenario.formation, seed, first)
            for scenario, seed, first in zip(scenarios, seeds, firsts, strict=True)
            if scenario.formation
        ]
        self._pilot, self._free_guidance, pilot.guidance = pilot, pilot.guidance, self._guide

    def lead(self, states: Array, active: Array, tick: int) -> None:
        """Run the leader of each world that is still `active`."""
        for flight in self.flights:
            if active[flight.rows.start]:
                flight.lead(
                    self._pilot.own[flight.rows], states[flight.rows], self._pilot.now, tick
                )

    def _guide(self, context: Context, velocities: Array) -> None:
        self._free_guidance(context, velocities)
        for flight in self.flights:
            flight.followers(context, velocities)

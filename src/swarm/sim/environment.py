"""The training environment: many simulations, flown by whatever is being learned."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from swarm.pilot import policy
from swarm.pilot.context import straight
from swarm.pilot.layout import PLANAR, Layout
from swarm.pilot.observation import observe
from swarm.sim.rewards import Rewards
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family
from swarm.world.records import TICK, Array
from swarm.world.reward import Reward
from swarm.world.scenario import Scenario

FIRST_SEED = 2**30  # training draws its seeds from here up, so that evaluation never meets them
STRAGGLERS = 0.05  # when this share of a batch is left, it gets only `GRACE` more decisions
GRACE = 15
MOST_DECISIONS = 400


def decision_ticks(scenario: Scenario, hold: int) -> int:
    """`hold`, or more for a slow, large vehicle, whose decisions would make little difference."""
    vehicle = scenario.vehicle
    return hold * min(max(1, math.floor(vehicle.radius / vehicle.max_speed / (2 * TICK))), 4)


class Episode:
    """A simulation that pauses for the policy's decisions. Every array has a row for each drone.

    `live` marks the drones that await a decision, and `observations` holds what they see. With
    `alone`, one drone of each world decides, and the others fly their routes regardless. With
    `paced`, a held decision slows and quickens with the router's pace.
    """

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        seeds: Sequence[int],
        reward: Reward,
        hold: int,
        alone: bool = False,
        paced: bool = False,
        layout: Layout = PLANAR,
    ) -> None:
        self.simulation = simulation = Simulation(scenarios, seeds, straight)
        self._hold, self._paced = hold, paced
        self._rewards = Rewards(reward, simulation, hold)
        self.live = np.zeros(len(simulation.states), bool)
        self.observations = np.zeros((len(self.live), layout.inputs), np.float32)
        self._perceive()
        self.live[policy.under_way(simulation.pilot.own)] = True
        self.deciding = len(self.live)
        """How many drones the episode is for."""
        if alone:
            starts = simulation.monitor.world_starts
            chosen = starts[:-1] + np.array(seeds) % np.diff(starts)
            self.live &= np.isin(np.arange(len(self.live)), chosen)
            self.deciding = len(chosen)
        self._observe()

    def step(self, outputs: Array) -> tuple[Array, Array]:
        """Fly a model's outputs for `hold` ticks. Returns the rewards, and whose episodes ended."""
        simulation, rewards = self.simulation, np.zeros(len(self.live))
        pilot = simulation.pilot
        decided = np.maximum(self._pace(outputs), 1e-6) if self._paced else None
        for _ in range(self._hold):
            rows = policy.under_way(pilot.own)
            rows = rows[self.live[rows]]
            held = (
                outputs if decided is None else outputs * (self._pace(outputs) / decided)[:, None]
            )
            policy.apply(pilot.context, rows, held.take(rows, 0), self._velocities)
            simulation.advance(pilot.commit(self._velocities))
            self._rewards.add_tick(rewards)
            self._perceive()
        ended = self._rewards.add_endings(rewards) & self.live
        rewards *= self.live
        self._observe()
        self.live &= ~ended
        return rewards, ended

    def _pace(self, outputs: Array) -> Array:
        routes, spatial = self.simulation.pilot.router.routes, outputs.shape[1] > PLANAR.outputs
        return np.hypot(routes["pace"], routes["climb"]) if spatial else routes["pace"]

    def _perceive(self) -> None:
        self._velocities = self.simulation.pilot.route(self.simulation.listen())

    def _observe(self) -> None:
        rows = self.live.nonzero()[0]
        observe(self.simulation.pilot.context, rows, rows, self.observations)


class Step(NamedTuple):
    """The outcome for each row that was live. One that is neither `ended` nor still live was cut
    short: its future is worth what its new observation is."""

    rewards: Array
    ended: Array


class Environment:
    """`slots` episodes of up to `capacity` drones each, drawn from `scenarios` by weight.

    A finished slot idles for one step, then starts anew. `adapt` may amend each scenario.
    """

    def __init__(
        self,
        scenarios: Mapping[str, float],
        reward: Reward,
        *,
        slots: int,
        capacity: int,
        hold: int,
        seed: int | Sequence[int],
        adapt: Callable[[Scenario], Scenario] = lambda scenario: scenario,
        alone: bool = False,
        paced: bool = False,
        layout: Layout = PLANAR,
    ) -> None:
        self._families = [Family(name) for name in scenarios]
        self._chances = np.array(list(scenarios.values())) / sum(scenarios.values())
        self._reward, self._hold, self._adapt = reward, hold, adapt
        self._options = alone, paced, layout
        self._rng = np.random.default_rng(seed)
        largest = max(len(adapt(family.scenario(FIRST_SEED)).names) for family in self._families)
        self._capacity = capacity = max(capacity, largest)
        self.observations = np.zeros((slots * capacity, layout.inputs), np.float32)
        self.live = np.zeros(slots * capacity, bool)
        self.finished: list[Simulation] = []
        """The simulations that have ended; clear it at will."""
        self._episodes = [self._begin(slot) for slot in range(slots)]
        self._decisions_left = [MOST_DECISIONS] * slots

    def step(self, outputs: Array) -> Step:
        """Fly one decision of every live row."""
        step = Step(np.zeros(len(self.live), np.float32), np.zeros(len(self.live), bool))
        for slot, episode in enumerate(self._episodes):
            rows = self._rows(slot, episode)
            if not np.count_nonzero(self.live[rows]):
                self.finished.append(episode.simulation)
                self._episodes[slot], self._decisions_left[slot] = self._begin(slot), MOST_DECISIONS
                continue
            step.rewards[rows], step.ended[rows] = episode.step(outputs[rows])
            self._decisions_left[slot] -= 1
            if np.count_nonzero(episode.live) / episode.deciding <= STRAGGLERS:
                self._decisions_left[slot] = min(self._decisions_left[slot], GRACE)
            over = episode.simulation.finished or self._decisions_left[slot] == 0
            self.live[rows] = episode.live & (not over)
        return step

    def _rows(self, slot: int, episode: Episode) -> slice:
        return slice(slot * self._capacity, slot * self._capacity + len(episode.live))

    def _begin(self, slot: int) -> Episode:
        family = self._families[self._rng.choice(len(self._families), p=self._chances)]
        first, room = int(self._rng.integers(FIRST_SEED, 2 * FIRST_SEED)), self._capacity
        scenarios: list[Scenario] = []
        drawn: Scenario | None = None
        while True:
            before, drawn = drawn, family.scenario(first + len(scenarios), layout=first)
            scenario = scenarios[-1] if drawn is before else self._adapt(drawn)
            room -= len(scenario.names)
            if room < 0:
                break
            scenarios.append(scenario)
        if not scenarios:
            return self._begin(slot)
        seeds = range(first, first + len(scenarios))
        hold = decision_ticks(scenarios[0], self._hold)
        episode = Episode(scenarios, seeds, self._reward, hold, *self._options)
        rows = self._rows(slot, episode)
        self.observations[rows], self.live[rows] = episode.observations, episode.live
        episode.observations = self.observations[rows]
        return episode

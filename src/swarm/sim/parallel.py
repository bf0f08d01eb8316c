"""One world as a PettingZoo parallel environment, whose agents are its drones."""

from typing import Any, ClassVar

import numpy as np
from pettingzoo import ParallelEnv

from swarm.sim.actions import ACTIONS, Action, velocity
from swarm.sim.environment import FIRST_SEED, Episode, decision_ticks
from swarm.sim.suite import Family
from swarm.sim.vector import action_space, observation_space
from swarm.world.records import Array
from swarm.world.reward import Reward


class SwarmParallelEnv(ParallelEnv):
    """`scenario` is named as for `swarm eval`; the other arguments are a recipe's keys.

    An agent terminates when it arrives or collides, and is truncated at the time limit.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "swarm_v1", "render_modes": []}
    render_mode = None

    def __init__(
        self,
        scenario: str = "converge",
        *,
        reward: Reward | None = None,
        action: Action = "course",
        hold: int = 3,
        safety_filter: bool = True,
    ) -> None:
        self._family, self._reward = Family(scenario), reward or Reward()
        self._action, self._hold, self._filter = action, hold, safety_filter
        self._rng = np.random.default_rng()
        self._names = self._family.scenario(FIRST_SEED).names
        self.possible_agents = list(self._names)
        self.agents: list[str] = []
        self.observation_spaces = {name: observation_space() for name in self._names}
        self.action_spaces = {name: action_space() for name in self._names}

    def observation_space(self, agent: str) -> Any:
        """The model's input."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Throttle and turn."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, Any]]:
        """Begin a flight. Its seed is one that `swarm eval` does not use."""
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        while True:  # some cases draw their fleet's size, but the agents must stay the same
            drawn = int(self._rng.integers(FIRST_SEED, 2 * FIRST_SEED))
            scenario = self._family.scenario(drawn).with_filter(self._filter)
            if scenario.names == self._names:
                break
        hold = decision_ticks(scenario, self._hold)
        self._episode = Episode([scenario], [drawn], self._reward, hold)
        rows = self._live_rows()
        self.agents = list(rows)
        return self._observations(rows), {name: {} for name in rows}

    def step(self, actions: dict[str, Array]) -> tuple[dict[str, Any], ...]:
        """Fly one decision. Each info says whether the agent has `arrived` and `collided`."""
        episode, rows = self._episode, self._live_rows() if self.agents else {}
        chosen = np.zeros((len(self._names), ACTIONS), np.float32)
        for name, row in rows.items():
            chosen[row] = actions[name]
        rewards, ended = episode.step(
            velocity(self._action, episode.observations, chosen.clip(-1, 1))
        )
        over, watched = episode.simulation.finished, episode.simulation.monitor.watched
        arrived, collided = np.isfinite(watched["arrival"]), watched["collided"] != 0
        self.agents = [] if over or not rows else list(self._live_rows())
        return (
            self._observations(rows),
            {name: float(rewards[row]) for name, row in rows.items()},
            {name: bool(ended[row]) for name, row in rows.items()},
            {name: over and not ended[row] for name, row in rows.items()},
            {
                name: {"arrived": bool(arrived[row]), "collided": bool(collided[row])}
                for name, row in rows.items()
            },
        )

    def _live_rows(self) -> dict[str, int]:
        return {self._names[row]: row for row in np.flatnonzero(self._episode.live).tolist()}

    def _observations(self, rows: dict[str, int]) -> dict[str, Array]:
        return {name: self._episode.observations[row].copy() for name, row in rows.items()}

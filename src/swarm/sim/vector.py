"""The training environment as a Gymnasium vector environment, with one drone in each place."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from swarm.pilot.layout import SIZE
from swarm.sim.actions import ACTIONS, Action, velocity
from swarm.sim.environment import Environment
from swarm.world.records import Array
from swarm.world.reward import Reward


def observation_space() -> Box:
    """One drone's observation, as a model takes it."""
    return Box(-np.inf, np.inf, (SIZE,), np.float32)


def action_space() -> Box:
    """One drone's throttle and turn."""
    return Box(-1, 1, (ACTIONS,), np.float32)


class SwarmVectorEnv(VectorEnv[Array, Array, Array]):
    """`scenarios` is one name, or several with weights; the rest are a recipe's keys.

    A drone that is done waits for its batch. Its place then has an idle episode, of zero
    observations and rewards, in which `info["flying"]` is false. Places reset in the same step.
    """

    def __init__(
        self,
        scenarios: str | Mapping[str, float] = "converge",
        *,
        reward: Reward | None = None,
        action: Action = "course",
        hold: int = 3,
        safety_filter: bool = True,
        slots: int = 4,
        capacity: int = 48,
    ) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.action = action
        self._make = partial(
            Environment,
            {scenarios: 1.0} if isinstance(scenarios, str) else scenarios,
            reward or Reward(),
            slots=slots,
            capacity=capacity,
            hold=hold,
            adapt=lambda scenario: scenario.with_filter(safety_filter),
        )
        self._worlds = self._make(seed=0)
        self.num_envs = len(self._worlds.live)
        self.single_observation_space = observation_space()
        self.single_action_space = action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        """Begin every batch anew."""
        super().reset(seed=seed)
        self._worlds = self._make(seed=int(self.np_random.integers(2**62)))
        return self._report()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Fly one decision of every drone."""
        worlds, flew = self._worlds, self._worlds.live.copy()
        outputs = velocity(self.action, worlds.observations, np.clip(actions, -1, 1))
        rewards, ended = worlds.step(outputs)
        worlds.finished.clear()
        observations, info = self._report()
        done = flew != worlds.live
        if done.any():
            info["final_obs"], info["_final_obs"] = np.full(self.num_envs, None, object), done
            info["final_info"], info["_final_info"] = {}, done
            for row in np.flatnonzero(done):
                info["final_obs"][row] = worlds.observations[row] * flew[row]
        terminated = done & (ended | ~flew)
        return observations, rewards, terminated, done & ~terminated, info

    def _report(self) -> tuple[Array, dict[str, Any]]:
        live = self._worlds.live.copy()
        info = {"flying": live, "_flying": np.ones_like(live)}
        return self._worlds.observations * live[:, None], info

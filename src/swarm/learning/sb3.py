"""Lets Stable-Baselines3 train on the vector view, and exports what it learns."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn

from swarm.learning.export import export_policy
from swarm.sim.vector import SwarmVectorEnv
from swarm.world.records import Array


class Sb3Env(VecEnv):
    """`view` in that library's own vector interface. It sees rewards times `reward_scale`."""

    def __init__(self, view: SwarmVectorEnv, reward_scale: float = 0.1) -> None:
        self.view, self._reward_scale = view, reward_scale
        self._next_seed: int | None = None
        super().__init__(view.num_envs, view.single_observation_space, view.single_action_space)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next `reset`."""
        seeds = super().seed(seed)
        self._next_seed = seeds[0]
        return seeds

    def reset(self) -> Array:
        """Start new episodes."""
        observations, _ = self.view.reset(seed=self._next_seed)
        self._next_seed = None
        return observations

    def step_async(self, actions: Array) -> None:
        """Keep the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Fly one decision of every drone."""
        observations, rewards, terminated, truncated, info = self.view.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(terminated | truncated):
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["TimeLimit.truncated"] = truncated[row]
        return observations, self._reward_scale * rewards, terminated | truncated, infos

    def close(self) -> None:
        """Close the view."""
        self.view.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The view's attribute, which all drones share."""
        return self._repeat(getattr(self.view, attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set the view's attribute."""
        setattr(self.view, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **keys: Any) -> Any:
        """Call the view's method, once."""
        return self._repeat(getattr(self.view, method_name)(*args, **keys), indices)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """No drone has a wrapper of its own."""
        return self._repeat(False, indices)

    def export(self, algorithm: BaseAlgorithm, path: Path) -> None:
        """Write the policy of an algorithm that trained here as a model that flies."""
        export_policy(_Deterministic(algorithm), path, self.view.action)

    def _repeat(self, value: Any, indices: Any) -> list[Any]:
        if indices is None:
            return [value] * self.num_envs
        return [value] if isinstance(indices, int) else [value for _ in indices]


class _Deterministic(nn.Module):
    """Holds a fresh policy, since one that has trained has tensors that cannot be copied."""

    def __init__(self, algorithm: BaseAlgorithm) -> None:
        super().__init__()
        with tempfile.NamedTemporaryFile() as file:
            algorithm.policy.save(file.name)
            self.policy = type(algorithm.policy).load(file.name, device="cpu")

    def forward(self, observation: Tensor) -> Tensor:
        output = self.policy(observation, deterministic=True)
        return output[0] if isinstance(output, tuple) else output  # PPO adds values and log_prob

"""Lets Stable-Baselines3 train on the vector view, and exports what it learns."""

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
        super().__init__(view.num_envs, view.single_observation_space, view.single_action_space)

    def reset(self) -> Array:
        """Begin anew, by the algorithm's seed the first time."""
        observations, _ = self.view.reset(seed=self._seeds[0])
        self._reset_seeds()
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
        """The view's attribute, which all places share."""
        return [getattr(self.view, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Set the view's attribute."""
        setattr(self.view, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **keys: Any) -> Any:
        """Call the view's method, once."""
        result = getattr(self.view, method_name)(*args, **keys)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """No place has a wrapper of its own."""
        return [False for _ in self._get_indices(indices)]

    def export(self, algorithm: BaseAlgorithm, path: Path) -> None:
        """Write the policy of an algorithm that trained here as a model that flies."""
        export_policy(_Likeliest(algorithm), path, self.view.action)


class _Likeliest(nn.Module):
    """Holds a fresh policy, since one that has trained has tensors that cannot be copied."""

    def __init__(self, algorithm: BaseAlgorithm) -> None:
        super().__init__()
        trained = algorithm.policy
        self.policy = type(trained)(**trained._get_constructor_parameters())
        self.policy.load_state_dict(trained.state_dict())

    def forward(self, observation: Tensor) -> Tensor:
        return self.policy._predict(observation, deterministic=True)

"""What the training algorithms have in common."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor, nn

from swarm.learning.networks import Actor
from swarm.learning.recipe import Recipe
from swarm.sim.environment import Environment, Step


class Learner(nn.Module, ABC):
    """An algorithm and its networks. All drones share the one `actor`."""

    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.actor = Actor(recipe.network)
        self.critics_only = False
        """Whether updates leave the actor as it is."""

    @property
    def device(self) -> torch.device:
        """Where the networks are. Experience is gathered and kept on the processor."""
        return next(self.actor.parameters()).device

    @abstractmethod
    def improve(self, environment: Environment) -> dict[str, float]:
        """Fly a little and learn from it. Returns `steps`, `reward` (their mean) and the losses."""

    def begin_stage(self) -> None:
        """Forget whatever refers to the last environment."""

    def set_learning_rate(self, rate: float) -> None:
        """Learn at this rate from now on."""
        for group in self.optimizer.param_groups:
            group["lr"] = rate

    def is_finite(self) -> bool:
        """Whether every weight is still a number."""
        weights = nn.utils.parameters_to_vector(self.parameters())
        return bool(weights.detach().sum().isfinite())

    def descend(self) -> None:
        """Take a step along the gradients."""
        if self.critics_only:
            self.actor.zero_grad()
        self.optimizer.step()

    def fly(self, environment: Environment, rows: Tensor, seen: Tensor, action: Tensor) -> Step:
        """Step the environment with an action in [-1, 1]² for each of its live `rows`."""
        outputs = np.zeros((len(environment.live), 2), np.float32)
        outputs[rows.numpy()] = self.actor.velocity(seen, action).numpy()
        return environment.step(outputs)

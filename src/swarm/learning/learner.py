"""What the training algorithms have in common."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from swarm.learning.networks import Actor
from swarm.learning.recipe import Recipe
from swarm.sim.actions import ACTIONS, velocity
from swarm.sim.environment import Environment
from swarm.world.records import Array


class Decisions(NamedTuple):
    """One decision of the environment's live `rows`. `drawn` is the action before tanh."""

    rows: Array
    seen: Tensor
    drawn: Tensor
    log_chance: Tensor
    rewards: Array
    ended: Array


class Weights:
    """Moves a network's weights into one `vector` on `device`.

    With networks this small, a step costs more for each tensor than for each number.
    """

    def __init__(self, network: nn.Module, device: torch.device) -> None:
        named = network.state_dict()
        self.vector = nn.utils.parameters_to_vector(named.values()).to(device)
        parts = self.vector.split([each.numel() for each in named.values()])
        views = {
            name: part.view(named[name].shape) for name, part in zip(named, parts, strict=True)
        }
        network.load_state_dict(views, assign=True)
        self._parts = list(network.parameters())

    def differentiate(self, loss: Tensor, longest: float | None = None) -> None:
        """Give `vector` the gradient of `loss`, cut to the length `longest`."""
        gradient = nn.utils.parameters_to_vector(torch.autograd.grad(loss, self._parts))
        if longest:
            gradient /= (gradient.norm() / longest).clamp(min=1)
        self.vector.grad = gradient


class Learner(nn.Module, ABC):
    """An algorithm and its networks. All drones share the one `actor`.

    The networks are on `device`. Experience is gathered and kept on the processor.
    """

    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__()
        self.recipe, self.device = recipe, torch.device(device)
        self.actor = Actor(recipe.network)
        self.actor_weights = Weights(self.actor, self.device)
        self.critics_only = False
        """Whether updates leave the actor as it is."""

    @abstractmethod
    def improve(self, environment: Environment) -> dict[str, float]:
        """Fly a little and learn from it. Returns `steps`, `reward` (their mean) and the losses."""

    def begin_stage(self) -> None:
        """Forget whatever refers to the last environment."""

    def set_learning_rate(self, rate: float) -> None:
        """Learn at this rate from now on."""
        self.optimizer.param_groups[0]["lr"] = rate

    @torch.no_grad()
    def is_finite(self) -> bool:
        """Whether every weight is still a number."""
        return all(math.isfinite(each.sum()) for each in self.optimizer.param_groups[0]["params"])

    @torch.no_grad()
    def explore(self, environment: Environment) -> Decisions:
        """Step the environment with an action drawn from the actor for each live drone."""
        rows = np.flatnonzero(environment.live)
        observations = environment.observations[rows]
        seen = torch.from_numpy(observations)
        drawn, log_chance = (
            part.cpu() for part in self.actor.gaussian(seen.to(self.device)).draw()
        )
        outputs = np.zeros((len(environment.live), ACTIONS), np.float32)
        outputs[rows] = velocity(self.actor.action, observations, np.tanh(drawn.numpy()))
        rewards, ended = environment.step(outputs)
        return Decisions(rows, seen, drawn, log_chance, rewards[rows], ended[rows])

    def descend(self) -> None:
        """Take a step along the gradients."""
        if self.critics_only:
            self.actor_weights.vector.grad = None
        self.optimizer.step()

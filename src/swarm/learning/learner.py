"""What the training algorithms have in common."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from swarm.learning.networks import Actor
from swarm.learning.recipe import Recipe
from swarm.sim.actions import velocity
from swarm.sim.environment import Environment
from swarm.world.records import Array

# Once glibc has freed a block of this many bytes, it reuses smaller ones (see mallopt(3)). Until
# then it maps each layer's output anew, and page faults take nearly a third of an update.
KEPT_MEMORY = 31 * 2**20


class Experience(NamedTuple):
    """One step of the environment's live `rows`. `actions` are those before tanh."""

    rows: Array
    obs: Tensor
    actions: Tensor
    log_prob: Tensor
    rewards: Array
    terminated: Array


class FlatParameters:
    """Moves a network's weights into one `vector` on `device`.

    The networks are small, so an optimizer step on one tensor is far quicker than on many.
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

    def set_gradient(self, loss: Tensor, max_norm: float | None = None) -> None:
        """Set `vector.grad` to the gradient of `loss`, clipped to `max_norm`."""
        gradient = nn.utils.parameters_to_vector(torch.autograd.grad(loss, self._parts))
        if max_norm:
            gradient /= (gradient.norm() / max_norm).clamp(min=1)
        self.vector.grad = gradient


class Learner(nn.Module, ABC):
    """An algorithm and its networks. All drones share the one `actor`.

    The networks are on `device`. Experience is gathered and kept on the processor.
    """

    optimizer: torch.optim.Optimizer

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__()
        np.empty(KEPT_MEMORY, np.uint8)
        self.recipe, self.device = recipe, torch.device(device)
        self.actor = Actor(recipe.network)
        self.actor_weights = FlatParameters(self.actor, self.device)
        self.critics_only = False
        """Whether updates leave the actor as it is."""

    @abstractmethod
    def learn(self, environment: Environment) -> dict[str, float]:
        """Collect experience and update. Returns `steps`, their mean `reward`, and the losses."""

    def begin_stage(self) -> None:
        """Prepare for a new environment."""

    def set_learning_rate(self, rate: float) -> None:
        """Set the optimizer's learning rate."""
        self.optimizer.param_groups[0]["lr"] = rate

    @torch.no_grad()
    def is_finite(self) -> bool:
        """Whether every weight is finite."""
        return all(math.isfinite(each.sum()) for each in self.optimizer.param_groups[0]["params"])

    @torch.no_grad()
    def collect_step(self, environment: Environment) -> Experience:
        """Step the environment with an action sampled from the actor for each live drone."""
        rows = np.flatnonzero(environment.live)
        observations = environment.observations[rows]
        obs = torch.from_numpy(observations)
        gaussian = self.actor.gaussian(self.actor.inputs(obs.to(self.device)))
        actions, log_prob = (part.cpu() for part in gaussian.rsample())
        outputs = np.zeros((len(environment.live), self.actor.outputs), np.float32)
        outputs[rows] = velocity(self.actor.action, observations, np.tanh(actions.numpy()))
        rewards, terminated = environment.step(outputs)
        return Experience(rows, obs, actions, log_prob, rewards[rows], terminated[rows])

    def optimizer_step(self) -> None:
        """Apply the gradients; only the critics' while `critics_only` is set."""
        if self.critics_only:
            self.actor_weights.vector.grad = None
        self.optimizer.step()

"""The actor and the critics."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from swarm.learning.recipe import NetworkShape
from swarm.pilot.layout import GRID, NEIGHBOR_FIELDS, NEIGHBORS, SIZE, column
from swarm.sim.actions import ACTIONS, FIRST_STD, velocity

GRID_FEATURES = 16

_NEIGHBORS, _GRID = column("neighbors"), column("grid")
_LOG_ROOT_TAU = math.log(math.tau) / 2


class Encoder(nn.Module):
    """Encodes an observation: the first neighbor by itself, and all neighbors as a sum."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = _NEIGHBORS + 2 * width + GRID_FEATURES
        self.context = nn.Linear(_NEIGHBORS, width)
        self.first = nn.Linear(NEIGHBOR_FIELDS, width, bias=False)
        self.second = nn.Linear(width, width, bias=False)
        self.grid = nn.Linear(GRID * GRID, GRID_FEATURES)

    def forward(self, observation: Tensor) -> Tensor:
        """Rows of `width` features."""
        own, others = observation[:, :_NEIGHBORS], observation[:, _NEIGHBORS:_GRID]
        others = others.reshape(-1, NEIGHBORS, NEIGHBOR_FIELDS).transpose(0, 1).contiguous()
        present = others[:, :, :1]
        codes = self.second((self.first(others) + self.context(own)).relu_() * present).relu_()
        grid = self.grid(observation[:, _GRID:]).relu()
        return torch.cat([own, codes[0], codes.sum(0) / 2, grid], 1)


class Head(nn.Linear):
    """The last layer, which keeps full precision where the others are computed in bfloat16."""

    def forward(self, features: Tensor) -> Tensor:
        """Rows of float32."""
        if features.dtype == torch.float32:
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float())


class Gaussian(NamedTuple):
    """A row of independent normal variables for each drone. Quicker than torch's `Normal`."""

    mean: Tensor
    log_std: Tensor

    def rsample(self) -> tuple[Tensor, Tensor]:
        """A sample that gradients pass through, and each row's log density."""
        noise = torch.randn_like(self.mean)
        return self.mean.addcmul(noise, self.log_std.exp()), self._log_density(noise)

    def log_prob(self, actions: Tensor) -> Tensor:
        """The log density of each row of `actions`."""
        return self._log_density((actions - self.mean) / self.log_std.exp())

    def entropy(self) -> Tensor:
        """The mean entropy of a row."""
        return ACTIONS * (self.log_std.mean() + (0.5 + _LOG_ROOT_TAU))

    def _log_density(self, noise: Tensor) -> Tensor:
        return -ACTIONS * _LOG_ROOT_TAU - self.log_std.addcmul(noise, noise, value=0.5).sum(1)


def _body(network: NetworkShape, extra: int, outputs: int) -> tuple[nn.Module, nn.Sequential]:
    encoder = Encoder(network.neighbor) if network.neighbor else nn.Identity()
    inputs, hidden = getattr(encoder, "width", SIZE) + extra, network.hidden
    layers = [nn.Linear(inputs, hidden), nn.ReLU(True), nn.Linear(hidden, hidden), nn.ReLU(True)]
    last = Head(hidden, outputs)
    last.weight.data *= 0.05
    last.bias.data *= 0
    return encoder, nn.Sequential(*layers, last)


class Actor(nn.Module):
    """The policy: a Gaussian, squashed by tanh into an action, which `velocity` scales."""

    def __init__(self, network: NetworkShape) -> None:
        super().__init__()
        self.action = network.action
        self.encoder, self.layers = _body(network, 0, 2 * ACTIONS)

    def forward(self, observation: Tensor) -> Tensor:
        """What the exported model computes: the velocity of the likeliest action."""
        mean = self.layers(self.encoder(observation))[:, :ACTIONS]
        return velocity(self.action, observation, mean.tanh(), torch)

    def gaussian(self, observation: Tensor) -> Gaussian:
        """The distribution of the action before it is squashed."""
        mean, spread = self.layers(self.encoder(observation)).split(ACTIONS, 1)
        return Gaussian(mean, 2.5 * (spread / 2.5).tanh() + math.log(FIRST_STD))


class Critic(nn.Module):
    """The value of an observation."""

    def __init__(self, network: NetworkShape) -> None:
        super().__init__()
        self.encoder, self.layers = _body(network, 0, 1)

    def forward(self, observation: Tensor) -> Tensor:
        """One value for each row."""
        return self.layers(self.encoder(observation))[:, 0]


class ActionCritic(nn.Module):
    """Q(obs, action). Most of the work is in `features`, which several actions can share."""

    def __init__(self, network: NetworkShape) -> None:
        super().__init__()
        self.encoder, self.layers = _body(network, ACTIONS, 1)

    def features(self, observation: Tensor) -> Tensor:
        """The observation's contribution to the first layer."""
        first: nn.Linear = self.layers[0]  # type: ignore[assignment]
        return nn.functional.linear(
            self.encoder(observation), first.weight[:, :-ACTIONS], first.bias
        )

    def forward(self, features: Tensor, action: Tensor) -> Tensor:
        """One value for each row."""
        first, _, second, _, head = self.layers
        hidden = features.addmm(action, first.weight[:, -ACTIONS:].T)  # type: ignore[index]
        return head(second(hidden.relu_()).relu_())[:, 0]

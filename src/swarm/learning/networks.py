"""The actor and the critics."""

import torch
from torch import Tensor, nn

from swarm.learning.recipe import Network
from swarm.pilot.layout import GRID, NEIGHBOR_FIELDS, NEIGHBORS, SIZE, column
from swarm.sim.actions import ACTIONS, FIRST_STD, velocity

GRID_FEATURES = 16

_NEIGHBORS, _GRID = column("neighbors"), column("grid")


class Encoder(nn.Module):
    """Sums up an observation, so that the order of the neighbors does not matter."""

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
        codes = self.second((self.first(others) + self.context(own)).relu() * present).relu()
        grid = self.grid(observation[:, _GRID:]).relu()
        return torch.cat([own, codes[0], codes.sum(0) / 2, grid], 1)


class Head(nn.Linear):
    """The last layer, which keeps full precision where the others are computed in bfloat16."""

    def forward(self, features: Tensor) -> Tensor:
        """Rows of float32."""
        with torch.autocast(features.device.type, enabled=False):
            return super().forward(features.float())


def _body(network: Network, extra: int, outputs: int) -> tuple[nn.Module, nn.Sequential]:
    encoder = Encoder(network.neighbor) if network.neighbor else nn.Identity()
    inputs, hidden = getattr(encoder, "width", SIZE) + extra, network.hidden
    layers = [nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()]
    last = Head(hidden, outputs)
    last.weight.data *= 0.05
    last.bias.data *= 0
    return encoder, nn.Sequential(*layers, last)


class Actor(nn.Module):
    """The policy: a Gaussian, squashed by tanh into an action, which `velocity` scales."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.action = network.action
        self.encoder, self.layers = _body(network, 0, 2 * ACTIONS)

    def forward(self, observation: Tensor) -> Tensor:
        """What the exported model computes: the velocity of the likeliest action."""
        mean = self.layers(self.encoder(observation))[:, :ACTIONS]
        return self.velocity(observation, mean.tanh())

    def gaussian(self, observation: Tensor) -> torch.distributions.Normal:
        """The distribution of the action before it is squashed."""
        mean, spread = self.layers(self.encoder(observation)).split(ACTIONS, 1)
        std = FIRST_STD * (2.5 * (spread / 2.5).tanh()).exp()
        return torch.distributions.Normal(mean, std, validate_args=False)

    def velocity(self, observation: Tensor, action: Tensor) -> Tensor:
        """An action in [-1, 1]² as a velocity in the waypoint frame, in units of top speed."""
        return velocity(self.action, observation, action, torch)


class Critic(nn.Module):
    """The value of an observation and, if it takes one, an action."""

    def __init__(self, network: Network, actions: int) -> None:
        super().__init__()
        self.encoder, self.layers = _body(network, actions, 1)

    def forward(self, observation: Tensor, *action: Tensor) -> Tensor:
        """One value for each row."""
        return self.judge(self.encoder(observation), *action)

    def judge(self, features: Tensor, *action: Tensor) -> Tensor:
        """The value of an observation that `encoder` has already summed up."""
        return self.layers(torch.cat([features, *action], 1) if action else features)[:, 0]

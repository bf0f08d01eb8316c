"""The actor and the critics."""

import math
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from swarm.learning.recipe import NetworkShape
from swarm.pilot.layout import GRID, NEIGHBOR_FIELDS, NEIGHBOR_FIELDS_3D, NEIGHBORS, SIZE, column
from swarm.sim.actions import FIRST_STD, velocity

GRID_FEATURES = 16

_NEIGHBORS, _GRID, _NEIGHBORS_3D = column("neighbors"), column("grid"), column("neighbors_3d")
_LOG_ROOT_TAU = math.log(math.tau) / 2


class Inputs(NamedTuple):
    """Rows of observations in the parts that an encoder takes, cut once for all networks."""

    own: Tensor
    """The planar fields about the drone itself, then those of height."""
    neighbors: Tensor
    """[slots, rows, fields]."""
    grid: Tensor

    @classmethod
    def of(cls, observation: Tensor) -> "Inputs":
        """The parts of rows in either format, without the slots that are empty in every row."""
        own, others = observation[:, :_NEIGHBORS], observation[:, _NEIGHBORS:_GRID]
        slots = NEIGHBORS
        if not torch.jit.is_tracing():  # an exported model must serve any rows
            slots = max(int(others[:, ::NEIGHBOR_FIELDS].any(0).sum()), 1)
        parts = [others.reshape(-1, NEIGHBORS, NEIGHBOR_FIELDS)]
        if observation.shape[1] > SIZE:
            own = torch.cat([own, observation[:, SIZE:_NEIGHBORS_3D]], 1)
            parts.append(observation[:, _NEIGHBORS_3D:].reshape(-1, NEIGHBORS, NEIGHBOR_FIELDS_3D))
        neighbors = torch.cat([part.transpose(0, 1)[:slots] for part in parts], 2)
        return cls(own, neighbors, observation[:, _GRID:SIZE])


class Encoder(nn.Module):
    """Encodes an observation: the first neighbor by itself, and all neighbors as a sum."""

    def __init__(self, width: int, height: bool) -> None:
        super().__init__()
        own_3d = height * (_NEIGHBORS_3D - SIZE)
        self.parts = [_NEIGHBORS, width, width, GRID_FEATURES, own_3d]
        """The widths of the parts of its output."""
        self.context = nn.Linear(_NEIGHBORS + own_3d, width)
        self.first = nn.Linear(NEIGHBOR_FIELDS + height * NEIGHBOR_FIELDS_3D, width, bias=False)
        self.second = nn.Linear(width, width, bias=False)
        self.grid = nn.Linear(GRID * GRID, GRID_FEATURES)

    def forward(self, inputs: Inputs) -> Tensor:
        """Rows of features."""
        own, each, grid = inputs
        hidden = self.first(each).add_(self.context(own)).relu_()
        codes = self.second(hidden * each[:, :, :1].to(hidden.dtype)).relu_()
        first, rest = codes.split([1, len(each) - 1])  # its gradient is cheaper than an index's
        first = first.squeeze(0)
        parts = [first, (first + rest.sum(0)) / 2, self.grid(grid).relu_()]
        return torch.cat([own[:, :_NEIGHBORS], *parts, own[:, _NEIGHBORS:]], 1)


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
        return self.mean.shape[1] * (self.log_std.mean() + (0.5 + _LOG_ROOT_TAU))

    def _log_density(self, noise: Tensor) -> Tensor:
        return -(self.log_std.addcmul(noise, noise, value=0.5) + _LOG_ROOT_TAU).sum(1)


def _parts(encoder: nn.Module, network: NetworkShape) -> list[int]:
    return encoder.parts if isinstance(encoder, Encoder) else [network.layout.inputs]


def _body(network: NetworkShape, extra: int, outputs: int) -> tuple[nn.Module, nn.Sequential]:
    encoder = Encoder(network.neighbor, network.height) if network.neighbor else nn.Identity()
    inputs, hidden = sum(_parts(encoder, network)) + extra, network.hidden
    layers = [nn.Linear(inputs, hidden), nn.ReLU(True), nn.Linear(hidden, hidden), nn.ReLU(True)]
    for layer in (*encoder.children(), *layers):
        if isinstance(layer, nn.Linear):
            nn.init.orthogonal_(layer.weight, nn.init.calculate_gain("relu"))
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
    last = Head(hidden, outputs)
    last.weight.data *= 0.05
    last.bias.data *= 0
    return encoder, nn.Sequential(*layers, last)


class Actor(nn.Module):
    """The policy: a Gaussian, squashed by tanh into an action, which `velocity` scales."""

    def __init__(self, network: NetworkShape) -> None:
        super().__init__()
        self.network, self.action, self.outputs = network, network.action, network.layout.outputs
        self.encoder, self.layers = _body(network, 0, 2 * self.outputs)

    def forward(self, observation: Tensor) -> Tensor:
        """What the exported model computes: the velocity of the likeliest action."""
        mean = self.layers(self.encoder(self.inputs(observation)))[:, : self.outputs]
        return velocity(self.action, observation, mean.tanh(), torch)

    def inputs(self, observation: Tensor) -> Inputs | Tensor:
        """Rows of observations as this network and its critics take them."""
        return Inputs.of(observation) if self.network.neighbor else observation

    def gaussian(self, inputs: Inputs | Tensor) -> Gaussian:
        """The distribution of the action before it is squashed."""
        mean, spread = self.layers(self.encoder(inputs)).split(self.outputs, 1)
        return Gaussian(mean, 2.5 * (spread / 2.5).tanh() + math.log(FIRST_STD))

    @torch.no_grad()
    def take_on(self, smaller: "Actor") -> None:
        """Compute what `smaller` does. Units that it lacks keep their inputs, and feed nothing."""
        parts = [_parts(actor.encoder, actor.network) for actor in (self, smaller)]
        firsts = accumulate(parts[0], initial=0)
        encoded = torch.cat([at + torch.arange(n) for at, n in zip(firsts, parts[1], strict=False)])
        actions = torch.arange(2 * self.outputs).reshape(2, -1)[:, : smaller.outputs].flatten()
        for own, given in zip(self.modules(), smaller.modules(), strict=True):
            if isinstance(own, nn.Linear) and isinstance(given, nn.Linear):
                rows = actions if isinstance(own, Head) else torch.arange(given.out_features)
                columns = encoded if own is self.layers[0] else torch.arange(given.in_features)
                own.weight[rows] = 0
                own.weight[rows[:, None], columns] = given.weight
                if own.bias is not None:
                    own.bias[rows] = given.bias


class Critic(nn.Module):
    """The value of an observation."""

    def __init__(self, network: NetworkShape) -> None:
        super().__init__()
        self.encoder, self.layers = _body(network, 0, 1)

    def forward(self, inputs: Inputs | Tensor) -> Tensor:
        """One value for each row."""
        return self.layers(self.encoder(inputs)).squeeze(1)


class ActionCritic(nn.Module):
    """Q(obs, action). Most of the work is in `features`, which several actions can share."""

    def __init__(self, network: NetworkShape) -> None:
        super().__init__()
        self._actions = network.layout.outputs
        self.encoder, self.layers = _body(network, self._actions, 1)

    def features(self, inputs: Inputs | Tensor) -> Tensor:
        """The observation's contribution to the first layer."""
        first: nn.Linear = self.layers[0]  # type: ignore[assignment]
        return nn.functional.linear(
            self.encoder(inputs), first.weight[:, : -self._actions], first.bias
        )

    def forward(self, features: Tensor, action: Tensor) -> Tensor:
        """One value for each row."""
        first, _, second, _, head = self.layers
        hidden = features.addmm(action, first.weight[:, -self._actions :].T)  # type: ignore[index]
        return head(second(hidden.relu_()).relu_()).squeeze(1)

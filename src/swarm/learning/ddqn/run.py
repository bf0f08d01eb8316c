"""A leader's training run: Double DQN from the first move to the exported model."""

import copy
import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from swarm import __version__
from swarm.common import documents
from swarm.formation.lattice import FORMAT, MOVES, OBSERVATIONS
from swarm.formation.network import METADATA_KEY
from swarm.learning.ddqn.environment import LeaderEnvironment
from swarm.learning.ddqn.recipe import Ddqn, LeaderRecipe
from swarm.learning.ddqn.replay import MoveBatch, PrioritizedReplayBuffer
from swarm.learning.export import TrainingError, export
from swarm.learning.folder import Progress, RunFolder
from swarm.world.records import Array

CHECKPOINT_FORMAT = "leader 1"


class QNetwork(nn.Module):
    """A dueling network: each move's Q-value is the state's value plus an advantage."""

    def __init__(self, inputs: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        layers = [(nn.Linear(*sizes), nn.ReLU()) for sizes in pairwise((inputs, *hidden))]
        self.layers = nn.Sequential(*sum(layers, ()), nn.Linear(hidden[-1], 1 + len(MOVES)))

    def forward(self, obs: Tensor) -> Tensor:
        """Rows of observations to rows of 26 values."""
        outputs: Tensor = self.layers(obs)
        return outputs[:, :1] + outputs[:, 1:]


def move_values(network: nn.Module, obs: Array, free: Array, ddqn: Ddqn) -> Array:
    """The network's value of each move that is `free`, and a crash's reward for the others."""
    with torch.no_grad():
        values = network(torch.from_numpy(obs)).numpy()
    return np.where(free, values, np.float32(ddqn.rewards.scale * ddqn.rewards.crash))


def td_targets(online: nn.Module, target: nn.Module, moves: MoveBatch, ddqn: Ddqn) -> Tensor:
    """r + γ Q⁻(s′, argmax Q(s′)): one network picks the next move, and the other values it."""
    values = move_values(target, moves.next_obs, moves.next_free, ddqn)
    picking = move_values(online, moves.next_obs, moves.next_free, ddqn) if ddqn.double else values
    future = values[np.arange(len(values)), picking.argmax(axis=1)]
    return torch.from_numpy(moves.rewards + ddqn.discount * future * ~moves.terminated)


class LeaderRun:
    """Trains by `recipe` into `folder`; with `resume`, from the checkpoint that is there."""

    def __init__(self, recipe: LeaderRecipe, folder: Path, resume: bool = False) -> None:
        self.recipe, self.folder = recipe, RunFolder(folder, CHECKPOINT_FORMAT, resume)
        self.model = self.folder.model
        self.steps = 0
        self._build(FORMAT)
        if self.folder.resumed:
            with self.folder.reading() as checkpoint:
                self._build(checkpoint.get("observation", "1"))
                self.online.load_state_dict(checkpoint["network"])
                self.optimizer.load_state_dict(checkpoint["optimizer"])
                self.steps = int(checkpoint["steps"])
        self._target = copy.deepcopy(self.online)
        self._rng = np.random.default_rng([recipe.seed, self.steps])
        self._replay = PrioritizedReplayBuffer(
            recipe.ddqn.replay, self._observation.size, recipe.ddqn.alpha, self._rng
        )

    def train(self, progress: Progress) -> None:
        """Train to the end, and export the model."""
        ddqn, recipe = self.recipe.ddqn, documents.dump(self.recipe, defaults=True)
        metadata = {
            METADATA_KEY: self._format,
            "swarm.recipe": recipe,
            "swarm.version": __version__,
        }
        environment = LeaderEnvironment(ddqn.fields, ddqn.rewards, self._observation, self._rng)
        torch.set_num_threads(1)  # the network is too small for more to help
        with self.folder.training(recipe, self.recipe.seed, "cpu", self.steps):
            torch.set_flush_denormal(True)  # Adam's moments for idle units would be slow to compute
            try:
                self._train(environment, progress)
            finally:
                torch.set_flush_denormal(False)
            export(self.online, environment.obs, ("observation", "values"), metadata, self.model)

    def _build(self, observation: str) -> None:
        """Make a new network for the observation of this format."""
        self._format, self._observation = observation, OBSERVATIONS[observation]
        torch.manual_seed(self.recipe.seed)
        self.online = QNetwork(self._observation.size, self.recipe.ddqn.hidden)
        self.optimizer = torch.optim.Adam(self.online.parameters(), fused=True)

    def _train(self, environment: LeaderEnvironment, progress: Progress) -> None:
        ddqn, updates = self.recipe.ddqn, 0
        while self.steps < ddqn.steps:
            fraction = self.steps / ddqn.steps
            self._replay.add(environment.step(self._epsilon_greedy(environment, fraction)))
            metrics = {"loss": self._update(fraction), "success": environment.success}
            self.steps, updates = self.steps + ddqn.fields, updates + 1
            if updates % ddqn.target_every == 0:
                self._target.load_state_dict(self.online.state_dict())
            self.folder.log("train", metrics, self.steps)
            if self.folder.save_due or self.steps >= ddqn.steps:
                network, optimizer = self.online.state_dict(), self.optimizer.state_dict()
                state = {"steps": self.steps, "observation": self._format}
                self.folder.save(state | {"network": network, "optimizer": optimizer})
            progress(self.steps, ddqn.steps, metrics)

    def _epsilon_greedy(self, environment: LeaderEnvironment, fraction: float) -> Array:
        ddqn, free = self.recipe.ddqn, environment.free
        best = move_values(self.online, environment.obs, free, ddqn).argmax(axis=1)
        explores = self._rng.random(len(best)) < max(1 - 10 * fraction, ddqn.epsilon)
        return np.where(explores, (self._rng.random(free.shape) * free).argmax(axis=1), best)

    def _update(self, fraction: float) -> float:
        ddqn = self.recipe.ddqn
        rows, moves, weights = self._replay.sample(
            ddqn.batch, ddqn.beta + (1 - ddqn.beta) * fraction
        )
        values = self.online(torch.from_numpy(moves.obs))
        chosen = values.gather(1, torch.from_numpy(moves.actions)[:, None])[:, 0]
        errors = td_targets(self.online, self._target, moves, ddqn) - chosen
        loss = (torch.from_numpy(weights) * errors**2).mean()
        if not math.isfinite(loss.item()):
            raise TrainingError(f"training diverged at step {self.steps:,}; lower learning_rate")
        self.optimizer.param_groups[0]["lr"] = ddqn.learning_rate * (1 - 0.95 * fraction)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self._replay.update_priorities(rows, errors.detach().numpy())
        return loss.item()

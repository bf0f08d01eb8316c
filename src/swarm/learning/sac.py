"""Soft actor-critic: twin critics, a learned temperature, and one replay buffer for all drones."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from swarm.learning.learner import Experience, FlatParameters, Learner
from swarm.learning.networks import ActionCritic, Inputs
from swarm.learning.recipe import Recipe
from swarm.pilot.layout import PLANAR, Layout
from swarm.sim.environment import Environment


class Transitions(NamedTuple):
    """A row each. The return is `reward` plus `discount` times the value of `next_obs`."""

    obs: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_obs: Tensor


class ReplayBuffer:
    """A ring buffer of steps, each linked to its drone's next. Observations are float16."""

    def __init__(
        self, capacity: int, returns: int, discount: float, layout: Layout = PLANAR
    ) -> None:
        self._obs, self._next_obs = torch.from_numpy(
            np.empty((2, capacity, layout.inputs), np.float16)
        )
        self._actions = torch.empty(capacity, layout.outputs)
        self._rewards, self._discounts = np.empty((2, capacity), np.float32)
        self._next = np.empty(capacity, np.int64)  # a decision's own row, while it has no next
        self._capacity, self._returns, self._discount = capacity, returns, discount
        self.added = 0
        self.end_episodes()

    def end_episodes(self) -> None:
        """Link no step that is added from now on to an earlier one."""
        self._live_rows = self._latest = np.empty(0, np.int64)

    def add(self, experience: Experience, environment: Environment) -> None:
        """Add the step just taken, overwriting the oldest."""
        numbers = self.added + np.arange(len(experience.rows))
        self.added += len(numbers)
        rows = numbers % self._capacity
        next_obs = torch.from_numpy(environment.observations[experience.rows])
        for kept, new in (self._obs, experience.obs), (self._next_obs, next_obs):
            kept.index_copy_(0, torch.from_numpy(rows), new.half())
        self._actions[rows] = experience.actions.tanh()
        self._rewards[rows] = experience.rewards
        self._discounts[rows] = self._discount * ~experience.terminated
        self._next[rows] = rows
        held = self._latest >= self.added - self._capacity
        following = rows[np.searchsorted(experience.rows, self._live_rows[held])]
        self._next[self._latest[held] % self._capacity] = following
        continues = environment.live[experience.rows]
        self._live_rows, self._latest = experience.rows[continues], numbers[continues]

    def sample(self, count: int, device: torch.device) -> Transitions:
        """Sample n-step transitions uniformly. n is `returns`, or less at an episode's end."""
        first = torch.randint(min(self.added, self._capacity), (count,))
        last = first.numpy()
        reward, discount = self._rewards[last], self._discounts[last]
        for _ in range(self._returns - 1):
            last, continues = self._next[last], self._next[last] != last
            reward += discount * self._rewards[last] * continues
            discount *= np.where(continues, self._discounts[last], 1)
        parts = (
            self._obs.index_select(0, first),
            self._actions.index_select(0, first),
            torch.from_numpy(reward),
            torch.from_numpy(discount),
            self._next_obs.index_select(0, torch.from_numpy(last)),
        )
        return Transitions(*(part.to(device).float() for part in parts))


class SacLearner(Learner):
    """Takes one step, then makes as many updates as the replay ratio calls for."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe, device)
        self._q_networks = [ActionCritic(recipe.network) for _ in range(2)]
        self.critics = nn.ModuleList(self._q_networks)
        self._target_networks = copy.deepcopy(self._q_networks)
        self.targets = nn.ModuleList(self._target_networks).requires_grad_(False)
        self._critic_weights = FlatParameters(self.critics, self.device)
        self._target_weights = FlatParameters(self.targets, self.device)
        first = torch.tensor(math.log(recipe.sac.temperature)).to(self.device)
        self.log_temperature = nn.Parameter(first, requires_grad=False)
        vectors = [self.actor_weights.vector, self._critic_weights.vector, self.log_temperature]
        self.optimizer = torch.optim.Adam(vectors, fused=True)
        self._replay = ReplayBuffer(
            recipe.sac.buffer, recipe.sac.returns, recipe.discount, recipe.network.layout
        )
        self._updates_due = 0.0

    def begin_stage(self) -> None:
        """See `Learner`."""
        self._replay.end_episodes()

    def learn(self, environment: Environment) -> dict[str, float]:
        """See `Learner`."""
        settings, losses = self.recipe.sac, {}
        experience = self.collect_step(environment)
        self._replay.add(experience, environment)
        steps = len(experience.rows)
        if self._replay.added > settings.warmup:
            self._updates_due += steps * settings.replay / settings.batch
        while self._updates_due >= 1:
            self._updates_due -= 1
            losses = self._update(self._replay.sample(settings.batch, self.device))
        metrics = {name: loss.item() for name, loss in losses.items()}
        return {
            "steps": steps,
            "reward": float(experience.rewards.sum()) / max(steps, 1),
            **metrics,
        }

    def _act(self, obs: Inputs | Tensor) -> tuple[Tensor, Tensor]:
        """A squashed action that gradients pass through, and its log density."""
        actions, log_prob = self.actor.gaussian(obs).rsample()
        correction = (actions + nn.functional.softplus(-2 * actions)).sub(math.log(2)).sum(1)
        return actions.tanh(), log_prob.add(correction, alpha=2)

    def _update(self, batch: Transitions) -> dict[str, Tensor]:
        settings, temperature = self.recipe.sac, self.log_temperature.exp()
        obs, next_obs = self.actor.inputs(batch.obs), self.actor.inputs(batch.next_obs)
        with torch.no_grad():
            action, log_prob = self._act(next_obs)
            value = torch.minimum(
                *(each(each.features(next_obs), action) for each in self._target_networks)
            )
            future = batch.discount * (value - temperature * log_prob)
            target = self.recipe.reward_scale * batch.reward + future

        encoded = [(critic, critic.features(obs)) for critic in self._q_networks]
        values = torch.stack([critic(features, batch.action) for critic, features in encoded])
        delta = 1.0 if settings.loss == "huber" else 1e30
        critic_loss = nn.functional.huber_loss(values, target.expand_as(values), delta=delta)

        action, log_prob = self._act(obs)
        value = torch.minimum(*(critic(features.detach(), action) for critic, features in encoded))
        actor_loss = (temperature * log_prob - value).mean()
        entropy = -log_prob.detach().mean()

        self.actor_weights.set_gradient(actor_loss)
        self._critic_weights.set_gradient(critic_loss)
        self.log_temperature.grad = entropy - settings.target_entropy
        self.optimizer_step()
        self._target_weights.vector.lerp_(self._critic_weights.vector, settings.tau)
        return {"critic_loss": critic_loss, "entropy": entropy, "temperature": temperature}

"""Proximal policy optimization, with generalized advantage estimation."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from swarm.learning.learner import Learner, Weights
from swarm.learning.networks import Critic
from swarm.learning.recipe import Recipe
from swarm.sim.environment import Environment
from swarm.world.records import Array

VALUED_AT_ONCE = 1024  # rows, whose layers fit the processor's cache


class Rollout(NamedTuple):
    """Decisions of any drones, a row each. `worth` is what the critic should have said."""

    seen: Tensor
    drawn: Tensor
    log_chance: Tensor
    advantage: Tensor
    worth: Tensor
    weight: Tensor


def advantages(rewards: Array, values: Array, acted: Array, discount: float, decay: float) -> Array:
    """GAE, from arrays with a row for each step and a column for each place.

    `values` has one more row. A place is idle for a step after each flight, and its value there is
    the worth of the flight's last observation: zero unless it was cut short.
    """
    found = (rewards + discount * values[1:] - values[:-1]) * acted
    for step in reversed(range(len(found) - 1)):
        found[step] += discount * decay * found[step + 1] * acted[step]
    return found


class PpoLearner(Learner):
    """Flies `horizon` decisions, then takes a few passes over them."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe, device)
        self.critic = Critic(recipe.network)
        self._critic_weights = Weights(self.critic, self.device)
        vectors = [self.actor_weights.vector, self._critic_weights.vector]
        self.optimizer = torch.optim.Adam(vectors, eps=1e-6, fused=True)
        self._bfloat16 = recipe.ppo.bfloat16 and torch.cpu._is_avx512_bf16_supported()

    def improve(self, environment: Environment) -> dict[str, float]:
        """See `Learner`."""
        with self._precision():
            rollout, reward = self._gather(environment)
        rollout = Rollout(*(part.to(self.device) for part in rollout))
        count, losses = len(rollout.seen), {}
        for _ in range(self.recipe.ppo.epochs if count > 1 else 0):
            order = torch.randperm(count).to(self.device)
            for rows in order.tensor_split(max(count // self.recipe.ppo.batch, 1)):
                losses = self._update(Rollout(*(part.index_select(0, rows) for part in rollout)))
        figures = {name: loss.item() for name, loss in losses.items()}
        return {"steps": count, "reward": reward / max(count, 1), **figures}

    def _gather(self, environment: Environment) -> tuple[Rollout, float]:
        """The decisions of a horizon, and the sum of their rewards."""
        recipe, horizon = self.recipe, self.recipe.ppo.horizon
        acted, cut = np.zeros((2, horizon, len(environment.live)), bool)
        flown, last_seen = [], []
        for step in range(horizon):
            flown.append(made := self.explore(environment))
            goes_on = environment.live[made.rows] & (step + 1 < horizon)
            acted[step, made.rows], cut[step, made.rows] = True, ~goes_on & ~made.ended
            last_seen.append(environment.observations[cut[step]])
        _, seen, drawn, log_chance, earned, _ = zip(*flown, strict=True)
        decisions = [torch.cat(part) for part in (seen, drawn, log_chance)]

        rewards = np.zeros(acted.shape, np.float32)
        values = np.zeros((horizon + 1, acted.shape[1]), np.float32)
        rewards[acted] = np.concatenate(earned)
        values[:-1][acted] = self._values(decisions[0])
        values[1:][cut] = self._values(torch.from_numpy(np.concatenate(last_seen)))
        with np.errstate(all="ignore"):  # the trainer reports a run that diverges
            scaled = recipe.reward_scale * rewards
            gains = advantages(scaled, values, acted, recipe.discount, recipe.ppo.gae_lambda)
            judged = [gains, values[:-1] + gains, self._balance(gains, acted)]
        parts = (torch.from_numpy(part[acted]).float() for part in judged)
        return Rollout(*decisions, *parts), float(rewards.sum())

    @torch.no_grad()
    def _values(self, seen: Tensor) -> Array:
        values = [self.critic(part.to(self.device)) for part in seen.split(VALUED_AT_ONCE)]
        return torch.cat(values).cpu().numpy()

    def _balance(self, gains: Array, acted: Array) -> Array:
        """Each decision's weight, which is the less the larger the advantages in its slot are."""
        by_slot = len(acted), self.recipe.slots, -1
        squares, counts = (each.reshape(by_slot).sum((0, 2)) for each in (gains**2, acted))
        weights = (squares / (counts + 1) + 1e-4) ** (-self.recipe.ppo.balance / 2)
        return np.broadcast_to(weights.repeat(acted.shape[1] // len(weights)), acted.shape)

    def _precision(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16)

    def _update(self, batch: Rollout) -> dict[str, Tensor]:
        settings = self.recipe.ppo
        with self._precision():
            gaussian, value = self.actor.gaussian(batch.seen), self.critic(batch.seen)
        ratio = (gaussian.log_chance(batch.drawn) - batch.log_chance).exp()
        advantage = batch.advantage * batch.weight
        spread, mean = torch.std_mean(advantage)
        advantage = (advantage - mean) / (spread + 1e-8)
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        entropy = gaussian.entropy()
        actor_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
        # Keeps the mean where tanh and the throttle still respond, so that learning never stalls.
        saturation = nn.functional.mse_loss(gaussian.mean, gaussian.mean.detach().clamp(-1.5, 1.5))
        error = (value - batch.worth).square()
        critic_loss = error.dot(batch.weight / batch.weight.sum())
        actor_loss = actor_loss.sub(entropy, alpha=settings.entropy).add(saturation, alpha=0.1)
        self.actor_weights.differentiate(actor_loss, longest=1.0)
        self._critic_weights.differentiate(critic_loss, longest=1.0)
        self.descend()
        moved = (ratio != clipped).float().mean()
        return {"critic_loss": critic_loss, "entropy": entropy, "clipped": moved}

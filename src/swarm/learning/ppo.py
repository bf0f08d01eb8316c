"""Proximal policy optimization, with generalized advantage estimation."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from swarm.learning.learner import FlatParameters, Learner
from swarm.learning.networks import Critic
from swarm.learning.recipe import Recipe
from swarm.sim.environment import Environment
from swarm.world.records import Array

VALUE_BATCH = 1024  # rows, whose layers fit the processor's cache


class Rollout(NamedTuple):
    """One row for each step of each drone. `returns` are the critic's targets."""

    obs: Tensor
    actions: Tensor
    log_prob: Tensor
    advantage: Tensor
    returns: Tensor
    weight: Tensor


def advantages(rewards: Array, values: Array, acted: Array, discount: float, decay: float) -> Array:
    """GAE, from arrays with a row for each step and a column for each drone.

    `values` has one more row. A column is idle for one step after each episode. Its value there is
    that of the episode's final observation if it was truncated, and zero if it terminated.
    """
    found = (rewards + discount * values[1:] - values[:-1]) * acted
    for step in reversed(range(len(found) - 1)):
        found[step] += discount * decay * found[step + 1] * acted[step]
    return found


class PpoLearner(Learner):
    """Collects `horizon` steps, then trains on them for a few epochs."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe, device)
        self.critic = Critic(recipe.network)
        self._critic_weights = FlatParameters(self.critic, self.device)
        vectors = [self.actor_weights.vector, self._critic_weights.vector]
        self.optimizer = torch.optim.Adam(vectors, eps=1e-6, fused=True)
        supported = torch.cpu.get_capabilities().get("avx512_bf16", False)
        self._bfloat16 = recipe.ppo.bfloat16 and supported

    def learn(self, environment: Environment) -> dict[str, float]:
        """See `Learner`."""
        with self._precision():
            rollout, reward = self._collect_rollout(environment)
        rollout = Rollout(*(part.to(self.device) for part in rollout))
        count, losses = len(rollout.obs), {}
        for _ in range(self.recipe.ppo.epochs):
            order = torch.randperm(count).to(self.device)
            for rows in order.tensor_split(count // self.recipe.ppo.batch):
                losses = self._update(Rollout(*(part.index_select(0, rows) for part in rollout)))
        metrics = {name: loss.item() for name, loss in losses.items()}
        return {"steps": count, "reward": reward / count, **metrics}

    def _collect_rollout(self, environment: Environment) -> tuple[Rollout, float]:
        """The steps of one horizon, and the sum of their rewards.

        It goes on until it has a whole batch: an update on a few stragglers is mostly noise.
        """
        recipe, count, complete = self.recipe, 0, False
        enough = max(recipe.ppo.batch, 2)  # advantages need a spread
        steps_taken, masks, final_obs = [], [], []
        while not complete:
            steps_taken.append(experience := self.collect_step(environment))
            count += len(experience.rows)
            complete = len(steps_taken) >= recipe.ppo.horizon and count >= enough
            continues = environment.live[experience.rows] & (not complete)
            masks.append(mask := np.zeros((2, len(environment.live)), bool))
            mask[0, experience.rows] = True
            mask[1, experience.rows] = ~continues & ~experience.terminated
            final_obs.append(environment.observations[mask[1]])
        acted, truncated = np.stack(masks, 1)
        _, obs, actions, log_prob, step_rewards, _ = zip(*steps_taken, strict=True)
        decisions = [torch.cat(part) for part in (obs, actions, log_prob)]

        rewards = np.zeros(acted.shape, np.float32)
        values = np.zeros((len(acted) + 1, acted.shape[1]), np.float32)
        rewards[acted] = np.concatenate(step_rewards)
        values[:-1][acted] = self._values(decisions[0])
        values[1:][truncated] = self._values(torch.from_numpy(np.concatenate(final_obs)))
        with np.errstate(all="ignore"):  # the trainer reports a run that diverges
            scaled = recipe.reward_scale * rewards
            gae = advantages(scaled, values, acted, recipe.discount, recipe.ppo.gae_lambda)
            targets = [gae, values[:-1] + gae, self._balance(gae, acted)]
        parts = (torch.from_numpy(part[acted]).float() for part in targets)
        return Rollout(*decisions, *parts), float(rewards.sum())

    @torch.no_grad()
    def _values(self, obs: Tensor) -> Array:
        parts = (self.actor.inputs(part.to(self.device)) for part in obs.split(VALUE_BATCH))
        return torch.cat(list(map(self.critic, parts))).cpu().numpy()

    def _balance(self, gae: Array, acted: Array) -> Array:
        """Each step's weight in the losses. It is lower in slots whose advantages are larger."""
        by_slot = len(acted), self.recipe.slots, -1
        squares, counts = (each.reshape(by_slot).sum((0, 2)) for each in (gae**2, acted))
        weights = (squares / (counts + 1) + 1e-4) ** (-self.recipe.ppo.balance / 2)
        return np.broadcast_to(weights.repeat(acted.shape[1] // len(weights)), acted.shape)

    def _precision(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self._bfloat16)

    def _update(self, batch: Rollout) -> dict[str, Tensor]:
        settings, inputs = self.recipe.ppo, self.actor.inputs(batch.obs)
        with self._precision():
            error = (self.critic(inputs) - batch.returns).square()
        critic_loss = error.dot(batch.weight / batch.weight.sum())
        self._critic_weights.set_gradient(critic_loss, max_norm=1.0)

        with self._precision():
            gaussian = self.actor.gaussian(inputs)
        ratio = (gaussian.log_prob(batch.actions) - batch.log_prob).exp()
        advantage = batch.advantage * batch.weight
        spread, mean = torch.std_mean(advantage)
        advantage = (advantage - mean) / (spread + 1e-8)
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        entropy = gaussian.entropy()
        actor_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
        # Keeps the mean where tanh and the throttle still respond, so that learning never stalls.
        saturation = nn.functional.mse_loss(gaussian.mean, gaussian.mean.detach().clamp(-1.5, 1.5))
        actor_loss = actor_loss.sub(entropy, alpha=settings.entropy).add(saturation, alpha=0.1)
        self.actor_weights.set_gradient(actor_loss, max_norm=1.0)
        self.optimizer_step()
        moved = (ratio != clipped).float().mean()
        return {"critic_loss": critic_loss, "entropy": entropy, "clipped": moved}

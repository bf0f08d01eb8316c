"""Proximal policy optimization, with generalized advantage estimation."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from swarm.learning.learner import Learner
from swarm.learning.networks import Critic
from swarm.learning.recipe import Recipe
from swarm.sim.environment import Environment


class Rollout(NamedTuple):
    """Decisions of any drones, a row each. `drawn` is the action before it was squashed."""

    seen: Tensor
    drawn: Tensor
    log_chance: Tensor
    advantage: Tensor
    value: Tensor
    weight: Tensor


class PpoLearner(Learner):
    """Flies `horizon` decisions, then takes a few passes over them."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.critic = Critic(recipe.network, 0)
        self.optimizer = torch.optim.Adam(self.parameters(), eps=1e-6, fused=True)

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
        return {"steps": count, "reward": reward / max(count, 1), **losses}

    @torch.no_grad()
    def _gather(self, environment: Environment) -> tuple[Rollout, float]:
        recipe, device, steps = self.recipe, self.device, []
        observations, live = (
            torch.from_numpy(environment.observations),
            torch.from_numpy(environment.live),
        )
        values = torch.zeros(len(live))
        values[live] = self.critic(observations[live].to(device)).cpu()
        for _ in range(recipe.ppo.horizon):
            rows = live.nonzero()[:, 0]
            seen, value = observations.index_select(0, rows), values[rows]
            gaussian = self.actor.gaussian(seen.to(device))
            drawn = gaussian.sample()
            drawn, chance = drawn.cpu(), gaussian.log_prob(drawn).sum(1).cpu()
            rewards, ended = map(torch.from_numpy, self.fly(environment, rows, seen, drawn.tanh()))
            valued = live.index_fill(0, rows, True).nonzero()[:, 0]
            values[valued] = self.critic(observations.index_select(0, valued).to(device)).cpu()
            future = recipe.discount * values[rows] * ~ended[rows]
            surprise = recipe.reward_scale * rewards[rows] + future - value
            step = Rollout(seen, drawn, chance, surprise, value, torch.ones_like(value))
            steps.append((rows, live[rows], rewards.sum(), step))
        later, squares, counts = torch.zeros(3, len(live))
        for rows, goes_on, _, step in reversed(steps):
            step.advantage.add_(recipe.discount * recipe.ppo.gae_lambda * later[rows] * goes_on)
            later[rows] = step.advantage
            squares[rows] += step.advantage.square()
            counts[rows] += 1
        spread = squares.view(recipe.slots, -1).sum(1) / (counts.view(recipe.slots, -1).sum(1) + 1)
        weights = (spread + 1e-4) ** (-recipe.ppo.balance / 2)
        for rows, _, _, step in steps:
            step.weight.mul_(weights[rows // (len(live) // recipe.slots)])
        parts = zip(*(step for *_, step in steps), strict=True)
        return Rollout(*map(torch.cat, parts)), float(sum(total for _, _, total, _ in steps))

    def _precision(self) -> torch.autocast:
        fast = self.recipe.ppo.bfloat16 and torch.cpu._is_avx512_bf16_supported()
        return torch.autocast("cpu", torch.bfloat16, enabled=fast)

    def _update(self, batch: Rollout) -> dict[str, float]:
        settings = self.recipe.ppo
        with self._precision():
            gaussian, value = self.actor.gaussian(batch.seen), self.critic(batch.seen)
        ratio = (gaussian.log_prob(batch.drawn).sum(1) - batch.log_chance).exp()
        advantage = batch.advantage * batch.weight
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        entropy = gaussian.entropy().sum(1).mean()
        actor_loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
        # Keeps the mean where tanh and the throttle still respond, so that learning never stalls.
        saturation = (gaussian.mean - gaussian.mean.detach().clamp(-1.5, 1.5)).square().mean()
        error = (value - batch.value - batch.advantage).square()
        critic_loss = (error * batch.weight).sum() / batch.weight.sum()
        self.optimizer.zero_grad()
        (actor_loss - settings.entropy * entropy + 0.1 * saturation + critic_loss).backward()
        for network in (self.actor, self.critic):
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        self.descend()
        moved = ((ratio - clipped) != 0).float().mean()
        return {
            "critic_loss": critic_loss.item(),
            "entropy": entropy.item(),
            "clipped": moved.item(),
        }

"""Soft actor-critic: twin critics, a learned temperature, and one replay buffer for all drones."""

import copy
import math
from collections import deque
from typing import NamedTuple

import torch
from torch import Tensor, nn

from swarm.learning.learner import Learner
from swarm.learning.networks import Critic
from swarm.learning.recipe import Recipe
from swarm.pilot.layout import SIZE
from swarm.sim.actions import ACTIONS
from swarm.sim.environment import Environment


class Transitions(NamedTuple):
    """A row each. The return is `reward` plus `discount` times the value of `later`."""

    seen: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    later: Tensor


class Replay:
    """The newest transitions, with observations in half precision."""

    def __init__(self, capacity: int) -> None:
        seen, later = (torch.empty(capacity, SIZE, dtype=torch.half) for _ in range(2))
        action, reward, discount = torch.empty(capacity, ACTIONS), *torch.empty(2, capacity)
        self._store = Transitions(seen, action, reward, discount, later)
        self._capacity = capacity
        self.added = 0

    def add(self, new: Transitions) -> None:
        """Keep `new`, in place of the oldest."""
        rows = (self.added + torch.arange(len(new.seen))) % self._capacity
        for kept, part in zip(self._store, new, strict=True):
            kept[rows] = part.to(kept.dtype)
        self.added += len(rows)

    def sample(self, count: int, device: torch.device) -> Transitions:
        """Draw uniformly."""
        rows = torch.randint(min(self.added, self._capacity), (count,))
        return Transitions(*(kept.index_select(0, rows).to(device).float() for kept in self._store))


class SacLearner(Learner):
    """Flies one decision, then makes as many updates as the replay ratio has earned."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.critics = nn.ModuleList(Critic(recipe.network, ACTIONS) for _ in range(2))
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(recipe.sac.temperature)))
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        self.optimizer = torch.optim.Adam(trained, fused=True)
        self._replay = Replay(recipe.sac.buffer)
        self._open: deque[tuple[Tensor, Transitions]] = deque()  # returns still being summed
        self._owed = 0.0

    def begin_stage(self) -> None:
        """See `Learner`."""
        self._open.clear()

    def improve(self, environment: Environment) -> dict[str, float]:
        """See `Learner`."""
        settings, losses = self.recipe.sac, {}
        steps, reward = self._explore(environment)
        if self._replay.added > settings.warmup:
            self._owed += steps * settings.replay / settings.batch
        while self._owed >= 1:
            self._owed -= 1
            losses = self._update(self._replay.sample(settings.batch, self.device))
        return {"steps": steps, "reward": reward / max(steps, 1), **losses}

    @torch.no_grad()
    def _explore(self, environment: Environment) -> tuple[int, float]:
        observations, live = (
            torch.from_numpy(environment.observations),
            torch.from_numpy(environment.live),
        )
        acting = live.nonzero()[:, 0]
        seen = observations[acting]
        action = self._act(seen.to(self.device))[0].cpu()
        rewards, ended = map(torch.from_numpy, self.fly(environment, acting, seen, action))
        nothing = torch.zeros(len(acting))
        self._open.append((acting, Transitions(seen, action, nothing, nothing + 1, seen)))
        for age in range(len(self._open), 0, -1):
            rows, so_far = self._open.popleft()
            so_far.reward.add_(so_far.discount * self.recipe.reward_scale * rewards[rows])
            so_far.discount.mul_(self.recipe.discount * ~ended[rows])
            whole = ~live[rows] | (age >= self.recipe.sac.returns)
            self._replay.add(
                Transitions(*(part[whole] for part in so_far))._replace(
                    later=observations[rows[whole]]
                )
            )
            if age < self.recipe.sac.returns:
                self._open.append((rows[~whole], Transitions(*(part[~whole] for part in so_far))))
        return len(acting), float(rewards.sum())

    def _act(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """A squashed action that gradients pass through, and its log density."""
        gaussian = self.actor.gaussian(seen)
        drawn = gaussian.rsample()
        squeeze = 2 * (math.log(2) - drawn - nn.functional.softplus(-2 * drawn))
        return drawn.tanh(), (gaussian.log_prob(drawn) - squeeze).sum(1)

    def _update(self, batch: Transitions) -> dict[str, float]:
        temperature = self.log_temperature.detach().exp()
        with torch.no_grad():
            action, log_chance = self._act(batch.later)
            value = torch.minimum(*(target(batch.later, action) for target in self.targets))
            wanted = batch.reward + batch.discount * (value - temperature * log_chance)

        critics: list[Critic] = list(self.critics)  # type: ignore[arg-type]
        features = [critic.encoder(batch.seen) for critic in critics]
        pairs = list(zip(critics, features, strict=True))
        values = torch.stack([critic.judge(seen, batch.action) for critic, seen in pairs])
        knee = 1.0 if self.recipe.sac.loss == "huber" else 1e30
        critic_loss = nn.functional.huber_loss(values, wanted.expand_as(values), delta=knee)

        action, log_chance = self._act(batch.seen)
        value = torch.minimum(*(critic.judge(seen.detach(), action) for critic, seen in pairs))
        actor_loss = (temperature * log_chance - value).mean()
        entropy = -log_chance.mean().detach()
        temperature_loss = self.log_temperature * (entropy - self.recipe.sac.target_entropy)

        self.optimizer.zero_grad()
        actor_loss.backward(inputs=list(self.actor.parameters()))
        (critic_loss + temperature_loss).backward()
        self.descend()
        with torch.no_grad():
            for target, source in zip(
                self.targets.parameters(), self.critics.parameters(), strict=True
            ):
                target.lerp_(source, self.recipe.sac.tau)
        return {
            "critic_loss": float(critic_loss.detach()),
            "entropy": float(entropy),
            "temperature": float(temperature),
        }

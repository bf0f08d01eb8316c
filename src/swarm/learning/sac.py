"""Soft actor-critic: twin critics, a learned temperature, and one replay buffer for all drones."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from swarm.learning.learner import Decisions, Learner, Weights
from swarm.learning.networks import ActionCritic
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
    """The newest decisions, each linked to its drone's next. Observations take half precision."""

    def __init__(self, capacity: int, returns: int, discount: float) -> None:
        self._seen, self._later = torch.from_numpy(np.empty((2, capacity, SIZE), np.float16))
        self._actions = torch.empty(capacity, ACTIONS)
        self._rewards, self._discounts = np.empty((2, capacity), np.float32)
        self._next = np.empty(capacity, np.int64)  # a decision's own row, while it has no next
        self._capacity, self._returns, self._discount = capacity, returns, discount
        self.added = 0
        self.break_flights()

    def break_flights(self) -> None:
        """Take no later decision as going on from an earlier one."""
        self._flying = self._latest = np.empty(0, np.int64)

    def add(self, made: Decisions, environment: Environment) -> None:
        """Keep the decisions of the step just flown, in place of the oldest."""
        numbers = self.added + np.arange(len(made.rows))
        self.added += len(numbers)
        rows = numbers % self._capacity
        later = torch.from_numpy(environment.observations[made.rows])
        for kept, new in (self._seen, made.seen), (self._later, later):
            kept.index_copy_(0, torch.from_numpy(rows), new.half())
        self._actions[rows] = made.drawn.tanh()
        self._rewards[rows], self._discounts[rows] = made.rewards, self._discount * ~made.ended
        self._next[rows] = rows
        held = self._latest >= self.added - self._capacity
        following = rows[np.searchsorted(made.rows, self._flying[held])]
        self._next[self._latest[held] % self._capacity] = following
        goes_on = environment.live[made.rows]
        self._flying, self._latest = made.rows[goes_on], numbers[goes_on]

    def sample(self, count: int, device: torch.device) -> Transitions:
        """Draw uniformly. A transition spans `returns` decisions, or as many as there are."""
        first = torch.randint(min(self.added, self._capacity), (count,))
        last = first.numpy()
        reward, discount = self._rewards[last], self._discounts[last]
        for _ in range(self._returns - 1):
            last, goes_on = self._next[last], self._next[last] != last
            reward += discount * self._rewards[last] * goes_on
            discount *= np.where(goes_on, self._discounts[last], 1)
        parts = (
            self._seen.index_select(0, first),
            self._actions.index_select(0, first),
            torch.from_numpy(reward),
            torch.from_numpy(discount),
            self._later.index_select(0, torch.from_numpy(last)),
        )
        return Transitions(*(part.to(device).float() for part in parts))


class SacLearner(Learner):
    """Flies one decision, then makes as many updates as the replay ratio has earned."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe, device)
        self._twins = [ActionCritic(recipe.network) for _ in range(2)]
        self.critics = nn.ModuleList(self._twins)
        self._followers = copy.deepcopy(self._twins)
        self.targets = nn.ModuleList(self._followers).requires_grad_(False)
        self._critic_weights = Weights(self.critics, self.device)
        self._target_weights = Weights(self.targets, self.device)
        first = torch.tensor(math.log(recipe.sac.temperature)).to(self.device)
        self.log_temperature = nn.Parameter(first, requires_grad=False)
        vectors = [self.actor_weights.vector, self._critic_weights.vector, self.log_temperature]
        self.optimizer = torch.optim.Adam(vectors, fused=True)
        self._replay = Replay(recipe.sac.buffer, recipe.sac.returns, recipe.discount)
        self._owed = 0.0

    def begin_stage(self) -> None:
        """See `Learner`."""
        self._replay.break_flights()

    def improve(self, environment: Environment) -> dict[str, float]:
        """See `Learner`."""
        settings, losses = self.recipe.sac, {}
        made = self.explore(environment)
        self._replay.add(made, environment)
        steps = len(made.rows)
        if self._replay.added > settings.warmup:
            self._owed += steps * settings.replay / settings.batch
        while self._owed >= 1:
            self._owed -= 1
            losses = self._update(self._replay.sample(settings.batch, self.device))
        figures = {name: loss.item() for name, loss in losses.items()}
        return {"steps": steps, "reward": float(made.rewards.sum()) / max(steps, 1), **figures}

    def _act(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """A squashed action that gradients pass through, and its log density."""
        drawn, log_chance = self.actor.gaussian(seen).draw()
        squeeze = (drawn + nn.functional.softplus(-2 * drawn)).sum(1) - ACTIONS * math.log(2)
        return drawn.tanh(), log_chance.add(squeeze, alpha=2)

    def _update(self, batch: Transitions) -> dict[str, Tensor]:
        settings, temperature = self.recipe.sac, self.log_temperature.exp()
        with torch.no_grad():
            action, log_chance = self._act(batch.later)
            value = torch.minimum(
                *(each(each.survey(batch.later), action) for each in self._followers)
            )
            future = batch.discount * (value - temperature * log_chance)
            wanted = self.recipe.reward_scale * batch.reward + future

        surveys = [(critic, critic.survey(batch.seen)) for critic in self._twins]
        values = torch.stack([critic(survey, batch.action) for critic, survey in surveys])
        knee = 1.0 if settings.loss == "huber" else 1e30
        critic_loss = nn.functional.huber_loss(values, wanted.expand_as(values), delta=knee)

        action, log_chance = self._act(batch.seen)
        value = torch.minimum(*(critic(survey.detach(), action) for critic, survey in surveys))
        actor_loss = (temperature * log_chance - value).mean()
        entropy = -log_chance.detach().mean()

        self.actor_weights.differentiate(actor_loss)
        self._critic_weights.differentiate(critic_loss)
        self.log_temperature.grad = entropy - settings.target_entropy
        self.descend()
        self._target_weights.vector.lerp_(self._critic_weights.vector, settings.tau)
        return {"critic_loss": critic_loss, "entropy": entropy, "temperature": temperature}

"""Takes a learner through the stages of a recipe, in memory."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from swarm import __version__
from swarm.common import documents
from swarm.learning.evaluation import METRICS, Evaluation, ranking
from swarm.learning.export import TrainingError, export, load_weights
from swarm.learning.learner import Learner
from swarm.learning.networks import Actor
from swarm.learning.ppo import PpoLearner
from swarm.learning.recipe import Recipe, TrainingStage, initial_model, network_of
from swarm.learning.sac import SacLearner
from swarm.pilot.model import ratios
from swarm.sim.environment import Environment
from swarm.world.records import Array

EVALUATION_SCENARIOS = 8  # of a stage's, those of the greatest weight
COLLAPSE = 0.25  # a stage that ends this far below its best success has diverged
LEARNERS: dict[str, type[Learner]] = {"sac": SacLearner, "ppo": PpoLearner}


@dataclass
class TrainingState:
    """How far a run has come: all that a checkpoint holds besides the networks."""

    stage: int = 0
    steps: int = 0
    """In the stage under way."""
    total: int = 0
    """In all stages."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The least and greatest of each ratio of vehicle limits seen in training."""
    curve: list[dict[str, Any]] = field(default_factory=list)
    """Each evaluation's stage (from 1), step, mean reward since the last, and metrics."""

    def best_evaluation(self) -> dict[str, Any]:
        """The best of the latest stage. Those of different stages cannot be compared."""
        stage = self.curve[-1]["stage"]
        return max(
            (evaluation for evaluation in self.curve if evaluation["stage"] == stage), key=ranking
        )

    def is_promoted(self, stage: TrainingStage) -> bool:
        """Whether the last evaluation ends `stage`, the one under way."""
        return bool(stage.promote_at and ranking(self.curve[-1])[0] >= stage.promote_at)

    def is_end_of(self, recipe: Recipe) -> bool:
        """Whether `recipe` has nothing left to train."""
        last, remaining = recipe.stages[-1], len(recipe.stages) - 1 - self.stage
        return remaining < 0 or (
            remaining == 0 and (self.steps >= last.steps or self.is_promoted(last))
        )


class Trainer:
    """Iterate over `updates` to train. On one machine, a recipe always gives the same weights."""

    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.state = recipe, TrainingState()
        self.learner = LEARNERS[recipe.algorithm](recipe, device)
        if recipe.start_from:
            model = initial_model(recipe.start_from)
            given, grown = Actor(network_of(model)), Actor(recipe.network)
            load_weights(given, model.path)
            grown.take_on(given)
            self.learner.actor.load_state_dict(grown.state_dict())
            self.state.ranges = json.loads(model.metadata.get("swarm.ranges", "{}"))
        self._current_environment: Environment | None = None

    def updates(self) -> Iterator[dict[str, float]]:
        """Train to the end, yielding the learner's metrics after each update.

        After an evaluation it yields an empty dict, and the result is the last of `state.curve`.
        """
        state, stages = self.state, self.recipe.stages
        while state.stage < len(stages):
            yield from self._stage(stages[state.stage])
            state.stage, state.steps = state.stage + 1, 0

    @torch.no_grad()
    def act(self, observations: Array) -> Array:
        """What the model would output if it were exported now."""
        obs = torch.from_numpy(observations).to(self.learner.device)
        return np.asarray(self.learner.actor(obs).cpu().numpy())

    def export(self, path: Path) -> None:
        """Write the actor as a model."""
        metadata = {
            "swarm.observation": self.recipe.network.layout.name,
            "swarm.ranges": json.dumps(self.state.ranges),
            "swarm.recipe": documents.dump(self.recipe.resolved(), defaults=True),
            "swarm.version": __version__,
        }
        samples = (
            self._current_environment or self._environment(len(self.recipe.stages) - 1)
        ).observations
        export(self.learner.actor, samples, ("observation", "velocity"), metadata, path)

    def _environment(self, index: int) -> Environment:
        """The worlds of a stage, which are new ones each time that the run resumes."""
        recipe, stage = self.recipe, self.recipe.stages[index]
        return Environment(
            stage.scenarios,
            recipe.reward_of(stage),
            slots=recipe.slots,
            capacity=recipe.capacity,
            hold=recipe.hold,
            seed=[recipe.seed, index, 0, self.state.steps],
            adapt=partial(recipe.adapt, stage=stage),
            alone=recipe.single_agent,
            paced=stage.paced,
            layout=recipe.network.layout,
        )

    def _stage(self, stage: TrainingStage) -> Iterator[dict[str, float]]:
        recipe, state = self.recipe, self.state
        environment = self._current_environment = self._environment(state.stage)
        names = sorted(stage.scenarios, key=lambda name: -stage.scenarios[name])[
            :EVALUATION_SCENARIOS
        ]
        evaluation = Evaluation(names, recipe.exam_flights, partial(recipe.adapt, stage=stage))
        self.learner.begin_stage()
        reward = None
        while True:
            place = {"stage": state.stage + 1, "step": state.total}
            if not (state.curve and place.items() <= state.curve[-1].items()):  # if resumed
                metrics = evaluation.run(self.act, recipe.network.layout)
                state.curve.append(place | {"reward": reward} | {k: metrics[k] for k in METRICS})
                yield {}
            if state.is_promoted(stage):
                return
            if state.steps >= stage.steps:
                self._check_stage(stage)
                return
            part = state.steps * stage.exams // stage.steps + 1
            reward_sum, before = 0.0, state.steps
            while state.steps * stage.exams < part * stage.steps:
                steps, latest = self._update(stage, environment)
                reward_sum += latest["reward"] * steps
                yield latest
            reward = reward_sum / (state.steps - before)

    def _check_stage(self, stage: TrainingStage) -> None:
        """Raise if the stage's success has collapsed, or has not reached `promote_at`."""
        state = self.state
        best, last = ranking(state.best_evaluation())[0], ranking(state.curve[-1])[0]
        if last < best - COLLAPSE:
            raise TrainingError(
                f"training diverged: in stage {state.stage + 1} success fell from {best:.0%} to "
                f"{last:.0%}; lower learning_rate, or look at the reward"
            )
        if stage.promote_at:
            raise TrainingError(
                f"stage {state.stage + 1} ended at {last:.1%} success, short of promote_at "
                f"({stage.promote_at:.1%}); give it more steps and resume, or make it easier"
            )

    def _update(
        self, stage: TrainingStage, environment: Environment
    ) -> tuple[int, dict[str, float]]:
        recipe, state, learner = self.recipe, self.state, self.learner
        first, last = stage.learning_rate, stage.final_learning_rate or stage.learning_rate
        learner.set_learning_rate(first + (last - first) * state.steps / stage.steps)
        learner.critics_only = bool(recipe.start_from) and state.total < recipe.critic_warmup
        metrics = learner.learn(environment)
        if not (all(map(math.isfinite, metrics.values())) and learner.is_finite()):
            raise TrainingError(
                f"training diverged at step {state.total:,}; lower learning_rate or reward_scale"
            )
        steps = int(metrics.pop("steps"))
        state.steps, state.total = state.steps + steps, state.total + steps
        while environment.finished:
            self._widen_ranges(environment.finished.pop().roster.drones)
        return steps, metrics

    def _widen_ranges(self, drones: Array) -> None:
        for key, values in ratios(drones).items():
            both = np.append(values, self.state.ranges.get(key, ()))
            self.state.ranges[key] = (float(both.min()), float(both.max()))

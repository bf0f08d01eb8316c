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
from swarm.learning.exam import FIGURES, Exam, merit
from swarm.learning.export import TrainingError, export, load_weights
from swarm.learning.learner import Learner
from swarm.learning.ppo import PpoLearner
from swarm.learning.recipe import Recipe, Stage, first_model
from swarm.learning.sac import SacLearner
from swarm.pilot.layout import FORMAT
from swarm.pilot.model import ratios
from swarm.sim.environment import Environment
from swarm.world.records import Array

EXAM_SCENARIOS = 8  # of a stage's, those of the greatest weight
COLLAPSE = 0.25  # a stage that ends this far below its best success has diverged
LEARNERS: dict[str, type[Learner]] = {"sac": SacLearner, "ppo": PpoLearner}


@dataclass
class Position:
    """How far a run has come: all that a checkpoint holds besides the networks."""

    stage: int = 0
    steps: int = 0
    """In the stage under way."""
    total: int = 0
    """In all stages."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Of the vehicles that it has flown."""
    curve: list[dict[str, Any]] = field(default_factory=list)
    """Each exam's stage (from 1), step, mean training reward since the last, and figures."""

    def best_exam(self) -> dict[str, Any]:
        """Of the latest stage, since the stages' exams differ."""
        stage = self.curve[-1]["stage"]
        return max((exam for exam in self.curve if exam["stage"] == stage), key=merit)

    def is_promoted(self, stage: Stage) -> bool:
        """Whether the last exam ends `stage`, the one under way."""
        return bool(stage.promote_at and merit(self.curve[-1])[0] >= stage.promote_at)

    def is_end_of(self, recipe: Recipe) -> bool:
        """Whether `recipe` has nothing left to train."""
        last, later = recipe.stages[-1], len(recipe.stages) - 1 - self.stage
        return later < 0 or (later == 0 and (self.steps >= last.steps or self.is_promoted(last)))


class Trainer:
    """`updates` does the work. The same recipe gives the same weights on the same machine."""

    def __init__(self, recipe: Recipe, device: str = "cpu") -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.position = recipe, Position()
        self.learner = LEARNERS[recipe.algorithm](recipe, device)
        if recipe.start_from:
            model = first_model(recipe.start_from)
            load_weights(self.learner.actor, model.path)
            self.position.ranges = json.loads(model.metadata.get("swarm.ranges", "{}"))
        self._worlds: Environment | None = None

    def updates(self) -> Iterator[dict[str, float]]:
        """Train to the end, yielding the learner's figures after each update.

        It yields no figures after an exam, which is then the last of `position.curve`.
        """
        position, stages = self.position, self.recipe.stages
        while position.stage < len(stages):
            yield from self._stage(stages[position.stage])
            position.stage, position.steps = position.stage + 1, 0

    @torch.no_grad()
    def act(self, observations: Array) -> Array:
        """What the model would output if it were exported now."""
        seen = torch.from_numpy(observations).to(self.learner.device)
        return np.asarray(self.learner.actor(seen).cpu().numpy())

    def export(self, path: Path) -> None:
        """Write the actor as a model."""
        metadata = {
            "swarm.observation": FORMAT,
            "swarm.ranges": json.dumps(self.position.ranges),
            "swarm.recipe": documents.dump(self.recipe.resolved(), defaults=True),
            "swarm.version": __version__,
        }
        samples = (self._worlds or self._environment(len(self.recipe.stages) - 1)).observations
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
            seed=[recipe.seed, index, 0, self.position.steps],
            adapt=partial(recipe.adapt, stage=stage),
            alone=recipe.single_agent,
            paced=stage.paced,
        )

    def _stage(self, stage: Stage) -> Iterator[dict[str, float]]:
        recipe, position = self.recipe, self.position
        environment = self._worlds = self._environment(position.stage)
        names = sorted(stage.scenarios, key=lambda name: -stage.scenarios[name])[:EXAM_SCENARIOS]
        exam = Exam(names, recipe.exam_flights, partial(recipe.adapt, stage=stage))
        self.learner.begin_stage()
        reward = None
        while True:
            place = {"stage": position.stage + 1, "step": position.total}
            if not (position.curve and place.items() <= position.curve[-1].items()):  # if resumed
                marks = exam.sit(self.act)
                position.curve.append(place | {"reward": reward} | {k: marks[k] for k in FIGURES})
                yield {}
            if position.is_promoted(stage):
                return
            if position.steps >= stage.steps:
                self._refuse_failure(stage)
                return
            part = position.steps * stage.exams // stage.steps + 1
            earned, before = 0.0, position.steps
            while position.steps * stage.exams < part * stage.steps:
                steps, latest = self._update(stage, environment)
                earned += latest["reward"] * steps
                yield latest
            reward = earned / (position.steps - before)

    def _refuse_failure(self, stage: Stage) -> None:
        """Stop at the end of a stage that has unlearned its job, or was not passed."""
        position = self.position
        best, last = merit(position.best_exam())[0], merit(position.curve[-1])[0]
        if last < best - COLLAPSE:
            raise TrainingError(
                f"training diverged: in stage {position.stage + 1} success fell from {best:.0%} to "
                f"{last:.0%}; lower learning_rate, or look at the reward"
            )
        if stage.promote_at:
            raise TrainingError(
                f"stage {position.stage + 1} ended at {last:.1%} success, short of promote_at "
                f"({stage.promote_at:.1%}); give it more steps and resume, or make it easier"
            )

    def _update(self, stage: Stage, environment: Environment) -> tuple[int, dict[str, float]]:
        recipe, position, learner = self.recipe, self.position, self.learner
        first, last = stage.learning_rate, stage.final_learning_rate or stage.learning_rate
        learner.set_learning_rate(first + (last - first) * position.steps / stage.steps)
        learner.critics_only = bool(recipe.start_from) and position.total < recipe.critic_warmup
        figures = learner.improve(environment)
        if not (all(map(math.isfinite, figures.values())) and learner.is_finite()):
            raise TrainingError(
                f"training diverged at step {position.total:,}; lower learning_rate or reward_scale"
            )
        steps = int(figures.pop("steps"))
        position.steps, position.total = position.steps + steps, position.total + steps
        while environment.finished:
            self._widen_ranges(environment.finished.pop().roster.drones)
        return steps, figures

    def _widen_ranges(self, drones: Array) -> None:
        for key, values in ratios(drones).items():
            both = np.append(values, self.position.ranges.get(key, ()))
            self.position.ranges[key] = (float(both.min()), float(both.max()))

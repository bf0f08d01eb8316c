"""A training run: stages, checkpoints and the exported model, in one folder."""

import json
import math
import pickle
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from swarm import __version__, documents
from swarm.errors import InputError
from swarm.learning.export import TrainingError, export
from swarm.learning.learner import Learner
from swarm.learning.ppo import PpoLearner
from swarm.learning.recipe import Recipe, Stage
from swarm.learning.sac import SacLearner
from swarm.outputs import replacing
from swarm.pilot.layout import FORMAT
from swarm.pilot.model import ratios
from swarm.sim.environment import Environment
from swarm.world.records import Array

CHECKPOINT_FORMAT = 1
CHECKPOINT_EVERY = 30.0  # s

Progress = Callable[[int, int, dict[str, float]], None]
"""Is given the steps done, the steps in all, and the learner's latest figures."""


class Run:
    """Trains by `recipe` into `folder`; with `resume`, from the checkpoint that is there."""

    def __init__(self, recipe: Recipe, folder: Path, resume: bool = False) -> None:
        self.recipe, self.folder = recipe, folder
        self.model = folder / "policy.onnx"
        self._checkpoint = folder / "checkpoint.pt"
        torch.manual_seed(recipe.seed)
        self.learner: Learner = {"sac": SacLearner, "ppo": PpoLearner}[recipe.algorithm](recipe)
        self.stage, self.steps = 0, 0
        """The stage under way, and the steps done in it."""
        self._ranges: dict[str, tuple[float, float]] = {}
        if resume and self._checkpoint.exists():
            self._load()
        elif self._checkpoint.exists() or self.model.exists():
            advice = "choose another folder" if resume else "add --resume, or choose another folder"
            raise InputError(f"{folder}: already holds a run; {advice}")

    def train(self, progress: Progress = lambda *_: None) -> None:
        """Train to the end, and export the model. Ctrl-C leaves a checkpoint to resume from."""
        stages = self.recipe.stages
        environments = [self._environment(stage) for stage in stages[self.stage :] or stages[-1:]]
        with replacing(self.folder / "recipe.yaml") as scratch:
            scratch.write_text(documents.dump(self.recipe.resolved(), defaults=True), "utf-8")
        for stage, environment in zip(stages[self.stage :], environments, strict=False):
            self._train_stage(stage, environment, progress)
            self.stage, self.steps = self.stage + 1, 0
            self._save()
        self.export(environments[-1].observations)

    def export(self, samples: Array) -> None:
        """Write the actor as `policy.onnx`."""
        metadata = {
            "swarm.observation": FORMAT,
            "swarm.ranges": json.dumps(self._ranges),
            "swarm.recipe": documents.dump(self.recipe.resolved(), defaults=True),
            "swarm.version": __version__,
        }
        export(self.learner.actor, samples, ("observation", "velocity"), metadata, self.model)

    def _train_stage(self, stage: Stage, environment: Environment, progress: Progress) -> None:
        steps = [each.steps for each in self.recipe.stages]
        first, last = stage.learning_rate, stage.final_learning_rate or stage.learning_rate
        saved = time.monotonic()
        self.learner.begin_stage()
        while self.steps < stage.steps:
            self.learner.set_learning_rate(first + (last - first) * self.steps / stage.steps)
            figures = self.learner.improve(environment)
            if not all(map(math.isfinite, figures.values())):
                raise TrainingError(
                    f"training diverged at step {self.steps:,}; lower learning_rate"
                )
            self.steps += int(figures.pop("steps"))
            while environment.finished:
                self._widen_ranges(environment.finished.pop().roster.drones)
            progress(sum(steps[: self.stage]) + min(self.steps, stage.steps), sum(steps), figures)
            if time.monotonic() - saved > CHECKPOINT_EVERY:
                self._save()
                saved = time.monotonic()

    def _environment(self, stage: Stage) -> Environment:
        recipe = self.recipe
        return Environment(
            stage.scenarios,
            recipe.reward_of(stage),
            slots=recipe.slots,
            capacity=recipe.capacity,
            hold=recipe.hold,
            seed=[recipe.seed, recipe.stages.index(stage), self.stage, self.steps],
            adapt=recipe.adapt,
        )

    def _widen_ranges(self, drones: Array) -> None:
        for key, values in ratios(drones).items():
            both = np.append(values, self._ranges.get(key, ()))
            self._ranges[key] = (float(both.min()), float(both.max()))

    def _save(self) -> None:
        if not all(parameter.isfinite().all() for parameter in self.learner.parameters()):
            raise TrainingError(f"training diverged at step {self.steps:,}; lower learning_rate")
        checkpoint = {
            "format": CHECKPOINT_FORMAT,
            "recipe": documents.dump(self.recipe.resolved(), defaults=True),
            "stage": self.stage,
            "steps": self.steps,
            "ranges": self._ranges,
            "networks": self.learner.state_dict(),
            "optimizer": self.learner.optimizer.state_dict(),
        }
        with replacing(self._checkpoint) as scratch:
            torch.save(checkpoint, scratch)

    def _load(self) -> None:
        path = self._checkpoint
        try:
            checkpoint = torch.load(path, weights_only=True)
            if checkpoint["format"] != CHECKPOINT_FORMAT:
                raise InputError(f"{path}: format {checkpoint['format']} is from a later release")
            before = documents.parse(checkpoint["recipe"], Recipe, str(path))
            for key in ("algorithm", "network"):
                if getattr(before, key) != getattr(self.recipe, key):
                    raise InputError(f"{path}: was trained with another {key} than this recipe's")
            self.learner.load_state_dict(checkpoint["networks"])
            self.learner.optimizer.load_state_dict(checkpoint["optimizer"])
            self.stage, self.steps = checkpoint["stage"], checkpoint["steps"]
            self._ranges = checkpoint["ranges"]
        except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, TypeError, OSError):
            raise InputError(f"{path}: not a whole checkpoint of swarm") from None

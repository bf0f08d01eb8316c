"""A policy's training run: its checkpoints, logs, curves and exported models."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from swarm.common import documents, plugins
from swarm.common.errors import InputError
from swarm.learning.curves import write_curves
from swarm.learning.folder import Progress, RunFolder
from swarm.learning.recipe import Recipe
from swarm.learning.trainer import Trainer, TrainingState

CHECKPOINT_FORMAT = 2


def choose_device(name: str) -> str:
    """The device called `name`; `auto` is a CUDA GPU if torch has one, and else the processor."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"--device: torch cannot use '{name}': {cause}") from None
    return name


class PolicyRun:
    """Trains by `recipe` into `folder`; with `resume`, from the checkpoint that is there."""

    def __init__(
        self, recipe: Recipe, folder: Path, resume: bool = False, device: str = "auto"
    ) -> None:
        self._plugins = recipe.plugins()
        for plugin in self._plugins:
            plugin.load()  # so that a broken one is refused before anything is written
        self.folder = RunFolder(folder, CHECKPOINT_FORMAT, resume)
        self.model = self.folder.model
        if not self.folder.resumed:
            self._begin(recipe, device)
            return
        with self.folder.reading() as checkpoint:
            before = documents.parse(checkpoint["recipe"], Recipe, str(self.folder.checkpoint))
            if recipe.start_from == "shipped" and before.start_from:  # whichever was shipped then
                recipe = recipe.model_copy(update={"network": before.network})
                recipe = recipe.starting_from("shipped")
            self._begin(recipe, device)
            self._restore(checkpoint, before)

    def _begin(self, recipe: Recipe, device: str) -> None:
        self.recipe, self.trainer = recipe, Trainer(recipe, choose_device(device))
        self._recipe_text = documents.dump(recipe.resolved(), defaults=True)

    def train(self, progress: Progress = lambda *_: None) -> None:
        """Train to the end, and export the model."""
        state, device = self.trainer.state, str(self.trainer.learner.device)
        used, text = self._plugins, self._recipe_text
        with (
            plugins.pinned(used),
            self.folder.training(text, self.recipe.seed, device, state.total, used),
        ):
            try:
                self._train(progress)
            finally:
                if state.curve:
                    write_curves(state.curve, self.folder.path)
            self.trainer.export(self.model)

    def _train(self, progress: Progress) -> None:
        folder, state = self.folder, self.trainer.state
        steps = [stage.steps for stage in self.recipe.stages]
        latest: dict[str, float] = {}
        for losses in self.trainer.updates():
            if losses:
                folder.log("train", losses, state.total)
            latest |= losses or self._log_evaluation()
            if not losses or folder.save_due:
                folder.save(self._checkpoint())
            done = sum(steps[: state.stage]) + min(state.steps, steps[state.stage])
            progress(done, sum(steps), latest)
        folder.save(self._checkpoint())

    def _log_evaluation(self) -> dict[str, float]:
        """Log the latest evaluation, save its model if it is the best, and return its metrics."""
        state = self.trainer.state
        evaluation = state.curve[-1]
        if evaluation is state.best_evaluation():
            self.folder.save(self._checkpoint(), "best.pt")
            self.trainer.export(self.folder.path / "best.onnx")
        metrics = {
            key: value for key, value in evaluation.items() if value is not None and key != "step"
        }
        self.folder.log("exam", metrics, state.total, always=True)
        return metrics

    def _checkpoint(self) -> dict[str, Any]:
        return {
            "recipe": self._recipe_text,
            "plugins": plugins.record_of(self._plugins),
            **asdict(self.trainer.state),
            "networks": self.trainer.learner.state_dict(),
            "optimizer": self.trainer.learner.optimizer.state_dict(),
        }

    def _restore(self, checkpoint: dict[str, Any], before: Recipe) -> None:
        path, learner = self.folder.checkpoint, self.trainer.learner
        for key in ("algorithm", "network"):
            if getattr(before, key) != getattr(self.recipe, key):
                raise InputError(f"{path}: was trained with another {key} than this recipe's")
        learner.load_state_dict(checkpoint["networks"])
        learner.optimizer.load_state_dict(checkpoint["optimizer"])
        state = TrainingState(
            **{key: checkpoint[key] for key in asdict(TrainingState()) if key in checkpoint}
        )
        if state.stage == len(before.stages):  # its last stage may have been made longer
            began = min(
                evaluation["step"]
                for evaluation in state.curve
                if evaluation["stage"] == state.stage
            )
            state.stage, state.steps = state.stage - 1, state.total - began
        changed = _training_settings(before) != _training_settings(self.recipe)
        changed |= checkpoint.get("plugins", {}) != plugins.record_of(self._plugins)
        if changed and state.is_end_of(self.recipe):
            raise InputError(
                f"{self.folder.path}: this recipe differs from the run's, but leaves it nothing to "
                "train; raise the last stage's steps, add a stage, or choose another folder"
            )
        self.trainer.state = state


def _training_settings(recipe: Recipe) -> dict[str, Any]:
    """A recipe without the keys that only say how to score it, or when a stage ends."""
    ends = {"__all__": {"steps", "promote_at"}}
    return recipe.resolved().model_dump(
        exclude={"score": True, "score_episodes": True, "stages": ends}
    )

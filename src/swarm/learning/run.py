"""A policy's training run: its checkpoints, logs, curves and exported models."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.learning.curves import write_curves
from swarm.learning.folder import Folder, Progress
from swarm.learning.recipe import Recipe
from swarm.learning.trainer import Position, Trainer

CHECKPOINT_FORMATS = (1, 2)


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


class Run:
    """Trains by `recipe` into `folder`; with `resume`, from the checkpoint that is there."""

    def __init__(
        self, recipe: Recipe, folder: Path, resume: bool = False, device: str = "auto"
    ) -> None:
        self.recipe, self.folder = recipe, Folder(folder, CHECKPOINT_FORMATS, resume)
        self.model = self.folder.model
        self.trainer = Trainer(recipe, choose_device(device))
        self._recipe_text = documents.dump(recipe.resolved(), defaults=True)
        if self.folder.resumed:
            with self.folder.reading() as kept:
                self._restore(kept)

    def train(self, progress: Progress = lambda *_: None) -> None:
        """Train to the end, and export the model."""
        position, device = self.trainer.position, str(self.trainer.learner.device)
        with self.folder.training(self._recipe_text, self.recipe.seed, device, position.total):
            try:
                self._train(progress)
            finally:
                if position.curve:
                    write_curves(position.curve, self.folder.path)
            self.trainer.export(self.model)

    def _train(self, progress: Progress) -> None:
        folder, position = self.folder, self.trainer.position
        steps = [stage.steps for stage in self.recipe.stages]
        latest: dict[str, float] = {}
        for losses in self.trainer.updates():
            if losses:
                folder.log("train", losses, position.total)
            latest |= losses or self._keep_exam()
            if not losses or folder.save_due:
                folder.save(self._checkpoint())
            done = sum(steps[: position.stage]) + min(position.steps, steps[position.stage])
            progress(done, sum(steps), latest)
        folder.save(self._checkpoint())

    def _keep_exam(self) -> dict[str, float]:
        """Log the exam just sat, keep its model if it is the best, and return its figures."""
        position = self.trainer.position
        exam = position.curve[-1]
        if exam is position.best_exam():
            self.folder.save(self._checkpoint(), "best.pt")
            self.trainer.export(self.folder.path / "best.onnx")
        figures = {key: value for key, value in exam.items() if value is not None and key != "step"}
        self.folder.log("exam", figures, position.total, always=True)
        return figures

    def _checkpoint(self) -> dict[str, Any]:
        return {
            "recipe": self._recipe_text,
            **asdict(self.trainer.position),
            "networks": self.trainer.learner.state_dict(),
            "optimizer": self.trainer.learner.optimizer.state_dict(),
        }

    def _restore(self, kept: dict[str, Any]) -> None:
        path, learner = self.folder.checkpoint, self.trainer.learner
        before = documents.parse(kept["recipe"], Recipe, str(path))
        for key in ("algorithm", "network"):
            if getattr(before, key) != getattr(self.recipe, key):
                raise InputError(f"{path}: was trained with another {key} than this recipe's")
        learner.load_state_dict(kept["networks"])
        if kept["format"] > 1:  # the first has Adam's moments layer by layer; they start afresh
            learner.optimizer.load_state_dict(kept["optimizer"])
        position = Position(**{key: kept[key] for key in asdict(Position()) if key in kept})
        if position.stage == len(before.stages):  # its last stage may have been made longer
            began = min(exam["step"] for exam in position.curve if exam["stage"] == position.stage)
            position.stage, position.steps = position.stage - 1, position.total - began
        if position.is_end_of(self.recipe) and _lesson(before) != _lesson(self.recipe):
            raise InputError(
                f"{self.folder.path}: this recipe differs from the run's, but leaves it nothing to "
                "train; raise the last stage's steps, add a stage, or choose another folder"
            )
        self.trainer.position = position


def _lesson(recipe: Recipe) -> dict[str, Any]:
    """What a model's recipe claims of it: all but how it is scored, and when a stage may end."""
    ends = {"__all__": {"steps", "promote_at"}}
    return recipe.resolved().model_dump(
        exclude={"score": True, "score_episodes": True, "stages": ends}
    )

"""A training run in its folder: checkpoints, logs, curves and the exported models."""

import json
import platform
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from swarm import __version__, documents
from swarm.errors import InputError
from swarm.learning.curves import write_curves
from swarm.learning.exam import merit
from swarm.learning.export import TrainingError
from swarm.learning.recipe import Recipe
from swarm.learning.trainer import Position, Trainer
from swarm.outputs import replacing

CHECKPOINT_FORMAT = 1
CHECKPOINT_EVERY = 30.0  # s, and after every exam
LOG_EVERY = 1.0  # s
COLLAPSE = 0.25  # a run that ends this far below its best success has diverged
LIBRARIES = ("torch", "numpy", "numba", "onnx", "onnxruntime")

Progress = Callable[[int, int, dict[str, float]], None]
"""Is given the steps done, the steps in all, and the latest figures of learner and exam."""


def choose_device(name: str) -> str:
    """The device called `name`; `auto` is a CUDA GPU if torch has one, and else the processor."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"--device: torch cannot use '{name}': {cause}") from None
    return name


class Run:
    """Trains by `recipe` into `folder`; with `resume`, from the checkpoint that is there."""

    def __init__(
        self, recipe: Recipe, folder: Path, resume: bool = False, device: str = "auto"
    ) -> None:
        self.recipe, self.folder = recipe, folder
        self.model = folder / "policy.onnx"
        self.trainer = Trainer(recipe, choose_device(device))
        self._checkpoint, self._best = folder / "checkpoint.pt", folder / "best.pt"
        self._recipe_text = documents.dump(recipe.resolved(), defaults=True)
        if resume and self._checkpoint.exists():
            self._load()
        elif self._checkpoint.exists() or self.model.exists():
            advice = "choose another folder" if resume else "add --resume, or choose another folder"
            raise InputError(f"{folder}: already holds a run; {advice}")

    def train(self, progress: Progress = lambda *_: None) -> None:
        """Train to the end, and export the model. Each file is replaced whole, or not at all."""
        position = self.trainer.position
        try:
            with FileLock(self.folder / ".lock", timeout=0):
                self._describe()
                with SummaryWriter(self.folder / "tensorboard", purge_step=position.total) as board:
                    try:
                        self._train(board, progress)
                    finally:
                        if position.curve:
                            write_curves(position.curve, self.folder)
                self._refuse_collapse()
                self.trainer.export(self.model)
        except Timeout:
            raise InputError(f"{self.folder}: another run is training there") from None

    def write(self, name: str, text: str) -> None:
        """Keep a file with the run."""
        with replacing(self.folder / name) as scratch:
            scratch.write_text(text, "utf-8")

    def _describe(self) -> None:
        versions = {name: metadata.version(name) for name in LIBRARIES}
        facts = {
            "format": 1,
            "seed": self.recipe.seed,
            "device": str(self.trainer.learner.device),
            "threads": torch.get_num_threads(),
            "platform": platform.platform(),
            "versions": {"swarm": __version__, "python": platform.python_version(), **versions},
        }
        self.write("resolved-recipe.yaml", self._recipe_text)
        self.write("run.json", json.dumps(facts, indent=2) + "\n")

    def _train(self, board: SummaryWriter, progress: Progress) -> None:
        position, steps = self.trainer.position, [stage.steps for stage in self.recipe.stages]
        saved = logged = time.monotonic()
        latest: dict[str, float] = {}
        for figures in self.trainer.updates():
            now, examined = time.monotonic(), not figures
            if examined:
                exam = position.curve[-1]
                figures = {k: v for k, v in exam.items() if v is not None and k != "step"}
                if exam is self._best_exam():
                    self._save(self._best)
                    self.trainer.export(self.folder / "best.onnx")
            if examined or now - logged > LOG_EVERY:
                for key, value in figures.items():
                    board.add_scalar(
                        f"{'exam' if examined else 'train'}/{key}", value, position.total
                    )
                logged = now
            if examined or now - saved > CHECKPOINT_EVERY:
                self._save(self._checkpoint)
                board.flush()
                saved = now
            latest |= figures
            done = sum(steps[: position.stage]) + min(position.steps, steps[position.stage])
            progress(done, sum(steps), latest)
        self._save(self._checkpoint)

    def _best_exam(self) -> dict[str, Any]:
        """Of the latest stage, since the stages' exams differ."""
        curve = self.trainer.position.curve
        return max((exam for exam in curve if exam["stage"] == curve[-1]["stage"]), key=merit)

    def _refuse_collapse(self) -> None:
        curve = self.trainer.position.curve
        best, last = (merit(self._best_exam())[0], merit(curve[-1])[0]) if curve else (0, 0)
        if last < best - COLLAPSE:
            raise TrainingError(
                f"training diverged: success fell from {best:.0%} to {last:.0%}; lower "
                f"learning_rate. The best model is {self.folder / 'best.onnx'}"
            )

    def _save(self, path: Path) -> None:
        learner = self.trainer.learner
        checkpoint = {
            "format": CHECKPOINT_FORMAT,
            "recipe": self._recipe_text,
            **asdict(self.trainer.position),
            "networks": learner.state_dict(),
            "optimizer": learner.optimizer.state_dict(),
        }
        with replacing(path) as scratch:
            torch.save(checkpoint, scratch)

    def _load(self) -> None:
        path, learner = self._checkpoint, self.trainer.learner
        try:
            kept = torch.load(path, map_location="cpu", weights_only=True)
            if kept["format"] != CHECKPOINT_FORMAT:
                raise InputError(f"{path}: format {kept['format']} is from a later release")
            before = documents.parse(kept["recipe"], Recipe, str(path))
            for key in ("algorithm", "network"):
                if getattr(before, key) != getattr(self.recipe, key):
                    raise InputError(f"{path}: was trained with another {key} than this recipe's")
            learner.load_state_dict(kept["networks"])
            learner.optimizer.load_state_dict(kept["optimizer"])
            self.trainer.position = Position(
                **{k: kept[k] for k in asdict(Position()) if k in kept}
            )
        except InputError:
            raise
        except Exception:  # what torch raises for a damaged file has no other base
            raise InputError(f"{path}: not a whole checkpoint of swarm") from None

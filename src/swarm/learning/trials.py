"""Runs studies: one job trains and scores one arm with one seed."""

import math
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from swarm.common import documents
from swarm.common.digests import digest
from swarm.common.jobs import run_jobs
from swarm.common.plugins import Plugin, pinned, record_of
from swarm.learning.evaluation import METRICS
from swarm.learning.export import TrainingError
from swarm.learning.recipe import Recipe, initial_model
from swarm.learning.study import Study
from swarm.learning.trainer import Trainer
from swarm.sim.evaluation import evaluate, expand
from swarm.sim.pilots import PilotChoice
from swarm.sim.suite import Family

_ONE_AT_A_TIME = (
    threading.Lock()
)  # a Dask worker's threads would share torch's one random generator

Result = dict[str, Any]
"""A trial's `seed`, `steps`, `seconds` of processor time, `curve`, the reason that it `stopped`
early if it did, its `plugins`, and `scores`: the `METRICS` for each scenario."""


@dataclass(frozen=True)
class Trial:
    """Equal trials are run once, whichever studies they belong to."""

    recipe: str
    """Resolved, as YAML."""
    pilot: str | None
    inputs: str
    """A digest of the scenarios and the model that the recipe names."""
    plugins: tuple[Plugin, ...] = ()

    @classmethod
    def of(cls, recipe: Recipe, pilot: str | None, seed: int, scale: float) -> "Trial":
        """The trial of a seed, with `scale` times the recipe's steps."""
        stages = tuple(
            stage.model_copy(update={"steps": math.ceil(stage.steps * scale)})
            for stage in recipe.resolved().stages
        )
        recipe = recipe.model_copy(update={"seed": seed, "stages": stages})
        names = [*(name for stage in stages for name in stage.scenarios), *expand(recipe.score)]
        inputs = [documents.dump(Family(name).scenario(0)) for name in names]
        if recipe.start_from or (pilot and PilotChoice(pilot).kind == "policy"):
            inputs.append(initial_model("shipped" if pilot else str(recipe.start_from)).sha256)
        used = recipe.plugins() + (PilotChoice(pilot).plugins() if pilot else ())
        return cls(documents.dump(recipe, defaults=True), pilot, digest(*inputs), used)


def run_studies(
    studies: Sequence[Study], first: int, seeds: int | None, scale: float, **where: Any
) -> list[dict[str, list[Result]]]:
    """For each study, each arm's result for each seed from `first`; `where` is `run_jobs`'s."""
    plans = [
        {
            key: [
                Trial.of(study.recipes[key], arm.pilot, seed, scale)
                for seed in range(first, first + (seeds or arm.seeds or study.file.seeds))
            ]
            for key, arm in study.file.arms.items()
        }
        for study in studies
    ]
    trials = list(dict.fromkeys(t for plan in plans for arm in plan.values() for t in arm))
    for plugin in {plugin for trial in trials for plugin in trial.plugins}:
        plugin.load()  # so that a broken one is refused before any trial is run
    results = dict(zip(trials, run_jobs(run_trial, trials, **where), strict=True))
    return [{key: [results[t] for t in arm] for key, arm in plan.items()} for plan in plans]


def run_trial(trial: Trial) -> Result:
    """Train on one thread of the processor, so that the result is the same wherever it runs."""
    with _ONE_AT_A_TIME, pinned(trial.plugins):
        return _run_trial(trial) | {"plugins": record_of(trial.plugins)}


def _run_trial(trial: Trial) -> Result:
    torch.set_num_threads(1)
    recipe, began = documents.parse(trial.recipe, Recipe, "a study's recipe"), time.process_time()
    result: Result = {"seed": recipe.seed, "steps": 0, "curve": [], "stopped": None}
    with tempfile.TemporaryDirectory() as folder:
        if trial.pilot:  # it has no training to vary, so each seed flies other episodes
            pilot = PilotChoice(trial.pilot, None, recipe.vehicle_model)
            first = recipe.seed * recipe.score_episodes
        else:
            name = "policy" if recipe.safety_filter else "policy-filter"
            pilot, first = PilotChoice(name, Path(folder, "policy.onnx"), recipe.vehicle_model), 0
            result |= _train(recipe, Path(folder, "policy.onnx"))
        seeds = range(first, first + recipe.score_episodes)
        flies = trial.pilot or Path(folder, "policy.onnx").exists()
        rows = evaluate(recipe.score, [pilot], seeds, workers=1) if flies else []
    scores = {row["scenario"]: {key: row[key] for key in METRICS} for row in rows}
    return result | {"scores": scores, "seconds": time.process_time() - began}


def _train(recipe: Recipe, model: Path) -> Result:
    """A run that stops early is a finding too, and is scored as it stands if it can be."""
    trainer, stopped = Trainer(recipe), None
    try:
        try:
            for _ in trainer.updates():
                pass
        finally:
            if trainer.learner.is_finite():
                trainer.export(model)
    except TrainingError as error:
        stopped = str(error)
    return {"steps": trainer.state.total, "curve": trainer.state.curve, "stopped": stopped}

"""Exams: a policy flies fixed seeds, deciding on every tick and without exploring, as in flight."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swarm.pilot.policy import Policy
from swarm.sim.scores import fly, summarize
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family
from swarm.world.records import Array
from swarm.world.scenario import Scenario

EXAM_SEED = 2**29  # below the seeds of training, and far above those of `swarm eval`
FIGURES = ("success", "compliance", "acr_conflicts", "relative_delay")


class Exam:
    """About `flights` flights, shared among the scenarios; `adapt` amends each."""

    def __init__(
        self, names: Sequence[str], flights: int, adapt: Callable[[Scenario], Scenario]
    ) -> None:
        self._batches = []
        for family in map(Family, names):
            fleet = len(adapt(family.scenario(EXAM_SEED)).names)
            seeds = range(EXAM_SEED, EXAM_SEED + max(flights // len(names) // fleet, 1))
            scenarios = [adapt(family.scenario(seed, layout=EXAM_SEED)) for seed in seeds]
            self._batches.append((scenarios, list(seeds)))

    def sit(self, model: Callable[[Array], Array]) -> dict[str, Any]:
        """A model's figures, as `swarm eval` gives them."""
        episodes = [
            fly(Simulation(scenarios, seeds, Policy(model)), seeds)
            for scenarios, seeds in self._batches
        ]
        return summarize(np.concatenate(episodes))


def merit(figures: dict[str, Any]) -> tuple[float, ...]:
    """Orders exams: by success, then compliance, then fewer conflicts, then less delay."""
    success, compliance, conflicts, delay = (figures[key] or 0.0 for key in FIGURES)
    return success, compliance, -conflicts, -delay

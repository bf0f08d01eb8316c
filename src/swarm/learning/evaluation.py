"""Evaluates a policy during training: on fixed seeds, on every tick, and without exploring."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from swarm.pilot.layout import PLANAR, Layout
from swarm.pilot.policy import Policy
from swarm.sim.scores import fly, summarize
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family
from swarm.world.records import Array
from swarm.world.scenario import Scenario

EVALUATION_SEED = 2**29  # below the seeds of training, and far above those of `swarm eval`
METRICS = ("success", "compliance", "acr_conflicts", "relative_delay")


class Evaluation:
    """About `flights` flights, split among the scenarios, each of which `adapt` modifies."""

    def __init__(
        self, names: Sequence[str], flights: int, adapt: Callable[[Scenario], Scenario]
    ) -> None:
        self._batches = []
        for family in map(Family, names):
            fleet = len(adapt(family.scenario(EVALUATION_SEED)).names)
            seeds = range(EVALUATION_SEED, EVALUATION_SEED + max(flights // len(names) // fleet, 1))
            scenarios = [adapt(family.scenario(seed, layout=EVALUATION_SEED)) for seed in seeds]
            self._batches.append((scenarios, list(seeds)))

    def run(self, model: Callable[[Array], Array], layout: Layout = PLANAR) -> dict[str, Any]:
        """A model's metrics, as `swarm eval` gives them."""
        episodes = [
            fly(Simulation(scenarios, seeds, Policy(model, layout)), seeds)
            for scenarios, seeds in self._batches
        ]
        return summarize(np.concatenate(episodes))


def ranking(metrics: dict[str, Any]) -> tuple[float, ...]:
    """A sort key: by success, then compliance, then fewer conflicts, then less delay."""
    success, compliance, conflicts, delay = (metrics[key] or 0.0 for key in METRICS)
    return success, compliance, -conflicts, -delay

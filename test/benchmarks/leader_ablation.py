"""Trains the leader with and without double targets and prioritized replay, and scores each alone.

Each run is the shipped recipe, cut to one of two lengths: the first ends while it still learns,
and the second when it has nearly converged. An untrained network is the control.
"""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from scipy import stats

from swarm.common import documents, shipped
from swarm.formation.grid import PlanningGrid
from swarm.formation.network import Network
from swarm.learning.ddqn.recipe import LeaderRecipe
from swarm.learning.ddqn.run import LeaderRun
from swarm.sim.leader_fields import trap_field
from swarm.sim.leader_scores import Problem

SEEDS = {100_000: range(20), 400_000: range(10)}  # for each number of moves
FIELDS = range(300)
RECIPE = documents.load(shipped.locate("recipes", "leader"), LeaderRecipe)


def success(grids, seed, **changes):
    """The percentage of the grids that a network trained with these changes gets through."""
    recipe = RECIPE.model_copy(
        update={"seed": seed, "ddqn": RECIPE.ddqn.model_copy(update=changes)}
    )
    with tempfile.TemporaryDirectory() as folder:
        run = LeaderRun(recipe, Path(folder))
        run.train(lambda *_: None)
        network = Network(run.model)
    return 100 * np.mean([grid.walk(network) is not None for grid in grids])


def show(label, values, verdict=False):
    """The mean over seeds, with its 95% Student's t interval."""
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    said = ("helps" if low > 0 else "hurts" if high < 0 else "undecided") if verdict else ""
    print(f"{label}: {np.mean(values):.1f} ({low:.1f} to {high:.1f}) {said}", flush=True)


def compare(grids, steps, seeds):
    """Show the four arms, and what each part adds, paired by seed."""
    print(f"{steps:,} moves, {len(seeds)} seeds")
    scores = np.empty((2, 2, len(seeds)))
    for double, prioritized in product((1, 0), repeat=2):
        changes = {"steps": steps, "double": bool(double), "alpha": prioritized * RECIPE.ddqn.alpha}
        scores[double, prioritized] = [success(grids, seed, **changes) for seed in seeds]
        show(f"double {bool(double)}, prioritized {bool(prioritized)}", scores[double, prioritized])
    show("points from double targets", (scores[1] - scores[0]).mean(axis=0), True)
    show("points from prioritized replay", (scores[:, 1] - scores[:, 0]).mean(axis=0), True)


def main():
    grids = [PlanningGrid.over(*Problem.of(trap_field(seed))) for seed in FIELDS]
    print(f"untrained: {success(grids, 0, steps=1):.1f}% of {len(grids)} fields")
    for steps, seeds in SEEDS.items():
        compare(grids, steps, seeds)


if __name__ == "__main__":
    main()

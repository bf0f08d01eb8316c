"""Scores the leader's network alone, in one walk, beside greedy descent and the router."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarm.common import documents
from swarm.common.jobs import run_jobs
from swarm.formation.grid import PlanningGrid, masked
from swarm.formation.lattice import MOVES, Walks
from swarm.formation.network import load_network
from swarm.formation.planner import spatial_route
from swarm.formation.space import Space
from swarm.mapping.distance_field import obstacle_field
from swarm.pilot.pilot import CLEARANCE
from swarm.sim.comparison import FIELDS
from swarm.world.formation import Formation
from swarm.world.polyline import distances
from swarm.world.records import Array
from swarm.world.scenario import Airspace

SEEDS_A_JOB = 100


class Problem(NamedTuple):
    """What a planner is given: the arguments of `PlanningGrid.over`."""

    space: Space
    start: Array
    goal: Array
    limits: Array

    @classmethod
    def of(cls, data: dict[str, Any]) -> "Problem":
        """That of a random field's data."""
        formation = documents.validate(data.pop("formation"), Formation, "field")
        airspace = documents.validate(data, Airspace, "field")
        radius, fence = airspace.vehicle.radius, airspace.fence()
        field = obstacle_field(airspace.obstacles, radius)
        space = Space.of(field, fence, radius, CLEARANCE * radius, formation.least_gap(radius))
        return cls(space._replace(height_margin=0.0), *formation.ends(0.0), np.array(fence[2]))


def greedy(walks: Walks) -> Array:
    """The `MoveValues` of greedy descent: the nearer to the goal, the better."""
    return np.asarray(-np.linalg.norm((walks.goals - walks.cells)[:, None] - MOVES, axis=2))


def score_leader(
    fields: str, model: Path | None, seeds: range, **where: Any
) -> list[dict[str, Any]]:
    """A row for each planner, on the same random fields; `where` is `run_jobs`'s.

    `interval` is Wilson's, at 95%. `length` is the mean ratio of its paths to the router's.
    """
    from scipy.stats import binomtest  # slow to import

    jobs = [(fields, model, seeds[k : k + SEEDS_A_JOB]) for k in range(0, len(seeds), SEEDS_A_JOB)]
    found = [lengths for result in run_jobs(_plan, jobs, **where) for lengths in result]
    rows = []
    for planner in found[0]:
        reached = [each for each in found if each[planner]]
        ratios = [each[planner] / each["router"] for each in reached if each["router"]]
        interval = binomtest(len(reached), len(found)).proportion_ci(method="wilson")
        counts = {"planner": planner, "episodes": len(found), "reached": len(reached)}
        length = float(np.mean(ratios)) if ratios else None
        rows.append(counts | {"interval": [float(end) for end in interval], "length": length})
    return rows


def _plan(job: tuple[str, Path | None, range]) -> list[dict[str, float]]:
    """For each field, the length of each planner's path, or 0 where it found none."""
    fields, model, seeds = job
    found = []
    for seed in seeds:
        problem = Problem.of(FIELDS[fields](seed))
        grid = PlanningGrid.over(*problem)
        paths = {
            "network": grid.walk(load_network(model)),
            "greedy": grid.walk(greedy),
            "greedy, masked": grid.walk(masked(greedy)),
            "router": spatial_route(*problem, 1.0),
        }
        found.append({k: 0.0 if v is None else float(distances(v)[-1]) for k, v in paths.items()})
    return found

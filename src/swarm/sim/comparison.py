"""Compares ways of flying a formation, on random fields or on one scenario."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.common.jobs import run_jobs
from swarm.sim.leader_fields import trap_field
from swarm.sim.pilots import PilotChoice
from swarm.sim.scores import ratio
from swarm.sim.suite import Family
from swarm.world.scenario import Scenario

METHODS: dict[str, dict[str, Any]] = {
    "apf": {"planner": "apf", "close_up": False, "apf": {"enhanced": False}},
    "ddqn+apf": {"planner": "ddqn", "close_up": False, "apf": {"enhanced": False}},
    "ddqn+enhanced": {"planner": "ddqn", "close_up": False, "apf": {"enhanced": True}},
    "no-repulsion": {"planner": "ddqn", "close_up": False, "apf": {"enhanced": True, "k_rep": 0}},
    "shipped": {},
}
"""What each changes in the `formation` block. The first three are the published ones."""

START, GOAL = (0, 0, 3), (72, 73, 23)
CYLINDERS, ACROSS = 15, 2
CLEAR_ENDS = 9.0  # m round the start and the goal, for the formation to stand in
SEEDS_A_JOB = 10

_MEANS = (
    "leader_path leader_smoothness follower_path follower_smoothness follower_raw_smoothness "
    "slot_error shape_error routed"
)


def cylinder_field(seed: int, hidden: bool = False) -> dict[str, Any]:
    """The published flight among 15 cylinders of radius 2–5 m, at least two across the way.

    With `hidden`, the leader's map lacks the one most in the way, and every second one after it.
    """
    rng, ends = np.random.default_rng([seed, 3]), np.array([START[:2], GOAL[:2]])
    while True:
        centers, radii = rng.uniform(0, 75, (99, 2)).round(2), rng.uniform(2, 5, 99).round(2)
        to_ends = np.linalg.norm(centers[:, None] - ends, axis=2).min(axis=1)
        kept = np.flatnonzero(to_ends > radii + CLEAR_ENDS)[:CYLINDERS]
        to_line = shapely.distance(shapely.points(centers[kept]), shapely.LineString(ends))
        if (to_line < radii[kept]).sum() >= ACROSS:
            break
    formation = {"start": START, "goal": GOAL, "count": 5, "spacing": 5, "separation": 3}
    if hidden:
        formation["hidden_obstacles"] = np.argsort(to_line - radii[kept])[::2].tolist()
    return {
        "vehicle": {"max_speed": 5},
        "bounds": {"x": [-10, 80], "y": [-10, 80], "z": [0, 30]},
        "obstacles": [{"center": centers[k].tolist(), "radius": float(radii[k])} for k in kept],
        "formation": formation,
    }


FIELDS: dict[str, Callable[[int], dict[str, Any]]] = {
    "cylinders": cylinder_field,
    "hidden": partial(cylinder_field, hidden=True),
    "traps": trap_field,
}
"""Each gives the data of a scenario for a seed."""


@dataclass(frozen=True)
class ComparisonJob:
    """Some seeds under one method. Without a `scenario`, each seed has a new one of `fields`."""

    scenario: str | None
    fields: str
    method: str
    model: Path | None
    seeds: range


def compare(
    scenario: str | None,
    methods: Sequence[str],
    model: Path | None,
    seeds: range,
    fields: str = "cylinders",
    **where: Any,
) -> list[dict[str, Any]]:
    """A row of figures for each method, on the same seeds; `where` is `run_jobs`'s."""
    for method in set(methods) - set(METHODS):
        raise InputError(f"--method: none is named '{method}'; use {', '.join(METHODS)}")
    if scenario and not Family(scenario).scenario(seeds.start).formation:
        raise InputError(f"{scenario}: has no formation")
    chunks = [seeds[at : at + SEEDS_A_JOB] for at in range(0, len(seeds), SEEDS_A_JOB)]
    jobs = [
        ComparisonJob(scenario, fields, method, model, chunk)
        for method in methods
        for chunk in chunks
    ]
    flights: dict[str, list[dict[str, Any]]] = {method: [] for method in methods}
    for job, result in zip(jobs, run_jobs(fly, jobs, **where), strict=True):
        flights[job.method] += result
    return [{"method": method, **_summed(flown)} for method, flown in flights.items()]


def variant(data: dict[str, Any], method: str, model: Path | None = None) -> Scenario:
    """The scenario of `data`, flown by a method."""
    changes, formation = METHODS[method], data["formation"]
    apf = formation.get("apf", {}) | changes.get("apf", {})
    formation = formation | changes | {"apf": apf} | ({"model": model} if model else {})
    return documents.validate(data | {"formation": formation}, Scenario, method)


def fly(job: ComparisonJob) -> list[dict[str, Any]]:
    """The figures of each flight of a job."""
    family, flights = Family(job.scenario) if job.scenario else None, []
    for seed in job.seeds:
        data = (
            family.scenario(seed).model_dump(exclude_unset=True, exclude_none=True)
            if family
            else FIELDS[job.fields](seed)
        )
        simulation = PilotChoice().simulation([variant(data, job.method, job.model)], [seed]).run()
        summary, watched = simulation.summary(), simulation.monitor.watched
        last = float(watched["arrival"][watched["formation"] != 0].max())
        outcome = {"arrival": None if np.isnan(last) else last, "collisions": summary["collisions"]}
        flights.append({"seed": seed, **outcome, **summary["formation"]})
    return flights


def _summed(flights: list[dict[str, Any]]) -> dict[str, Any]:
    """Means are over the flights in which every follower arrived; the rest is over them all."""
    whole = [flight for flight in flights if flight["arrival"] is not None]
    gaps = [flight["min_separation"] for flight in flights if flight["min_separation"] is not None]
    means = {
        key: ratio(np.array([flight[key] for flight in whole]), np.ones(len(whole)), False)
        for key in _MEANS.split()
    }
    return {
        "episodes": len(flights),
        "arrived": len(whole),
        "latest_arrival": max((flight["arrival"] for flight in whole), default=None),
        "planners": dict(Counter(flight["planner"] for flight in flights)),
        **{key: mean for key, (mean, _) in means.items()},
        **{f"{key}_interval": interval for key, (_, interval) in means.items()},
        "min_separation": min(gaps, default=None),
        **{key: sum(flight[key] for flight in flights) for key in ("collisions", "downwash_ticks")},
        "failed_seeds": [f["seed"] for f in flights if f["arrival"] is None or f["collisions"]],
    }

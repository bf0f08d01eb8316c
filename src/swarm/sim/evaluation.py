"""Flies many seeded episodes of several scenarios under several pilots."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from swarm import documents
from swarm.errors import InputError
from swarm.jobs import run_jobs
from swarm.outputs import replacing
from swarm.sim.cases import CASES
from swarm.sim.pilots import PilotChoice
from swarm.sim.scores import EPISODE, fly, summarize
from swarm.sim.suite import LAYOUT_SEEDS, Family
from swarm.sim.unseen import UNSEEN
from swarm.world.scenario import Airspace, Scenario

MAX_BATCHES = 1_000_000  # of one evaluation
BATCH_DRONES = 1000
FAULTS = ("bad-link", "blackout", "dead-radio", "lag", "jitter+range+noise+wind")

GROUPS = {
    "paper": ["headon", "overtake", "converge"],
    "open": list(CASES),
    "unseen": list(UNSEEN),
    "suite": [*CASES, *(f"{case}+{fault}" for fault in FAULTS for case in CASES)],
}
"""Names that stand for several scenarios."""


@dataclass(frozen=True)
class Job:
    """Some seeds of one scenario under one pilot."""

    family: Family
    pilot: PilotChoice
    seeds: range


def expand(names: Sequence[str]) -> list[str]:
    """Replace the name of each group, with any `+conditions`, by its members."""
    found = []
    for name in names:
        base, plus, conditions = name.partition("+")
        members = [base] if Path(name).is_file() else GROUPS.get(base, [base])
        found += [member + plus + conditions for member in members]
    return found


def evaluate(
    names: Sequence[str],
    pilots: Sequence[PilotChoice],
    seeds: range,
    flights: int | None = None,
    **where: Any,
) -> list[dict[str, Any]]:
    """A row of figures for each scenario and pilot, on the same seeds; `where` is `run_jobs`'s.

    With `flights`, each scenario takes as many seeds, from the first, as make that many flights.
    """
    jobs: list[Job] = []
    for family in map(Family, expand(names)):
        fleet = len(family.scenario(seeds.start).names)
        if flights:
            seeds = range(seeds.start, seeds.start + math.ceil(flights / fleet))
        size = max(BATCH_DRONES // fleet, 1)
        if size > LAYOUT_SEEDS:  # keep the seeds of one layout together
            size -= size % LAYOUT_SEEDS
        if len(jobs) + len(pilots) * len(seeds) / size > MAX_BATCHES:
            raise InputError(f"more than the limit of {MAX_BATCHES:,} batches; ask for less")
        jobs += [
            Job(family, p, seeds[at : at + size])
            for p in pilots
            for at in range(0, len(seeds), size)
        ]
    results = zip(jobs, run_jobs(score, jobs, **where), strict=True)
    rows = []
    for (family, pilot), group in groupby(results, lambda pair: (pair[0].family, pair[0].pilot)):
        episodes = np.array([tuple(row) for _, result in group for row in result], EPISODE)
        rows.append({"scenario": family.name, "pilot": pilot.name, **summarize(episodes)})
    return rows


def score(job: Job) -> list[tuple[float, ...]]:
    """The EPISODE records of a job, as tuples."""
    episodes = []
    for scenarios, seeds in _batches(job):
        episodes += fly(job.pilot.simulation(scenarios, seeds), seeds).tolist()
    return episodes


def _batches(job: Job) -> Iterator[tuple[list[Scenario], list[int]]]:
    drawn = [(job.family.scenario(seed), seed) for seed in job.seeds]
    for _, batch in groupby(drawn, lambda pair: _setting(pair[0])):
        scenarios, seeds = zip(*batch, strict=True)
        yield list(scenarios), list(seeds)


def _setting(scenario: Scenario) -> list[object]:
    """What the worlds of a batch have in common."""
    shared = [getattr(scenario, field) for field in Airspace.model_fields if field != "link"]
    return [*shared, scenario.link.model_copy(update={"blackouts": ()})]


def write_failures(rows: Sequence[dict[str, Any]], folder: Path) -> list[Path]:
    """Write each failed episode as a scenario file that flies the same again."""
    paths = []
    for row in rows:
        family = Family(row["scenario"])
        for seed in row["failed_seeds"]:
            stem = Path(row["scenario"]).name.replace(".yaml", "")
            paths.append(folder / f"{stem}-{row['pilot']}-{seed}.yaml")
            scenario = family.scenario(seed).model_copy(update={"seed": seed})
            with replacing(paths[-1]) as scratch:
                header = f"# Fails under: swarm sim FILE --pilot {row['pilot']}\n"
                scratch.write_text(header + documents.dump(scenario), encoding="utf-8")
    return paths

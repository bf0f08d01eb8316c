"""Flies many seeded episodes of several scenarios under several pilots."""

import math
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from swarm.common import documents, plugins
from swarm.common.digests import digest
from swarm.common.errors import InputError
from swarm.common.jobs import run_jobs
from swarm.common.outputs import replacing
from swarm.common.words import printable
from swarm.pilot.model import MAX_BYTES
from swarm.sim.cases import CASES
from swarm.sim.indoor import INDOOR
from swarm.sim.pilots import PilotChoice
from swarm.sim.scores import EPISODE, differences, fly, summarize
from swarm.sim.suite import LAYOUT_SEEDS, Family
from swarm.sim.towns import TOWNS
from swarm.sim.unseen import UNSEEN
from swarm.world.records import Array
from swarm.world.scenario import Airspace, Scenario

MAX_BATCHES = 1_000_000  # of one evaluation
BATCH_DRONES = 1000
FAULTS = ("bad-link", "blackout", "dead-radio", "lag", "jitter+range+noise+wind")

GROUPS = {
    "paper": ["headon", "overtake", "converge"],
    "open": list(CASES),
    "indoor": list(INDOOR),
    "unseen": list(UNSEEN),
    "suite": [
        *CASES,
        *INDOOR,
        *TOWNS,
        *(f"{case}+{fault}" for fault in FAULTS for case in CASES | TOWNS),
        # The other faults are errors of a size that leaves no way through a room.
        *(f"{case}+{fault}" for fault in FAULTS[:3] for case in INDOOR),
    ],
}
"""Names that stand for several scenarios."""


@dataclass(frozen=True)
class Job:
    """Some seeds of one scenario under one pilot."""

    family: Family
    pilot: PilotChoice
    seeds: range
    models: tuple[str, ...] = ()
    """The digests of the models that it must fly with, if its result is to be kept."""
    code: tuple[plugins.Plugin, ...] = ()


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
    on_episodes: Callable[[dict[str, Any], Array], None] = lambda row, episodes: None,
    **where: Any,
) -> list[dict[str, Any]]:
    """A row of figures for each scenario and pilot, on the same seeds; `where` is `run_jobs`'s.

    With `flights`, each scenario takes as many seeds, from the first, as make that many flights.
    With a `folder`, finished batches are kept there and are not flown again.
    `on_episodes` is given each row and its EPISODE records. The row of each pilot but the first
    has its paired `difference` from the first.
    """
    jobs: list[Job] = []
    used = {pilot: pilot.plugins() for pilot in pilots}
    for family in map(Family, expand(names)):
        fleet = len(family.scenario(seeds.start).names)
        if flights:
            seeds = range(seeds.start, seeds.start + math.ceil(flights / fleet))
        size = max(BATCH_DRONES // fleet, 1)
        if size > LAYOUT_SEEDS:  # keep the seeds of one layout together
            size -= size % LAYOUT_SEEDS
        if len(jobs) + len(pilots) * len(seeds) / size > MAX_BATCHES:
            raise InputError(f"more than the limit of {MAX_BATCHES:,} batches; ask for less")
        for pilot in pilots:
            models = _models(family, pilot) if where.get("folder") else ()
            starts = range(0, len(seeds), size)
            jobs += [
                Job(family, pilot, seeds[at : at + size], models, used[pilot]) for at in starts
            ]
    content = cache(_content)

    def key(job: Job) -> list[object]:
        asked = [job.pilot.name, job.seeds.start, job.seeds.stop, job.seeds.step]
        return [
            content(job.family),
            job.models,
            plugins.record_of(job.code),
            job.pilot.vehicle_model,
            *asked,
        ]

    results = zip(jobs, run_jobs(score, jobs, key=key, **where), strict=True)
    rows = []
    for (family, pilot), group in groupby(results, lambda pair: (pair[0].family, pair[0].pilot)):
        episodes = np.array([tuple(row) for _, result in group for row in result], EPISODE)
        row = {"scenario": family.name, "pilot": pilot.name, **summarize(episodes)}
        if used[pilot]:
            row["plugins"] = plugins.record_of(used[pilot])
        if pilot.vehicle_model:
            row["vehicle_model"] = pilot.vehicle_model
        if pilot == pilots[0]:
            first = episodes
        else:
            row["difference"] = {"from": pilots[0].name, **differences(episodes, first)}
        on_episodes(row, episodes)
        rows.append(row)
    return rows


def score(job: Job) -> list[tuple[float, ...]]:
    """The EPISODE records of a job, as tuples."""
    episodes = []
    with plugins.pinned(job.code):
        for scenarios, seeds in _batches(job):
            episodes += fly(job.pilot.simulation(scenarios, seeds), seeds).tolist()
    if job.models and job.models != _models(job.family, job.pilot):
        raise InputError("a model is not the one that the evaluation began with; run it again")
    return episodes


def _models(family: Family, pilot: PilotChoice) -> tuple[str, ...]:
    """Digests of the policy and of the formation's own network, where those fly."""
    digests = [pilot.policy().sha256] if pilot.kind == "policy" else []
    formation = family.file and family.file.formation
    if formation and formation.model and formation.planner == "ddqn":
        digests.append(digest(documents.read_bytes(formation.model, MAX_BYTES)))
    return tuple(digests)


def _content(family: Family) -> list[str]:
    """A case of the suite is made by the code, so its name says all."""
    return [family.name, digest(documents.dump(family.file)) if family.file else ""]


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
        family, options = Family(row["scenario"]), ["--pilot", row["pilot"]]
        options += ["--vehicle-model", row["vehicle_model"]] if "vehicle_model" in row else []
        for seed in row["failed_seeds"]:
            stem = Path(row["scenario"]).name.replace(".yaml", "")
            pilot = Path(row["pilot"]).name.replace(".py:", "-").replace(":", "-")
            paths.append(folder / f"{stem}-{pilot}-{seed}.yaml")
            scenario = family.scenario(seed).model_copy(update={"seed": seed})
            with replacing(paths[-1]) as scratch:
                header = f"# Fails under: swarm sim FILE {printable(shlex.join(options))}\n"
                scratch.write_text(header + documents.dump(scenario), encoding="utf-8")
    return paths

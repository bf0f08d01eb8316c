"""Plays every point of a sweep with every seed, and gives means with confidence intervals."""

import inspect
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from swarm.common.jobs import run_jobs
from swarm.migration.game import Game
from swarm.migration.gamefile import GameFile
from swarm.migration.models import MODELS, Rule
from swarm.migration.run import MEASURES, Sample, measure, rounds

CONFIDENCE = 0.95
CURVE_SAMPLES = 40
COLLAPSED = 0.01  # not 0: a cooperator that meets nobody stays one


class MeanInterval(NamedTuple):
    """A mean over `seeds`, and its 95% Student's t interval, which needs two of them."""

    mean: float | None
    low: float | None
    high: float | None
    seeds: int


@dataclass(frozen=True)
class Point:
    """One combination of the swept values."""

    values: dict[str, Any]
    finals: list[Sample]
    """How each seed ended."""
    curve: dict[int, float]
    """The mean cooperator fraction by step."""

    @property
    def survived(self) -> int:
        """The number of seeds in which cooperation did not collapse."""
        return sum(final.cooperators >= COLLAPSED for final in self.finals)

    def estimate(self, name: str) -> MeanInterval:
        """One of `MEASURES` at the last step, over the seeds that have it."""
        from scipy.special import stdtrit  # slow to import, and no worker or single game needs it

        values = [value for final in self.finals if (value := getattr(final, name)) is not None]
        if len(values) < 2:
            return MeanInterval(values[0] if values else None, None, None, len(values))
        mean, count = statistics.fmean(values), len(values)
        quantile = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2))
        margin = quantile * statistics.stdev(values) / math.sqrt(count)
        least, most = _RANGES.get(name, (0.0, math.inf))
        return MeanInterval(mean, max(mean - margin, least), min(mean + margin, most), count)

    def summary(self) -> dict[str, Any]:
        """The swept values, then every measure with its interval: a row of a table."""
        row = {**self.values, "seeds": len(self.finals), "survived": self.survived}
        for name in MEASURES:
            mean, low, high, _ = self.estimate(name)
            row |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        return row

    def display_row(self) -> dict[str, str]:
        """A short row of formatted text, for a table."""
        mean, low, high, count = self.estimate("cooperators")
        return {name: str(value) for name, value in self.values.items()} | {
            "cooperators": rounded(mean),
            "95% interval": f"{low:.3f}–{high:.3f}" if count > 1 else "–",
            "survived": f"{self.survived}/{count}",
            "speed C": rounded(self.estimate("cooperator_speed").mean),
            "speed D": rounded(self.estimate("defector_speed").mean),
        }


def rounded(value: float | None) -> str:
    """A measure as text, to three decimals."""
    return "–" if value is None else f"{value:.3f}"


_RANGES = {
    **dict.fromkeys(("cooperators", "local_order", "global_order", "clustering"), (0.0, 1.0)),
    "satisfaction": (-1.0, 1.0),
}


class _GameJob(NamedTuple):
    game: Game
    rule: Rule  # itself, as a worker does not know a model that the user added
    source: str  # so that a kept result is not taken for that of an edited rule


def run_sweep(file: GameFile, **execution: Any) -> list[Point]:
    """Play the whole file. `execution` takes the options of `swarm.common.jobs.run_jobs`."""
    games = list(file.points())
    sources = {name: _source(MODELS[name]) for name in {game.model for game in games}}
    jobs = [
        _GameJob(game.model_copy(update={"seed": seed}), MODELS[game.model], sources[game.model])
        for game in games
        for seed in range(file.seed, file.seed + file.seeds)
    ]
    results = run_jobs(_play, jobs, **execution)
    return [
        _point(file, game, results[n * file.seeds : (n + 1) * file.seeds])
        for n, game in enumerate(games)
    ]


def _source(rule: Rule) -> str:
    """The text of a rule, or for one typed at a prompt, its compiled form."""
    if isinstance(rule, partial):
        return _source(rule.func)
    if not inspect.isfunction(rule):
        return _source(type(rule).__call__)
    try:
        return inspect.getsource(rule)
    except OSError:
        return repr((rule.__code__.co_code, rule.__code__.co_consts, rule.__code__.co_names))


def _curve_steps(game: Game) -> list[int]:
    return [*range(0, game.steps, math.ceil(game.steps / CURVE_SAMPLES) or 1), game.steps]


def _play(job: _GameJob) -> tuple[Sample, list[float]]:
    wanted, curve = set(_curve_steps(job.game)), []
    for step, (played, response) in enumerate(rounds(job.game, job.rule)):
        if step in wanted:
            curve.append(float(played.agents.cooperates.mean()))
        if step == job.game.steps:
            final = measure(step, played, response)
    return final, curve


def _point(file: GameFile, game: Game, results: Sequence[tuple[Sample, list[float]]]) -> Point:
    means = map(statistics.fmean, zip(*(curve for _, curve in results), strict=True))
    return Point(
        values={name: getattr(game, name) for name in file.sweep},
        finals=[Sample(*final) for final, _ in results],
        curve=dict(zip(_curve_steps(game), means, strict=True)),
    )

"""A study's results as a table and a page."""

import statistics
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from swarm.learning.curves import SHOWN, curve_figures
from swarm.learning.evaluation import METRICS
from swarm.learning.study import Study
from swarm.report.page import COLORS, Page, Section, Table, figure, label
from swarm.sim.evaluation import expand

SETTLED = 0.75  # the share of a seed's passes on one side, for it to have that side
LETTERS = {"right": "R", "left": "L", "mixed": "M", "none": "-"}
LEGEND = (
    "Means ± standard deviations over the seeds. A seed's side is R (right) or L (left) if at "
    f"least {SETTLED:.0%} of its passes are on it, and otherwise M (mixed)."
)

Results = Mapping[str, Sequence[dict[str, Any]]]
Row = dict[str, Any]


def side(compliance: float | None) -> str:
    """The side that a policy keeps to, in keep-right traffic."""
    if compliance is None:
        return "none"
    return "right" if compliance >= SETTLED else "left" if compliance <= 1 - SETTLED else "mixed"


def rows(study: Study, results: Results) -> list[Row]:
    """For each arm and scenario: each seed's figures and side, and what was published."""
    found = []
    for arm, trials in results.items():
        for scenario in expand(study.recipes[arm].score):
            scores = [trial["scores"].get(scenario, {}) for trial in trials]
            figures = {key: [score.get(key) for score in scores] for key in METRICS}
            found.append(
                {"arm": arm, "scenario": scenario, **figures}
                | {"sides": list(map(side, figures["compliance"]))}
                | {"published": study.file.arms[arm].published.get(scenario)}
            )
    return found


def table(found: Sequence[Row]) -> Table:
    """See `LEGEND`."""
    header = ["Arm", "Scenario", *(SHOWN[key][0] for key in METRICS), "Side, by seed", "Published"]
    cells = [
        [
            row["arm"],
            Path(row["scenario"]).name,
            *(_spread(row[key], SHOWN[key][1]) for key in METRICS),
            "".join(LETTERS[each] for each in row["sides"]),
            row["published"],
        ]
        for row in found
    ]
    return Table(header, cells)


def stops(results: Results) -> list[str]:
    """Why any trial ended early."""
    return [
        f"{arm}, seed {trial['seed']}: {trial['stopped']}"
        for arm, trials in results.items()
        for trial in trials
        if trial["stopped"]
    ]


def page(study: Study, results: Results) -> Page:
    """The table, each seed's scores, and the learning curves."""
    found, trials = rows(study, results), [trial for arm in results.values() for trial in arm]
    curves = {arm: [trial["curve"] for trial in each] for arm, each in results.items()}
    note = " ".join([LEGEND, *stops(results)])
    return Page(
        study.file.title,
        study.file.question,
        facts={
            "Seeds": len(trials) // len(results),
            "Decisions in the longest run": f"{max(trial['steps'] for trial in trials):,}",
            "Processor time": f"{sum(trial['seconds'] for trial in trials):,.0f} s",
        },
        sections=[
            Section("Results", note, table=table(found)),
            Section("Each seed", figures=[_dots(found, key) for key in METRICS]),
            Section("Learning", "Evaluations on each arm's own stages.", curve_figures(curves)),
        ],
    )


def _spread(values: Sequence[float | None], factor: float) -> str | None:
    known = [value * factor for value in values if value is not None]
    spread = [statistics.stdev(known)] if len(known) > 1 else []
    numbers = [statistics.mean(known), *spread] if known else []
    return " ± ".join(f"{number:.{1 if factor > 1 else 2}f}" for number in numbers) or None


def _dots(found: Sequence[Row], key: str) -> go.Figure:
    title, factor = SHOWN[key]
    plot = figure(title, height=320).update_layout(boxmode="group")
    for arm, color in zip(dict.fromkeys(row["arm"] for row in found), cycle(COLORS)):
        dots = [
            (label(Path(row["scenario"]).name), value * factor)
            for row in found
            for value in row[key]
            if row["arm"] == arm and value is not None
        ]
        plot.add_box(  # unseen itself, it spreads out seeds whose figures are equal
            x=[x for x, _ in dots],
            y=[y for _, y in dots],
            name=label(arm),
            boxpoints="all",
            jitter=1,
            pointpos=0,
            hoveron="points",
            fillcolor="rgba(0,0,0,0)",
            line={"color": "rgba(0,0,0,0)"},
            marker={"color": color, "size": 7, "opacity": 0.6},
        )
    return plot

"""A study's results as a table and a page."""

import math
import statistics
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from swarm.learning.claims import SETTLED, Finding, Results, judge, side
from swarm.learning.curves import SHOWN, curve_figures
from swarm.learning.evaluation import METRICS
from swarm.learning.study import Study
from swarm.report.page import COLORS, Estimate, Page, Section, Table, figure, label
from swarm.sim.evaluation import expand

LETTERS = {"right": "R", "left": "L", "mixed": "M", "none": "-"}
LEGEND = (
    "Means ± standard deviations over the seeds. A seed's side is R (right) or L (left) if at "
    f"least {SETTLED:.0%} of its passes are on it, and otherwise M (mixed)."
)
CLAIMS_LEGEND = (
    "A claim holds if its whole 95% interval is within its bounds, and fails if none of it is. "
    "An undecided one needs more seeds; a median has no interval with fewer than six."
)
# Each figure of a claim, with its title and the factor that it is shown at.
CLAIMED = SHOWN | {
    "keeps_right": ("Seeds that keep right, %", 100),
    "decisions": ("Decisions, thousands", 0.001),
}

Row = dict[str, Any]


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


def findings(study: Study, results: Results) -> list[Finding]:
    """The verdict on each of the study's claims."""
    return [judge(claim, results) for claim in study.file.claims]


def claims_table(found: Sequence[Finding]) -> Table:
    """See `CLAIMS_LEGEND`."""
    cells = []
    for claim, measured, verdict in found:
        title, factor = CLAIMED[claim.figure]
        arms = " less ".join(filter(None, [claim.arm, claim.minus]))
        bounds = [
            f"{sign} {bound * factor:g}"
            for sign, bound in ((">", claim.above), ("<", claim.below))
            if bound is not None
        ]
        shown = [_number(each * factor, factor) for each in measured or () if math.isfinite(each)]
        estimate = Estimate(*shown) if len(shown) == 3 else "".join(shown) or None
        of = ", ".join(filter(None, [arms, claim.scenario]))
        cells.append([claim.says, f"{title}: {of}", ", ".join(bounds), estimate, verdict])
    return Table(["Claim", "Figure", "Bounds", "Measured", "Verdict"], cells)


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
    claims = Section("Claims", CLAIMS_LEGEND, table=claims_table(findings(study, results)))
    return Page(
        study.file.title,
        study.file.question,
        facts={
            "Runs": len(trials),
            "Decisions in the longest run": f"{max(trial['steps'] for trial in trials):,}",
            "Processor time": f"{sum(trial['seconds'] for trial in trials):,.0f} s",
        },
        sections=[
            *([claims] if study.file.claims else []),
            Section("Results", note, table=table(found)),
            Section("Each seed", figures=[_dots(found, key) for key in METRICS]),
            Section("Learning", "Evaluations on each arm's own stages.", curve_figures(curves)),
        ],
    )


def _spread(values: Sequence[float | None], factor: float) -> str | None:
    known = [value * factor for value in values if value is not None]
    spread = [statistics.stdev(known)] if len(known) > 1 else []
    numbers = [statistics.mean(known), *spread] if known else []
    return " ± ".join(_number(number, factor) for number in numbers) or None


def _number(value: float, factor: float) -> str:
    digits = 2 if factor == 1 else 1
    return f"{round(value, digits) + 0.0:.{digits}f}"  # never a negative zero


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

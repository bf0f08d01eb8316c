"""The metrics of an evaluation, as a table and a page."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from swarm.common.words import counted
from swarm.report.page import Estimate, Page, Section, Table, figure, label

Rows = Sequence[dict[str, Any]]

# Each column's heading, its key, the factor that it is shown at, and its decimals.
COLUMNS = (
    ("success %", "success", 100, 2),
    ("lawful %", "compliance", 100, 1),
    ("lawful episodes %", "compliant_episodes", 100, 1),
    ("ACR conflicts", "acr_conflicts", 1, 3),
    ("delay %", "relative_delay", 100, 1),
)
SYMBOLS = ("circle", "square", "diamond", "x", "triangle-up", "cross", "star")


def score_table(rows: Rows) -> Table:
    """A line for each scenario and pilot, with intervals."""
    header = ["scenario", "pilot", "flights", "collisions", "downwash"]
    header += [*(column[0] for column in COLUMNS), "filtered %"]
    cells = [
        [
            row["scenario"],
            row["pilot"],
            *(f"{row[key]:,}" for key in ("flights", "collisions", "downwash_breaches")),
            *(_cell(row[key], row[f"{key}_interval"], *form) for _, key, *form in COLUMNS),
            _cell(row["filtered"], None, 100, 1),
        ]
        for row in rows
    ]
    return Table(header, cells)


def difference_table(rows: Rows) -> Table:
    """A line for each pilot but the first: its figures less the first's, on the same seeds."""
    cells = [
        [
            row["scenario"],
            f"{row['pilot']} - {paired['from']}",
            *(_cell(paired[key], paired[f"{key}_interval"], *form) for _, key, *form in COLUMNS),
        ]
        for row in rows
        if (paired := row.get("difference"))
    ]
    return Table(["scenario", "paired difference", *(column[0] for column in COLUMNS)], cells)


def score_page(rows: Rows) -> Page:
    """The verdict, the table, and a plot of each main metric."""
    episodes, collisions = (sum(row[key] for row in rows) for key in ("episodes", "collisions"))
    failures = sum(len(row["failed_seeds"]) for row in rows)
    plots = [_plot(rows, *column[:3]) for column in COLUMNS if column[1] != "compliant_episodes"]
    sections = [Section("Scores", table=score_table(rows)), Section("Comparison", "", plots)]
    if (paired := difference_table(rows)).rows:
        sections.insert(1, Section("Paired differences", table=paired))
    return Page(
        f"{'FAILED' if failures else 'SAFE'}: {counted(collisions, 'collision')}, "
        f"{failures:,} of {counted(episodes, 'episode')} failed",
        "Brackets and bars are 95% confidence intervals. Every pilot flew the same seeds.",
        sections=sections,
    )


def _cell(value: float | None, interval: list[float] | None, factor: int, decimals: int) -> object:
    if value is None:
        return "-"
    shown = [f"{number * factor:.{decimals}f}" for number in (value, *(interval or ()))]
    return Estimate(*shown) if interval else shown[0]


def _plot(rows: Rows, heading: str, key: str, factor: int) -> go.Figure:
    plot = figure(heading, height=160 + 18 * len(rows))
    for index, pilot in enumerate(dict.fromkeys(row["pilot"] for row in rows)):
        own = [row for row in rows if row["pilot"] == pilot and row[key] is not None]
        spans = [(row[key], *(row[f"{key}_interval"] or [row[key]] * 2)) for row in own]
        plot.add_scatter(
            x=[value * factor for value, _, _ in spans],
            y=[label(row["scenario"]) for row in own],
            error_x={
                "array": [(high - value) * factor for value, _, high in spans],
                "arrayminus": [(value - low) * factor for value, low, _ in spans],
            },
            name=label(pilot),
            mode="markers",
            marker={"size": 9, "symbol": SYMBOLS[index % len(SYMBOLS)]},
            orientation="h",
            cliponaxis=False,
        )
    axis = {"type": "category", "autorange": "reversed"}
    return plot.update_layout(scattermode="group", scattergap=0.5, yaxis=axis, showlegend=True)

"""Learning curves: a run's evaluations as a table and as plots."""

import csv
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from swarm.common.outputs import replacing
from swarm.report.page import COLORS, Page, Section, figure, label

Curve = Sequence[dict[str, Any]]

# Each metric of an evaluation, with its title and the factor that it is shown at.
SHOWN = {
    "success": ("Success, %", 100),
    "compliance": ("Lawful passes, %", 100),
    "acr_conflicts": ("ACR conflicts an episode", 1),
    "relative_delay": ("Delay, % of the solo time", 100),
    "reward": ("Training reward a decision", 1),
}


def curve_figures(groups: Mapping[str, Sequence[Curve]]) -> list[go.Figure]:
    """A plot for each figure, with a line for each curve and a color for each named group."""
    plots = []
    for key, (title, factor) in SHOWN.items():
        plot = figure(title, x="decisions", height=320).update_layout(showlegend=True)
        for (name, curves), color in zip(groups.items(), cycle(COLORS)):
            for index, curve in enumerate(curves):
                plot.add_scatter(
                    x=[point["step"] for point in curve],
                    y=[None if point[key] is None else point[key] * factor for point in curve],
                    name=label(name),
                    legendgroup=label(name),
                    showlegend=index == 0,
                    mode="lines+markers",
                    line={"color": color, "width": 1.5},
                )
        plots.append(plot)
    return plots


def write_curves(curve: Curve, folder: Path) -> None:
    """Write curves.csv and curves.html."""
    with replacing(folder / "curves.csv") as scratch, scratch.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(curve[0]))
        writer.writeheader()
        writer.writerows(curve)
    stages = {
        f"stage {stage}": [[point for point in curve if point["stage"] == stage]]
        for stage in sorted({point["stage"] for point in curve})
    }
    text = "Each point is an evaluation on its stage's own scenarios."
    section = Section("Evaluations", text, curve_figures(stages))
    Page(f"Training run {folder.resolve().name}", sections=[section]).write(folder / "curves.html")

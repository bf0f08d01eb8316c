"""The HTML reports of a game and of a sweep."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from swarm.migration.dilemma import Agents
from swarm.migration.game import Game
from swarm.migration.gamefile import GameFile
from swarm.migration.models import unread_by
from swarm.migration.run import Run
from swarm.migration.sweep import Point
from swarm.report.page import BLUE, SCALE, VERMILION, Page, Section, Table, figure, label

FRAMES = 60
SHOWN_AGENTS = 3000  # of a larger game, the animation shows a corner that starts with this many
SHOWN_PANELS = 12
SHOWN_LINES = 8  # as many as there are colors
SHOWN_ROWS = 2000
DASHES = ("solid", "dash", "dot", "dashdot")
FRACTION = [-0.02, 1.02]

CURVES = {
    "Cooperator fraction": ["cooperators"],
    "Mean speed, distance a step": ["cooperator_speed", "defector_speed"],
    "Heading order": ["local_order", "global_order"],
    "Mean payoff and satisfaction": ["mean_payoff", "satisfaction"],
    "Mean degree": ["degree"],
    "Clustering coefficient": ["clustering"],
}


class FrameRecorder:
    """Keeps frames of a game for the animation, most densely at the start."""

    def __init__(self, game: Game) -> None:
        self.side = game.box * min(math.sqrt(SHOWN_AGENTS / game.agents), 1)
        self.frames: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._steps = {round(game.steps * (n / FRAMES) ** 2) for n in range(FRAMES + 1)}

    def watch(self, step: int, agents: Agents) -> None:
        """Keep the positions of the cooperators and of the defectors, if this step is a frame."""
        if step in self._steps:
            place = agents.position.astype(np.complex64)
            shown = np.maximum(place.real, place.imag) <= self.side
            self.frames[step] = place[shown & agents.cooperates], place[shown & ~agents.cooperates]


def game_page(run: Run, recorder: FrameRecorder) -> Page:
    """Curves of every measure, and the animation."""
    game, final = run.game, run.final
    part = (
        f" Only a corner of side {recorder.side:.3g} is shown." if recorder.side < game.box else ""
    )
    return Page(
        title="Cooperation under migration",
        summary=f"Model {game.model}: {game.agents:,} agents after {game.steps:,} steps.",
        facts={
            "Cooperators": f"{final.cooperators:.1%}",
            "Global order": f"{final.global_order:.2f}",
            "Mean degree": f"{final.degree:.1f}",
            "Clustering": f"{final.clustering:.2f}",
        },
        sections=[
            Section("Over time", figures=[_curves(run, *chart) for chart in CURVES.items()]),
            Section("The swarm", f"Opposite edges are joined.{part}", [_animation(recorder)]),
            _parameters(game, {game.model}),
        ],
    )


def _curves(run: Run, title: str, names: list[str]) -> go.Figure:
    plot = figure(title, x="step", height=300)
    steps = [sample.step for sample in run.samples]
    for name, dash in zip(names, DASHES, strict=False):
        values = [getattr(sample, name) for sample in run.samples]
        if any(value is not None for value in values):
            plot.add_scatter(x=steps, y=values, name=name.replace("_", " "), line_dash=dash)
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}
    return plot.update_layout(showlegend=len(names) > 1, legend=legend, yaxis_rangemode="tozero")


def _animation(recorder: FrameRecorder) -> go.Figure:
    styles = [("cooperators", BLUE, "circle"), ("defectors", VERMILION, "x")]
    frames = [
        go.Frame(name=str(step), data=[go.Scatter(x=at.real, y=at.imag) for at in places])
        for step, places in recorder.frames.items()
    ]
    plot = figure(height=720)
    for (name, color, symbol), at in zip(styles, recorder.frames[0], strict=True):
        marker = {"color": color, "symbol": symbol, "size": 6}
        plot.add_scatter(x=at.real, y=at.imag, name=name, mode="markers", marker=marker)

    def control(text: str, names: list[Any] | None, milliseconds: int) -> dict[str, Any]:
        timing = {"frame": {"duration": milliseconds}, "transition": {"duration": 0}}
        options = {**timing, "mode": "immediate", "fromcurrent": True}
        return {"label": text, "method": "animate", "args": [names, options]}

    axis = {"range": [0, recorder.side], "constrain": "domain", "mirror": True}
    buttons = [control("Play", None, 150), control("Pause", [None], 0)]
    steps = [control(frame.name, [frame.name], 0) for frame in frames]
    return plot.update(frames=frames).update_layout(
        xaxis=axis,
        yaxis={**axis, "scaleanchor": "x"},
        updatemenus=[{"type": "buttons", "buttons": buttons, "x": 0.08, "y": -0.08}],
        sliders=[{"steps": steps, "x": 0.1, "len": 0.9, "currentvalue": {"prefix": "step "}}],
    )


def sweep_page(file: GameFile, points: Sequence[Point]) -> Page:
    """Heat maps over the last two parameters, curves with intervals, and the table."""
    names = list(file.sweep)
    figures = []
    panels = list(_grouped(points, names[:-2]).items()) if names else []
    for title, panel in panels[:SHOWN_PANELS]:
        if len(names) > 1:
            figures.append(_heat_map(title, panel, names[-2], names[-1]))
        figures.append(_intervals(title, panel, names))
    text = f"Means over {file.seeds} seeds, with 95% intervals. Figures show at most "
    text += f"{SHOWN_PANELS} panels and {SHOWN_LINES} evenly spread lines."
    rows = [point.display_row() for point in points[:SHOWN_ROWS]]
    cut = f"The first {SHOWN_ROWS:,}; --csv holds all." if len(points) > SHOWN_ROWS else ""
    models = {point.values.get("model", file.model) for point in points}
    return Page(
        title="Cooperation under migration: a sweep",
        summary=f"Model {', '.join(sorted(models))}, over {', '.join([*names, 'seeds'])}.",
        facts={"Points": len(points), "Seeds": file.seeds, "Runs": file.runs},
        sections=[
            Section("Final cooperator fraction", text, figures),
            Section("Over time", figures=[_histories(points, names)]),
            Section("Points", cut, table=Table(list(rows[0]), [[*row.values()] for row in rows])),
            _parameters(file, models, skip=[*names, "sweep", "sample_every"]),
        ],
    )


def _grouped(points: Iterable[Point], names: list[str]) -> dict[str, list[Point]]:
    """The points that agree on `names`, under a label that gives those values."""
    groups: dict[str, list[Point]] = {}
    for point in points:
        key = ", ".join(f"{name} {point.values[name]}" for name in names)
        groups.setdefault(key, []).append(point)
    return groups


def _spread(groups: dict[str, list[Point]]) -> list[tuple[str, list[Point]]]:
    lines = list(groups.items())
    chosen = np.linspace(0, len(lines) - 1, min(len(lines), SHOWN_LINES))
    return [lines[round(n)] for n in chosen]


def _heat_map(title: str, points: list[Point], rows: str, columns: str) -> go.Figure:
    ordered = sorted(points, key=lambda point: (point.values[rows], point.values[columns]))
    plot = figure(title, x=columns, y=rows).add_heatmap(
        x=[label(point.values[columns]) for point in ordered],
        y=[label(point.values[rows]) for point in ordered],
        z=[point.estimate("cooperators").mean for point in ordered],
        zmin=0,
        zmax=1,
        colorscale=SCALE,
        colorbar={"title": {"text": "cooperators", "side": "right"}},
        texttemplate="%{z:.2f}" if len(points) <= 150 else "",
        name="",
    )
    return plot.update_layout(xaxis_type="category", yaxis_type="category")


def _intervals(title: str, points: list[Point], names: list[str]) -> go.Figure:
    along = names[-1]
    plot = figure(title, x=along, y="cooperators")
    for n, (name, line) in enumerate(_spread(_grouped(points, names[-2:-1]))):
        line = sorted(line, key=lambda point: point.values[along])
        x = [point.values[along] for point in line]
        mean, low, high, _ = np.array([point.estimate("cooperators") for point in line], float).T
        words = isinstance(x[0], str)
        plot.add_scatter(
            x=list(map(label, x)) if words else x,
            y=mean,
            error_y={"array": high - mean, "arrayminus": mean - low, "thickness": 1},
            name=label(name),
            mode="markers" if words else "lines+markers",
            marker={"symbol": n, "size": 8},
        )
    return plot.update_layout(yaxis_range=FRACTION, scattermode="group" if words else "overlay")


def _histories(points: Sequence[Point], names: list[str]) -> go.Figure:
    plot = figure(x="step", y="cooperators")
    for n, (name, (point,)) in enumerate(_spread(_grouped(points, names))):
        steps, means = zip(*point.curve.items(), strict=True)
        plot.add_scatter(x=steps, y=means, name=label(name), line_dash=DASHES[n % len(DASHES)])
    return plot.update_layout(yaxis_range=FRACTION)


def _parameters(game: Game, models: set[str], skip: Sequence[str] = ("sample_every",)) -> Section:
    rows = list(game.model_dump(exclude={*skip, *unread_by(models)}).items())
    return Section("Parameters", table=Table(["Name", "Value"], rows))

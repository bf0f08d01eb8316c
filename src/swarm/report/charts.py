"""A flight's charts over time. The page's script adds their cursor, and the heights' lines."""

import numpy as np
import plotly.graph_objects as go

from swarm.report.page import BLUE, VERMILION, figure, label
from swarm.report.scene import FlightScene


def separation_chart(scene: FlightScene) -> go.Figure | None:
    """The distance between the nearest two drones; None if two never flew together."""
    gaps, names = scene.tracks.gaps, scene.names
    known = np.isfinite(gaps["gap"])
    if not known.any():
        return None
    pairs, touching = gaps[["a", "b"]].tolist(), scene.radii[gaps["a"]] + scene.radii[gaps["b"]]
    plot = _over_time(scene, "center to center, m")
    plot.add_scatter(
        x=gaps["time"].round(4).tolist(),
        y=np.where(known, gaps["gap"].round(4), np.nan).tolist(),
        customdata=pairs,
        text=[label(f"{names[a][:40]} and {names[b][:40]}") for a, b in pairs],
        hovertemplate="%{y:.2f} m at %{x:.1f} s<br>%{text}<extra></extra>",
        name="nearest pair",
        mode="lines" if known.sum() > 1 else "markers",
        line={"color": BLUE},
    )
    plot.add_scatter(
        x=gaps["time"],
        y=np.where(known, touching, np.nan),
        name="that pair touches",
        mode="lines",
        line={"color": VERMILION, "dash": "dash", "shape": "hvh"},
        hoverinfo="skip",
    )
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    return plot.update_layout(yaxis_rangemode="tozero", legend=legend, hovermode="x")


def height_chart(scene: FlightScene) -> go.Figure:
    """Empty axes for the drones' heights."""
    heights = scene.tracks.poses["z"]
    low, high = heights.min(initial=0.0), heights.max(initial=1.0)
    plot = _over_time(scene, "height, m")
    return plot.update_layout(yaxis_range=[float(low), float(1.1 * high)], hoverdistance=-1)


def _over_time(scene: FlightScene, y: str) -> go.Figure:
    """The margins are fixed, so that the script can place the cursor."""
    start, end = scene.tracks.span
    return figure(x="time, s", y=y, height=260).update_layout(
        margin={"l": 56, "r": 10, "t": 28, "b": 44, "autoexpand": False},
        xaxis={"range": [start, max(end, start + 1)], "automargin": False},
        yaxis={"automargin": False},
    )

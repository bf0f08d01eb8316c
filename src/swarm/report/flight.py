"""The report of one flight, for `sim`, `fly`, `analyze` and `eval` alike."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go

from swarm.common.outputs import replacing
from swarm.report.page import BLUE, VERMILION, Page, figure, label
from swarm.report.picture import check_picture, draw_picture
from swarm.report.scene import DRONE_COLORS, FlightScene
from swarm.report.track_buffer import TrackBuffer
from swarm.rules.verdict import details, verdict
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

NOTES = 200  # lines


@dataclass
class FlightReport:
    """Watches a flight, then writes its HTML `page` and its `picture`; either may be None."""

    airspace: Airspace
    roster: Roster
    title: str
    page: Path | None = None
    picture: Path | None = None
    _track_buffer: TrackBuffer | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        check_picture(self.picture)
        if self.page or self.picture:
            self._track_buffer = TrackBuffer(len(self.roster.names))

    def watch(self, time: float, states: Array) -> None:
        """Take the STATE records of a tick, as the monitor does."""
        if self._track_buffer:
            self._track_buffer.watch(time, states)

    def write(
        self, summary: dict[str, Any], notes: Sequence[str] = (), above: Page | None = None
    ) -> None:
        """Save the outputs, each whole or not at all.

        `notes` are lines of text. `above` is a page to show above the flight, such as its scores.
        """
        if not self._track_buffer:
            return
        scene = FlightScene(self.airspace, self.roster, self._track_buffer, summary)
        word, grounds = verdict(summary)
        if self.page:
            lines = [*details(summary), *dict.fromkeys([*summary.get("warnings", ()), *notes])]
            if len(lines) > NOTES:
                lines[NOTES:] = [f"and {len(lines) - NOTES:,} more notes"]
            html = (above or Page(f"{word}: {grounds}", self.title)).render(
                "flight.html",
                heading=f"{self.title}. {word}: {grounds}" if above else "",
                notes=lines,
                scene=scene,
                data=_data(scene),
                separation=_separation(scene),
            )
            with replacing(self.page) as scratch:
                scratch.write_text(html, encoding="utf-8", errors="replace")
        if self.picture:
            draw_picture(scene, f"{word}: {grounds}", self.picture)


def _data(scene: FlightScene) -> dict[str, Any]:
    """What the map's script reads. Times in `times` count from the start of `span`."""
    tracks = scene.tracks
    return {
        "names": scene.names,
        "colors": DRONE_COLORS,
        "alarm": VERMILION,
        "span": tracks.span,
        "origin": tracks.origin.tolist(),
        "extent": scene.extent().tolist(),
        "hexagon": scene.hexagon.tolist(),
        "fence": None if scene.fence is None else scene.fence.tolist(),
        "rows": [{"time": row.time, "drones": row.drones, "bad": row.bad} for row in scene.rows],
        "polygons": [_base64(polygon) for polygon in scene.polygons],
        "discs": _base64(scene.discs),
        "radii": _base64(scene.radii),
        "goals": _base64(scene.goals),
        "starts": _base64(tracks.starts),
        "times": _base64(tracks.times - tracks.span[0]),
        **{name: _base64(tracks.poses[name]) for name in ("x", "y", "z", "course")},
    }


def _base64(values: Array) -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def _separation(scene: FlightScene) -> go.Figure | None:
    gaps = scene.tracks.gaps
    known = np.isfinite(gaps["gap"])
    if not known.any():
        return None
    names = scene.names
    plot = figure(x="time, s", y="center to center, m", height=300)
    plot.add_scatter(
        x=gaps["time"],
        y=np.where(known, gaps["gap"], np.nan),
        text=[label(f"{names[a][:40]} and {names[b][:40]}") for a, b in gaps[["a", "b"]].tolist()],
        hovertemplate="%{y:.2f} m at %{x:.1f} s<br>%{text}<extra></extra>",
        name="nearest pair",
        mode="lines" if known.sum() > 1 else "markers",
        line={"color": BLUE},
    )
    plot.add_scatter(
        x=gaps["time"],
        y=np.where(known, scene.radii[gaps["a"]] + scene.radii[gaps["b"]], np.nan),
        name="that pair touches",
        mode="lines",
        line={"color": VERMILION, "dash": "dash", "shape": "hvh"},
        hoverinfo="skip",
    )
    legend = {"orientation": "h", "y": 1.15}
    return plot.update_layout(yaxis_rangemode="tozero", legend=legend, hovermode="x", margin_t=30)

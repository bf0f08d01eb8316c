"""The report of one flight, for `sim`, `fly`, `rehearse`, `analyze` and `eval` alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import plotly.graph_objects as go

from swarm.common.outputs import replacing
from swarm.report.charts import height_chart, separation_chart
from swarm.report.flight_data import flight_data
from swarm.report.flight_log import FlightLog
from swarm.report.page import Page
from swarm.report.picture import check_picture, draw_picture
from swarm.report.scene import FlightScene
from swarm.report.track_buffer import TrackBuffer
from swarm.rules.verdict import details, verdict
from swarm.world.records import Array
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

NOTES = 200  # lines


class FlightSection(NamedTuple):
    """What flight.html shows of one flight."""

    title: str
    verdict: str
    notes: list[str]
    scene: FlightScene
    data: dict[str, Any]
    separation: go.Figure | None
    heights: go.Figure


@dataclass
class FlightReport:
    """Watches a flight, then writes its HTML `page` and its `picture`; either may be None."""

    airspace: Airspace
    roster: Roster
    title: str
    page: Path | None = None
    picture: Path | None = None
    pads: Sequence[Sequence[float]] = ()
    log: FlightLog = field(init=False)
    """Takes what the states do not show, such as why a drone braked."""
    _track_buffer: TrackBuffer | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        check_picture(self.picture)
        self.log = FlightLog(self.roster.names)
        if self.page or self.picture:
            self._track_buffer = TrackBuffer(len(self.roster.names))

    def watch(self, time: float, states: Array) -> None:
        """Take the STATE records of a tick, as the monitor does."""
        if self._track_buffer:
            self._track_buffer.watch(time, states)

    def write(
        self,
        summary: dict[str, Any],
        notes: Sequence[str] = (),
        above: Page | None = None,
        beside: FlightSection | None = None,
        headline: str = "",
    ) -> None:
        """Save the outputs, each whole or not at all.

        `notes` are lines of text. `above` is a page to show above the flight, such as its scores,
        and `beside` another flight of the same drones. `headline` replaces the monitor's verdict.
        """
        if not self._track_buffer:
            return
        shown = self.section(summary, notes)
        shown = shown._replace(verdict=headline or shown.verdict)
        if self.page:
            html = (above or Page(shown.verdict, self.title)).render(
                "flight.html", flights=[shown, beside] if beside else [shown], titled=bool(above)
            )
            with replacing(self.page) as scratch:
                scratch.write_text(html, encoding="utf-8", errors="replace")
        if self.picture:
            draw_picture(shown.scene, shown.verdict, self.picture)

    def section(self, summary: dict[str, Any], notes: Sequence[str] = ()) -> FlightSection:
        """The flight as a part of a page. It must have been given a `page` or a `picture`."""
        assert self._track_buffer
        log = self.log
        scene = FlightScene(self.airspace, self.roster, self._track_buffer, summary, log.events)
        lines = [*details(summary), *dict.fromkeys([*summary.get("warnings", ()), *notes])]
        if len(lines) > NOTES:
            lines[NOTES:] = [f"and {len(lines) - NOTES:,} more notes"]
        if log.full_at is not None:
            lines.append(f"the page is full: it gives no reasons from {log.full_at:.1f} s on")
        data = flight_data(scene, log, summary.get("start"), self.pads)
        charts = separation_chart(scene), height_chart(scene)
        return FlightSection(self.title, ": ".join(verdict(summary)), lines, scene, data, *charts)

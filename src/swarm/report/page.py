"""A report: one HTML file of text, tables and plotly figures that needs no network."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from swarm.common.outputs import replacing
from swarm.report.templating import render_template

# Okabe and Ito's colors, and a scale that rises in lightness: both survive color blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GRAY = "#CC79A7", "#56B4E9", "#000000", "#777777"
COLORS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GRAY)
SCALE = "Cividis"
DRONE_COLORS = (BLUE, ORANGE, GREEN, PURPLE, SKY, "#555555")  # vermilion is kept for trouble


@dataclass(frozen=True)
class Estimate:
    """A table's cell: a figure, and the ends of its interval."""

    value: str
    low: str
    high: str

    def __str__(self) -> str:
        return f"{self.value} [{self.low}, {self.high}]"


@dataclass(frozen=True)
class Table:
    """Rows under a header. Cells are shown as text; None is shown as a dash."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Section:
    """A heading, then a paragraph, figures and a table, each of them optional."""

    heading: str
    text: str = ""
    figures: Sequence[go.Figure] = ()
    table: Table | None = None


@dataclass(frozen=True)
class Page:
    """A title, a summary, headline figures by label, and sections. All its text is escaped."""

    title: str
    summary: str = ""
    facts: dict[str, object] = field(default_factory=dict)
    sections: Sequence[Section] = ()

    def render(self, template: str = "page.html", **context: Any) -> str:
        """The HTML. Another `template` may extend page.html, and is given `context` as well."""
        return render_template(
            "swarm.report", template, page=self, plotly_js=get_plotlyjs, **context
        )

    def write(self, path: Path) -> None:
        """Save the page, whole or not at all."""
        with replacing(path) as scratch:
            scratch.write_text(self.render(), encoding="utf-8")


def figure(title: str = "", x: str = "", y: str = "", height: int = 380) -> go.Figure:
    """An empty figure in the reports' style, with titled axes; `height` is in pixels."""
    axis = {"gridcolor": "#e6e6e6", "linecolor": GRAY, "zeroline": False, "automargin": True}
    style = {
        "colorway": COLORS,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#222"},
        "title": {"x": 0, "xref": "paper", "font": {"size": 15}},
        "margin": {"l": 60, "r": 20, "t": 50, "b": 50},
        "xaxis": axis,
        "yaxis": axis,
    }
    return go.Figure(
        layout={
            "template": {"layout": style},
            "title": {"text": label(title)},
            "xaxis": {"title": {"text": label(x)}},
            "yaxis": {"title": {"text": label(y)}},
            "height": height,
        }
    )


def label(text: object) -> str:
    """Users' text for a trace name, tick or hover, where plotly would read tags and links."""
    return html.escape(str(text), quote=False)


def drone_color(row: int) -> str:
    """The color of a drone, by its row in the roster."""
    return DRONE_COLORS[row % len(DRONE_COLORS)]

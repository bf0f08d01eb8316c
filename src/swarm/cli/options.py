"""Options and consoles that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

# Markup is off so that users' text is printed as it is; style with `style=` or `rich.text.Text`.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

ScenarioName = Annotated[str, typer.Argument(help="A scenario file, or the name of a shipped one.")]
Seed = Annotated[int, typer.Option(min=0, max=2**62, help="Fixes everything that is random.")]
Model = Annotated[Path | None, typer.Option(help="An ONNX policy in place of the shipped one.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Tracks = Annotated[Path | None, typer.Option(help="Write every drone's track to this CSV file.")]
Report = Annotated[Path | None, typer.Option(help="Write a report to this HTML file.")]


def print_json(result: dict[str, Any]) -> None:
    """Write `result` to stdout as strict JSON."""
    print(json.dumps(result, allow_nan=False))

"""Options and consoles that several commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

# Markup is off so that users' text is printed as it is; style with `style=` or `rich.text.Text`.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

ScenarioName = Annotated[str, typer.Argument(help="A scenario file, or the name of a shipped one.")]
Seed = Annotated[int, typer.Option(min=0, max=2**62, help="Fixes everything that is random.")]
ScenarioSeed = Annotated[
    int | None, typer.Option(min=0, max=2**62, help="In place of the scenario's own seed.")
]
Model = Annotated[
    Path | None, typer.Option(help="Another policy: an ONNX file, planar, spatial or paper.")
]
VehicleModel = Annotated[
    str | None,
    typer.Option(metavar="FILE.py:NAME", help="Your own model of how the vehicles respond."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Tracks = Annotated[Path | None, typer.Option(help="Write every drone's track to this CSV file.")]
Report = Annotated[Path | None, typer.Option(help="Write a report to this HTML file.")]
Picture = Annotated[
    Path | None, typer.Option(help="Draw the flight to this file: a still PNG or a moving GIF.")
]
Port = Annotated[
    int | None,
    typer.Option(min=0, max=65_535, help="The page's, on loopback: 8770 if that is free, or any."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, help="Local processes; one a core by default.")
]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler instead.")
]


def print_json(result: dict[str, Any]) -> None:
    """Write `result` to stdout as strict JSON."""
    print(json.dumps(result, allow_nan=False))


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `update(done, total)`, which draws a bar on stderr if that is a terminal."""
    from rich.progress import Progress

    with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def compile_first(obstacles: bool) -> None:
    """Compile what a flight needs and the cache lacks, on every core and with a progress bar."""
    from swarm.sim.warmup import compile_missing

    with progress_bar("compiling, on this first run only") as update:
        compile_missing(obstacles, update)

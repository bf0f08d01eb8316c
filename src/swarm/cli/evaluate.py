"""`swarm eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from swarm.cli.options import (
    Cluster,
    Json,
    Model,
    Seed,
    Workers,
    err,
    out,
    print_json,
    progress_bar,
)
from swarm.cli.sim import PILOT_HELP

SCENARIOS_HELP = (
    "Files, shipped scenarios, cases of the suite, or the groups paper (the default), open and "
    "suite; each may take +conditions, as in crowd+bad-link."
)

# Each column's heading, its key, the factor that it is shown at, and its decimals.
COLUMNS = (
    ("success %", "success", 100, 2),
    ("lawful %", "compliance", 100, 1),
    ("lawful episodes %", "compliant_episodes", 100, 1),
    ("ACR conflicts", "acr_conflicts", 1, 3),
    ("delay %", "relative_delay", 100, 1),
)


def evaluate(
    scenarios: Annotated[list[str] | None, typer.Argument(help=SCENARIOS_HELP)] = None,
    episodes: Annotated[int, typer.Option(min=1, max=10**7, help="Seeds of each scenario.")] = 100,
    pilot: Annotated[list[str] | None, typer.Option(help=f"{PILOT_HELP} May be repeated.")] = None,
    seed: Seed = 0,
    model: Model = None,
    failures: Annotated[
        Path | None, typer.Option(help="Write failed episodes to this folder.")
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Score many seeded episodes, with 95% confidence intervals."""
    from swarm.sim import evaluation
    from swarm.sim.pilots import PILOTS, PilotChoice

    words = scenarios or []
    # `--pilot a b` leaves b among the arguments.
    extra = [w for w in words if pilot and w.startswith(PILOTS) and not Path(w).exists()]
    names = [word for word in words if word not in extra] or ["paper"]
    named = dict.fromkeys(",".join([*(pilot or ["policy"]), *extra]).split(","))
    pilots = [PilotChoice(name, model) for name in named]
    for choice in pilots:
        if choice.kind == "policy":
            choice.policy()
    with progress_bar("flying") as update:
        seeds = range(seed, seed + episodes)
        rows = evaluation.evaluate(
            names, pilots, seeds, workers=workers, cluster=cluster, progress=update
        )
    if failures:
        err.print(
            f"wrote {len(evaluation.write_failures(rows, failures))} failed episodes to {failures}"
        )
    if as_json:
        print_json({"results": rows})
    else:
        print_table(rows)
    raise typer.Exit(int(any(row["failed_seeds"] for row in rows)))


def print_table(rows: list[dict[str, Any]]) -> None:
    """Print the rows of an evaluation."""
    from rich.table import Table

    headings = ["flights", "collisions", *(column[0] for column in COLUMNS), "filtered %"]
    table = Table("scenario", "pilot", box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, justify="right")
    for row in rows:
        counts = (f"{row[key]:,}" for key in ("flights", "collisions"))
        figures = (_figure(row[key], row[f"{key}_interval"], *form) for _, key, *form in COLUMNS)
        table.add_row(
            row["scenario"], row["pilot"], *counts, *figures, _figure(row["filtered"], None, 100, 1)
        )
    out.width = max(out.width, 100 if out.is_terminal else 240)
    out.print(table, soft_wrap=False)


def _figure(value: float | None, interval: list[float] | None, factor: int, decimals: int) -> str:
    if value is None:
        return "-"
    shown = [f"{number * factor:.{decimals}f}" for number in (value, *(interval or ()))]
    return shown[0] + (f" [{shown[1]}, {shown[2]}]" if interval else "")

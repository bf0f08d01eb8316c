"""`swarm eval`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm.cli.options import (
    Cluster,
    Json,
    Model,
    Picture,
    Report,
    Seed,
    Workers,
    err,
    out,
    print_json,
    progress_bar,
)
from swarm.cli.sim import PILOT_HELP, flight_title

SCENARIOS_HELP = (
    "Files, shipped scenarios, cases of the suite, or the groups paper (the default), open, "
    "unseen and suite; each may take +conditions, as in crowd+bad-link."
)
_SHORT = {
    "collisions": "hits",
    "downwash": "wash",
    "ACR conflicts": "ACR",
    "filtered %": "filter %",
}


def evaluate(
    scenarios: Annotated[list[str] | None, typer.Argument(help=SCENARIOS_HELP)] = None,
    episodes: Annotated[int, typer.Option(min=1, max=10**7, help="Seeds of each scenario.")] = 100,
    flights: Annotated[
        int | None,
        typer.Option(min=1, max=10**8, help="In place of --episodes: drone-flights of each."),
    ] = None,
    pilot: Annotated[list[str] | None, typer.Option(help=f"{PILOT_HELP} May be repeated.")] = None,
    seed: Seed = 0,
    model: Model = None,
    failures: Annotated[
        Path | None, typer.Option(help="Write failed episodes to this folder.")
    ] = None,
    report: Report = None,
    picture: Picture = None,
    resume: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Keep finished episodes here, and skip those already here."
        ),
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Score many seeded episodes, with 95% confidence intervals."""
    from swarm.common.outputs import refuse_overwriting
    from swarm.report.picture import check_picture
    from swarm.sim import evaluation
    from swarm.sim.pilots import PILOTS, PilotChoice

    words = scenarios or []
    # `--pilot a b` leaves b among the arguments.
    extra = [w for w in words if pilot and w.startswith(PILOTS) and not Path(w).exists()]
    names = [word for word in words if word not in extra] or ["paper"]
    refuse_overwriting([report, picture], [*map(Path, names), model, resume])
    check_picture(picture)
    if failures:
        refuse_overwriting([failures / "episode.yaml"], [])
    named = dict.fromkeys(",".join([*(pilot or ["policy"]), *extra]).split(","))
    pilots = [PilotChoice(name, model) for name in named]
    for choice in pilots:
        if choice.kind == "policy" or model:
            choice.policy()
    with progress_bar("flying") as update:
        seeds = range(seed, seed + episodes)
        where = {"workers": workers, "cluster": cluster, "folder": resume}
        rows = evaluation.evaluate(names, pilots, seeds, flights, progress=update, **where)
    if failures:
        err.print(
            f"wrote {len(evaluation.write_failures(rows, failures))} failed episodes to {failures}"
        )
    if report or picture:
        _write_report(rows, seed, model, report, picture)
    if as_json:
        print_json({"results": rows})
    else:
        print_table(rows)
    raise typer.Exit(int(any(row["failed_seeds"] for row in rows)))


def print_table(rows: list[dict[str, Any]]) -> None:
    """Print the rows of an evaluation."""
    from rich.table import Table

    from swarm.report.scores import score_table

    scores = score_table(rows)
    header, lines = scores.header, [list(map(str, cells)) for cells in scores.rows]
    if not out.is_terminal:
        out.width = 240
    elif sum(max(map(len, column)) + 2 for column in zip(header, *lines, strict=True)) > out.width:
        header = [_SHORT.get(heading, heading).replace(" ", "\n") for heading in header]
        lines = [[_stacked(cell) for cell in cells] for cells in lines]
    table = Table(*header[:2], box=None, pad_edge=False, collapse_padding=True)
    for heading in header[2:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for cells in lines:
        table.add_row(*cells)
    out.print(table, soft_wrap=False)


def _stacked(cell: str) -> str:
    """A figure with the ends of its interval under it, for a narrow terminal."""
    return re.sub(r" \[(\S+), (\S+)\]$", r"\n≥\1\n≤\2", cell)


def _write_report(
    rows: list[dict[str, Any]],
    first_seed: int,
    model: Path | None,
    report: Path | None,
    picture: Path | None,
) -> None:
    """Report the scores over one episode, flown again: the first that failed, or else the first.

    The next pilot's flight of the same episode is shown beside it.
    """
    from swarm.report.flight import FlightReport
    from swarm.report.scores import score_page
    from swarm.sim.logger import SimulationLogger
    from swarm.sim.pilots import PilotChoice
    from swarm.sim.suite import Family

    row = next((row for row in rows if row["failed_seeds"]), rows[0])
    name, seed = row["scenario"], (row["failed_seeds"] or [first_seed])[0]
    scenario = Family(name).scenario(seed)

    def fly(pilot: str) -> tuple[FlightReport, dict[str, Any]]:
        simulation = PilotChoice(pilot, model).simulation([scenario], [seed])
        title = flight_title(name, pilot, seed)
        shown = FlightReport(scenario, simulation.roster, title, report, picture)
        return shown, simulation.run(shown.watch, SimulationLogger(simulation, shown.log)).summary()

    other = next((each["pilot"] for each in rows if each["pilot"] != row["pilot"]), None)
    beside = FlightReport.section(*fly(other)) if other and report else None
    shown, summary = fly(row["pilot"])
    shown.write(summary, above=score_page(rows), beside=beside)

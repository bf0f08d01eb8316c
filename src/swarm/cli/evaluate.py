"""`swarm eval`."""

import re
from contextlib import ExitStack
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
    VehicleModel,
    Workers,
    compile_first,
    err,
    out,
    print_json,
    progress_bar,
)
from swarm.cli.sim import PILOT_HELP, flight_title

SCENARIOS_HELP = (
    "Files, shipped scenarios, cases of the suite, or the groups paper (the default), open, "
    "indoor, unseen and suite; each may take +conditions, as in crowd+bad-link."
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
    vehicle_model: VehicleModel = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write a row for each episode of each pilot to this file.")
    ] = None,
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
    from swarm.report.episodes import episodes_writer
    from swarm.report.picture import check_picture
    from swarm.sim import evaluation
    from swarm.sim.pilots import PILOTS, PilotChoice

    words = scenarios or []
    # `--pilot a b` leaves b among the arguments.
    extra = [w for w in words if pilot and _is_pilot(w, PILOTS)]
    names = [word for word in words if word not in extra] or ["paper"]
    if failures:
        refuse_overwriting([failures / "episode.yaml"], [])
    named = dict.fromkeys(",".join([*(pilot or ["policy"]), *extra]).split(","))
    pilots = [PilotChoice(name, model, vehicle_model) for name in named]
    code = [plugin.path for choice in pilots for plugin in choice.plugins()]
    refuse_overwriting([csv, report, picture], [*map(Path, names), model, resume, *code])
    check_picture(picture)
    for choice in pilots:
        choice.check()
    if not cluster:
        compile_first(obstacles=False)
    with ExitStack() as stack:
        update = stack.enter_context(progress_bar("flying"))
        seeds = range(seed, seed + episodes)
        where: dict[str, Any] = {"workers": workers, "cluster": cluster, "folder": resume}
        if csv:
            where["on_episodes"] = stack.enter_context(episodes_writer(csv))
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


def _is_pilot(word: str, pilots: tuple[str, ...]) -> bool:
    return (word.startswith(pilots) or ":" in word) and not Path(word.partition("+")[0]).exists()


def print_table(rows: list[dict[str, Any]]) -> None:
    """Print the rows of an evaluation, and any paired differences."""
    from swarm.report.scores import difference_table, score_table

    _print(score_table(rows))
    if (paired := difference_table(rows)).rows:
        out.print()
        _print(paired)


def _print(scores: Any) -> None:
    from rich.table import Table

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
        choice = PilotChoice(pilot, model, row.get("vehicle_model"))
        simulation = choice.simulation([scenario], [seed])
        title = flight_title(name, pilot, seed)
        shown = FlightReport(scenario, simulation.roster, title, report, picture)
        return shown, simulation.run(shown.watch, SimulationLogger(simulation, shown.log)).summary()

    other = next((each["pilot"] for each in rows if each["pilot"] != row["pilot"]), None)
    beside = FlightReport.section(*fly(other)) if other and report else None
    shown, summary = fly(row["pilot"])
    shown.write(summary, above=score_page(rows), beside=beside)

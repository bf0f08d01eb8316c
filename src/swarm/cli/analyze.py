"""`swarm analyze`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarm.cli.options import Json, Picture, Report, ScenarioSeed, Tracks, out, progress_bar
from swarm.cli.verdict import conclude
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.analysis.mapping import Mapping
    from swarm.analysis.options import Options

SOURCES_SHOWN = 20

Files = Annotated[
    list[Path], typer.Argument(help="The bags, autopilot logs or CSV files of one flight.")
]
Scenario = Annotated[
    str | None, typer.Option(help="A scenario or fleet, for the sizes, rules, obstacles and goals.")
]
Radius = Annotated[float | None, typer.Option(min=0.01, max=100, help="Of every drone, in m.")]
MaxGap = Annotated[
    float | None, typer.Option(min=0.01, max=3600, help="Join samples up to this many s apart.")
]
MappingFile = Annotated[
    Path | None, typer.Option(help="A YAML file of names, frame offsets and the GPS origin.")
]
Pairs = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="NAME=SOURCE",
        help="Take this topic, file or folder of logs for this drone.",
    ),
]


def analyze(
    files: Files,
    scenario: Scenario = None,
    seed: ScenarioSeed = None,
    radius: Radius = None,
    pairs: Pairs = None,
    mapping: MappingFile = None,
    max_gap: MaxGap = None,
    tracks: Tracks = None,
    report: Report = None,
    picture: Picture = None,
    as_json: Json = False,
) -> None:
    """Audit a recorded flight: collisions, conflicts, passing sides and unobserved time."""
    from swarm.analysis.flight import open_flight
    from swarm.analysis.options import Options
    from swarm.analysis.readers import files_of
    from swarm.analysis.waypoints import described
    from swarm.common.outputs import refuse_overwriting
    from swarm.report.tracks import tracks_writer

    inputs = [*files_of(files), mapping, Path(scenario) if scenario else None]
    refuse_overwriting([tracks, report, picture], inputs)
    options = Options(None, seed, radius, max_gap, _mapping(mapping, pairs or []))
    options = _with_scenario(options, scenario) if scenario else options
    with ExitStack() as stack:
        update = stack.enter_context(progress_bar("analyzing"))
        flight = stack.enter_context(open_flight(files, options))
        watchers = [lambda time, _: update(int(time), int(flight.end))]
        if tracks:
            watchers.append(stack.enter_context(tracks_writer(tracks, flight.roster.names)))
        if report or picture:
            from swarm.report.flight import FlightReport

            title = ", ".join(file.resolve().name for file in files[:3])
            shown = FlightReport(flight.airspace, flight.roster, title, report, picture)
            watchers.append(shown.watch)
        summary = flight.judge(*watchers)
        if report:
            flight.explain(shown.log)
    lines = _picked(summary["sources"]) + summary["notes"] + described(summary["missions"])
    if report or picture:
        shown.write(summary, lines)
    if not as_json:
        out.print("\n".join(lines))
    conclude(summary, as_json)


def _with_scenario(options: "Options", name: str) -> "Options":
    """`options`, with what a scenario, an airspace or a fleet file says."""
    from swarm.common import documents, shipped
    from swarm.sim.suite import Family
    from swarm.world.scenario import Airspace

    path = shipped.locate("fleets", name) if name in shipped.names("fleets") else Path(name)
    keys = documents.top_keys(path) if path.is_file() else {"drones"}
    if "drones.autopilot" in keys:
        from swarm.world.fleet import load_fleet

        return options.of_fleet(load_fleet(path))
    if keys & {"drones", "formation"}:
        return replace(options, airspace=Family(name).scenario(options.seed or 0))
    return replace(options, airspace=documents.load(path, Airspace))


def _mapping(path: Path | None, pairs: list[str]) -> "Mapping":
    from swarm.analysis.mapping import Mapped, Mapping
    from swarm.common import documents

    mapping = documents.load(path, Mapping) if path else Mapping()
    drones = dict(mapping.drones)
    for pair in pairs:
        name, _, source = pair.partition("=")
        if not (name and source):
            raise InputError(f"--map {pair}: write NAME=SOURCE, such as alpha=/uav1/odom")
        drones[name] = drones.get(name, Mapped()).model_copy(update={"source": source})
    return mapping.model_copy(update={"drones": drones})


def _picked(sources: list[dict[str, Any]]) -> list[str]:
    lines = [
        f"{source['drone']}: {source['topic'] or source['file']}, {source['kind']}, "
        f"{source['samples']:,} samples"
        + (f" at {source['rate']:g} Hz" if source["rate"] else "")
        + (f", continued in {source['files'] - 1} more" if source["files"] > 1 else "")
        for source in sources[:SOURCES_SHOWN]
    ]
    if len(sources) > SOURCES_SHOWN:
        lines.append(f"and {len(sources) - SOURCES_SHOWN:,} more drones; --json lists them all")
    return lines

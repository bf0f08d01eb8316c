"""`swarm sim`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from swarm.cli.options import (
    Json,
    Model,
    Picture,
    Report,
    ScenarioName,
    ScenarioSeed,
    Tracks,
    VehicleModel,
    compile_first,
    err,
    progress_bar,
)
from swarm.cli.verdict import conclude

PILOT_HELP = (
    "policy, rules, orca, orca-3d, astar-apf, straight, "
    "or your own as FILE.py:NAME or MODULE:NAME; "
    "add +filter or -filter to switch the filter."
)


def sim(
    scenario: ScenarioName,
    pilot: Annotated[str, typer.Option(help=PILOT_HELP)] = "policy",
    seed: ScenarioSeed = None,
    model: Model = None,
    vehicle_model: VehicleModel = None,
    tracks: Tracks = None,
    report: Report = None,
    picture: Picture = None,
    as_json: Json = False,
) -> None:
    """Fly a scenario in one process, as fast as it can, without ROS."""
    from swarm.common.outputs import refuse_overwriting
    from swarm.sim.suite import Family

    refuse_overwriting([tracks, report, picture], [Path(scenario), model])
    loaded = Family(scenario).scenario(seed or 0)

    from swarm.common.plugins import record_of
    from swarm.report.flight import FlightReport
    from swarm.report.tracks import tracks_writer
    from swarm.sim.logger import SimulationLogger
    from swarm.sim.pilots import PilotChoice

    choice = PilotChoice(pilot, model, vehicle_model)
    used = choice.plugins()
    refuse_overwriting([tracks, report, picture], [plugin.path for plugin in used])
    choice.check()
    compile_first(bool(loaded.obstacles))
    seed = loaded.seed if seed is None else seed
    simulation = choice.simulation([loaded], [seed])
    roster = simulation.roster
    flight_report = FlightReport(
        loaded, roster, flight_title(scenario, pilot, seed), report, picture
    )
    warnings = choice.warnings(loaded, roster)
    for warning in warnings:
        err.print(f"warning: {warning}")
    with ExitStack() as stack:
        update = stack.enter_context(progress_bar("flying"))
        arrivals = simulation.monitor.watched["arrival"]
        watchers = [lambda time, states: update(int((arrivals >= 0).sum()), len(states))]
        if report:
            watchers.append(SimulationLogger(simulation, flight_report.log))
        if tracks:
            watchers.append(stack.enter_context(tracks_writer(tracks, roster.names)))
        simulation.run(flight_report.watch, *watchers)
    summary = simulation.summary() | {"warnings": warnings, "plugins": record_of(used)}
    flight_report.write(summary)
    conclude(summary, as_json)


def flight_title(scenario: str, pilot: str, seed: int) -> str:
    """Says which simulated flight a report shows."""
    return f"Scenario {Path(scenario).name}, pilot {pilot}, seed {seed}"

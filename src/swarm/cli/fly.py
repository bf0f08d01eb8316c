"""`swarm fly`."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from swarm.cli.ground import simulation_page
from swarm.cli.options import (
    Json,
    Model,
    Picture,
    Port,
    Report,
    ScenarioName,
    ScenarioSeed,
    Tracks,
    VehicleModel,
    compile_first,
    err,
)
from swarm.cli.sim import flight_title
from swarm.cli.verdict import conclude

LOG_PERIOD = 5.0  # s of flight between lines of progress, where stderr is not a terminal


def fly(
    scenario: ScenarioName,
    lockstep: Annotated[
        bool, typer.Option("--lockstep", help="Advance time when every drone has answered.")
    ] = False,
    record: Annotated[
        Path | None, typer.Option(metavar="BAG", help="Record to this new rosbag2 folder.")
    ] = None,
    seed: ScenarioSeed = None,
    pilot: Annotated[
        str, typer.Option(help="policy, rules, astar-apf, or your own as FILE.py:NAME.")
    ] = "policy",
    model: Model = None,
    vehicle_model: VehicleModel = None,
    tracks: Tracks = None,
    report: Report = None,
    picture: Picture = None,
    processes: Annotated[
        int | None, typer.Option(min=1, max=90, help="How many the pilots are spread over.")
    ] = None,
    external: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A drone that your own node flies.")
    ] = None,
    page: Annotated[
        bool,
        typer.Option("--page", help="Show the flight in a browser; it waits for you to open it."),
    ] = False,
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Fly a scenario on real ROS 2 nodes: a simulator, a pilot for each drone and a monitor."""
    from swarm.analysis.bags import Bag
    from swarm.analysis.logger import BagLogger
    from swarm.common.outputs import refuse_overwriting, replacing
    from swarm.common.plugins import record_of
    from swarm.report.flight import FlightReport
    from swarm.report.tracks import read_back
    from swarm.ros.simulation import flight as plan
    from swarm.sim.pilots import PilotChoice
    from swarm.world.roster import Roster

    choice = PilotChoice(pilot, model, vehicle_model)
    used = choice.plugins()
    code = [plugin.path for plugin in used]
    refuse_overwriting([tracks, report, picture], [Path(scenario), model, record, *code])
    flown, drawn = plan.draw(scenario, seed)
    roster = Roster.draw(flown, drawn)
    title = flight_title(scenario, pilot, drawn)
    shown = FlightReport(flown, roster, title, report, picture)
    watch = partial(simulation_page, title, flown, roster, port)
    warnings = choice.warnings(flown, roster)
    for warning in warnings:
        err.print(f"warning: {warning}")
    notes: dict[str, Any] = {"warnings": warnings, "plugins": record_of(used)}
    if flown.formation:
        from swarm.formation.figures import plan_figures
        from swarm.sim.formations import leader_of

        notes["formation"] = plan_figures(leader_of(flown).plan)
    with tempfile.TemporaryDirectory(prefix="swarm-") as folder:
        flight = plan.FlightOptions(
            scenario,
            seed=seed,
            model=model,
            pilot=pilot,
            vehicle_model=vehicle_model,
            lockstep=lockstep,
            processes=processes,
            external=tuple(external or ()),
            tracks=Path(folder, "tracks.csv") if tracks or report or picture else None,
            record=record or (Path(folder, "bag") if report else None),
        )
        planned = plan.processes(flight)
        compile_first(obstacles=True)  # a pilot node is ready for a map at any time
        for name in flight.external:
            err.print(f"the flight starts once your node publishes /{name}/cmd_vel")
        summary = run_nodes(planned, as_json, watch if page or port is not None else None) | notes
        if flight.tracks and tracks:
            with replacing(tracks) as scratch:
                scratch.write_bytes(flight.tracks.read_bytes())
        if flight.tracks and (report or picture):
            for time, states in read_back(flight.tracks, roster.names):
                shown.watch(time, states)
            if flight.record and report:
                BagLogger(shown.log, lambda time, _: time).read(Bag(flight.record))
            shown.write(summary)
    conclude(summary, as_json)


def run_nodes(
    processes: list[Any], quiet: bool, watch: Callable[[int], AbstractContextManager] | None = None
) -> dict[str, Any]:
    """Run a flight's processes, showing its progress, and return the monitor node's summary."""
    from swarm.ros import runner

    try:
        with tempfile.TemporaryDirectory(prefix="swarm-") as folder, _progress(quiet) as show:
            return runner.fly(processes, Path(folder), show, watch)
    except runner.CrashError as error:
        err.print(f"error: {error}")
        raise typer.Exit(1) from None


@contextmanager
def _progress(quiet: bool) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yield a function that shows progress: live on a terminal, and elsewhere as a few lines."""
    from rich.text import Text

    logged = None

    def show(progress: dict[str, Any]) -> None:
        nonlocal logged
        line = _progress_line(progress)
        status.update(Text(line))
        period = progress["time"] // LOG_PERIOD if "time" in progress else -1
        if period != logged and not (quiet or err.is_terminal):
            err.print(line)
        logged = period

    with err.status("starting") as status:
        yield show


def _progress_line(progress: dict[str, Any]) -> str:
    if "time" not in progress:
        return f"starting {progress['nodes']} nodes in ROS domain {progress['domain']}"
    return (
        f"{progress['time']:5.1f} s  arrived {progress['arrived']} of {progress['drones']}, "
        f"encounters {progress['encounters']}, wrong side {progress['wrong_side']}, "
        f"ACR conflicts {progress['acr_conflicts']}, collisions {progress['collisions']}"
    )

"""`swarm rehearse`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swarm.cli.options import Json, Picture, Report, Seed, Tracks, out, print_json
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.world.fleet import Fleet

DOMAIN = 177  # apart from a real ground station, whose drones would obey the same orders


def rehearse(
    file: Annotated[str, typer.Argument(help="A fleet file, or the name of a shipped one.")],
    live: Annotated[
        bool, typer.Option("--live", help="Run the real nodes, for your own orders, until Ctrl-C.")
    ] = False,
    loss: Annotated[
        float | None, typer.Option(min=0, max=1, help="Of messages: 0.1 outdoors, 0 indoors.")
    ] = None,
    seed: Seed = 0,
    tracks: Tracks = None,
    report: Report = None,
    picture: Picture = None,
    as_json: Json = False,
) -> None:
    """Fly a fleet file against emulated autopilots. No radio or real autopilot is touched."""
    from contextlib import ExitStack

    from swarm.common import shipped
    from swarm.common.outputs import refuse_overwriting
    from swarm.onboard.preflight import require_room
    from swarm.pilot.model import Model
    from swarm.pilot.policy import Policy
    from swarm.report.flight import FlightReport
    from swarm.report.tracks import tracks_writer
    from swarm.sim.rehearsal.drill import fly_drill
    from swarm.sim.rehearsal.rehearsal import Rehearsal
    from swarm.world.fleet import load_fleet

    fleet, path = load_fleet(file), shipped.locate("fleets", file)
    refuse_overwriting([tracks, report, picture], [path, fleet.model])
    if padless := [drone.name for drone in fleet.drones if not drone.pad]:
        raise InputError(f"{file}: drone '{padless[0]}' needs a pad: [x, y] for a rehearsal")
    require_room(fleet, file)
    if live and (tracks or report or picture or as_json or loss is not None):
        raise InputError("--live takes no other option")
    if live:
        return _live(fleet, path.absolute())
    blind = tuple(drone.model_copy(update={"sensor": None}) for drone in fleet.drones)
    fleet = fleet.model_copy(update={"drones": blind})
    if loss is None:
        loss = 0.1 if fleet.origin else 0.0
    title = f"Rehearsal of {path.name}, seed {seed}"
    shown = FlightReport(fleet.airspace(), fleet.roster(), title, report, picture)
    flight = Rehearsal(fleet, Policy(Model(fleet.model)), fleet.safety.delay / 2, loss, seed)
    flight.watchers.append(shown.watch)
    steps, lines = [], []
    with ExitStack() as stack:
        if tracks:
            flight.watchers.append(stack.enter_context(tracks_writer(tracks, fleet.names)))
        for step in fly_drill(flight):
            steps.append(step)
            lines.append(f"{step.name}: {step.problem or f'{step.seconds:.0f} s'}")
            if not as_json:
                out.print(lines[-1])
    flight.monitor.finish()
    summary = flight.monitor.summary()
    shown.write(summary | ({"unobserved": lines[-1:]} if steps[-1].problem else {}), lines)
    passed = not steps[-1].problem and not summary["collisions"]
    if as_json:
        print_json(summary | {"passed": passed, "steps": [step._asdict() for step in steps]})
    else:
        nearest = summary["min_separation"]
        apart = f", never closer than {nearest:.2f} m" if nearest else ""
        stuck = f"it stopped at '{steps[-1].name}'; " if steps[-1].problem else ""
        word = "passed" if passed else "failed"
        out.print(f"{word}: {stuck}{summary['collisions']} collisions{apart}")
    raise typer.Exit(0 if passed else 1)


def _live(fleet: "Fleet", file: Path) -> None:
    import os
    import shlex
    import signal
    import tempfile
    import time
    from contextlib import ExitStack, suppress

    from swarm.ros import deployment, runner
    from swarm.ros.network import own_domain

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["ROS_DOMAIN_ID"] = str(DOMAIN)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            stack.enter_context(own_domain())
        except InputError:
            raise InputError("another live rehearsal is running on this computer") from None
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="swarm-")))
        out.print("Starting. The first start compiles the flight code, which takes a minute.")
        listed = deployment.rehearsal(fleet, folder)
        children = stack.enter_context(runner.running(listed, folder, {}))

        def running() -> bool:
            return all(child.poll() is None for child in children)

        if _await_pilots(fleet.names, running):
            out.print("In another terminal:")
            out.print(f"  export ROS_DOMAIN_ID={DOMAIN} FLEET={shlex.quote(str(file))}")
            out.print("  swarm order takeoff all")
        while running():
            time.sleep(0.2)
        raise InputError("a node of the rehearsal has ended; its message is above")


def _await_pilots(names: list[str], running: Callable[[], bool]) -> bool:
    from swarm.ros.console import open_console

    with open_console() as console:
        while running() and not all(f"{name}/pilot" in console.statuses() for name in names):
            console.wait(0.2)
    return running()

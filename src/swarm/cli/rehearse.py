"""`swarm rehearse`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from swarm.cli.ground import fleet_page
from swarm.cli.options import (
    Json,
    Picture,
    Port,
    Report,
    Seed,
    Tracks,
    compile_first,
    out,
    print_json,
)
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.dispatch.fleet_client import FleetClient
    from swarm.sim.rehearsal.rehearsal import Rehearsal
    from swarm.sim.rehearsal.script import Script
    from swarm.world.fleet import Fleet


def rehearse(
    file: Annotated[str, typer.Argument(help="A fleet file, or the name of a shipped one.")],
    script: Annotated[
        Path | None, typer.Option(help="Play this file's orders and faults, and no others.")
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Run the real nodes and the page, until Ctrl-C.")
    ] = False,
    port: Port = None,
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
    from swarm.pilot.model import Model
    from swarm.pilot.policy import Policy
    from swarm.report.flight import FlightReport
    from swarm.report.tracks import tracks_writer
    from swarm.sim.rehearsal.logger import RehearsalLogger
    from swarm.sim.rehearsal.rehearsal import Rehearsal, load_rehearsable
    from swarm.sim.rehearsal.script import load_script

    fleet, path = load_rehearsable(file), shipped.locate("fleets", file)
    refuse_overwriting([tracks, report, picture], [path, fleet.model, script])
    if live and (script or tracks or report or picture or as_json or loss is not None):
        raise InputError("--live takes no other option than --port")
    if port is not None and not live:
        raise InputError("--port needs --live")
    if live:
        return _live(fleet, path.absolute(), port)
    played = load_script(shipped.locate("scripts", script), fleet) if script else None
    title = f"Rehearsal of {path.name}, seed {seed}"
    pads = [drone.pad for drone in fleet.drones if drone.pad]
    shown = FlightReport(fleet.airspace(), fleet.roster(), title, report, picture, pads)
    compile_first(obstacles=True)
    flight = Rehearsal.typical(
        fleet, Policy(Model(fleet.model)), seed, loss, played.slope if played else None
    )
    logger = RehearsalLogger(flight, shown.log)
    flight.watchers += [shown.watch, logger] if report else [shown.watch]
    lines: list[str] = []

    def tell(line: str) -> None:
        lines.append(line)
        if not as_json:
            out.print(line)

    with ExitStack() as stack:
        if tracks:
            flight.watchers.append(stack.enter_context(tracks_writer(tracks, fleet.names)))
        details, problem = _play(flight, played, tell) if played else _drill(flight, tell)
    flight.monitor.finish()
    summary = flight.monitor.summary()
    accidents = [vars(each) for each in flight.accidents]
    for each in [*summary["violations"], *accidents]:
        if each["kind"] in ("collision", "downwash", "near_miss", "fall"):
            tell(f"{each['time']:7.1f} s  {each['message']}")
    summary["collisions"] += sum(each.kind == "collision" for each in flight.accidents)
    problem = problem or next((each.message for each in flight.accidents), "")
    passed = not (problem or summary["collisions"] or summary["near_misses"])
    nearest = summary["min_separation"]
    apart = f", never closer than {nearest:.2f} m" if nearest and not accidents else ""
    word, stuck = "passed" if passed else "failed", f"{problem}; " if problem else ""
    verdict = f"{word}: {stuck}{summary['collisions']} collisions{apart}"
    if near_misses := summary["near_misses"]:
        verdict += f"; near misses with other aircraft: {near_misses}"
    logger.finish()
    shown.write(
        summary | {"violations": summary["violations"] + accidents}, lines, headline=verdict
    )
    if as_json:
        outcome = {"passed": passed, "landed": flight.landed(), "accidents": accidents}
        print_json(summary | outcome | details)
    else:
        out.print(verdict)
    raise typer.Exit(0 if passed else 1)


def _drill(flight: "Rehearsal", tell: Callable[[str], None]) -> tuple[dict[str, Any], str]:
    """Returns what the drill or the missions add to the summary, and what went wrong."""
    from swarm.sim.rehearsal.drill import fly_drill
    from swarm.sim.rehearsal.missions import fly_missions

    steps, has_missions = [], any(drone.plan for drone in flight.fleet.drones)
    for step in (fly_missions if has_missions else fly_drill)(flight):
        steps.append(step)
        missed = f"; it missed {step.missed} m of its lines" if step.missed else ""
        tell(f"{step.name}: {step.problem or f'{step.seconds:.0f} s{missed}'}")
    problem = next((f"it stopped at '{step.name}'" for step in steps if step.problem), "")
    return {"steps": [step._asdict() for step in steps]}, problem


def _play(
    flight: "Rehearsal", script: "Script", tell: Callable[[str], None]
) -> tuple[dict[str, Any], str]:
    """Returns what the script adds to the summary, and what went wrong."""
    from swarm.messages.faults import describe
    from swarm.rules.verdict import passes
    from swarm.sim.rehearsal.flybys import RADIUS
    from swarm.sim.rehearsal.player import ScriptPlayer

    (player := ScriptPlayer(flight, script)).play()
    given = [
        {"at": round(g.time, 3), "order": g.words, "refusals": player.refusals(g)}
        for g in player.given
    ]
    faults = [
        {"at": round(time, 3), "drone": name, "fault": fault.value, "detail": detail}
        for time, name, fault, detail in flight.onsets
    ]
    log = [(f["at"], "{drone}: {fault}: {detail}".format_map(f)) for f in faults]
    for each in player.given:
        refusals = "; ".join(f"{name}: {why}" for name, why in player.refusals(each).items())
        log.append((each.time, f"{each.words}: {refusals or 'accepted'}"))
    for time, line in sorted(log, key=lambda entry: entry[0]):
        tell(f"{time:7.1f} s  {line}")
    landed = flight.landed()
    for name, rig in flight.rigs.items():
        if name not in landed:
            why = describe(rig.faults) or "no fault"
            tell(f"{name} is still in the air, {rig.stage.value}; {why}")
    tell(f"{len(landed)} of {len(flight.rigs)} are on the ground after {flight.time:.0f} s")
    for line in passes(flight.monitor.aircraft.passes()):
        tell(line)
    nearest = flight.monitor.aircraft.closest
    closest = {name: each.distance for name, each in nearest.items()}
    stages = {name: stage.value for name, stage in flight.stages().items()}
    hit = [
        f"{name} hit a drone" for name, gap in closest.items() if gap < RADIUS[nearest[name].kind]
    ]
    details = {"orders": given, "faults": faults, "stages": stages, "aircraft": closest}
    return details, "; ".join(hit)


def _live(fleet: "Fleet", file: Path, port: int | None) -> None:
    import os
    import shlex
    import signal
    import tempfile
    import time
    from contextlib import ExitStack, suppress

    from swarm.client import connect
    from swarm.ros import deployment, runner
    from swarm.ros.network import REHEARSAL_DOMAIN, own_domain

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["ROS_DOMAIN_ID"] = str(REHEARSAL_DOMAIN)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            stack.enter_context(own_domain())
        except InputError:
            raise InputError("another live rehearsal is running on this computer") from None
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="swarm-")))
        compile_first(obstacles=True)
        out.print("Starting the nodes.")
        listed = deployment.rehearsal(fleet, folder)
        client = stack.enter_context(connect(fleet))
        stack.enter_context(fleet_page(client, file.name, "rehearsal", port))
        children = stack.enter_context(runner.running(listed, folder, {}))

        def running() -> bool:
            return all(child.poll() is None for child in children)

        if _await_pilots(client, running):
            out.print("Ready. Give orders on the page, or in another terminal:")
            out.print(f"  export ROS_DOMAIN_ID={REHEARSAL_DOMAIN} FLEET={shlex.quote(str(file))}")
            out.print("  swarm order takeoff all")
        else:
            raise InputError("a node of the rehearsal has ended; its message is above")
        alive = dict(zip(children, listed, strict=True))
        while children[0].poll() is None:  # the emulator; any other may be killed, as a test
            for child in [child for child in alive if child.poll() is not None]:
                ended = alive.pop(child)
                drone = ended.parameters.get("drone", "the ground station")
                out.print(f"the {ended.executable} of {drone} has ended; the rest fly on")
            time.sleep(0.2)
        raise InputError("the emulator has ended; its message is above")


def _await_pilots(client: "FleetClient", running: Callable[[], bool]) -> bool:
    view, names = client.view, client.fleet.names
    while running() and not all(drone.stamp for drone in view.drones(names).values()):
        view.wait(0.2)
    return running()

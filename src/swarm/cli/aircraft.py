"""`swarm doctor` and `swarm order`."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from swarm.cli.options import Json, err, out, print_json
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.messages.protocol import Order
    from swarm.onboard.doctor import Finding
    from swarm.ros.console import Console
    from swarm.world.fleet import Fleet

USUAL_FLEET = "/etc/swarm/fleet.yaml"
VERBS = "takeoff, goto, formation, hold, return, land, resume, excuse, mission or start"

FleetFile = Annotated[
    str, typer.Option("--fleet", envvar="FLEET", help="The fleet file.", show_default=True)
]


def doctor(
    file: FleetFile = USUAL_FLEET,
    drone: Annotated[str, typer.Option(envvar="DRONE", help="This drone's name.")] = "",
    as_json: Json = False,
) -> None:
    """Check a companion computer before a flight. It never arms, and changes no mode."""
    from swarm.messages.status import Level
    from swarm.onboard.doctor import Finding, check_computer
    from swarm.world.fleet import load_fleet

    if file == USUAL_FLEET and not Path(file).exists():
        missing = Finding("fleet file", Level.ERROR, f"{file} is missing", "name it with --fleet")
        findings = [missing, *check_computer(None)]
    else:
        fleet = load_fleet(file)
        if not drone and len(fleet.names) > 1:
            raise InputError(f"name this drone with --drone: one of {', '.join(fleet.names)}")
        name = fleet.aircraft(drone or fleet.names[0]).name
        valid = Finding("fleet file", Level.OK, f"{file} is valid")
        findings = [valid, *_installation(fleet, name), *check_computer(fleet)]
        findings += _examine(fleet, name, any(each.check == "fleet key" for each in findings))
    ready = all(finding.level <= Level.WARN for finding in findings)
    words = {Level.OK: "ok", Level.WARN: "warning", Level.ERROR: "FAILED", Level.STALE: "skipped"}
    if as_json:
        checks = [each._asdict() | {"level": words[each.level].lower()} for each in findings]
        print_json({"ready": ready, "checks": checks})
    else:
        for check, level, message, remedy in findings:
            out.print(
                f"{words[level]:8}{check}: {message}", style=("", "yellow", "red", "dim")[level]
            )
            if remedy:
                out.print(f"{'':8}remedy: {remedy}")
        out.print("ready to fly" if ready else "not ready to fly")
    raise typer.Exit(0 if ready else 1)


def _installation(fleet: "Fleet", name: str) -> list["Finding"]:
    """What this computer needs besides the fleet file."""
    from swarm.messages.status import Level
    from swarm.onboard import bag_rotation, preflight
    from swarm.onboard.doctor import Finding

    problems = list(preflight.problems(fleet))
    if fleet.recording.max_megabytes and (
        why := bag_rotation.unwritable(fleet.recording.folder / name)
    ):
        problems.append(
            preflight.Problem("recording", why, "make room, or correct recording.folder")
        )
    return [Finding(check, Level.ERROR, cause, remedy) for check, cause, remedy in problems]


def _examine(fleet: "Fleet", name: str, keyless: bool) -> list["Finding"]:
    """Ask the drone's nodes if they are running, since they hold its links; or else the links."""
    from swarm.messages.status import Level
    from swarm.onboard.doctor import Finding, check_aircraft, from_diagnostics, from_links

    seen = None
    if find_spec("rclpy"):
        from swarm.onboard import orders
        from swarm.ros.console import open_console

        with open_console() as console:
            console.wait(orders.PATIENCE)
            seen = from_diagnostics(name, console.statuses())
    if seen or not keyless:
        return list(check_aircraft(seen or from_links(fleet, name)))
    findings = check_aircraft(from_links(fleet.model_copy(update={"radio": None}), name))
    others = [each for each in findings if each.check != "peers"]
    return [*others, Finding("peers", Level.STALE, "not checked")]


def order(
    verb: Annotated[str, typer.Argument(help=f"{VERBS}; or status.")],
    drones: Annotated[list[str] | None, typer.Argument(help="Names, or all.")] = None,
    to: Annotated[
        tuple[float, float] | None, typer.Option(metavar="X Y", help="The goal, in metres.")
    ] = None,
    latlon: Annotated[
        tuple[float, float] | None, typer.Option(metavar="LAT LON", help="The goal, in degrees.")
    ] = None,
    shape: Annotated[str | None, typer.Option(help="A formation's; a triangle by default.")] = None,
    spacing: Annotated[float | None, typer.Option(help="Between its slots, in metres.")] = None,
    plan: Annotated[Path | None, typer.Option("--file", help="A mission's file.")] = None,
    file: FleetFile = USUAL_FLEET,
    as_json: Json = False,
) -> None:
    """Give real or rehearsed drones an order, or show their status."""
    from swarm.onboard import orders
    from swarm.world.fleet import load_fleet

    fleet = load_fleet(file)
    words = orders.OrderWords(verb, drones or (), to, latlon, shape, spacing, plan)
    if verb == "status":
        names = orders.named(fleet, words.drones)
    else:  # refuse what makes no sense before joining the ROS graph
        orders.check_words(fleet, words)
    if not find_spec("rclpy"):
        raise InputError("this needs ROS 2: source its setup.bash, or pip install '.[ros]'")
    from swarm.ros.console import open_console

    with open_console() as console:
        if verb == "status":
            return _show_status(console, names, as_json)

        def poses(names: Sequence[str]) -> dict:
            console.wait(orders.PATIENCE, lambda: console.poses().keys() >= set(names))
            return console.poses()

        return _give(console, orders.from_words(fleet, words, poses), as_json)


def _give(console: "Console", given: list["Order"], as_json: bool) -> None:
    from swarm.onboard import orders

    answers: dict[str, str] = {}
    for each in given:
        answers |= {
            n: why for n, why in console.give(each, orders.PATIENCE).items() if not answers.get(n)
        }
    if as_json:
        print_json({"refusals": {name: why for name, why in answers.items() if why}})
    else:
        for name, why in answers.items():
            out.print(f"{name}: {why or 'accepted'}", style="red" if why else "")
        silent = [name for name, why in answers.items() if why == orders.NO_ANSWER]
        if starting := [name for name in silent if f"{name}/bridge" in console.statuses()]:
            err.print(f"the bridge of {', '.join(starting)} is heard; the pilot may be starting")
        elif len(silent) == len(answers):
            err.print("is ground.launch.py running on this computer, in this ROS_DOMAIN_ID?")
    raise typer.Exit(1 if any(answers.values()) else 0)


def _show_status(console: "Console", names: list[str], as_json: bool) -> None:
    from swarm.messages.protocol import Stage
    from swarm.onboard import orders

    console.wait(
        orders.PATIENCE, lambda: all(f"{name}/pilot" in console.statuses() for name in names)
    )
    statuses, poses, drones = console.statuses(), console.poses(), {}
    for name in names:
        pilot, pose = statuses.get(f"{name}/pilot"), poses.get(name)
        stage = pilot.message if pilot else Stage.ADRIFT.value if pose else "not heard"
        faults = {
            key: s.message for key, s in statuses.items() if s.hardware_id == name and s.level
        }
        drones[name] = {"stage": stage, "position": pose and pose[:3], "faults": faults}
        if not as_json:
            place = f" at ({pose.x:.1f}, {pose.y:.1f}, {pose.z:.1f})" if pose else ""
            out.print(f"{name}: {stage}{place}")
            for key, message in faults.items():
                out.print(f"  {key}: {message}", style="yellow")
    if as_json:
        print_json({"drones": drones})
    raise typer.Exit(0 if any(f"{name}/pilot" in statuses for name in names) else 1)

"""`swarm doctor` and `swarm order`."""

import math
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from swarm.cli.options import Json, err, out, print_json
from swarm.common.errors import InputError

if TYPE_CHECKING:
    from swarm.client import DroneStatus, FleetClient, OrderHandle
    from swarm.onboard.doctor import Finding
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
        from swarm.client import connect
        from swarm.onboard import orders

        with connect(fleet) as client:
            client.sleep(orders.PATIENCE)
            seen = from_diagnostics(name, client.view.statuses())
    if seen or not keyless:
        return list(check_aircraft(seen or from_links(fleet, name)))
    findings = check_aircraft(from_links(fleet.model_copy(update={"radio": None}), name))
    others = [each for each in findings if each.check != "peers"]
    return [*others, Finding("peers", Level.STALE, "not checked")]


class OrderCommand(TyperCommand):
    """Lets a goal have a third number, which no option of a fixed length can."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """See `TyperCommand`."""
        from swarm.onboard.orders import name_height

        return super().parse_args(ctx, name_height(args))


def order(
    verb: Annotated[str, typer.Argument(help=f"{VERBS}; or status.")],
    drones: Annotated[list[str] | None, typer.Argument(help="Names, or all.")] = None,
    to: Annotated[
        tuple[float, float] | None, typer.Option(metavar="X Y [Z]", help="The goal, in metres.")
    ] = None,
    latlon: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LAT LON [Z]", help="The goal, in degrees."),
    ] = None,
    height: Annotated[
        float | None, typer.Option(metavar="Z", help="The goal's height, as that third number.")
    ] = None,
    shape: Annotated[str | None, typer.Option(help="A formation's; a triangle by default.")] = None,
    spacing: Annotated[float | None, typer.Option(help="Between its slots, in metres.")] = None,
    plan: Annotated[Path | None, typer.Option("--file", help="A mission's file.")] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait until each drone is done, or has failed.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0, help="Wait, but for at most so many seconds.")
    ] = None,
    file: FleetFile = USUAL_FLEET,
    as_json: Json = False,
) -> None:
    """Give real or rehearsed drones an order, or show their status."""
    from swarm.client import connect
    from swarm.onboard import orders
    from swarm.world.fleet import load_fleet

    fleet = load_fleet(file)
    words = orders.OrderWords(verb, drones or (), to, latlon, shape, spacing, plan, height)
    if verb == "status":
        names = orders.named(fleet, words.drones)
    else:  # refuse what makes no sense before joining the ROS graph
        orders.check_words(fleet, words)
    with connect(fleet) as client:
        if verb == "status":
            return _show_status(client.status(*names), as_json)
        limit = timeout if timeout is not None else math.inf if wait else None
        return _follow(client, client.give(words), limit, as_json)


def _follow(
    client: "FleetClient", handle: "OrderHandle", timeout: float | None, as_json: bool
) -> None:
    """Print the answers to an order and, given a `timeout`, how it ends."""
    from swarm.client import OrderError

    refusals = {name: why for name, why in handle.answers.items() if why}
    accepted = [name for name in handle.answers if name not in refusals]
    result = {"refusals": refusals}
    if not as_json:
        _show_answers(client, handle.answers)
    if timeout is not None:
        try:
            handle.wait(timeout)
            result["failures"] = {}
        except OrderError as error:
            result["failures"] = {n: why for n, why in error.causes.items() if n in accepted}
        for name, drone in client.view.drones(() if as_json else accepted).items():
            cause = result["failures"].get(name)
            out.print(f"{name}: {cause or _whereabouts(drone)}", style="red" if cause else "")
    if as_json:
        print_json(result)
    raise typer.Exit(1 if any(result.values()) else 0)


def _show_answers(client: "FleetClient", answers: dict[str, str]) -> None:
    from swarm.onboard.orders import NO_ANSWER

    for name, why in answers.items():
        out.print(f"{name}: {why or 'accepted'}", style="red" if why else "")
    silent = [name for name, why in answers.items() if why == NO_ANSWER]
    if starting := [name for name in silent if f"{name}/bridge" in client.view.statuses()]:
        err.print(f"the bridge of {', '.join(starting)} is heard; the pilot may be starting")
    elif len(silent) == len(answers):
        err.print("is the ground station running on this computer, in this ROS_DOMAIN_ID?")


def _show_status(drones: dict[str, "DroneStatus"], as_json: bool) -> None:
    from swarm.client import Stage

    if as_json:
        shown = {
            name: asdict(drone)
            | {"stage": drone.stage.value if drone.stage else drone.activity}
            | {"mission": drone.mission and drone.mission.plain()}
            for name, drone in drones.items()
        }
        print_json({"drones": shown})
    for name, drone in () if as_json else drones.items():
        parts = [_whereabouts(drone)]
        if drone.goal and drone.stage is not Stage.HOLD:
            parts.append(f"goal {_point(drone.goal)}")
        if drone.battery is not None:
            parts.append(f"battery {drone.battery:.0f}%")
        out.print(f"{name}: {', '.join(parts)}")
        if drone.mission:
            out.print(f"  mission {drone.mission}")
        for key, message in drone.faults.items():
            out.print(f"  {key}: {message}", style="yellow")
    raise typer.Exit(0 if any(drone.stamp for drone in drones.values()) else 1)


def _whereabouts(drone: "DroneStatus") -> str:
    return drone.activity + (f" at {_point(drone.position)}" if drone.position else "")


def _point(point: tuple[float, ...]) -> str:
    return "({:.1f}, {:.1f}, {:.1f})".format(*point)

"""The processes of a real fleet: those of each aircraft, and those of the ground station."""

import random
import socket
from contextlib import suppress
from pathlib import Path

from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.onboard.preflight import require_flyable
from swarm.radio.channels import GROUND
from swarm.ros.plan import Parameters, Process
from swarm.world.fleet import MAX_AIRCRAFT, Fleet, load_fleet

EVERY_DRONE = "all"
PORTS = range(2000, 7000, MAX_AIRCRAFT)  # for a rehearsal's autopilots; those of DDS lie above


def onboard(file: str, drone: str) -> list[Process]:
    """One drone's processes; for `all`, every drone's, as on a lab's one computer."""
    fleet, path = _checked(file, None if drone == EVERY_DRONE else drone)
    if drone == EVERY_DRONE and fleet.radio:
        raise InputError(f"{file}: with a radio, each drone runs on its own computer; name one")
    planned = []
    for name in fleet.names if drone == EVERY_DRONE else [drone]:
        identity: Parameters = {"fleet": path, "drone": name}
        # The fleet file's delay covers ROS too.
        pilot: Parameters = identity | {
            "latency": 0.0,
            "broadcast_topic": fleet.broadcast_topic(name),
        }
        executables = {"captain": pilot, "bridge": identity, "support": identity}
        if fleet.aircraft(name).sensor:
            executables["map"] = identity
        namespace = ("--ros-args", "-r", f"__ns:=/{name}")
        planned += [Process(key, values, namespace) for key, values in executables.items()]
    return planned


def ground(file: str) -> list[Process]:
    """The ground station's processes. No drone needs them."""
    fleet, path = _checked(file)
    relay = [Process("relay", {"fleet": path, "drone": GROUND})] if fleet.radio else []
    return [Process("watch", {"fleet": path}), Process("dispatcher", {"fleet": path}), *relay]


def rehearsal(fleet: Fleet, folder: Path) -> list[Process]:
    """A whole fleet on this computer, with emulated autopilots and no radio or range sensors."""
    data = fleet.model_dump(mode="json", exclude={"radio"})
    data["recording"]["folder"] = str(folder)
    first = _free_ports(len(fleet.drones))
    for index, drone in enumerate(data["drones"]):
        drone |= {"connection": f"udpin:127.0.0.1:{first + index}", "sensor": None}
    file = folder / "fleet.yaml"
    file.write_text(Fleet.model_validate(data).model_dump_json())
    emulator = Process("emulator", {"fleet": str(file), "port": first})
    return [emulator, *onboard(str(file), EVERY_DRONE), *ground(str(file))]


def _free_ports(count: int) -> int:
    """The first of a run of UDP ports on loopback that no other program is using."""
    for first in random.sample(PORTS, len(PORTS)):
        with suppress(OSError):
            for port in range(first, first + count):
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", port))
            return first
    raise InputError(f"no {count} UDP ports in a row are free from {PORTS.start} to {PORTS.stop}")


def _checked(file: str, drone: str | None = None) -> tuple[Fleet, str]:
    """Load and check a fleet file here, or a node would fail on it at every respawn."""
    path = shipped.locate("fleets", Path(file).expanduser()).absolute()
    fleet = load_fleet(path)
    require_flyable(fleet, file, drone)
    return fleet, str(path)

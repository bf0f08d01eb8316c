"""What a valid fleet file must also have before it flies."""

import math
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from swarm.common.errors import InputError
from swarm.radio.key import read_key
from swarm.world.fleet import Fleet
from swarm.world.fleet_aircraft import Aircraft
from swarm.world.missions.checks import first_crossing, first_moved

ADD_RADIO = "run `swarm key fleet.key`, and add radio: {addresses: BROADCAST, key_file: fleet.key}"


class Problem(NamedTuple):
    """Something that keeps a fleet on the ground."""

    check: str
    cause: str
    remedy: str


def problems(fleet: Fleet, drone: str | None = None) -> Iterator[Problem]:
    """What keeps real aircraft from flying. `drone` is one that is to run on its own computer."""
    if not fleet.radio:
        if cause := _why_radio_is_needed(fleet, drone):
            yield Problem(
                "radio", f"with no radio, its drones cannot hear one another: {cause}", ADD_RADIO
            )
        return
    try:
        read_key(fleet.radio.key_file)
    except InputError as error:
        cause, _, remedy = str(error).rpartition("; ")
        yield Problem(
            "fleet key", cause or remedy, remedy if cause else "copy the fleet's key here"
        )
    for each in fleet.drones:
        if each.connection.startswith("udpin:0.0.0.0:"):
            cause = f"{each.name} takes unsigned MAVLink from anyone on the radio's network"
            remedy = "in place of 0.0.0.0, give 127.0.0.1 or the address of the autopilot's cable"
            yield Problem("connection", cause, remedy)


def require_flyable(fleet: Fleet, file: str | Path, drone: str | None = None) -> None:
    """Raise `InputError` for the first of the fleet's problems."""
    for problem in problems(fleet, drone):
        raise InputError(f"{file}: {problem.check}: {problem.cause}; {problem.remedy}")


def require_room(fleet: Fleet, file: str | Path) -> None:
    """Refuse pads so near each other, or the fence, that no drone would take off from them."""
    inset = fleet.fence_inset(_margin(fleet))
    for index, drone in enumerate(fleet.drones):
        if drone.pad and not fleet.bounds.box_holds(drone.pad[0], drone.pad[1], inset):
            raise InputError(f"{file}: drones[{index}].pad: not inside the fence by {inset:.1f} m")
    for (_, first), (index, second) in combinations(enumerate(fleet.drones), 2):
        if first.pad and second.pad:
            gap = math.dist(first.pad[:2], second.pad[:2])
            if gap <= (need := fleet.reach(first.name) + fleet.reach(second.name)):
                cause = f"{gap:.3g} m from {first.name}'s; they need more than {need:.3g} m"
                raise InputError(f"{file}: drones[{index}].pad: {cause}")


def mission_warnings(fleet: Fleet) -> Iterator[str]:
    """Where the fleet's missions will not be flown as they were drawn."""
    floor = fleet.bounds.spans()[2][0]
    for drone in fleet.drones:
        if plan := drone.plan:
            start = plan, drone.pad, fleet.altitude
            crossing = first_crossing(*start, fleet.first_forbidden)
            moved = first_moved(*start, floor, _margin(fleet), fleet.first_forbidden)
            yield from filter(None, (crossing, moved))


def _margin(fleet: Fleet) -> float:
    return fleet.safety.position_error + fleet.safety.tracking_error


def _why_radio_is_needed(fleet: Fleet, drone: str | None) -> str:
    """Why the fleet's pilots are not all on one computer; empty if they can be."""
    for first, second in combinations(fleet.drones, 2):
        if _share_a_connection(first, second):
            names = f"{first.name} and {second.name}"
            return f"{names} cannot share {first.connection} on one computer"
    if fleet.origin and len(fleet.drones) > 1:
        for each in fleet.drones:
            if each.connection.startswith("/"):
                return f"{each.name} carries its computer, on {each.connection}"
        if drone:
            return "they would have to be on one computer, started with drone:=all"
    return ""


def _share_a_connection(first: Aircraft, second: Aircraft) -> bool:
    return first.connection == second.connection and not first.connection.startswith("udpout")

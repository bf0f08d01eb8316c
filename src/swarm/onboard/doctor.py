"""The checks of `swarm doctor`."""

import ctypes
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from swarm.common.errors import InputError
from swarm.messages.faults import NOTICES, REMEDIES, Fault, Faults
from swarm.messages.status import Level, Status
from swarm.onboard.surroundings import misplaced
from swarm.onboard.warmup import tick_times, warm_up
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.radio.health import CLOCK_TOLERANCE
from swarm.radio.survey import survey
from swarm.vehicles.backends import connect
from swarm.world.fleet import Fleet
from swarm.world.records import TICK

LISTEN = 4.0  # s; long enough for the streams and the parameters to arrive
TICK_SHARE = 0.3  # of the control period that a tick may take
UNSYNCHRONIZED = 5  # what adjtimex returns while no daemon disciplines the clock
SAME_SERVER = "have chrony on every computer follow the same server"


class Finding(NamedTuple):
    """The outcome of one check. Only an ERROR keeps a drone on the ground."""

    check: str
    level: Level
    message: str
    remedy: str = ""


class AircraftHealth(NamedTuple):
    """What was learned of an aircraft, from its running nodes or from its links."""

    faults: Faults
    accuracy: str = ""
    battery: str = "None"
    clocks: str = ""
    """The stations whose clocks differ from this one."""
    prearm: str = ""
    """Why the autopilot's own checks would not let it arm."""


# Each check, the faults that fail it, and those with which it cannot be made.
_LINK = (Fault.LOST_AUTOPILOT, Fault.LOST_BRIDGE)
_HEARD = (*_LINK, Fault.STALE_PILOT)
_FIX = (*_HEARD, Fault.STALE_STATE)
_PEERS = (Fault.LOST_PEER, Fault.MISMATCH, Fault.DUPLICATE_NAME, Fault.LOST_LINK)
_CHECKS: dict[str, tuple[tuple[Fault, ...], tuple[Fault, ...]]] = {
    "autopilot link": (_LINK, ()),
    "failsafe parameters": ((Fault.UNSAFE_PARAMETERS,), _LINK),
    "position fix": ((Fault.STALE_STATE, Fault.POOR_ACCURACY, Fault.POSITION_JUMP), _HEARD),
    "altitude": ((Fault.GROUND_ALTITUDE,), _FIX),
    "battery": ((Fault.LOW_BATTERY,), _HEARD),
    "peers": (_PEERS, (Fault.STALE_PILOT,)),
}


def check_computer(fleet: Fleet | None) -> Iterator[Finding]:
    """The model, the time that a tick takes, and the clock."""
    try:
        model = Model(fleet.model if fleet else None)
    except InputError as error:
        yield Finding("model", Level.ERROR, str(error), "correct or remove the fleet's model")
        return
    if fleet and (warnings := model.warnings(fleet.names, fleet.roster().drones)):
        yield Finding("model", Level.WARN, warnings[0], "rehearse it, or train for this vehicle")
    else:
        yield Finding("model", Level.OK, f"SHA-256 {model.sha256[:12]}")
    warm_up(formations=True)
    longest = sorted(tick_times(Policy(model), ticks=100))[94]
    took = f"{1000 * longest:.1f} ms with 20 neighbors, at the 95th percentile"
    if longest <= TICK_SHARE * TICK:
        yield Finding("tick time", Level.OK, took)
    else:
        yield Finding("tick time", Level.ERROR, took, "cool the board, or use a faster one")
    if ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) == UNSYNCHRONIZED:
        yield Finding("clock", Level.WARN, "nothing keeps it in time", SAME_SERVER)
    else:
        yield Finding("clock", Level.OK, "synchronized")


def from_diagnostics(name: str, statuses: Mapping[str, Status]) -> AircraftHealth | None:
    """What a drone's running nodes say; None if none is running."""
    if not any(key.startswith((f"{name}/pilot", f"{name}/bridge")) for key in statuses):
        return None
    faults = {
        fault: status.message
        for fault in Fault
        if fault not in NOTICES
        for node in ("pilot", "bridge")
        if (status := statuses.get(f"{name}/{node}: {fault.value}")) and status.level
    }
    if f"{name}/pilot" not in statuses:
        faults.setdefault(Fault.STALE_PILOT, "it does not report")
    values = statuses.get(f"{name}/pilot", Status("")).values
    clock = statuses.get(f"{name}/relay: clock", Status(""))
    clocks = clock.message if clock.level else ""
    prearm = statuses.get(f"{name}/bridge", Status("")).values.get("prearm", "")
    accuracy, battery = values.get("accuracy", ""), values.get("battery", "None")
    return AircraftHealth(faults, accuracy, battery, clocks, prearm)


def from_links(fleet: Fleet, name: str) -> AircraftHealth:
    """Ask the autopilot and the radio directly. It sends no setpoint, and changes no mode."""
    vehicle, deadline = connect(fleet, name), time.monotonic() + LISTEN
    while (now := time.monotonic()) < deadline:
        vehicle.poll(now)
        status, prearm = vehicle.status(now), vehicle.prearm(now, run_checks=True)
        time.sleep(TICK / 4)
    faults, estimate = dict(status.faults), vehicle.estimate
    if estimate and (problem := misplaced(fleet, name, estimate.position[2])):
        faults[Fault.GROUND_ALTITUDE] = problem
    if status.battery is not None and status.battery <= fleet.battery.return_at:
        faults[Fault.LOW_BATTERY] = f"{status.battery:g}%"
    peers = survey(fleet.radio, fleet.names)[0] if fleet.radio else []
    if unheard := sorted(set(fleet.names) - {name} - {peer.name for peer in peers}):
        why = "" if fleet.radio else "; the fleet file has no radio"
        faults[Fault.LOST_PEER] = f"not heard: {', '.join(unheard)}{why}"
    late = [peer for peer in peers if abs(peer.ros_offset) > CLOCK_TOLERANCE]
    clocks = ", ".join(f"{peer.name} {peer.ros_offset:+.1f} s" for peer in late)
    return AircraftHealth(faults, f"{status.accuracy:.2f}", str(status.battery), clocks, prearm)


def check_aircraft(health: AircraftHealth) -> Iterator[Finding]:
    """A finding for each check, and one for each other fault."""
    remaining = dict(health.faults)
    passed = {"position fix": f"within {health.accuracy} m", "battery": f"{health.battery}%"}
    passed |= {"altitude": "agrees with its pad's", "peers": "all heard"}
    for check, (faults, needs) in _CHECKS.items():
        if found := [fault for fault in faults if fault in health.faults]:
            yield from (_failure(check, fault, remaining.pop(fault)) for fault in found)
        elif any(fault in health.faults for fault in needs):
            yield Finding(check, Level.STALE, "not checked")
        elif check == "battery" and health.battery == "None":
            remedy = "set up the autopilot's battery monitor, or no low battery will send it home"
            yield Finding(check, Level.WARN, "the autopilot reports no charge", remedy)
        else:
            yield Finding(check, Level.OK, passed.get(check, "good"))
    yield from (_failure("readiness", *entry) for entry in remaining.items())
    if health.prearm and not any(fault in health.faults for fault in _FIX):
        yield Finding("pre-arm checks", Level.WARN, health.prearm, REMEDIES[Fault.REFUSED])
    if health.clocks:
        yield Finding("clock", Level.WARN, health.clocks, SAME_SERVER)


def _failure(check: str, fault: Fault, detail: str) -> Finding:
    return Finding(check, Level.ERROR, f"{fault.value}: {detail}", REMEDIES[fault])

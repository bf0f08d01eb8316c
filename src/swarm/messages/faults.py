"""Everything that can go wrong on an aircraft, by the name that it has in the diagnostics."""

from collections.abc import Mapping, Set
from enum import Enum

from swarm.messages.status import Level, Status

CLEARED = 3.0  # s for which a fault that has gone is still reported, as OK


class Fault(Enum):
    """A named failure. All but `NOTICES` keep a drone on the ground, and `BRAKING` stop it."""

    LOST_AUTOPILOT = "lost autopilot"
    LOST_BRIDGE = "lost bridge"
    STALE_STATE = "stale state"
    POSITION_JUMP = "position jump"
    POOR_ACCURACY = "poor accuracy"
    STALE_SENSOR = "stale sensor"
    STALE_PILOT = "stale pilot"
    LOST_LINK = "lost link"
    LOST_PEER = "lost peer"
    DUPLICATE_NAME = "duplicate name"
    MISMATCH = "mismatched fleet"
    LOW_BATTERY = "low battery"
    CLOCK_JUMP = "clock jump"
    UNSAFE_PARAMETERS = "unsafe parameters"
    REFUSED = "autopilot refused"
    GROUND_ALTITUDE = "ground altitude"
    OUT_OF_BOUNDS = "out of bounds"
    COLUMN_BLOCKED = "column blocked"
    NO_ROUTE = "no route"
    STRAYING = "straying"
    BLOCKED = "blocked"
    OTHER_AIRCRAFT = "other aircraft"
    GIVING_WAY = "giving way"
    ABANDONED = "order abandoned"
    MANUAL = "manual control"
    LOST_MONITOR = "lost monitor"


Faults = dict[Fault, str]
"""The faults that are present, each with its particulars."""

BLIND = frozenset({Fault.LOST_AUTOPILOT, Fault.LOST_BRIDGE, Fault.STALE_STATE})
"""With one of these, a drone does not know where it is."""

BRAKING = BLIND | {
    Fault.POSITION_JUMP,
    Fault.POOR_ACCURACY,
    Fault.STALE_SENSOR,
    Fault.LOST_LINK,
    Fault.DUPLICATE_NAME,
    Fault.MISMATCH,
}

NOTICES = frozenset({Fault.BLOCKED, Fault.OTHER_AIRCRAFT, Fault.ABANDONED})
"""These only inform the operator."""

REMEDIES = {
    Fault.LOST_AUTOPILOT: "check the cable, the connection and baud in the fleet file, and that "
    "the autopilot's port speaks MAVLink 2",
    Fault.LOST_BRIDGE: "read the bridge's log; its launch file starts it again",
    Fault.STALE_STATE: "wait for a fix under open sky, or check the motion capture",
    Fault.POSITION_JUMP: "wait for the estimator to settle, away from buildings",
    Fault.POOR_ACCURACY: "wait for more satellites, or raise safety.worst_accuracy",
    Fault.STALE_SENSOR: "check the range sensor's driver and topic",
    Fault.STALE_PILOT: "read the pilot's log; its launch file starts it again",
    Fault.LOST_LINK: "restore the radio, or excuse the drones that you know to be down",
    Fault.LOST_PEER: "switch it on and check its radio and key, or excuse it",
    Fault.DUPLICATE_NAME: "give each companion computer its own drone:=NAME",
    Fault.MISMATCH: "copy one fleet file to every drone, and restart them",
    Fault.LOW_BATTERY: "change the battery",
    Fault.CLOCK_JUMP: "have chrony step the clock only at boot",
    Fault.UNSAFE_PARAMETERS: "set them with your ground control program",
    Fault.REFUSED: "clear the autopilot's own pre-arm checks",
    Fault.GROUND_ALTITUDE: "correct the origin's altitude and datum, or give the pad its z",
    Fault.OUT_OF_BOUNDS: "move the drone, or correct the origin and bounds",
    Fault.COLUMN_BLOCKED: "move one of the two, or excuse a drone that was carried away",
    Fault.NO_ROUTE: "give it another goal",
    Fault.STRAYING: "lower the vehicle's limits, or raise safety.tracking_error",
    Fault.BLOCKED: "move the drone that is in its way, or give it another goal",
    Fault.OTHER_AIRCRAFT: "watch it, since it yields to nobody",
    Fault.GIVING_WAY: "wait for the aircraft to pass, or land",
    Fault.ABANDONED: "give the order again",
    Fault.MANUAL: "switch back to Offboard or Guided, or give the order resume",
    Fault.LOST_MONITOR: "read the monitor's log; no drone needs it",
}


def describe(faults: Faults, leaving_out: Set[Fault] = frozenset()) -> str:
    """Faults and their particulars, on one line."""
    return "; ".join(f"{f.value}: {why}" for f, why in faults.items() if f not in leaving_out)


class TimedFaults:
    """Faults that happen in an instant, kept for long enough to be seen."""

    def __init__(self) -> None:
        self._until: dict[Fault, tuple[float, str]] = {}

    def note(self, fault: Fault, detail: str, until: float) -> None:
        """Show a fault until then."""
        self._until[fault] = until, detail

    def at(self, now: float) -> Faults:
        """The faults that are still shown."""
        return {fault: detail for fault, (until, detail) in self._until.items() if now < until}


class FaultDiagnostics:
    """Shows each fault of a node as a status of its own, such as `a/pilot: low battery`."""

    def __init__(self, drone: str, node: str) -> None:
        self.faults: Faults = {}
        self._drone, self._prefix = drone, f"{drone}/{node}: "
        self._gone: dict[Fault, float] = {}

    def update(self, faults: Faults, now: float) -> bool:
        """Take the present faults. Returns whether one has come or gone."""
        changed = faults.keys() != self.faults.keys()
        gone = self._gone | dict.fromkeys(self.faults, now)
        self._gone = {f: at for f, at in gone.items() if f not in faults and now - at < CLEARED}
        self.faults = faults
        return changed

    def statuses(self) -> list[Status]:
        """For /diagnostics."""
        errors = BRAKING | {Fault.STALE_PILOT}
        shown: Mapping[Fault, tuple[Level, str]] = dict.fromkeys(self._gone, (Level.OK, "")) | {
            fault: (Level.ERROR if fault in errors else Level.WARN, detail)
            for fault, detail in self.faults.items()
        }
        return [
            Status(self._prefix + fault.value, level, detail or "cleared", {}, self._drone)
            for fault, (level, detail) in shown.items()
        ]

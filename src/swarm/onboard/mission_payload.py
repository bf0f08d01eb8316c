"""A mission's end of its payload commands: one at a time, each asked for until it has ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from swarm.messages.protocol import PayloadCommand, VehicleStatus
from swarm.world.missions.commands import MavCmd
from swarm.world.missions.plan import Payload

LATE = 1.0  # s without an outcome, after which the drone stops for it
IN_PASSING = 2  # commands that a drone gives at one waypoint without stopping there

_TRIGGER = MavCmd.DO_SET_CAM_TRIGG_DIST


def must_stop_for(commands: Sequence[Payload]) -> bool:
    """Whether a drone that flew on would give some of these too far from their place."""
    return len(commands) > IN_PASSING or any(c.command == MavCmd.DO_GRIPPER for c in commands)


@dataclass
class PayloadQueue:
    """Distances are in m between pictures, with 0 for no triggering."""

    items: list[Payload] = field(default_factory=list)
    """Those that the drone has come to, and that have not ended."""
    pending: PayloadCommand | None = None
    """The first of them, once it has been asked for."""
    since: float = 0.0
    serial: int = 0
    """It counts the commands, so that a restarted pilot gives each the same id."""
    wanted: float = 0.0
    suspended: bool = False
    """The mission's triggering by distance, and whether it has been stopped for a while."""

    def add(self, item: Payload) -> None:
        """Queue one of the mission's commands."""
        self.items.append(item)
        if item.command == _TRIGGER:
            self.wanted, self.suspended = max(item.params[0] or 0.0, 0.0), False

    def suspend_trigger(self, suspended: bool, number: int) -> None:
        """Stop triggering by distance, or begin it again with a picture."""
        if self.wanted and suspended != self.suspended and not self.items:
            self.suspended, distance = suspended, 0.0 if suspended else self.wanted
            params = (distance, 0, bool(distance), 0, 0, 0, 0)
            self.items = [Payload(number=number, command=_TRIGGER, params=params)]

    def ended(self) -> "PayloadQueue":
        """The queue of the next run, which first stops a camera that this one left triggering."""
        unsettled = any(item.command == _TRIGGER for item in self.items)
        triggering = unsettled or bool(self.wanted and not self.suspended)
        queue = PayloadQueue(serial=self.serial, wanted=float(triggering))
        queue.suspend_trigger(True, 0)
        queue.wanted = 0.0
        return queue

    def ask(self, run: str, vehicle: VehicleStatus, now: float) -> None:
        """Begin the next command, unless one is pending. `run` makes its id unique."""
        if self.items and not self.pending and vehicle.session:
            item, self.serial, self.since = self.items[0], self.serial + 1, now
            self.pending = PayloadCommand(
                id=f"{run}.{self.serial}",
                command=item.command,
                params=item.params,
                session=vehicle.session,
            )

    def collect(self, vehicle: VehicleStatus) -> str:
        """Take the pending command's outcome, if it has come. Returns why it failed, if it did."""
        if not (self.pending and vehicle.payload and vehicle.payload.id == self.pending.id):
            return ""
        item, self.pending, cause = self.items.pop(0), None, vehicle.payload.failure
        name = next((known.name for known in MavCmd if known == item.command), item.command)
        return cause and f"item {item.number} ({name}) failed: {cause}"

    def is_stopping(self) -> bool:
        """Whether the next command is the one that suspends the triggering, which has no place."""
        return self.suspended and any(i.command == _TRIGGER for i in self.items[:1])

    def is_late(self, now: float) -> bool:
        """Whether the drone should stop, so as not to fly on with a command undone."""
        return self.pending is not None and now - self.since > LATE

"""What an operator knows of the fleet, from /traffic, /aircraft, /diagnostics and /answers."""

import json
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from swarm.messages import protocol
from swarm.messages.aircraft import decode_tracks
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.faults import Fault
from swarm.messages.freshness import live
from swarm.messages.mission import MissionProgress
from swarm.messages.motion import Motion, Pose, broadcaster, decode_odometry
from swarm.messages.protocol import Answer, Stage
from swarm.messages.status import Status, decode_statuses, parsing
from swarm.onboard.orders import RECENT
from swarm.radio.channels import AIRCRAFT, ANSWERS, DIAGNOSTICS, TRAFFIC
from swarm.rules.aircraft_table import AircraftTable
from swarm.world.kinematics import Vector
from swarm.world.other_aircraft import AircraftTrack

POLL = 0.01  # s between two looks at the messages, while it waits
STATUS_LIFE = 2.5  # s; diagnostics come each second, and the radio may lose one
REMEMBERED = 1024  # orders whose answers are kept


class Transport(Protocol):
    """Carries serialized messages between an operator and a fleet, which may be a rehearsed one."""

    def send(self, order: bytes) -> None:
        """Publish on /orders."""

    def receive(self) -> Iterable[tuple[str, bytes]]:
        """The topic and bytes of each message since the last call."""

    def now(self) -> int:
        """The ROS time, in ns."""

    def steady(self) -> float:
        """A time in s that never jumps."""

    def sleep(self, seconds: float) -> None:
        """Let at least so much time pass."""


@dataclass(frozen=True)
class DroneStatus:
    """One drone as it was last heard. What is not known is None."""

    name: str
    stage: Stage | None = None
    """None if the drone is not heard."""
    arrived: bool = False
    """Whether it has reached the goal of its last order, and was not merely stopped."""
    position: Vector | None = None
    """m east, north and up."""
    velocity: Vector | None = None
    """m/s"""
    yaw: float | None = None
    """rad, anticlockwise from east."""
    battery: float | None = None
    """Percent."""
    goal: Vector | None = None
    """Where it is going, or holding."""
    faults: Mapping[str, str] = field(default_factory=dict)
    """The particulars of each warning and error, by its name on /diagnostics."""
    age: float | None = None
    """s since its newest broadcast."""
    order: str = ""
    """The id of the last order that its pilot accepted."""
    stamp: int = 0
    """ns; when its pilot said all this, or 0 if its pilot is not heard."""
    mission: MissionProgress | None = None
    """How far it is in its mission, if it has one."""
    strangers: tuple[str, ...] = ()
    """What it says of each aircraft from outside the fleet that is near it, or coming near."""

    def fault(self, fault: Fault) -> str | None:
        """The particulars of a fault that its pilot or its bridge reports; None if neither does."""
        names = (f"{self.name}/{node}: {fault.value}" for node in ("pilot", "bridge"))
        return next((self.faults[name] for name in names if name in self.faults), None)

    @property
    def activity(self) -> str:
        """The stage in words, with `arrived` for a drone that holds at its goal."""
        if self.stage is Stage.HOLD and self.arrived:
            return "arrived"
        return self.stage.value if self.stage else "not heard"


class FleetView:
    """Each method first reads the messages that have come. Any thread may call them."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.listeners: list[Callable[[str, bytes], None]] = []
        """Each is given the topic and bytes of every live message, under `lock`."""
        self.lock = threading.RLock()
        self._broadcasts: dict[str, bytes] = {}
        self._aircraft = AircraftTable()
        self._statuses: dict[str, tuple[int, Status]] = {}
        self._answers: dict[str, dict[str, str]] = {}

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Wait for so long, or until something holds. Returns whether it did."""
        deadline = self.transport.steady() + seconds
        while not (held := until()) and self.transport.steady() < deadline:
            self.transport.sleep(POLL)
        return bool(held)

    def motions(self) -> dict[str, Motion]:
        """The newest broadcast of each aircraft that is heard, those outside the fleet included."""
        with self.lock:
            earliest, motions = self._read() - RECENT * SECOND, {}
            for name, raw in self._broadcasts.items():
                with suppress(MessageError):
                    motions[name] = decode_odometry(raw)
            motions = {name: each for name, each in motions.items() if each.stamp > earliest}
            self._broadcasts = {name: self._broadcasts[name] for name in motions}
        return motions

    def poses(self) -> dict[str, Pose]:
        """Where each aircraft that is heard says that it is."""
        return {name: motion.pose for name, motion in self.motions().items()}

    def aircraft(self) -> list[AircraftTrack]:
        """The other aircraft that the fleet's receivers hear. Times are in s, on the ROS clock."""
        with self.lock:
            drones = [pose[:3] for pose in self.poses().values()]
            return self._aircraft.current(self.transport.now() / SECOND, drones)

    def statuses(self) -> dict[str, Status]:
        """The present diagnostics of every node, by name."""
        return {name: status for name, (_, status) in self._stamped().items()}

    def answers(self, order: str) -> dict[str, str]:
        """Each drone's answer so far to the order with this id: its refusal, or else empty."""
        with self.lock:
            self._read()
            return dict(self._answers.get(order, {}))

    def drones(self, names: Iterable[str]) -> dict[str, DroneStatus]:
        """The status of each of these drones."""
        stamped, motions, now = self._stamped(), self.motions(), self.transport.now()
        faults: dict[str, dict[str, str]] = {}
        for name, (_, status) in stamped.items():
            if status.level:
                faults.setdefault(status.hardware_id, {})[name] = status.message
        drones = {}
        for name in names:
            fields: dict = {"faults": faults.get(name, {})}
            if motion := motions.get(name):
                pose, age = motion.pose, max(now - motion.stamp, 0) / SECOND
                fields |= {"position": pose[:3], "velocity": pose[4:], "yaw": pose.yaw}
                fields |= {"age": age, "stage": Stage.ADRIFT}
            if pilot := stamped.get(f"{name}/pilot"):
                with suppress(MessageError):
                    fields |= _pilot_fields(*pilot)
            if alerts := fields["faults"].get(f"{name}/pilot: {Fault.OTHER_AIRCRAFT.value}"):
                fields["strangers"] = tuple(alerts.split("; "))
            drones[name] = DroneStatus(name, **fields)
        return drones

    def _stamped(self) -> dict[str, tuple[int, Status]]:
        with self.lock:
            earliest = self._read() - STATUS_LIFE * SECOND
            self._statuses = {k: each for k, each in self._statuses.items() if each[0] > earliest}
            return dict(self._statuses)

    def _read(self) -> int:
        """Take the new messages, but none from a bag that is being played. Returns the time."""
        arrivals, now = self.transport.receive(), self.transport.now()
        for topic, raw in arrivals:
            if live(raw, now):
                with suppress(MessageError):
                    self._take(topic, raw)
                    for listener in self.listeners:
                        listener(topic, raw)
        return now

    def _take(self, topic: str, raw: bytes) -> None:
        if topic == TRAFFIC.topic:
            self._broadcasts[broadcaster(raw)] = raw
        elif topic == AIRCRAFT.topic:
            now = self.transport.now()
            self._aircraft.hear(decode_tracks(raw, now, now / SECOND))
        elif topic == DIAGNOSTICS.topic:
            stamp, statuses = decode_statuses(raw)
            self._statuses |= {status.name: (stamp, status) for status in statuses}
        elif topic == ANSWERS.topic:
            answer = protocol.decode(raw, Answer)
            self._answers.setdefault(answer.order, {})[answer.drone] = answer.refusal
            if len(self._answers) > REMEMBERED:
                del self._answers[next(iter(self._answers))]


def _pilot_fields(stamp: int, pilot: Status) -> dict:
    """The fields of a `DroneStatus` that `PilotDiagnostics` gives."""
    with parsing():
        values = pilot.values
        goal, progress = json.loads(values["goal"]), MissionProgress.of(values)
        return {
            "stage": Stage(pilot.message),
            "arrived": values["arrived"] == "True",
            "battery": None if values["battery"] == "None" else float(values["battery"]),
            "goal": goal and tuple(goal),
            "order": values["order"],
            "stamp": stamp,
            "mission": progress if progress.checksum else None,
        }

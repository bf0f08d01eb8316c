"""Frames of a simulated flight on ROS nodes."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from swarm.ground import violations
from swarm.ground.frame import DroneTrack, Frame, Problem, Silences, Track, goal_of
from swarm.messages.cdr import MessageError
from swarm.messages.fleet import decode_descriptions
from swarm.messages.motion import Motion, broadcaster, decode_odometry
from swarm.messages.reference import decode_reference
from swarm.messages.status import Status, decode_statuses
from swarm.world.formation import LEADER
from swarm.world.records import Phase
from swarm.world.roster import Roster


class SimulationFeed:
    """A `Feed` of true positions. `receive` gives the topic and bytes of each new message."""

    def __init__(self, roster: Roster, receive: Callable[[], Iterable[tuple[str, bytes]]]) -> None:
        goals = roster.drones[["goal_x", "goal_y", "goal_z"]].tolist()
        self._drones = {
            name: DroneTrack(name, goal=goal_of(goal))
            for name, goal in zip(roster.names, goals, strict=True)
        }
        self._receive, self._silences = receive, Silences()
        self._violations = violations.RecentViolations()
        self._statuses: dict[str, dict[str, Status]] = {name: {} for name in roster.names}
        self._slots: list[Track] = []
        self._begun = False
        self.ended = False
        """Set it once the flight is over, and silence is no fault."""
        self._handlers: dict[str, Callable[[bytes], None]] = {
            "/fleet": self._hear_fleet,
            "/diagnostics": self._hear_diagnostics,
            "/reference": self._hear_reference,
            violations.TOPIC: lambda raw: self._violations.hear(raw, time.monotonic()),
        }

    def frame(self) -> Frame:
        """See `Feed`."""
        motions, now = self._read(), time.monotonic()
        problems, alarmed = self._violations.at(now)
        self._begun |= bool(motions)
        for name, drone in self._drones.items():
            self._silences.update(drone, motions.get(name), now)
            faults = [Problem.of(each) for each in self._statuses[name].values() if each.level]
            if drone.phase == "landed":  # it has left the simulation
                drone.stale, drone.link, faults = False, "", []
            drone.stage = "not heard" if drone.stale else drone.phase or "flying"
            if not self._begun:  # the nodes may compile for a minute, which is no fault
                drone.stage, drone.stale, drone.link = "starting", False, ""
            elif self.ended:
                drone.stage, drone.stale, drone.link = "ended", False, ""
            drone.alarm = name in alarmed
            drone.show(faults)
            problems += faults
        return Frame([replace(drone) for drone in self._drones.values()], self._slots, problems)

    def _read(self) -> dict[str, Motion]:
        """Take the new messages. Returns each drone's newest true state among them."""
        truths, motions = {}, {}
        for topic, raw in self._receive():
            if topic == "/truth":
                truths[broadcaster(raw)] = raw
            else:
                with suppress(MessageError):
                    self._handlers[topic](raw)
        for name, raw in truths.items():
            with suppress(MessageError):
                motions[name] = decode_odometry(raw)
        return motions

    def _hear_fleet(self, raw: bytes) -> None:
        for description in decode_descriptions(raw):
            if drone := self._drones.get(description.name):
                drone.phase = Phase(description.phase).name.lower()

    def _hear_diagnostics(self, raw: bytes) -> None:
        statuses = decode_statuses(raw)[1]
        if statuses and (drone := self._drones.get(statuses[0].hardware_id)):
            own = self._statuses[drone.name] = {status.name: status for status in statuses}
            if pilot := own.get(f"{drone.name}: pilot"):
                drone.reason, drone.cause = pilot.values.get("reason"), pilot.values.get("cause")
            if said := own.get(f"{drone.name}: goal"):  # a topic may replace it, or drop it
                drone.goal = goal_of(said.values.get("goal", "").strip("()").split(","))

    def _hear_reference(self, raw: bytes) -> None:
        slots = decode_reference(raw).slots
        self._slots = [Track(name, "leader" if name == LEADER else "slot") for name in slots]
        for track, slot in zip(self._slots, slots.values(), strict=True):
            track.move(slot[:3], slot[3:])

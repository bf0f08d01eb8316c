"""Frames of a real or a rehearsed fleet, from what its client hears."""

from collections import defaultdict
from dataclasses import replace

from swarm.dispatch.fleet_client import FleetClient
from swarm.dispatch.fleet_view import DroneStatus
from swarm.ground import violations
from swarm.ground.frame import DroneTrack, Frame, Problem, Silences, goal_of
from swarm.ground.other_aircraft import AircraftMarks
from swarm.messages.faults import REMEDIES, Fault
from swarm.messages.protocol import Stage
from swarm.messages.status import Level, Status
from swarm.onboard.orders import RECENT
from swarm.radio.channels import AIRCRAFT


class FleetFeed:
    """A `Feed`. A drone that falls silent stays where it was last heard, with its last battery."""

    def __init__(self, client: FleetClient) -> None:
        self._view, self._steady = client.view, client.view.transport.steady
        self._drones = {name: DroneTrack(name) for name in client.fleet.names}
        self._silences, self._violations = Silences(), violations.RecentViolations()
        self._aircraft, self._began = AircraftMarks(), self._steady()
        self._view.listeners.append(self._hear)

    def frame(self) -> Frame:
        """See `Feed`."""
        with self._view.lock:
            motions, statuses = self._view.motions(), self._view.statuses()
            known, now = self._view.drones(self._drones), self._steady()
            problems, alarmed = self._violations.at(now)
            own = [each.position for each in known.values() if each.position]
            strangers = [each for name, each in motions.items() if name not in known]
            marks = self._aircraft.at(self._view.transport.now(), strangers, own)
        faults = defaultdict(list)
        for status in statuses.values():
            if status.level and status.hardware_id != "monitor":  # it repeats what is shown
                faults[status.hardware_id].append(Problem.of(status))
        for name, drone in self._drones.items():
            silence = self._silences.update(drone, motions.get(name), now)
            if pilot := statuses.get(f"{name}/pilot"):
                _describe(drone, known[name], pilot)
            elif not drone.stale:
                drone.stage, drone.reason = known[name].activity, None
            if drone.stale and pilot and silence > 2 * RECENT:
                drone.link = "no position"
            elif drone.stale:
                drone.stage = "not heard"
                if min(silence, now - self._began) > RECENT:
                    faults[name].append(_unheard(drone))
            drone.show(faults[name])
            drone.alarm = name in alarmed or any(f.level >= Level.ERROR for f in faults[name])
        problems += [problem for found in faults.values() for problem in found]
        return Frame([replace(drone) for drone in self._drones.values()], marks, problems)

    def _hear(self, topic: str, raw: bytes) -> None:
        if topic == violations.TOPIC:
            self._violations.hear(raw, self._steady())
        elif topic == AIRCRAFT.topic:
            self._aircraft.hear(raw, self._view.transport.now())


def _describe(drone: DroneTrack, known: DroneStatus, pilot: Status) -> None:
    progress, grounded = known.mission, known.stage is Stage.GROUND
    drone.stage, drone.battery = known.activity, known.battery
    drone.phase = "landed" if grounded else None
    drone.goal = None if grounded else goal_of(known.goal)
    drone.reason, drone.cause = pilot.values.get("safeguard"), pilot.values.get("cause")
    drone.plan, drone.mission = (progress.checksum, str(progress)) if progress else (0, None)


def _unheard(drone: DroneTrack) -> Problem:
    if drone.x is None or drone.phase == "landed":
        return Problem(Level.WARN, "not heard", drone.name, "", REMEDIES[Fault.LOST_PEER])
    remedy = "look for it, and take it over by hand if need be; no order from here reaches it"
    return Problem(Level.ERROR, "lost in flight", drone.name, "", remedy)

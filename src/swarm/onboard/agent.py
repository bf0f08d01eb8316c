"""One drone: a pilot, a mission and the failsafes. Nodes, rehearsals and replays all call it."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from swarm.messages.cdr import SECOND
from swarm.messages.faults import Fault, Faults
from swarm.messages.fleet import Description
from swarm.messages.motion import Command, Motion, Pose
from swarm.messages.protocol import Stage
from swarm.onboard.aircraft_avoidance import AircraftAvoidance
from swarm.onboard.aircraft_tracker import AircraftTracker
from swarm.onboard.dead_reckoning import reckon
from swarm.onboard.failsafes import Failsafe, VehicleFailsafes
from swarm.onboard.fleet_mission import FleetMission
from swarm.onboard.home_route import HomeRoute
from swarm.onboard.mission import GoalMission, Mission, Situation, Task
from swarm.onboard.peer_monitor import PeerMonitor
from swarm.onboard.pilot_config import PilotConfig
from swarm.onboard.signals import Inputs, Map, Outputs
from swarm.pilot.context import Guidance, Reason, straight
from swarm.pilot.pilot import Pilot
from swarm.pilot.traffic import Traffic
from swarm.pilot.traffic_table import TrafficTable
from swarm.world.kinematics import Vector
from swarm.world.records import REPORT, STATE, Phase
from swarm.world.roster import rank

NO_ODOMETRY = "no_odometry"  # the reason of a tick on which the drone braked blind

_DESCRIBED = [field for field in REPORT.names or () if field in Description._fields]


class Agent:
    """Each tick: `step`, send what it returns, then `plan`."""

    def __init__(
        self,
        config: PilotConfig,
        guidance: Guidance,
        mission: Mission,
        failsafes: Sequence[Failsafe] = (),
    ) -> None:
        self.config, self.mission = config, mission
        self.aircraft = AircraftTracker(config.roster.names)
        self.avoidance = AircraftAvoidance(config, self.aircraft)
        self.failsafes = [*failsafes, self.avoidance]
        self.pilot = Pilot(config.airspace, roster := config.roster.only(config.index), guidance)
        self._home_route = HomeRoute(roster)
        self.goal = config.goal
        """Where the pilot is going."""
        self.situation: Situation | None = None
        """As of the last tick."""
        self._guidance, self._max_yaw_rate = guidance, float(self.pilot.drones["max_yaw_rate"][0])
        self._own, self._described = self.pilot.own[0], self.pilot.own[_DESCRIBED]
        self.table = TrafficTable(config.roster, config.index, self._own, self.pilot.settings)
        self._parts: list[Any] = [mission, *failsafes, self.table, self.aircraft, self.avoidance]
        self._parts.append(self._home_route)
        self._task = Task(self.goal, hold=False)
        self._map, self._accuracy, self._jumped = 0, (0.0, 0.0), False
        self._stamp, self._sensed, self._flies_on = 0, False, False
        self._broadcast: Motion | None = None
        self._states = np.zeros(1, STATE)
        self._commands: deque[Command] = deque(maxlen=16)

    @classmethod
    def of(cls, config: PilotConfig, guidance: Guidance) -> "Agent":
        """An aircraft's agent if the config has a fleet, or else one that only follows goals."""
        if not (fleet := config.fleet):
            return cls(config, guidance, GoalMission(config.goal))
        peers = PeerMonitor(fleet, config.name)
        mission = FleetMission(fleet, config.name, peers)
        return cls(config, guidance, mission, [VehicleFailsafes(), peers])

    @property
    def streaming(self) -> bool:
        """Whether it followed the user's own velocity on the last tick."""
        return bool(self._task.stream) and not self._task.hold

    @property
    def cause(self) -> str:
        """The neighbor for which a safeguard acted on the last tick; empty if there is none."""
        cause = self.pilot.causes[0]
        return (
            next((name for name in self.table.names if rank(name) == cause), "")
            if cause >= 0
            else ""
        )

    def step(self, inputs: Inputs) -> Outputs:
        """Decide one tick. The command is always finite."""
        broadcast, self._sensed = self.sense(inputs), False
        self.table.dismiss(inputs.signals.cleared)
        neighbors = self.aircraft.update(inputs)
        traffic = self.table.view(neighbors, inputs.echo, inputs.stamp, inputs.signals.lost)
        self.situation = situation = self._situation(inputs, traffic)
        faults: Faults = {}
        for failsafe in self.failsafes:
            faults |= failsafe.check(situation)
        task = self.mission.step(situation, faults)
        self._task = task = self.avoidance.divert(task, situation, faults)
        self._assign(task)
        self.table.dismiss(task.forget)
        command, reason = self._command(task, task.traffic or traffic)
        self._commands.append(command)
        return Outputs(
            broadcast,
            command,
            reason,
            task.hold,
            task.stage,
            faults | task.faults,
            task.request,
            list(task.answers),
            [*self.table.gone, *task.forget],
            task.payload,
            task.progress,
            task.place,
        )

    def sense(self, inputs: Inputs) -> Motion | None:
        """The start of `step`, which returns the broadcast. Lockstep calls it ahead of the rest."""
        if self._sensed and inputs.stamp == self._stamp:
            return self._broadcast
        if inputs.stamp < self._stamp:
            self.pilot.link_failsafe.restart()
            self.table.shift(inputs.stamp - self._stamp)
            self._commands.clear()
        self._stamp, self._sensed, self._broadcast = inputs.stamp, True, None
        if inputs.map:
            self.set_map(inputs.map)
        if vehicle := inputs.signals.vehicle:
            self._allow_for(vehicle.accuracy, vehicle.height_accuracy)
            jumped, self._jumped = self._jumped, Fault.POSITION_JUMP in vehicle.faults
            if self._jumped and not jumped:
                self.pilot.tracker.reset()
        if not self._task.steers:
            self.pilot.tracker.reset()
        if inputs.odometry:
            self._broadcast = Motion(inputs.stamp, self.config.name, self._locate(inputs.odometry))
        return self._broadcast

    def plan(self) -> None:
        """Work on the routes. Call it once the command has gone out."""
        if not self._broadcast:
            return
        self.pilot.plan()
        if (home := self._task.home) and (known := self.situation):
            self._home_route.plan(known.now, self._own, home, known.field, known.settings)

    def describe(self) -> Description:
        """What to say on /fleet."""
        said: dict[str, Any] = dict(zip(_DESCRIBED, self._described.item(0), strict=True))
        said["phase"] = Phase(said["phase"])
        accuracy = str(self._accuracy[0] or self.pilot.settings.position_error)
        extras = {"accuracy": accuracy, "traffic_side": self.config.airspace.traffic_side}
        extras = {"origin": "", **extras, **self._task.extras}
        return Description(self.config.name, **said, extras=extras, lost=self.table.lost)

    def snapshot(self) -> dict[str, Any] | None:
        """Its state between two ticks, as plain values; None in a formation or a route search."""
        if self._task.formation or self.pilot.router.searching:
            return None
        return {
            "pilot": self.pilot.snapshot(),
            "parts": [_plain(part.state) for part in self._parts],
            "agent": [self.goal, self._accuracy, self._jumped, self._task.steers],
        }

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Go on from a `snapshot`. Give it the map of that time first."""
        self.pilot.restore(snapshot["pilot"])
        for part, state in zip(self._parts, snapshot["parts"], strict=False):
            part.state = _schema(part.state).validate_python(state)
        own = TypeAdapter(tuple[Vector | None, tuple[float, float], bool, bool])
        self.goal, self._accuracy, self._jumped, steers = own.validate_python(snapshot["agent"])
        self._task = Task(self.goal, hold=False, steers=steers)

    def set_map(self, loaded: Map) -> None:
        """Fly by a map, unless it is the one in use."""
        if loaded.checksum != self._map:
            self._map = loaded.checksum
            self.pilot.set_fields(*loaded[1:])

    def _allow_for(self, horizontal: float, vertical: float) -> None:
        step, (before, height) = self.pilot.settings.position_error / 4, self._accuracy
        accuracy = _in_steps(horizontal, before, step), _in_steps(vertical, height, step)
        if accuracy != self._accuracy:
            self._accuracy = accuracy
            self.pilot.set_accuracy(*accuracy)

    def _locate(self, odometry: Motion) -> Pose:
        """Bring the reference up to now, and return it."""
        pose = odometry.pose
        if odometry.stamp < self._stamp:
            # A vehicle with a tracking error is not taken to obey, so it is taken to coast.
            obeyed = () if self.pilot.settings.tracking_error else self._commands
            pose = reckon(odometry, obeyed, float(self.pilot.drones["max_accel"][0]), self._stamp)
        self._states[0] = (*pose, Phase.CRUISE.value)
        return Pose(*self.pilot.sense(self._states, self._stamp / SECOND).item(0)[1:8])

    def _situation(self, inputs: Inputs, traffic: Traffic) -> Situation:
        pilot, own = self.pilot, self._own
        blocking = np.flatnonzero(traffic.reports["rank"] == pilot.blockers[0])
        return Situation(
            inputs,
            pilot.settings,
            own,
            (float(own["x"]), float(own["y"]), float(own["z"])),
            self.goal,
            float(pilot.router.routes["remaining"][0]),
            self._home_route.state.detour,
            self.table.names[blocking[0]] if len(blocking) else "",
            bool(pilot.tracker.state["strayed"][0]),
            pilot.router.field,
            traffic,
            self.table.names,
        )

    def _assign(self, task: Task) -> None:
        pilot = self.pilot
        if task.goal is None:  # it holds, and has nowhere to be stuck on the way to
            pilot.set_goal(0, self._own.item()[1:4])
        elif task.goal != self.goal:
            pilot.set_goal(0, task.goal)
        if task.onward or self._flies_on:
            pilot.router.set_onward(0, task.onward)
        self._flies_on = bool(task.onward)
        self.goal = task.goal
        if task.stage:
            pilot.set_phase(0, task.phase)
            pilot.set_formation(0, task.formation.number if task.formation else 0)
        pilot.guidance = straight if task.velocity else task.formation or self._guidance
        pilot.set_velocity(0, task.velocity, task.waiting)
        pilot.hold(task.hold)
        pilot.set_urgent(0, task.stage in (Stage.MISSION, Stage.RETURN, Stage.SETTLE))

    def _command(self, task: Task, traffic: Traffic) -> tuple[Command, str]:
        if not self._broadcast:
            return Command(self._stamp, 0.0, 0.0, 0.0, 0.0), NO_ODOMETRY
        if task.stream:
            vx, vy, vz, yaw_rate = self.pilot.guard(traffic, np.array([task.stream])).item(0)
        elif task.vertical_speed is None:
            vx, vy, vz, yaw_rate = self.pilot.command(traffic).item(0)
        else:
            vx, vy, vz, yaw_rate = self.pilot.climb(traffic, task.vertical_speed).item(0)
        reason = Reason(self.pilot.reasons[0])
        if not math.isfinite(vx + vy + vz + yaw_rate):
            vx, vy, vz, yaw_rate, reason = 0.0, 0.0, 0.0, 0.0, Reason.BAD_COMMAND
            self.pilot.tracker.reset()
        if task.yaw_rate is not None:
            yaw_rate = min(max(task.yaw_rate, -self._max_yaw_rate), self._max_yaw_rate)
        if not task.steers:
            vx, vy, vz, yaw_rate = 0.0, 0.0, task.vertical_speed or 0.0, 0.0
        return Command(self._stamp, vx, vy, vz, yaw_rate), reason.name.lower()


def _in_steps(accuracy: float, allowed: float, step: float) -> float:
    """The error to allow for. It changes in steps, so that a wavering one is not news each tick."""
    if allowed - 2 * step < accuracy <= allowed:
        return allowed
    return round(math.ceil(accuracy / step) * step, 4)


_SCHEMAS: dict[type, TypeAdapter] = {}


def _schema(state: Any) -> TypeAdapter:
    kind = type(state)
    return _SCHEMAS.get(kind) or _SCHEMAS.setdefault(kind, TypeAdapter(kind))


def _plain(state: Any) -> Any:
    return _schema(state).dump_python(state)

"""Gives one agent, tick by tick, the inputs that its recorded decisions name."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from swarm.messages.cdr import SECOND
from swarm.messages.faults import Faults
from swarm.messages.flight import UNDESCRIBED, Decision
from swarm.messages.motion import Command, Motion
from swarm.messages.neighbors import Neighbor
from swarm.messages.protocol import Stage
from swarm.onboard.adapter import SIGNALS
from swarm.onboard.agent import NO_ODOMETRY, Agent
from swarm.onboard.map_worker import load_boxes, load_map
from swarm.onboard.mission import Situation, Task
from swarm.onboard.pilot_config import PilotConfig
from swarm.onboard.signals import Inputs, Map, Outputs, Signals
from swarm.pilot.context import Guidance
from swarm.world.kinematics import limited
from swarm.world.records import TICK, Phase

TOLERANCE = 1e-3  # m/s; less than this is rounding, as between two makes of processor


@dataclass
class RecordedMission:
    """The `Mission` of an aircraft's bag of release 0.1.0, which holds only each tick's task."""

    state: Task

    def step(self, situation: Situation, faults: Faults) -> Task:
        """See `Mission`."""
        return self.state


class ReplayedAgent:
    """`find` looks up a recorded message. `first` is the first decision that will be replayed."""

    def __init__(
        self, config: PilotConfig, guidance: Guidance, find: Callable[..., Any], first: Decision
    ) -> None:
        if first.helm:
            mission = RecordedMission(Task(None, hold=True))
            self.agent = Agent(config, guidance, mission)
        else:
            self.agent = Agent.of(config, guidance)
        self._find, self._stamp = find, first.stamp
        self._map: Map | None = None
        self._neighbors: dict[str, Neighbor] = {}
        self._intact = False  # whether it has had every input since a snapshot
        self._diverged = False  # whether a command has differed since then

    def step(self, decision: Decision) -> tuple[Command | None, Outputs]:
        """The command that was flown, unless the two cannot be compared, and the replayed tick."""
        before = self._map
        inputs, whole = self._inputs(decision)
        self._intact &= abs(decision.stamp - self._stamp) < 1.9 * TICK * SECOND
        if decision.state and (self._diverged or not self._intact):
            if loaded := before or inputs.map:
                self.agent.set_map(loaded)
            self.agent.restore(decision.state)
            self._intact, self._diverged = True, False
        self._stamp, self._intact = decision.stamp, self._intact and whole
        flown = self._find("cmd_vel", decision.stamp)
        if decision.helm:
            inputs = _on_layer(inputs, self.agent.config.airspace.altitude)
            flown = self._take_task(decision, decision.helm, inputs, flown)
        outputs = self.agent.step(inputs)
        self.agent.plan()
        if decision.helm:
            command = outputs.command._replace(vz=float(decision.helm["climb"]))
            outputs = outputs._replace(command=command)
        if not (flown and whole and (self._intact or decision.signals is None)):
            return None, outputs
        self._diverged |= math.dist(flown[1:4], outputs.command[1:4]) > TOLERANCE
        return flown, outputs

    def _inputs(self, decision: Decision) -> tuple[Inputs, bool]:
        """The inputs of a tick, and whether the bag holds them all."""
        find, blind = self._find, decision.reason == NO_ODOMETRY
        odometry = None if blind else find("odom", decision.odometry)
        if decision.map != (self._map.checksum if self._map else 0):
            for topic, load in (("map", load_map), ("map_3d", load_boxes)):
                if raw := find(topic, decision.map):
                    self._map = load(raw, self.agent.pilot.static_map)
        whole = (blind or bool(odometry)) and decision.map == (
            self._map.checksum if self._map else 0
        )
        neighbors = {}
        for name, (stamp, revision) in decision.heard.items():
            motion, said = self._neighbors.get(name, (None, None))
            motion = find("traffic", stamp, name) or motion
            said = None if revision == UNDESCRIBED else find("fleet", revision, name) or said
            whole &= bool(motion and motion.stamp == stamp)
            whole &= revision == (said.revision if said else UNDESCRIBED)
            if motion:
                neighbors[name] = Neighbor(motion, said)
        self._neighbors = neighbors
        if decision.signals is None:
            signals = Signals(goal=decision.goal and decision.goal[:2], hold=decision.held)
        else:
            signals = SIGNALS.validate_python(decision.signals)
        checksum = signals.mission.checksum if signals.mission else 0
        plan = find("mission", checksum)
        inputs = Inputs(
            decision.stamp, odometry, neighbors, decision.echo, self._map, signals, plan
        )
        return inputs, whole and bool(plan or not checksum)

    def _take_task(
        self, decision: Decision, helm: dict[str, Any], inputs: Inputs, flown: Command | None
    ) -> Command | None:
        """Set up an aircraft's tick of release 0.1.0. Returns what its bridge took of `flown`."""
        phase = Phase(helm["phase"]) if helm["phase"] >= Phase.UNYIELDING else None
        self.agent.mission.state = Task(
            decision.goal, decision.held, steers=bool(helm["steers"]), phase=phase, stage=Stage.HOLD
        )
        self.agent.sense(inputs)
        self.agent.pilot.restore({"own": helm | {"margin": decision.margin}, "tracking": helm})
        # Until the map node has spoken it flew by the fleet file, which these bags do not hold.
        if not flown or helm["formation"] or not decision.map:
            return None
        top = float(self.agent.pilot.drones["max_speed"][0])
        vx, vy, _ = limited(flown.vx, flown.vy, 0.0, top)
        return flown._replace(vx=vx, vy=vy)


def _on_layer(inputs: Inputs, layer: float) -> Inputs:
    """An aircraft of release 0.1.0 flew in the plane, and took every drone to be on the layer."""

    def level(motion: Motion) -> Motion:
        return motion._replace(pose=motion.pose._replace(z=layer, vz=0.0))

    neighbors = {name: Neighbor(level(m), said) for name, (m, said) in inputs.neighbors.items()}
    return inputs._replace(odometry=inputs.odometry and level(inputs.odometry), neighbors=neighbors)

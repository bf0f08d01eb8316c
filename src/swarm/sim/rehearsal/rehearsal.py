"""Flies a fleet file against emulated autopilots, in one process and as fast as it can.

The pilots, the bridges and their MAVLink and ROS bytes are the real ones. The radio is not.
"""

import heapq
import itertools
import random
from collections.abc import Callable, Sequence

import numpy as np

from swarm.messages import protocol
from swarm.messages.cdr import nanoseconds
from swarm.messages.faults import Fault
from swarm.messages.fleet import Description, encode_description
from swarm.messages.motion import Pose, encode_command
from swarm.messages.protocol import OrderType, Stage
from swarm.messages.vehicle import encode_pose
from swarm.onboard import orders
from swarm.onboard.captain import Captain
from swarm.onboard.mission import Place
from swarm.pilot.context import Guidance
from swarm.rules.monitor import Monitor
from swarm.vehicles.backends import connect
from swarm.vehicles.bridge import Bridge
from swarm.vehicles.emulator.autopilot import Emulator
from swarm.vehicles.mavlink.port import MemoryPort
from swarm.world.fleet import Fleet
from swarm.world.records import STATE, TICK, Array, Phase

STEPS = 4  # of the autopilots and bridges in a tick


class Rig:
    """One drone. Set `captain` or `bridge` to None to crash it."""

    def __init__(self, flight: "Rehearsal", name: str, steering: Guidance) -> None:
        self.name, self.cable, self._flight = name, MemoryPort(), flight
        fleet = flight.fleet
        self.emulator = Emulator(fleet, name, self.cable.far, flight.time)
        self.bridge: Bridge | None = self.new_bridge()
        self.captain: Captain | None = Captain(fleet, name, steering, lambda: flight.time)
        self.tracked = not fleet.origin
        """Whether motion capture sees it."""
        self.on_air = True
        self.deaf_to: set[str] = set()
        self.clock = 0.0
        """s that its ROS clock has jumped by."""
        self.said: Description | None = None

    def new_bridge(self) -> Bridge:
        """A bridge that has just started."""
        flight = self._flight
        return Bridge(
            flight.fleet,
            self.name,
            connect(flight.fleet, self.name, self.cable),
            lambda topic, raw: flight._from_bridge(self, topic, raw),
            lambda: flight.time,
            lambda: flight._stamp(self),
        )


class Rehearsal:
    """`delay` (s) and `loss` are the radio's. `monitor` judges the true positions."""

    def __init__(
        self, fleet: Fleet, steering: Guidance, delay: float = 0.0, loss: float = 0.0, seed: int = 0
    ) -> None:
        self.fleet, self.delay, self.loss = fleet, delay, loss
        self.time = 0.0
        self.rigs = {name: Rig(self, name, steering) for name in fleet.names}
        self.monitor = Monitor(fleet.airspace(), fleet.roster())
        self.watchers: list[Callable[[float, Array], None]] = []
        self.faults: dict[tuple[str, Fault], tuple[float, str]] = {}
        """When each drone first had each fault, and its particulars."""
        self._random, self._steps = random.Random(seed), 0
        self._serial = itertools.count()
        self._in_flight: list[tuple[float, int, Rig, bool, bytes]] = []

    def order(
        self,
        verb: OrderType,
        drones: Sequence[str] = (),
        goal: Place | None = None,
        absent: str | None = None,
    ) -> dict[str, str]:
        """Give an order, by default to all. Returns the refusals."""
        drones = drones or self.fleet.names
        if verb is OrderType.FORMATION and goal:
            poses = {name: Pose(*rig.emulator.airframe.pose()) for name, rig in self.rigs.items()}
            order = orders.formation(self.fleet, drones, goal, poses)
        else:
            order = orders.compose(verb, drones, goal=goal, absent=absent)
        refusals = {}
        for name in order.drones:
            if captain := self.rigs[name].captain:
                captain.take_order(protocol.decode(protocol.encode(0, order), protocol.Order))
                refusals[name] = captain.extras["refusal"]
        return {name: refusal for name, refusal in refusals.items() if refusal}

    def stages(self) -> dict[str, Stage]:
        """Each drone's stage."""
        return {
            name: rig.captain.mission.stage if rig.captain else Stage.ADRIFT
            for name, rig in self.rigs.items()
        }

    def run(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Fly for so long, or until something holds. Returns whether it did."""
        for _ in range(round(seconds / TICK)):
            for _ in range(STEPS):
                self._step()
            states = self.states()
            self.monitor.step(self.time, states)
            for watch in self.watchers:
                watch(self.time, states)
            if until():
                return True
        return False

    def reach(self, stage: Stage, seconds: float, drones: Sequence[str] = ()) -> bool:
        """Fly until these drones, or all, are in a stage. Returns whether that came in time."""
        names = drones or self.fleet.names
        return self.run(seconds, lambda: all(self.stages()[name] is stage for name in names))

    def states(self) -> Array:
        """The true STATE records."""
        states = np.zeros(len(self.rigs), STATE)
        for index, rig in enumerate(self.rigs.values()):
            frame = rig.emulator.airframe
            states[index] = (*frame.pose(), Phase.LANDED if frame.landed else Phase.CRUISE)
        return states

    def _step(self) -> None:
        self._steps += 1
        self.time = self._steps * TICK / STEPS
        while self._in_flight and self._in_flight[0][0] <= self.time:
            _, _, rig, described, raw = heapq.heappop(self._in_flight)
            if rig.captain and rig.on_air:
                listener = rig.captain.listener
                (listener.hear_fleet if described else listener.hear_traffic)(raw, self._stamp(rig))
        for index, rig in enumerate(self.rigs.values()):
            ticking = (self._steps + index) % STEPS == 0  # no two clocks tick together
            rig.emulator.step(self.time)
            if rig.bridge:
                self._run_bridge(rig, rig.bridge, ticking)
            if rig.captain and ticking:
                self._run_captain(rig, rig.captain)

    def _run_bridge(self, rig: Rig, bridge: Bridge, ticking: bool) -> None:
        if rig.tracked and (topic := self.fleet.aircraft(rig.name).pose):
            pose = rig.emulator.airframe.mocap_pose(self._random)
            bridge.subscriptions[topic](encode_pose(self._stamp(rig), *pose))
        bridge.poll()
        if ticking and bridge.tick() and Fault.STALE_PILOT in bridge.faults:
            self.faults.setdefault((rig.name, Fault.STALE_PILOT), (self.time, ""))

    def _from_bridge(self, rig: Rig, topic: str, raw: bytes) -> None:
        if topic in ("/fleet", self.fleet.broadcast_topic(rig.name)):
            self._broadcast(rig, topic == "/fleet", raw)
        elif rig.captain and topic.endswith("/odom"):
            rig.captain.take_odometry(raw, self._stamp(rig))
        elif rig.captain:
            rig.captain.take_craft(protocol.decode(raw, protocol.VehicleStatus))

    def _run_captain(self, rig: Rig, captain: Captain) -> None:
        if broadcast := captain.sense(self._stamp(rig)):
            self._broadcast(rig, False, broadcast)
        command = captain.command()
        if rig.bridge:
            request = protocol.encode(
                command.stamp, protocol.VehicleRequest(request=captain.request)
            )
            rig.bridge.subscriptions[f"/{rig.name}/request"](request)
            rig.bridge.subscriptions[f"/{rig.name}/cmd_vel"](encode_command(command))
        captain.conclude()
        if captain.describe() is not rig.said or self._steps % (10 * STEPS) < STEPS:
            rig.said = captain.describe()
            self._broadcast(rig, True, encode_description(0, rig.said))
        for fault, detail in captain.situation.faults.items():
            self.faults.setdefault((rig.name, fault), (self.time, detail))

    def _stamp(self, rig: Rig) -> int:
        return nanoseconds(1000 + rig.clock + self.time)

    def _broadcast(self, sender: Rig, described: bool, raw: bytes) -> None:
        for rig in self.rigs.values() if sender.on_air else ():
            lost = sender.name in rig.deaf_to or self._random.random() < self.loss
            if rig is sender or not lost:
                arrival = self.time + self.delay
                heapq.heappush(self._in_flight, (arrival, next(self._serial), rig, described, raw))

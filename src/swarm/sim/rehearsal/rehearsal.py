"""Flies a fleet file against emulated autopilots, in one process and as fast as it can.

The agents, bridges and relays, and their MAVLink, ROS and radio bytes, are the real ones.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from swarm.common.errors import InputError
from swarm.mapping.zones import picture_of, zone_map
from swarm.messages.faults import CLEARED, Fault
from swarm.messages.protocol import OrderType, Place, Stage
from swarm.onboard import orders
from swarm.onboard.preflight import require_room
from swarm.pilot.context import Guidance
from swarm.radio.channels import GROUND
from swarm.rules.events import Violation
from swarm.rules.monitor import Monitor
from swarm.sim.rehearsal.ground import GroundStation
from swarm.sim.rehearsal.radio import Medium
from swarm.sim.rehearsal.rig import Rig, Site
from swarm.vehicles.bridge import POLL
from swarm.vehicles.emulator.terrain import Terrain
from swarm.world.equipment import RadioSettings
from swarm.world.fleet import Fleet, load_fleet
from swarm.world.records import STATE, TICK, Array, Phase
from swarm.world.schema import Point

START_UP = 1.5  # s in which the parts find one another; their faults until then are not noted
CRASH = 1.5  # m/s over the ground; a drone that meets it faster has not landed, but crashed
STEPS = round(TICK / POLL)  # of the autopilots and bridges in a tick

_RADIO = RadioSettings(addresses=("127.0.0.1",), key_file=Path())  # no socket is opened


def load_rehearsable(file: str) -> Fleet:
    """Read a fleet file whose drones all have pads."""
    fleet = load_fleet(file)
    if padless := [drone.name for drone in fleet.drones if not drone.pad]:
        raise InputError(f"{file}: drone '{padless[0]}' needs a pad: [x, y] for a rehearsal")
    require_room(fleet, file)
    return fleet


class Rehearsal:
    """`delay` (s) and `loss` are the radio's, and `slope` is that of the `Terrain`.

    `monitor` judges the true positions.
    """

    def __init__(
        self,
        fleet: Fleet,
        guidance: Guidance,
        delay: float = 0.0,
        loss: float = 0.0,
        seed: int = 0,
        slope: Point | None = None,
    ) -> None:
        self.fleet = fleet = fleet.model_copy(update={"radio": _RADIO})
        self.time = 0.0
        self.medium = Medium([*fleet.names, GROUND], delay, loss, seed)
        smallest = min(fleet.limits(name).radius for name in fleet.names)
        zones = zone_map(fleet.airspace(), smallest, max(map(fleet.reach, fleet.names)))
        site = Site(
            fleet,
            guidance,
            self.medium,
            lambda: self.time,
            picture_of(fleet.airspace(), zones),
            Terrain.of(fleet, slope),
        )
        self.rigs = {name: Rig(site, name, 1000 * seed + k) for k, name in enumerate(fleet.names)}
        self.ground = GroundStation(site)
        self.monitor = Monitor(fleet.airspace(), fleet.roster())
        self.watchers: list[Callable[[float, Array], None]] = []
        self.faults: dict[tuple[str, Fault], tuple[float, str]] = {}
        """When each drone first had each fault, and its particulars."""
        self.onsets: list[tuple[float, str, Fault, str]] = []
        """Each time that a fault began, or came back once it had cleared."""
        self.accidents: list[Violation] = []
        """What the monitor cannot see: a fall, a crash into the ground or a landing on a drone."""
        self._last_shown: dict[tuple[str, Fault], float] = {}
        self._steps, self._down = 0, set(fleet.names)

    @classmethod
    def typical(
        cls,
        fleet: Fleet,
        guidance: Guidance,
        seed: int,
        loss: float | None = None,
        slope: Point | None = None,
    ) -> "Rehearsal":
        """With half of the radio's greatest delay, a field's losses, and no range sensors."""
        blind = tuple(drone.model_copy(update={"sensor": None}) for drone in fleet.drones)
        loss = (0.1 if fleet.origin else 0.0) if loss is None else loss
        fleet = fleet.model_copy(update={"drones": blind})
        return cls(fleet, guidance, fleet.safety.delay / 2, loss, seed, slope)

    def order(
        self,
        verb: OrderType,
        drones: Sequence[str] = (),
        goal: Place | None = None,
        absent: str | None = None,
    ) -> dict[str, str]:
        """Give an order, by default to all, and fly until it is answered. Returns the refusals."""
        drones = drones or self.fleet.names
        if verb is OrderType.FORMATION and goal:
            order = orders.formation(self.fleet, drones, goal, self.ground.poses())
        else:
            order = orders.compose(verb, drones, goal=goal, absent=absent)
        self.ground.give(order)
        self.run(orders.PATIENCE, lambda: not self.ground.pending)
        return {name: refusal for name, refusal in self.ground.answers(order).items() if refusal}

    def stages(self) -> dict[str, Stage]:
        """Each drone's stage."""
        return {name: rig.stage for name, rig in self.rigs.items()}

    def run(self, seconds: float, until: Callable[[], bool] = lambda: False) -> bool:
        """Fly for so long, or until something holds. Returns whether it did."""
        for _ in range(round(seconds / TICK)):
            for _ in range(STEPS):
                self._step()
            self.ground.tick()
            states = self.states()
            self.monitor.step(self.time, states)
            self._check_touchdowns()
            for watch in self.watchers:
                watch(self.time, states)
            if until():
                return True
        return False

    def reach(self, stage: Stage, seconds: float, drones: Sequence[str] = ()) -> bool:
        """Fly until these drones, or all, are in a stage. Returns whether that came in time."""
        rigs = [self.rigs[name] for name in drones or self.fleet.names]
        return self.run(seconds, lambda: all(rig.stage is stage for rig in rigs))

    def landed(self) -> list[str]:
        """The drones that are on the ground, in the fleet's order."""
        return [name for name, rig in self.rigs.items() if rig.emulator.airframe.landed]

    def states(self) -> Array:
        """The true STATE records."""
        frames = (rig.emulator.airframe for rig in self.rigs.values())
        rows = [(*each.pose(), Phase.LANDED if each.landed else Phase.CRUISE) for each in frames]
        return np.array(rows, STATE)

    def _step(self) -> None:
        self._steps += 1
        self.time = self._steps * TICK / STEPS
        self.medium.deliver(self.time, self._receive)
        for index, rig in enumerate(self.rigs.values()):
            rig.poll()
            if (self._steps + index) % STEPS == 0:  # the drones' clocks do not tick together
                rig.tick()
                if self.time > START_UP:
                    self._note_faults(rig)

    def _note_faults(self, rig: Rig) -> None:
        for fault, detail in rig.faults.items():
            self.faults.setdefault((rig.name, fault), (self.time, detail))
            if self.time - self._last_shown.get((rig.name, fault), -math.inf) > CLEARED:
                self.onsets.append((self.time, rig.name, fault, detail))
            self._last_shown[rig.name, fault] = self.time

    def _check_touchdowns(self) -> None:
        before, self._down = self._down, set(self.landed())
        for name in sorted(self._down - before):
            emulator = self.rigs[name].emulator
            if emulator.fell:
                message = f"{name} fell, with an empty battery"
                self.accidents.append(Violation("fall", [name], self.time, message))
            elif (speed := emulator.airframe.impact) > CRASH:
                message = f"{name} hit the ground at {speed:.1f} m/s"
                self.accidents.append(Violation("collision", [name], self.time, message))
            for other in sorted(self._down - {name}):
                places = emulator.airframe.pose(), self.rigs[other].emulator.airframe.pose()
                size = self.fleet.limits(name).radius + self.fleet.limits(other).radius
                if math.dist(places[0][:2], places[1][:2]) < size:
                    message = f"{name} landed on {other}"
                    self.accidents.append(Violation("collision", [name, other], self.time, message))

    def _receive(self, station: str, datagram: bytes) -> None:
        (self.ground if station == GROUND else self.rigs[station]).receive(datagram)

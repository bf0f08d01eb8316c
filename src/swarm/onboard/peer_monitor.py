"""What an aircraft knows of its fleet: who is heard, who agrees with it, and whose column is where.

Altitudes disagree by metres between drones, and one drone below another falls in its downwash. So
no separation rests on height: every airborne drone is taken to fill its whole column.
"""

import math
from typing import NamedTuple

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.faults import Fault, Faults, TimedFaults
from swarm.messages.fleet import Description
from swarm.messages.motion import Motion
from swarm.onboard.helm import LayerListener
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.pilot import Pilot
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.world.fleet import Fleet
from swarm.world.kinematics import passing_distance
from swarm.world.records import NOTICE, TICK, Phase

NAMESAKE = 3 * SECOND  # how long a second drone with one name is remembered


class Pad(NamedTuple):
    """Where a landed drone stands, and the room that it needs."""

    x: float
    y: float
    size: float


class Lookout(LayerListener):
    """A listener that also keeps track of the fleet."""

    def __init__(self, brief: PilotConfig, pilot: Pilot, fleet: Fleet, boot_id: str) -> None:
        super().__init__(brief, pilot)
        self.pads: dict[str, Pad] = {}
        """The drones last seen on the ground, even if they have since been switched off."""
        self.unheard: list[str] = []
        """The listed drones that were not heard at the last call of `faults`."""
        self._fleet, self._settings, self._boot_id = fleet, pilot.settings, boot_id
        self._peers = [name for name in fleet.names if name != brief.name]
        self._conventions = fleet.conventions()
        self._excused: set[str] = set()
        self._boots: dict[str, list[str]] = {}
        self._namesakes = TimedFaults()
        self._zone = np.empty(1, ENVELOPE)[0]

    def hear(self, motion: Motion, now: int) -> None:
        """See `Listener`."""
        super().hear(motion, now)
        name, (x, y, *_) = motion.name, motion.pose
        if name in self._listed and (said := self.descriptions.get(name)):
            self._excused.discard(name)
            if said.phase == Phase.LANDED:
                self.pads[name] = Pad(x, y, (said.radius or 0.0) + (said.margin or 0.0))
            else:
                self.pads.pop(name, None)

    def describe(self, description: Description, now: int) -> None:
        """See `Listener`. A pilot that restarts has a new boot id; two that alternate are twins."""
        name, boot = description.name, description.boot_id
        if boot and name in self._listed:
            boots = self._boots.setdefault(name, [])
            mine = name == self._name
            if (mine and boot != self._boot_id) or (not mine and boot in boots[:-1]):
                self._namesakes.note(Fault.DUPLICATE_NAME, f"two drones are {name}", now + NAMESAKE)
            if boots[-1:] != [boot]:
                boots[:] = [*boots[-1:], boot]
        super().describe(description, now)

    def excuse(self, name: str, now: int) -> str:
        """Forget a drone until it is heard again. Returns why not, if it cannot be forgotten."""
        if name != self._name and self._heard(name, now):
            return f"{name} is still heard"
        self.forget(name)
        self.pads.pop(name, None)
        self._excused.add(name)
        return ""

    def faults(self, now: int, flying: bool) -> Faults:
        """What is wrong with the fleet. In flight, the drones that stand on the ground are not."""
        faults = self._namesakes.at(now)
        self.unheard = [name for name in self._peers if not self._heard(name, now)]
        lost = []
        for name in self._peers:
            said = self.descriptions.get(name)
            if name in self._excused or (flying and name in self.pads):
                continue
            if not said or name in self.unheard:
                lost.append(name)
            elif not self._conventions.items() <= said.extras.items():
                key = next(k for k, ours in self._conventions.items() if said.extras.get(k) != ours)
                faults[Fault.MISMATCH] = f"{name} has another {key}: {said.extras.get(key)}"
        if lost:
            faults[Fault.LOST_PEER] = f"not heard: {', '.join(lost)}"
        if self.unheard and (witness := self._witness(lost)):
            faults[Fault.LOST_LINK] = witness
        return faults

    def unacknowledged(self) -> bool:
        """Whether more of its own broadcasts have not come back than can be on their way."""
        count = round((self._fleet.safety.delay + NOTICE) / TICK)
        return len(self.sent) >= count and self.sent[-count] / SECOND > self.table.echo

    def crowding(self, x: float, y: float, now: int) -> str:
        """The name of a drone that is in the column over (x, y), or could not stop short of it."""
        size = float(self._own["radius"] + self._own["margin"])
        for name, pad in self.pads.items():
            if math.hypot(pad.x - x, pad.y - y) < size + pad.size:
                return name
        traffic, zone = self.table.view(self._own, now / SECOND), self._zone
        for name, row in zip(self.table.stamps(), traffic.heard, strict=True):
            other = traffic.reports[row]
            widen(other, now / SECOND, self._settings, zone)
            gap = passing_distance(
                *(other["x"] - x, other["y"] - y, other["z"] - self._fleet.altitude),
                *(other[axis] * zone["late"] for axis in ("vx", "vy", "vz")),
            )
            room = size + other["radius"] + other["margin"] + zone["width"] * zone["silent"]
            if gap < 0.95 * room:  # the filter lets a neighbor rest right at the edge
                return name
        return ""

    def _witness(self, lost: list[str]) -> str:
        """Say who still hears a lost drone. That one may be flying on, so this one must not."""
        for name in self._peers:
            said = self.descriptions.get(name)
            if said and name not in self.unheard and "unheard" in said.extras:
                for other in set(lost) - {name, *said.extras["unheard"].split()}:
                    return f"{name} hears {other}, and this drone does not"
        return ""

    def _heard(self, name: str, now: int) -> bool:
        motion = self.motions.get(name)
        patience = (self._fleet.safety.silence - NOTICE) * SECOND
        return motion is not None and now - motion.stamp <= patience

"""What an aircraft knows of its fleet: who is heard, who agrees with it, and whose column is where.

Altitudes disagree by metres between drones, and one drone below another falls in its downwash. So
no separation rests on height: every airborne drone is taken to fill its whole column.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.faults import Fault, Faults
from swarm.messages.protocol import Place
from swarm.onboard.mission import Situation
from swarm.onboard.signals import Inputs
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.world.fleet import Fleet
from swarm.world.kinematics import passing_distance
from swarm.world.records import NOTICE, Phase


@dataclass
class PeerState:
    """What outlasts a drone's last broadcast."""

    pads: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    """The x and y of each drone last seen on the ground, and the room that it needs."""
    excused: list[str] = field(default_factory=list)


class PeerMonitor:
    """The `Failsafe` that watches the other drones of the fleet."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        self.state = PeerState()
        self.unheard: list[str] = []
        """The listed drones that were not heard on the last tick."""
        self._fleet, self._name, self._conventions = fleet, name, fleet.conventions()
        self._peers = [each for each in fleet.names if each != name]
        self._envelope = np.empty(1, ENVELOPE)[0]

    def check(self, situation: Situation) -> Faults:
        """See `Failsafe`. In flight, a drone that stands on the ground is not missed."""
        state, inputs, faults, lost = self.state, situation.inputs, {}, []
        flying = bool(inputs.signals.vehicle is None or inputs.signals.vehicle.airborne)
        self.unheard = [name for name in self._peers if not self._is_heard(name, inputs)]
        for name in self._peers:
            motion, said = inputs.neighbors.get(name, (None, None))
            if motion and said and name not in self.unheard:
                state.excused = [each for each in state.excused if each != name]
                state.pads.pop(name, None)
                if said.phase == Phase.LANDED:
                    size = (said.radius or 0.0) + (said.margin or 0.0)
                    state.pads[name] = (motion.pose.x, motion.pose.y, size)
            if name in state.excused or (flying and name in state.pads):
                continue
            if not said or name in self.unheard:
                lost.append(name)
            elif not self._conventions.items() <= said.extras.items():
                key = next(k for k, ours in self._conventions.items() if said.extras.get(k) != ours)
                faults[Fault.MISMATCH] = f"{name} has another {key}: {said.extras.get(key)}"
        if lost:
            faults[Fault.LOST_PEER] = f"not heard: {', '.join(lost)}"
            if witness := self._witness(lost, inputs):
                faults[Fault.LOST_LINK] = witness
        return faults

    def excuse(self, name: str, situation: Situation) -> str:
        """Stop missing a drone until it is heard again. Returns why not, if it cannot."""
        if self._is_heard(name, situation.inputs):
            return f"{name} is still heard"
        self.state.pads.pop(name, None)
        self.state.excused = sorted({*self.state.excused, name})
        return ""

    def occupant(self, place: Place, situation: Situation) -> str:
        """The name of a drone that is in the column over a place, or could not stop short of it."""
        (x, y), zone, now = place, self._envelope, situation.inputs.stamp / SECOND
        size = float(situation.own["radius"] + situation.own["margin"])
        for name, (*pad, room) in self.state.pads.items():
            if math.dist(pad, place) < size + room:
                return name
        for name, other in zip(situation.names, situation.traffic.reports, strict=True):
            widen(other, now, situation.settings, zone)
            gap = passing_distance(
                *(other["x"] - x, other["y"] - y, other["z"] - self._fleet.altitude),
                *(other[axis] * zone["late"] for axis in ("vx", "vy", "vz")),
            )
            room = size + other["radius"] + other["margin"] + zone["width"] * zone["silent"]
            if gap < 0.95 * room:  # the filter lets a neighbor rest right at the edge
                return name
        return ""

    def _witness(self, lost: list[str], inputs: Inputs) -> str:
        """Say who still hears a lost drone. That one may be flying on, so this one must not."""
        for name in self._peers:
            said = None if name in self.unheard else inputs.neighbors[name].description
            if said and "unheard" in said.extras:
                for other in sorted(set(lost) - {name, *said.extras["unheard"].split()}):
                    return f"{name} hears {other}, and this drone does not"
        return ""

    def _is_heard(self, name: str, inputs: Inputs) -> bool:
        patience = (self._fleet.safety.silence - NOTICE) * SECOND
        neighbor = inputs.neighbors.get(name)
        return neighbor is not None and inputs.stamp - neighbor.motion.stamp <= patience

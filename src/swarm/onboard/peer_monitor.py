"""What an aircraft knows of the others: who is heard, who agrees with it, and who has landed."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from swarm.messages.cdr import SECOND
from swarm.messages.faults import Fault, Faults
from swarm.messages.fleet import Description
from swarm.messages.motion import Motion
from swarm.onboard.membership import Membership
from swarm.onboard.mission import Situation
from swarm.onboard.signals import Inputs
from swarm.onboard.surroundings import Pad
from swarm.world.fleet import Fleet
from swarm.world.records import NOTICE, Phase

TRACK_TIMEOUT = 10.0  # s, after which the ended track of an aircraft outside the fleet is dropped
SWITCHED_OFF = 2.0  # s beyond `silence`, by which a witness of a silent drone would have spoken

_GROUNDED = TypeAdapter(dict[str, Pad | None])


@dataclass
class PeerState:
    """What outlasts a drone's last broadcast."""

    pads: dict[str, Pad] = field(default_factory=dict)
    """The drones last seen on the ground, even if they have since been switched off."""
    excused: set[str] = field(default_factory=set)
    met: set[str] = field(default_factory=set)
    joined: set[str] = field(default_factory=set)
    """The drones of the fleet that its file does not list."""
    last_known: dict[str, float] = field(default_factory=dict)
    """The steady time at which each of `pads` was last known to be there."""
    doubted: set[str] = field(default_factory=set)
    """Those of `pads` that could have taken off unheard."""


class PeerMonitor:
    """The `Failsafe` that watches the other aircraft."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        self.state = PeerState()
        self.expired: list[str] = []
        """The aircraft outside the fleet whose tracks had ended, on the last tick."""
        self._fleet, self._name, self._conventions = fleet, name, fleet.conventions()
        self._membership = Membership(fleet, name)
        self._peers = self._membership.listed
        self._unheard: list[str] = []

    def check(self, situation: Situation) -> Faults:
        """See `Failsafe`. A drone that was switched off on the ground is not missed."""
        unaware = self._admit(situation.inputs)
        state, inputs, faults, lost = self.state, situation.inputs, Faults(), []
        self.expired = [
            name
            for name in sorted(inputs.neighbors.keys() - self._peers)
            if inputs.stamp - inputs.neighbors[name].motion.stamp > TRACK_TIMEOUT * SECOND
        ]
        flying = bool(inputs.signals.vehicle is None or inputs.signals.vehicle.airborne)
        self._unheard = [name for name in self._peers if not self._is_heard(name, inputs)]
        self._doubt(situation)
        for name in self._peers:
            motion, said = inputs.neighbors.get(name, (None, None))
            if motion and said and name not in self._unheard:
                self._note(motion, said, situation)
            if name in state.excused or (
                name in state.pads and (flying or self._is_off(name, situation))
            ):
                continue
            if not said or name in self._unheard:
                lost.append(name)
            elif not self._conventions.items() <= said.extras.items():
                key = next(k for k, ours in self._conventions.items() if said.extras.get(k) != ours)
                faults[Fault.MISMATCH] = f"{name} has another {key}: {said.extras.get(key)}"
        if lost:
            faults[Fault.LOST_PEER] = f"not heard: {', '.join(lost)}"
            if flying and (unknown := [name for name in lost if name not in situation.names]):
                faults[Fault.LOST_LINK] = f"it knows nothing of where {unknown[0]} is"
            elif witness := self._witness(lost, inputs):
                faults[Fault.LOST_LINK] = witness
        elif unaware and not flying:
            faults[Fault.LOST_PEER] = f"it has yet to be heard by {', '.join(unaware)}"
        return faults

    def presumed_pads(self) -> dict[str, Pad]:
        """The listed pads of the drones never heard, which may stand there switched off."""
        fleet, state = self._fleet, self.state
        unknown = (
            name
            for name in self._unheard
            if name not in state.met | state.joined | state.pads.keys()
        )
        return {
            name: Pad(pad[0], pad[1], fleet.limits(name).radius, fleet.safety.position_error)
            for name in unknown
            if (pad := fleet.aircraft(name).pad)
        }

    def extras(self) -> dict[str, str]:
        """For /fleet: whom it does not hear, and which of those it knows not to be flying."""
        pads, excused = self.state.pads, self.state.excused
        grounded = {
            name: pads.get(name) for name in self._unheard if name in pads or name in excused
        }
        return {
            "unheard": " ".join(self._unheard),
            "grounded": json.dumps(grounded) if grounded else "",
            **({"doubted": " ".join(sorted(self.state.doubted))} if self.state.doubted else {}),
            **self._membership.extras(self.state.met | self.state.joined),
        }

    def excuse(self, name: str, situation: Situation) -> str:
        """Stop allowing for an aircraft until it is heard again. Returns why not, if it cannot."""
        if name not in self._peers and name not in situation.inputs.neighbors:
            return f"no aircraft is named {name}; the fleet has {', '.join(self._fleet.names)}"
        if self._is_heard(name, situation.inputs):
            return f"{name} is still heard"
        self.state.pads.pop(name, None)
        self.state.doubted.discard(name)
        self.state.excused |= {name} & set(self._peers)
        return ""

    def _admit(self, inputs: Inputs) -> list[str]:
        """Take in the drones that have joined. Returns those that have yet to take this one in."""
        names = (name for name in inputs.neighbors if self._is_heard(name, inputs))
        heard = [said for name in names if (said := inputs.neighbors[name].description)]
        flying = inputs.signals.vehicle is None or inputs.signals.vehicle.airborne
        self._membership.admit(self.state.joined, heard, flying)
        self._peers = [*self._membership.listed, *sorted(self.state.joined)]
        return self._membership.unaware(heard)

    def _doubt(self, situation: Situation) -> None:
        """A silent drone may have left its pad if another hears it, or if this one was deaf."""
        state, inputs = self.state, situation.inputs
        deaf = inputs.stamp / SECOND - inputs.echo > self._fleet.safety.silence
        for name in state.pads.keys() & self._unheard:
            if deaf or name in inputs.signals.witnessed:
                state.doubted.add(name)

    def _is_off(self, name: str, situation: Situation) -> bool:
        """Whether a landed drone has been silent to every station for long enough."""
        silent = situation.now - self.state.last_known[name]
        return name not in self.state.doubted and silent > self._fleet.safety.silence + SWITCHED_OFF

    def _note(self, motion: Motion, said: Description, situation: Situation) -> None:
        state = self.state
        state.met.add(said.name)
        state.excused.discard(said.name)
        state.pads.pop(said.name, None)
        state.doubted.discard(said.name)
        if said.phase == Phase.LANDED:
            error = max((said.margin or 0.0) - self._fleet.safety.tracking_error, 0.0)
            state.pads[said.name] = Pad(*motion.pose[:2], said.radius or 0.0, error)
            state.last_known[said.name] = situation.now
        if not said.extras.get("grounded"):
            return
        doubts = {*said.extras.get("doubted", "").split(), *situation.inputs.signals.witnessed}
        with suppress(ValidationError):  # a pilot that has just started learns who is down
            for name, pad in _GROUNDED.validate_json(said.extras["grounded"]).items():
                known = name in state.pads or name in state.excused or name in situation.names
                if name in self._peers and not known and pad:
                    state.pads[name], state.last_known[name] = pad, situation.now
                    state.doubted.add(name)
                elif name in self._peers and not known:
                    state.excused.add(name)
                if name in state.doubted and name not in doubts:
                    state.doubted.discard(name)
                    state.pads[name] = pad or state.pads[name]

    def _witness(self, lost: list[str], inputs: Inputs) -> str:
        """Say who still hears a lost drone. That one may be flying on, so this one must not."""
        for name in self._peers:
            said = None if name in self._unheard else inputs.neighbors[name].description
            if said and "unheard" in said.extras:
                for other in sorted(set(lost) - {name, *said.extras["unheard"].split()}):
                    return f"{name} hears {other}, and this drone does not"
        return ""

    def _is_heard(self, name: str, inputs: Inputs) -> bool:
        patience = (self._fleet.safety.silence - NOTICE) * SECOND
        neighbor = inputs.neighbors.get(name)
        return neighbor is not None and inputs.stamp - neighbor.motion.stamp <= patience

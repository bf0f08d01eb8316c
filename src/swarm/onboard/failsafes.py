"""The interface of a failsafe, and those that watch the aircraft itself."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

from swarm.messages.cdr import SECOND
from swarm.messages.faults import BLIND, Fault, Faults
from swarm.onboard.mission import Situation
from swarm.world.records import NOTICE, TICK

CLOCK_JUMP = 0.2  # s; a larger change between the ROS clock and the steady one is a jump
SHOWN = 3.0  # s for which a fault that happens in an instant is reported


class Failsafe(Protocol):
    """Names what is wrong. The mission decides what to do about it."""

    state: Any
    """A dataclass of all that it remembers."""

    def check(self, situation: Situation) -> Faults:
        """The faults of this tick."""


@dataclass
class VehicleState:
    """Times are on the steady clock, unless they say otherwise."""

    skew: float = math.nan
    """The ROS clock less the steady one."""
    jump: float = 0.0
    jumped: float = -math.inf
    strayed: float = -math.inf
    broadcasting: float = math.inf
    """The ROS time since which it has broadcast on every tick."""


class VehicleFailsafes:
    """The bridge, the position estimate, the clock, the drone's own radio and its tracking."""

    def __init__(self) -> None:
        self.state = VehicleState()

    def check(self, situation: Situation) -> Faults:
        """See `Failsafe`."""
        state, inputs, now = self.state, situation.inputs, situation.now
        vehicle, time = inputs.signals.vehicle, inputs.stamp / SECOND
        faults = dict(vehicle.faults) if vehicle else {Fault.LOST_BRIDGE: "it is silent"}
        if not inputs.odometry and BLIND.isdisjoint(faults):
            faults[Fault.STALE_STATE] = "no sound odometry is arriving"

        jump, state.skew = time - now - state.skew, time - now
        if abs(jump) > CLOCK_JUMP:
            state.jump, state.jumped, state.broadcasting = jump, now, math.inf
        if now - state.jumped < SHOWN:
            faults[Fault.CLOCK_JUMP] = f"by {state.jump:+.1f} s"

        state.broadcasting = min(state.broadcasting, time) if inputs.odometry else math.inf
        unanswered = time - max(inputs.echo, state.broadcasting)
        if unanswered > situation.settings.delay + NOTICE + TICK / 2:
            faults[Fault.LOST_LINK] = "too few of the fleet acknowledge its broadcasts"

        if situation.strayed and inputs.odometry and vehicle and vehicle.airborne:
            state.strayed = now
        if now - state.strayed < SHOWN:
            faults[Fault.STRAYING] = "it does not follow its commands"
        return inputs.signals.faults | faults

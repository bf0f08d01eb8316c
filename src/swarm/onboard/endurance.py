"""Tells when a drone's battery calls for the way home, by how fast it has been draining."""

import math
import statistics
from dataclasses import dataclass, field

from swarm.messages.faults import Fault, Faults
from swarm.messages.protocol import VehicleStatus
from swarm.onboard.mission import Situation
from swarm.onboard.stage_state import BEFORE_FLIGHT, StageState
from swarm.world.fleet import Fleet

ASSUMED = 9.0  # s of flight for each percent, until that has been measured
LARGEST_STEP = 3.0  # percent; a larger fall is a correction of the gauge, and not use
RESERVE = 1.4  # times the charge that the way home takes, for wind and traffic
KEPT = 7  # steps


@dataclass
class Endurance:
    """Times are on the steady clock."""

    fell: tuple[float, float] | None = None
    """When the charge last fell in this flight, and to what."""
    paces: list[float] = field(default_factory=list)
    """s for each percent, over the latest steps."""

    def _note(self, now: float, before: float, charge: float) -> None:
        """Take the lowest charge of this flight, on the last tick and on this one."""
        if before - charge > LARGEST_STEP:
            self.fell = None
        elif charge < before and not self.fell:
            self.fell = now, charge
        elif self.fell and (used := self.fell[1] - charge) >= 1:
            self.paces = [*self.paces, (now - self.fell[0]) / used][-KEPT:]
            self.fell = now, charge

    def _use(self, seconds: float) -> float:
        """The percent that so many s of flight take."""
        return seconds / max(statistics.median(self.paces or [ASSUMED]), 1e-3)

    def check(
        self, fleet: Fleet, state: StageState, situation: Situation, vehicle: VehicleStatus
    ) -> Faults:
        """The battery is low at `return_at`, or once the way home would take it to `land_at`.

        Away from home, a drone may take off for as long as it can get back.
        """
        battery = fleet.battery
        charge = min(state.charge, 100 if vehicle.battery is None else vehicle.battery)
        self._note(situation.now, state.charge if vehicle.airborne else math.inf, charge)
        located = situation.inputs.odometry is not None
        away = located and state.is_away(situation.position)
        stranded = away and vehicle.home and state.stage in BEFORE_FLIGHT
        if charge <= battery.return_at and not stranded:
            return {Fault.LOW_BATTERY: f"{charge:g}%"}
        out = away or (located and vehicle.airborne)
        use = RESERVE * self._use(_way_home(fleet, state, situation)) if out else 0.0
        if state.sent_home or (vehicle.battery is not None and charge <= battery.land_at + use):
            return {Fault.LOW_BATTERY: f"{charge:g}%, and the way home takes {use:.0f}%"}
        return {}


def _way_home(fleet: Fleet, state: StageState, situation: Situation) -> float:
    """The s that it takes to climb out of its column, fly its route home, and come down."""
    (x, y, z), home = situation.position, state.home or situation.position
    rising = state.in_column or state.stage in BEFORE_FLIGHT
    top = max(z, state.height if rising else z, fleet.altitude)
    level = math.dist((x, y), home[:2]) / float(situation.own["max_speed"])
    climb = min(fleet.climb_speed, float(situation.own["max_climb"]))
    return level + situation.detour + (2 * top - z - home[2]) / climb

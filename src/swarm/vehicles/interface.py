"""The interface that every vehicle back end implements."""

from typing import NamedTuple, Protocol

from swarm.messages.motion import Quaternion
from swarm.messages.protocol import (
    FlightMode,
    Home,
    PayloadCommand,
    PayloadOutcome,
    Request,
    VehicleStatus,
)
from swarm.messages.vehicle import Estimate, Vector
from swarm.world.other_aircraft import AircraftTrack


class Setpoint(NamedTuple):
    """An ENU velocity in m/s, and a counter-clockwise yaw rate in rad/s."""

    velocity: Vector = (0.0, 0.0, 0.0)
    yaw_rate: float = 0.0


class Vehicle(Protocol):
    """One aircraft. No call blocks. `now` is in s, on a steady clock."""

    @property
    def estimate(self) -> Estimate | None:
        """The newest state estimate. `status` tells whether it can still be trusted."""

    @property
    def home(self) -> Home | None:
        """Where it first took off since it was switched on."""

    @property
    def switched_on(self) -> float:
        """When it was switched on, once there is an estimate."""

    @property
    def battery_offset(self) -> float:
        """The percent that it takes off the gauge's reading, as found on the ground."""

    def poll(self, now: float) -> bool:
        """Read what the aircraft has sent. Returns whether there is a new estimate."""

    def aircraft(self, now: float) -> list[AircraftTrack]:
        """After each `poll`: the other aircraft that its receivers have newly heard."""

    def status(self, now: float) -> VehicleStatus:
        """The flight mode, the battery and the faults."""

    def prearm(self, now: float, run_checks: bool = False) -> str:
        """Why it would not arm; empty if it would. `run_checks` asks it for a fuller reason."""

    def send_setpoint(self, setpoint: Setpoint, now: float) -> None:
        """Follow a setpoint, with the fleet's `safety.lag` and within the vehicle's limits."""

    def request(self, request: Request, now: float) -> None:
        """Take the next step of a take-off, a landing or a resumption. Repeat it on every tick."""

    def run_payload(
        self, command: PayloadCommand, may_have_run: bool, now: float
    ) -> PayloadOutcome | None:
        """Take the next step of a command for its payload. Repeat it until there is an outcome."""

    def restore(self, home: Home, battery_offset: float) -> None:
        """Take back what it had before the bridge restarted, and drop the estimate."""

    def send_pose(self, position: Vector, orientation: Quaternion, stamp: int, now: float) -> None:
        """Give the estimator an external pose. `stamp` is `now` on the ROS clock, in ns."""


def follows_setpoints(status: VehicleStatus) -> bool:
    """Whether the aircraft is in the air, in the mode that follows setpoints."""
    return status.airborne and status.mode is FlightMode.ENGAGED

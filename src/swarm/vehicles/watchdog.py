"""Passes a pilot's setpoints to a vehicle. When they stop, it brakes, holds, and at last lands."""

import math
from typing import NamedTuple

from swarm.messages.faults import BLIND, Fault
from swarm.messages.protocol import STALE, FlightMode, Request
from swarm.messages.vehicle import Estimate
from swarm.vehicles.interface import Setpoint, Vehicle, follows_setpoints
from swarm.world.braking import ACCEL_SHARE
from swarm.world.fleet import Fleet
from swarm.world.records import TICK
from swarm.world.vectors import limited

TIMEOUT = 2 * TICK  # s without a setpoint, after which it brakes
POSITION_GAIN = 0.8  # 1/s, on the distance from the braking path
UNTRUSTED = BLIND | {Fault.POSITION_JUMP}


class BrakingPath(NamedTuple):
    """A stop in a straight line, at one height. Horizontal vectors are complex: east + i north."""

    time: float
    position: complex
    velocity: complex
    height: float
    deceleration: float

    def at(self, now: float) -> tuple[complex, complex]:
        """The position, and the velocity for the coming tick."""
        speed = abs(self.velocity)
        duration = min(max(now - self.time, 0.0), speed / self.deceleration)
        velocity = self.velocity * (1 - self.deceleration * duration / speed) if speed else 0j
        return self.position + (self.velocity + velocity) / 2 * duration, velocity


class Watchdog:
    """Call `poll` at least once a tick. Times are in s, on a steady clock."""

    def __init__(self, fleet: Fleet, name: str, vehicle: Vehicle) -> None:
        self._fleet, self._limits, self._vehicle = fleet, fleet.limits(name), vehicle
        self.deceleration = ACCEL_SHARE * self._limits.max_accel
        """m/s² with which it stops the vehicle."""
        self._commanded = self._sent = self._descended = -math.inf
        self._path: BrakingPath | None = None

    def command(self, setpoint: Setpoint, now: float) -> None:
        """Pass on a pilot's setpoint. A vehicle that has no position is told to stop instead."""
        (x, y, z), yaw_rate = setpoint
        if not math.isfinite(x + y + z + yaw_rate):
            return
        estimate = self._trusted_estimate(now)
        self._commanded, self._path = now, estimate and self._stop_from(estimate, now)
        if not BLIND.isdisjoint(self._vehicle.status(now).faults):
            x = y = z = yaw_rate = 0.0
        self._send(complex(x, y), z, limited(yaw_rate, self._limits.max_yaw_rate), now)

    def request(self, request: Request, now: float) -> None:
        """Pass on a pilot's request."""
        if request is Request.DESCEND:
            self._descended = now
        else:
            self._vehicle.request(request, now)

    def poll(self, now: float) -> None:
        """Fly the stop that the pilot would have begun after its last setpoint, if it is late."""
        if now - self._commanded < TIMEOUT - 1e-3 or now - self._sent < TICK - 1e-3:
            return
        if not (estimate := self._trusted_estimate(now)):
            self._path = None
            self._send(0j, 0.0, 0.0, now)
        else:
            self._path = self._path or self._stop_from(estimate, now)
            self._follow(self._path, estimate, now)
        if self.stalled(now) and self._must_land(now):
            self._vehicle.request(Request.LAND, now)

    def stalled(self, now: float) -> bool:
        """Whether the pilot's setpoints have stopped, or have yet to begin."""
        return now - self._commanded > STALE

    def _trusted_estimate(self, now: float) -> Estimate | None:
        status = self._vehicle.status(now)
        trusted = follows_setpoints(status) and UNTRUSTED.isdisjoint(status.faults)
        return self._vehicle.estimate if trusted else None

    def _stop_from(self, estimate: Estimate, now: float) -> BrakingPath:
        position, velocity = _planar(estimate, now)
        return BrakingPath(now, position, velocity, estimate.position[2], self.deceleration)

    def _follow(self, path: BrakingPath, estimate: Estimate, now: float) -> None:
        """Feed the path forward through the vehicle's lag, and feed the position back."""
        position, velocity = path.at(now)
        velocity += self._fleet.safety.lag * (velocity - path.at(now - TICK)[1]) / TICK
        velocity += POSITION_GAIN * (position - _planar(estimate, now)[0])
        self._send(velocity, POSITION_GAIN * (path.height - estimate.position[2]), 0.0, now)

    def _must_land(self, now: float) -> bool:
        status = self._vehicle.status(now)
        low = status.battery is not None and status.battery <= self._fleet.battery.land_at
        braking = self._path is not None and abs(self._path.at(now)[1]) > 1e-6
        landing = self._commanded - self._descended < TIMEOUT
        ours = status.mode is FlightMode.ENGAGED or (low and status.mode is FlightMode.PARKED)
        return (low or landing) and status.armed and ours and not braking

    def _send(self, velocity: complex, climb: float, yaw_rate: float, now: float) -> None:
        self._sent, climb = now, limited(climb, self._limits.climb)
        self._vehicle.send_setpoint(Setpoint((velocity.real, velocity.imag, climb), yaw_rate), now)


def _planar(estimate: Estimate, now: float) -> tuple[complex, complex]:
    """The horizontal position at `now`, and the velocity."""
    velocity = complex(*estimate.velocity[:2])
    return complex(*estimate.position[:2]) + velocity * (now - estimate.time), velocity

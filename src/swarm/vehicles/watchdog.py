"""Passes a pilot's setpoints to a vehicle, and stops the vehicle when they stop coming."""

import math

from swarm.messages.faults import BLIND
from swarm.messages.protocol import STALE
from swarm.vehicles.interface import Setpoint, Vehicle, follows_setpoints
from swarm.world.fleet import Fleet
from swarm.world.records import TICK

HEIGHT_GAIN = 0.8  # 1/s, on the distance from the height that is held


class Watchdog:
    """Call `poll` at 20 Hz or more. Times are in s, on a steady clock."""

    def __init__(self, fleet: Fleet, name: str, vehicle: Vehicle) -> None:
        self._fleet, self._limits, self._vehicle = fleet, fleet.limits(name), vehicle
        self._commanded = self._sent = -math.inf
        self._height: float | None = None

    def command(self, setpoint: Setpoint, now: float) -> None:
        """Pass on a pilot's setpoint. A vehicle that has no position is told to stop instead."""
        (x, y, z), yaw_rate = setpoint
        if not math.isfinite(x + y + z + yaw_rate):
            return
        self._commanded, self._height = now, None
        if not BLIND.isdisjoint(self._vehicle.status(now).faults):
            x = y = z = yaw_rate = 0.0
        z = _clamp(z, self._fleet.climb_speed)
        self._send(Setpoint((x, y, z), _clamp(yaw_rate, self._limits.max_yaw_rate)), now)

    def poll(self, now: float) -> None:
        """Send the vehicle a setpoint of its own, if the pilot has stalled."""
        if self.stalled(now) and now - self._sent >= TICK - 1e-3:
            self._send(self._hold(now), now)

    def stalled(self, now: float) -> bool:
        """Whether the pilot's setpoints have stopped, or have yet to begin."""
        return now - self._commanded > STALE

    def _hold(self, now: float) -> Setpoint:
        """Brake, and keep the height: on a vertical velocity of zero alone, a vehicle drifts."""
        status, estimate = self._vehicle.status(now), self._vehicle.estimate
        if not estimate or not follows_setpoints(status) or not BLIND.isdisjoint(status.faults):
            self._height = None
            return Setpoint()
        if self._height is None:
            self._height = estimate.position[2]
        climb = HEIGHT_GAIN * (self._height - estimate.position[2])
        return Setpoint((0.0, 0.0, _clamp(climb, self._fleet.climb_speed)))

    def _send(self, setpoint: Setpoint, now: float) -> None:
        self._sent = now
        self._vehicle.send_setpoint(setpoint, now)


def _clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)

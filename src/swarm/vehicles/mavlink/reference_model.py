"""Gives every autopilot the response that a pilot's commands assume: a lag of `safety.lag`.

Neither firmware has it by itself. PX4 takes a bare velocity as a step, brakes at up to 1 g, and
lets drag wind up its integrator. ArduPilot's lag depends on its tuning. So the back end
follows a first-order reference model, and sends that model's velocity and acceleration.
Horizontal vectors are complex numbers here, east + i north, and vertical ones are real.
"""

from swarm.messages.protocol import STALE
from swarm.messages.vehicle import Estimate
from swarm.world.vectors import limited

PATH_GAIN = 2.0  # 1/s, on the distance from the path
DAMPING = 0.6  # on the error of velocity


class ReferenceModel:
    """`max_error` (m) is the furthest that the path gets from the aircraft.

    It is 0 for a firmware that keeps to the path of its setpoints by itself.
    """

    def __init__(self, max_speed: float, max_accel: float, lag: float, max_error: float) -> None:
        self._max_speed, self._max_accel = max_speed, max_accel
        self._lag, self._max_error = lag, max_error
        self._velocity = 0j
        self._path: complex | None = None

    def restart(self, velocity: complex) -> None:
        """Go on from a velocity, such as the aircraft's own."""
        self._velocity, self._path = velocity, None

    def step(
        self, wanted: complex, elapsed: float, estimate: Estimate | None, now: float
    ) -> tuple[complex, complex]:
        """The velocity and acceleration to send, `elapsed` s after the last.

        Give no estimate unless it can be trusted.
        """
        elapsed, before = min(max(elapsed, 1e-3), STALE), self._velocity
        accel = limited((wanted - before) / (self._lag + elapsed), self._max_accel)
        self._velocity = limited(before + accel * elapsed, self._max_speed)
        accel = limited((self._velocity - before) / elapsed, self._max_accel)
        if not (estimate and self._max_error):
            self._path = None
            return self._velocity, accel
        velocity = complex(*estimate.velocity[:2])
        position = complex(*estimate.position[:2]) + velocity * (now - estimate.time)
        gap = 0j if self._path is None else self._path + before * elapsed - position
        gap = limited(gap, self._max_error)
        self._path = position + gap
        correction = limited(PATH_GAIN * gap + DAMPING * (before - velocity), self._max_speed / 2)
        return self._velocity + correction, accel

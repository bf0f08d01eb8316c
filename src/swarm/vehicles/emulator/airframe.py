"""The emulator's multicopter, with its autopilot's velocity loop. Vectors are north-east-down."""

import math
import random

import numpy as np

from swarm.messages.motion import Quaternion, level
from swarm.messages.vehicle import Vector
from swarm.world.records import Array

STEP = 0.02  # s; the longest step of the integration
TILT_TIME = 0.18  # s; the time constant with which it leans into an acceleration
DRAG = 0.3  # 1/s
PX4_GAINS, COPTER_GAINS = (1.8, 0.4), (2.0, 1.0)  # the stock P and I of the velocity loops
SINK = 0.05  # m/s by which PX4 sinks on a vertical setpoint of zero
GRAVITY = 9.81


class Airframe:
    """PX4 tracks a velocity directly. ArduPilot smooths it, and tracks the path that results."""

    def __init__(
        self, position: tuple[float, float, float], heading: float, px4: bool, max_accel: float
    ) -> None:
        self.position, self.velocity = np.array(position), np.zeros(3)
        self.heading, self.yaw_rate = heading, 0.0
        self.gust = np.zeros(3)
        """m/s² that the wind adds."""
        self.drag = DRAG
        """1/s, horizontally."""
        self._px4, self._floor = px4, position[2]
        self._max_accel = max(2.5, 1.25 * max_accel)
        self._jerk = 4 * self._max_accel  # ArduPilot's limit, as docs/deploy.md has it set
        self._accel, self._path, self._pace = np.zeros(3), self.position.copy(), np.zeros(3)
        self._push, self._integral = np.zeros(3), np.zeros(3)

    @property
    def landed(self) -> bool:
        """Whether it stands on the ground."""
        return bool(self.position[2] >= self._floor)

    def attitude(self) -> tuple[float, float, float]:
        """Roll, pitch and yaw, in rad."""
        north, east, _ = self._accel.tolist()
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        roll = math.atan2(east * cos - north * sin, GRAVITY)
        pitch = math.atan2(-(north * cos + east * sin), GRAVITY)
        return roll, pitch, math.remainder(self.heading, math.tau)

    def pose(self) -> tuple[float, ...]:
        """The true x, y, z, yaw, vx, vy and vz, in the shared frame."""
        (north, east, down), (vn, ve, vd) = self.position.tolist(), self.velocity.tolist()
        return east, north, -down, math.remainder(math.pi / 2 - self.heading, math.tau), ve, vn, -vd

    def mocap_pose(self, rng: random.Random) -> tuple[Vector, Quaternion]:
        """The position and orientation that motion capture gives, with its noise."""
        x, y, z, yaw = (value + rng.gauss(0, 5e-4) for value in self.pose()[:4])
        return (x, y, z), level(yaw)

    def fly(
        self, target: Array, lead: Array, yaw_rate: float, duration: float, offboard: bool
    ) -> None:
        """Follow a velocity for `duration` s, with the acceleration `lead` fed forward."""
        if self.landed and target[2] >= 0:
            self.velocity[:] = self._accel[:] = self._pace[:] = 0.0
            self._push[:] = self._integral[:] = 0.0
            self._path[:] = self.position
            return
        if self._px4 and offboard:
            target = target + np.array([0.0, 0.0, SINK])
        steps = max(math.ceil(duration / STEP - 1e-6), 1)
        for _ in range(steps):
            self._step(target, lead, duration / steps, direct=self._px4 and offboard)
        self.yaw_rate = yaw_rate
        self.heading += yaw_rate * duration

    def _step(self, target: Array, lead: Array, step: float, direct: bool) -> None:
        if direct:
            self._path[:], self._pace[:], self._push[:] = self.position, self.velocity, 0.0
        else:
            gain = self._jerk / self._max_accel
            push = _limited(gain * (target - self._pace), self._max_accel) + lead
            self._push += _limited(push - self._push, self._jerk * step)
            self._pace += self._push * step
            self._path += self._pace * step
            target, lead = self._pace + self._path - self.position, self._push
        gain, integral_gain = PX4_GAINS if self._px4 else COPTER_GAINS
        error = target - self.velocity
        self._integral[:2] += integral_gain * step * error[:2]
        wanted = _limited(lead + gain * error + self._integral, GRAVITY)
        self._accel += (wanted - self._accel) * (step / TILT_TIME)
        self.velocity += (self._accel + self.gust) * step
        self.velocity[:2] *= 1 - self.drag * step
        self.position += self.velocity * step
        self.position[2] = min(self.position[2], self._floor)


def _limited(vector: Array, length: float) -> Array:
    return vector * (length / max(math.hypot(*vector.tolist()), length))

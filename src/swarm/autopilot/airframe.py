"""The emulator's multicopter, with its autopilot's velocity loop. Vectors are north-east-down."""

import math
import random

import numpy as np

from swarm.autopilot.frames import Quaternion, Vector
from swarm.world.records import Array

STEP = 0.02  # s; the longest step of the integration
TILT_TIME = 0.15  # s; the time constant with which it leans into an acceleration
VELOCITY_GAIN = 1.8  # 1/s; PX4's default, and near ArduPilot's
SHAPING_GAIN = 2.0  # 1/s; ArduPilot's default jerk over its default acceleration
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
        self._px4, self._floor = px4, position[2]
        self._max_accel = max(2.5, 1.25 * max_accel)
        self._accel, self._path, self._pace = np.zeros(3), self.position.copy(), np.zeros(3)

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

    def captured(self, chance: random.Random) -> tuple[Vector, Quaternion]:
        """The position and orientation that motion capture gives, with its noise."""
        x, y, z, yaw = (value + chance.gauss(0, 5e-4) for value in self.pose()[:4])
        return (x, y, z), (math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2))

    def fly(self, target: Array, yaw_rate: float, duration: float, offboard: bool) -> None:
        """Follow a velocity for `duration` s."""
        if self.landed and target[2] >= 0:
            self.velocity[:] = self._accel[:] = self._pace[:] = 0.0
            self._path[:] = self.position
            return
        if self._px4 and offboard:
            target = target + np.array([0.0, 0.0, SINK])
        steps = max(math.ceil(duration / STEP - 1e-6), 1)
        for _ in range(steps):
            self._step(target, duration / steps, direct=self._px4 and offboard)
        self.yaw_rate = yaw_rate
        self.heading += yaw_rate * duration

    def _step(self, target: Array, step: float, direct: bool) -> None:
        if direct:
            wanted = VELOCITY_GAIN * (target - self.velocity)
            self._path[:], self._pace[:] = self.position, self.velocity
        else:
            wanted = _limited(SHAPING_GAIN * (target - self._pace), self._max_accel)
            self._pace += wanted * step
            self._path += self._pace * step
            wanted += VELOCITY_GAIN * (self._pace + self._path - self.position - self.velocity)
        self._accel += (_limited(wanted, 2 * self._max_accel) - self._accel) * (step / TILT_TIME)
        self.velocity += (self._accel + self.gust) * step
        self.position += self.velocity * step
        self.position[2] = min(self.position[2], self._floor)


def _limited(vector: Array, length: float) -> Array:
    return vector * (length / max(math.hypot(*vector.tolist()), length))

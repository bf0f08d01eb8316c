"""The emulator's multicopter, with its autopilot's velocity loop. Vectors are north-east-down."""

import math
import random
from collections.abc import Callable

from swarm.messages.motion import Quaternion, level
from swarm.messages.vehicle import Vector
from swarm.world.vectors import limited

STEP = 0.025  # s; the longest step of the integration
TILT_TIME = 0.18  # s; the time constant with which it leans into an acceleration
DRAG = 0.3  # 1/s
PX4_GAINS, COPTER_GAINS = (1.8, 0.4), (2.0, 1.0)  # the stock P and I of the velocity loops
SMOOTHING = 4.0  # 1/s; the limit of jerk over that of acceleration, as docs/deploy.md has it set
SINK = 0.05  # m/s by which PX4 sinks on a vertical setpoint of zero
GRAVITY = 9.81


class VelocityLoop:
    """Motion in the horizontal plane, as north + i east, or along the vertical, as a real."""

    def __init__(self, position: complex, gains: tuple[float, float], max_accel: float) -> None:
        self.position, self._gains, self._max_accel = position, gains, max_accel
        self.stop()

    def stop(self) -> None:
        """Come to rest at once."""
        self.velocity: complex = 0.0
        self.accel: complex = 0.0
        self._integral: complex = 0.0
        self._reference: tuple[complex, complex, complex] = self.position, 0.0, 0.0

    def step(
        self, target: complex, lead: complex, gust: complex, drag: float, dt: float, smooth: bool
    ) -> None:
        """Track `target` for `dt` s. With `smooth`, track a jerk-limited path to it instead."""
        if smooth:
            position, velocity, accel = self._reference
            wanted = limited(SMOOTHING * (target - velocity), self._max_accel) + lead
            accel += limited(wanted - accel, SMOOTHING * self._max_accel * dt)
            velocity += accel * dt
            position += velocity * dt
            self._reference = position, velocity, accel
            target, lead = velocity + position - self.position, accel
        error = target - self.velocity
        self._integral += self._gains[1] * dt * error
        wanted = limited(lead + self._gains[0] * error + self._integral, GRAVITY)
        self.accel += (wanted - self.accel) * (dt / TILT_TIME)
        self.velocity = (self.velocity + (self.accel + gust) * dt) * (1 - drag * dt)
        self.position += self.velocity * dt
        if not smooth:
            self._reference = self.position, self.velocity, 0.0


class Airframe:
    """PX4 tracks a velocity directly. ArduPilot smooths it, and tracks the path that results.

    `ground` gives the height of the ground at a place east and north.
    """

    def __init__(
        self,
        position: Vector,
        heading: float,
        px4: bool,
        max_accel: float,
        ground: Callable[[float, float], float],
    ) -> None:
        self.heading, self.yaw_rate = heading, 0.0
        self.gust = [0.0, 0.0, 0.0]
        """m/s² that the wind adds."""
        self.drag = DRAG
        """1/s, horizontally."""
        self.position: Vector = position
        self.velocity: Vector = (0.0, 0.0, 0.0)
        self.landed = True
        self.impact = 0.0
        """m/s over the ground at which it last met it."""
        self._px4, self._ground = px4, ground
        gains, max_accel = PX4_GAINS if px4 else COPTER_GAINS, max(2.5, 1.25 * max_accel)
        self._plane = VelocityLoop(complex(*position[:2]), gains, max_accel)
        self._vertical = VelocityLoop(position[2], (gains[0], 0.0), max_accel)

    def attitude(self) -> Vector:
        """Roll, pitch and yaw, in rad."""
        accel = self._plane.accel * complex(math.cos(self.heading), -math.sin(self.heading))
        roll, pitch = math.atan2(accel.imag, GRAVITY), math.atan2(-accel.real, GRAVITY)
        return roll, pitch, math.remainder(self.heading, math.tau)

    def pose(self) -> tuple[float, ...]:
        """The true x, y, z, yaw, vx, vy and vz, in the shared frame."""
        (north, east, down), (vn, ve, vd) = self.position, self.velocity
        return east, north, -down, math.remainder(math.pi / 2 - self.heading, math.tau), ve, vn, -vd

    def mocap_pose(self, rng: random.Random) -> tuple[Vector, Quaternion]:
        """The position and orientation that motion capture gives, with its noise."""
        x, y, z, yaw = (value + rng.gauss(0, 5e-4) for value in self.pose()[:4])
        return (x, y, z), level(yaw)

    def fly(
        self, target: Vector, lead: Vector, yaw_rate: float, duration: float, offboard: bool
    ) -> None:
        """Follow a velocity for `duration` s, with the acceleration `lead` fed forward."""
        if self.landed and target[2] >= 0:
            return
        smooth, gust = not (self._px4 and offboard), self.gust
        level = complex(target[0], target[1]), complex(lead[0], lead[1]), complex(gust[0], gust[1])
        sink = target[2] if smooth else target[2] + SINK
        steps = max(math.ceil(duration / STEP - 1e-6), 1)
        for _ in range(steps):
            self._plane.step(*level, self.drag, duration / steps, smooth)
            self._vertical.step(sink, lead[2], gust[2], 0.0, duration / steps, smooth)
        self.yaw_rate = yaw_rate
        self.heading += yaw_rate * duration
        self._update()

    def fall(self, duration: float) -> None:
        """Move for `duration` s with no thrust."""
        self._vertical.velocity += GRAVITY * duration
        for loop in (self._plane, self._vertical):
            loop.position += loop.velocity * duration
        self._update()

    def _update(self) -> None:
        plane, vertical = self._plane, self._vertical
        floor = -self._ground(plane.position.imag, plane.position.real)
        self.landed = vertical.position.real >= floor
        if self.landed:
            vertical.position, self.yaw_rate, self.impact = floor, 0.0, abs(plane.velocity)
            plane.stop()
            vertical.stop()
        self.position = plane.position.real, plane.position.imag, vertical.position.real
        self.velocity = plane.velocity.real, plane.velocity.imag, vertical.velocity.real

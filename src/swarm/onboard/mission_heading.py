"""Which way a mission has a drone face."""

import math
from dataclasses import dataclass

from swarm.world.missions.plan import Turn
from swarm.world.records import TICK, Record

YAW_GAIN = 1.5  # 1/s
ALIGNED = math.radians(5)
OVERHEAD = 1.0  # m from a point that it faces, within which it stops turning


@dataclass
class Heading:
    """Angles are in rad, counter-clockwise from east."""

    yaw: float | None = None
    """What a waypoint or a turn asks for. It outranks `point`."""
    kept: bool = False
    """Whether `yaw` is that of a turn, and lasts through the next leg."""
    to_turn: float = 0.0
    rate: float = 0.0
    """How far `yaw` has yet to move, and at how many rad/s."""
    point: tuple[float, float] | None = None

    def begin(self, turn: Turn, yaw: float, max_rate: float) -> None:
        """Begin a turn from the present `yaw`."""
        angle = turn.angle if turn.relative else math.remainder(turn.angle - yaw, math.tau)
        if not turn.relative and angle * turn.direction < 0 and abs(angle) > ALIGNED:
            angle += turn.direction * math.tau
        self.yaw, self.to_turn, self.rate = yaw, angle, min(turn.rate or max_rate, max_rate)
        self.kept = True

    def fly_to(self, yaw: float | None) -> None:
        """Take up the heading of the waypoint that the drone is flying to."""
        self.yaw = self.yaw if yaw is None and self.kept else yaw

    def is_turning(self, yaw: float) -> bool:
        """Whether the drone has yet to come to the `yaw` that is asked for."""
        return bool(self.to_turn) or (self.yaw is not None and abs(_error(self.yaw, yaw)) > ALIGNED)

    def yaw_rate(self, own: Record, max_rate: float) -> float | None:
        """What to fly for one tick, in rad/s; None faces the way of flight."""
        if self.yaw is not None:
            step = math.copysign(min(abs(self.to_turn), self.rate * TICK), self.to_turn)
            self.yaw, self.to_turn = self.yaw + step, self.to_turn - step
            rate = step / TICK + YAW_GAIN * _error(self.yaw - step, own["yaw"])
        elif self.point:
            x, y = self.point[0] - own["x"], self.point[1] - own["y"]
            if (distance := math.hypot(x, y)) < OVERHEAD:
                return 0.0
            sweep = (y * own["vx"] - x * own["vy"]) / distance**2
            rate = sweep + YAW_GAIN * _error(math.atan2(y, x), own["yaw"])
        else:
            return None
        return float(min(max(rate, -max_rate), max_rate))


def _error(wanted: float, yaw: float) -> float:
    return math.remainder(wanted - yaw, math.tau)

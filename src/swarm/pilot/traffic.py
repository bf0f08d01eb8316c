"""What a drone has heard of the others, and where that allows them to be."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.world.kinematics import norm
from swarm.world.records import REPORT, TICK, Array, Phase, Record, record
from swarm.world.schema import MAX_COORDINATE

MAX_NAMES = 1024  # in one drone's table
MAX_SPEED = 250.0  # m/s; a report of more is absurd
LOOK_TIME = 1.2  # s of flight that a drone looks beyond its braking distance
CLOCK_SLACK = 0.5  # s by which a stamp may lie ahead of the receiver's clock


class Traffic(NamedTuple):
    """The newest REPORT that each drone has of each other.

    Drone i knows `reports[heard[starts[i]:starts[i + 1]]]`. `echoes[i]` is the stamp of the newest
    of its own broadcasts that the link gave back, by which it knows that its radio works.
    """

    reports: Array
    starts: Array
    heard: Array
    echoes: Array


class TrafficTable:
    """One drone's table, filled a message at a time. `dropped` counts refusals by cause."""

    def __init__(self, settings: Record) -> None:
        self.dropped: Counter[str] = Counter()
        self.echo = -math.inf
        """Set it to the stamp of each of the drone's own broadcasts that comes back."""
        self._settings = settings
        self._rows: dict[str, int] = {}
        self._reports = np.zeros(MAX_NAMES, REPORT)
        self._free = list(range(MAX_NAMES))
        self._silent: set[str] = set()

    def hear(self, name: str, report: Record, now: float) -> bool:
        """Take a REPORT unless it is unsound, or no newer than the last. Returns whether it was."""
        row = self._rows.get(name)
        if not _sound(report):
            cause = "invalid"
        elif report["stamp"] > now + CLOCK_SLACK:
            cause = "from the future"
        elif row is not None and report["stamp"] <= self._reports[row]["stamp"]:
            cause = "out of order"
        elif row is None and not self._free:
            cause = "too many names"
        else:
            if row is None:
                row = self._rows[name] = self._free.pop()
            self._reports[row] = report
            self._silent.discard(name)
            return True
        self.dropped[cause] += 1
        return False

    def clear(self, name: str) -> bool:
        """Forget a drone, as an operator does once a silent one is known to be gone."""
        if name not in self._rows:
            return False
        self._free.append(self._rows.pop(name))
        self._silent.discard(name)
        return True

    def silent(self) -> list[str]:
        """The drones that are kept as hazards although they are no longer heard."""
        return sorted(self._silent)

    def stamps(self) -> dict[str, float]:
        """The stamp of the report that is held for each drone."""
        stamps = self._reports["stamp"][list(self._rows.values())].tolist()
        return dict(zip(self._rows, stamps, strict=True))

    def view(self, own: Record, now: float) -> Traffic:
        """The table as a pilot takes it, less the drones that landed or flew out of range."""
        for name, stamp in self.stamps().items():
            if now - stamp > self._settings["silence"] and name not in self._silent:
                self._silent.add(name)
                if has_gone(self._reports[self._rows[name]], own, self._settings):
                    self.clear(name)
        heard = np.fromiter(self._rows.values(), np.int64, len(self._rows))
        return Traffic(self._reports, np.array([0, len(heard)]), heard, np.array([self.echo]))


@kernel
def _sound(report: Record) -> bool:
    place = abs(report.x) + abs(report.y) + abs(report.z) + abs(report.aim_x) + abs(report.aim_y)
    return (
        math.isfinite(report.stamp + report.yaw)
        and place <= 5 * MAX_COORDINATE
        and norm(report.vx, report.vy, report.vz) <= MAX_SPEED
        and 0 < report.radius <= 100
        and 0 <= report.margin <= 1000
        and 0 < report.max_speed <= MAX_SPEED
        and 0.01 <= report.max_accel < math.inf
    )


@kernel
def has_gone(report: Record, own: Record, settings: Record) -> bool:
    """Whether a drone that has just fallen silent did so by landing or leaving radio range."""
    apart = norm(report.x - own.x, report.y - own.y, report.z - own.z)
    speeds = norm(report.vx, report.vy, report.vz) + norm(own.vx, own.vy, own.vz)
    at_edge = apart + speeds * (settings.silence + TICK) >= settings.range
    return report.phase == Phase.LANDED or (at_edge and apart > settings.range / 2)


@kernel
def look_ahead(radius: Any, max_speed: Any, max_accel: Any) -> Any:
    """How far a drone looks, in m. Two drones heed each other within the sum of their looks."""
    return 6 * radius + max_speed * (max_speed / (2 * max_accel) + LOOK_TIME)


@kernel
def is_silent(report: Record, now: float, settings: Record) -> bool:
    """Whether a report is so old that its sender has lost its radio, and is braking or stopped."""
    return now - report.stamp > settings.silence + 1e-6


@kernel
def joint_size(me: Record, other: Record) -> float:
    """The distance, in m, within which two drones may touch: both radii and both margins."""
    return me.radius + me.margin + other.radius + other.margin


@kernel
def elbow_room(me: Record, other: Record, settings: Record) -> float:
    """How far apart, in m, two drones need to be to edge past each other: more on a slow link."""
    size = joint_size(me, other)
    return size + min(me.max_accel * (settings.listen / 2 + TICK) ** 2, 2 * size)


# All that a neighbor may have chosen since its report. Braking from the coming tick on, it stays
# within `blur + spread * h` of the points `position + velocity * (age + h)`, where h runs between
# the braking times (see `coasting`) of the speeds `slowest` and `fastest`.
ENVELOPE = record("x y z vx vy vz age blur spread slowest fastest step early late width", "silent")


@kernel
def coasting(speed: float, step: float, ticks: float) -> float:
    """The distance ÷ `speed` that `ticks` cover: one at `speed`, each next slower by `step`."""
    if speed <= step:
        return TICK
    moving = min(ticks, math.floor(speed / step) + 1.0)
    return TICK * moving * (1 - (moving - 1) * step / (2 * speed))


@kernel
def widen(report: Record, now: float, settings: Record, out: Record) -> None:
    """Fill in the ENVELOPE of a report.

    The drone's whole way lies within `width` of `position + velocity * t`, for t from `early` to
    `late`. The envelope of a silent drone stops growing, and in time shrinks to where it stopped.
    """
    elapsed = max(now - report.stamp, 0.0)
    speed = norm(report.vx, report.vy, report.vz)
    top = max(report.max_speed, speed)
    out.x, out.y, out.z = report.x, report.y, report.z
    out.vx, out.vy, out.vz = report.vx, report.vy, report.vz
    out.silent, out.age = is_silent(report, now, settings), min(elapsed, settings.silence)
    out.step = report.max_accel * TICK
    out.spread = min(report.max_accel * (out.age + TICK), top + speed)
    out.blur = out.age * min(report.max_accel * (out.age + TICK) / 2, top + speed)
    out.slowest, out.fastest = max(speed - out.spread, 0.0), min(speed + out.spread, top)
    braking = coasting(out.fastest, out.step, math.inf)
    out.early, out.late, out.width = out.age, out.age + braking, out.blur + out.spread * braking
    if out.silent:  # it may have begun to brake at any time since its report
        stopped = elapsed > settings.silence + out.fastest / report.max_accel
        out.early = coasting(speed, out.step, math.inf) - TICK if stopped else 0.0

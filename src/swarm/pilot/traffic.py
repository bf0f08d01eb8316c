"""What a drone has heard of the others, and where that allows them to be."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import kernel
from swarm.world.kinematics import norm
from swarm.world.records import REPORT, REST_SPEED, TICK, Array, Phase, Record
from swarm.world.schema import MAX_COORDINATE
from swarm.world.settings import Settings

MAX_NAMES = 1024  # in one drone's table
MAX_SPEED = 250.0  # m/s; a report of more is absurd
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

    def __init__(self, settings: Settings) -> None:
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
            if now - stamp > self._settings.silence and name not in self._silent:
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
def has_gone(report: Record, own: Record, settings: Settings) -> bool:
    """Whether a drone that has just fallen silent did so by landing or leaving radio range."""
    apart = norm(report.x - own.x, report.y - own.y, report.z - own.z)
    speeds = norm(report.vx, report.vy, report.vz) + norm(own.vx, own.vy, own.vz)
    at_edge = apart + speeds * (settings.silence + TICK) >= settings.range
    return report.phase == Phase.LANDED or (at_edge and apart > settings.range / 2)


@kernel
def heard_by(traffic: Traffic, row: int) -> Array:
    """The rows of `traffic.reports` that one drone holds."""
    return traffic.heard[traffic.starts[row] : traffic.starts[row + 1]]


@kernel
def is_silent(report: Record, now: float, settings: Settings) -> bool:
    """Whether a report is so old that its sender has lost its radio, and is braking or stopped."""
    return now - report.stamp > settings.silence + 1e-6


@kernel
def is_intruder(report: Record) -> bool:
    """Whether a drone is moving and will not yield, so that braking in its way is no refuge."""
    return report.phase == Phase.UNYIELDING and norm(report.vx, report.vy, report.vz) >= REST_SPEED


@kernel
def joint_size(me: Record, other: Record) -> float:
    """The distance, in m, within which two drones may touch: both radii and both margins."""
    return me.radius + me.margin + other.radius + other.margin


@kernel
def elbow_room(me: Record, other: Record, settings: Settings) -> float:
    """How far apart, in m, two drones need to be to edge past each other: more on a slow link."""
    size = joint_size(me, other)
    return size + min(me.max_accel * (settings.listen / 2 + TICK) ** 2, 2 * size)

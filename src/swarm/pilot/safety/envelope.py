"""Bounds where a neighbor can be, from its last report."""

import math

from swarm.common.compiled import jitable, kernel
from swarm.pilot.traffic import is_silent
from swarm.world.kinematics import norm
from swarm.world.records import TICK, Record, record
from swarm.world.settings import Settings

# All that a neighbor may have chosen since its report. Braking from the coming tick on, it stays
# within `blur + spread * h` of the points `position + velocity * (age + h)`, where h runs between
# the braking times (see `coasting`) of the speeds `slowest` and `fastest`.
ENVELOPE = record(
    "x y z vx vy vz radius margin downwash height_margin "
    "age blur spread slowest fastest step early late width",
    "rank silent unheard",
)


@kernel
def coasting(speed: float, step: float, ticks: float) -> float:
    """The distance ÷ `speed` that `ticks` cover: one at `speed`, each next slower by `step`."""
    if speed <= step:
        return TICK * min(ticks, 1.0)
    moving = min(ticks, math.floor(speed / step) + 1.0)
    return TICK * moving * (1 - (moving - 1) * step / (2 * speed))


@jitable
def overrunning(speed: float, step: float, ticks: float, late: float) -> float:
    """As `coasting`, for a vehicle that holds its speed for `late` more ticks before it brakes."""
    return TICK * min(ticks - 1, late) + coasting(speed, step, max(ticks - late, 1.0))


@kernel
def widen(report: Record, now: float, settings: Settings, out: Record) -> None:
    """Fill in the ENVELOPE of a report.

    The drone's whole way lies within `width` of `position + velocity * t`, for t from `early` to
    `late`. The envelope of a silent drone stops growing, and in time shrinks to where it stopped.
    """
    elapsed = max(now - report.stamp, 0.0)
    speed = norm(report.vx, report.vy, report.vz)
    top = max(report.max_speed, speed)
    out.x, out.y, out.z = report.x, report.y, report.z
    out.vx, out.vy, out.vz = report.vx, report.vy, report.vz
    out.radius, out.margin = report.radius, report.margin
    out.downwash, out.height_margin, out.rank = report.downwash, report.height_margin, report.rank
    out.silent, out.age = is_silent(report, now, settings), min(elapsed, settings.silence)
    out.step = report.max_accel * TICK
    out.spread = min(report.max_accel * (out.age + TICK), top + speed)
    out.blur = out.age * min(report.max_accel * (out.age + TICK) / 2, top + speed)
    out.slowest, out.fastest = max(speed - out.spread, 0.0), min(speed + out.spread, top)
    # A silent drone's `age` already covers a failure of its computer.
    braking = coasting(out.fastest, out.step, math.inf) + (0.0 if out.silent else settings.reaction)
    out.early, out.late, out.width = out.age, out.age + braking, out.blur + out.spread * braking
    if out.silent:  # it may have begun to brake at any time since its report
        stopped = elapsed > settings.silence + out.fastest / report.max_accel
        out.early = coasting(speed, out.step, math.inf) - TICK if stopped else 0.0
    out.unheard = out.silent and report.unheard > 0
    if out.unheard:  # it may have flown in any direction for that long, and then braked
        time = min(report.unheard, elapsed)
        fastest = min(top, speed + report.max_accel * (time + settings.silence))
        out.early = 0.0
        out.width += fastest * (time + fastest / (2 * report.max_accel))

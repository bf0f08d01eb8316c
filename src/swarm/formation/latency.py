"""How far a formation must open out, and slow down, for the safety filter to leave it alone.

The filter keeps clear of all that a mate may have done since its last message, so the older the
messages and the higher the speed, the more room it takes.
"""

import math

import numpy as np

from swarm.pilot.safety.envelope import ENVELOPE, coasting, widen
from swarm.world.records import TICK, Array, Record
from swarm.world.settings import Settings
from swarm.world.slots import level_gaps

MOST_OPENING = 1.6
USUAL_AGE = 0.3  # of the way from the link's delay to its longest run of losses
LEAST_SPEED = 0.2  # of the top speed
SLACK = 1.04  # separations, for the errors with which slots are kept


def flyable(own: Record, settings: Settings, offsets: Array) -> Array:
    """A layout, opened out if its slots are nearer than the safety filter lets two followers be."""
    spacing = level_gaps(offsets, own["radius"]).min()
    needed = SLACK * 2 * (own["radius"] + own["margin"])
    if spacing >= needed or not (settings.filtered and settings.tracking_error):
        return offsets
    opening = (needed + _uncertainty(own, settings, 0.0, settings.delay)) / spacing
    return np.asarray(offsets * [opening, opening, 1.0])


def filtered_separation(
    own: Record, settings: Settings, separation: float, spacing: float
) -> float:
    """The separation, in m, that followers with this REPORT keep on top of every error bound.

    Where slots `spacing` m apart would then be too close to fly into, the margins count toward it.
    """
    errors = 2 * own["margin"] + 2 * _uncertainty(own, settings, 0.0, settings.listen)
    least = max(separation - 2 * own["margin"], 2 * own["radius"])
    return float(min(separation, max(spacing - errors, least)))


def allowance(
    own: Record, settings: Settings, separation: float, spacing: float
) -> tuple[float, float]:
    """The speed at which followers with this REPORT cruise, and the gap in m that they need."""
    age = settings.delay + USUAL_AGE * (settings.listen - settings.delay)
    age = TICK * math.ceil(age / TICK - 1e-6)  # a message is used on the next tick
    separation = filtered_separation(own, settings, separation, spacing)
    widest = spacing * (MOST_OPENING if age or settings.tracking_error else 1.0)
    for speed in own["max_speed"] * np.linspace(1, LEAST_SPEED, 17):
        gap = math.hypot(SLACK * separation + 2 * own["margin"], speed * TICK)
        gap += _uncertainty(own, settings, speed, age)
        if gap <= widest:
            break
    return float(speed), float(gap)


def stopping_gap(own: Record, settings: Settings, speed: float) -> float:
    """The gap, in m, in which a follower at `speed` brakes clear of a mate that stops dead."""
    unaware = speed * (settings.listen + TICK)
    return float(2 * (own["radius"] + own["margin"]) + unaware + speed**2 / (2 * own["max_accel"]))


def _uncertainty(own: Record, settings: Settings, speed: float, age: float) -> float:
    """How much nearer than its place in the shape a mate ahead might come to rest."""
    mate, envelope = own.copy(), np.zeros(1, ENVELOPE)[0]
    mate["stamp"], mate["vx"] = 0.0, speed
    widen(mate, float(age), settings, envelope)
    step = own["max_accel"] * TICK
    shortfall = coasting(speed, step, math.inf) - coasting(envelope["slowest"], step, math.inf)
    return float(envelope["width"] + speed * (shortfall + settings.reaction))

"""How far a formation must open out, and slow down, for the safety filter to leave it alone.

The filter keeps clear of all that a mate may have done since its last message, so the older the
messages and the higher the speed, the more room it takes.
"""

import math

import numpy as np

from swarm.pilot.safety.envelope import ENVELOPE, coasting, widen
from swarm.world.records import TICK, Record
from swarm.world.settings import Settings

MOST_OPENING = 1.6
USUAL_AGE = 0.3  # of the way from the link's delay to its longest run of losses
LEAST_SPEED = 0.2  # of the top speed
SLACK = 1.04  # separations, for the errors with which slots are kept


def allowance(
    own: Record, settings: Settings, separation: float, spacing: float
) -> tuple[float, float]:
    """The speed at which followers with this REPORT cruise, and the gap in m that they need."""
    age = settings.delay + USUAL_AGE * (settings.listen - settings.delay)
    widest = spacing * (MOST_OPENING if age else 1.0)
    for speed in own["max_speed"] * np.linspace(1, LEAST_SPEED, 17):
        gap = math.hypot(SLACK * separation + 2 * own["margin"], speed * TICK)
        gap += _uncertainty(own, settings, speed, age)
        if gap <= widest:
            break
    return float(speed), float(gap)


def _uncertainty(own: Record, settings: Settings, speed: float, age: float) -> float:
    """How much nearer than its place in the shape a mate ahead might come to rest."""
    mate, envelope = own.copy(), np.zeros(1, ENVELOPE)[0]
    mate["stamp"], mate["vx"] = 0.0, speed
    widen(mate, float(age), settings, envelope)
    step = own["max_accel"] * TICK
    shortfall = coasting(speed, step, math.inf) - coasting(envelope["slowest"], step, math.inf)
    return float(envelope["width"] + speed * shortfall)

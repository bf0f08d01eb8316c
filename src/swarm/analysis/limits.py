"""Refuses a flight that would take far longer to judge than its files took to read."""

import numpy as np

from swarm.common.errors import InputError
from swarm.world.placement import MAX_PILED_PAIRS, crowding
from swarm.world.records import TICK, Array

MAX_DAYS = 7  # of flight; stretches with no sample do not count
MAX_DRONE_TICKS = 10**10
MAX_SPAN = 1e10  # s from the first sample to the last, beyond which a tick is lost in rounding


def check_size(span: float, stats: Array, resampling: Array, drones: Array) -> None:
    """Check tracks by their TRACK_STATS, RESAMPLING and DRONE records. They last `span` s."""
    if not span <= MAX_SPAN:
        raise InputError(f"its times span {span:.3g} s; are they all in one unit?")
    spans = stats["last"] - stats["first"]
    seconds = min(span, np.minimum(spans, stats["count"] * resampling["max_gap"]).sum())
    if (days := seconds / 86_400) > MAX_DAYS:
        raise InputError(f"{days:,.1f} days of flight are past the limit of {MAX_DAYS}; split it")
    if (work := len(drones) * seconds / TICK) > MAX_DRONE_TICKS:
        raise InputError(
            f"{len(drones):,} drones over {seconds:,.0f} s are {work:.1e} drone-ticks, "
            f"past the limit of {MAX_DRONE_TICKS:.0e}; split it"
        )
    boxes = np.column_stack(
        [stats[field] for field in ("first", "x0", "y0", "z0", "x1", "y1", "z1")]
    )
    if (pairs := crowding(boxes, 2 * np.median(drones["radius"]))) > MAX_PILED_PAIRS:
        raise InputError(
            f"{pairs:,} pairs of drones are in one place, past the limit of {MAX_PILED_PAIRS:,}; "
            "are the positions in metres, and is --radius right?"
        )

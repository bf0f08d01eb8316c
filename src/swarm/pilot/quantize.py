"""Rounds what a pilot takes in, so that it flies the same on messages as it does on arrays.

A message carries a velocity in the body frame and a yaw as a quaternion, which changes their last
digits. In a crowd that difference would grow to metres.
"""

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.world.records import Array

STEPS = 2.0**25  # to a m/s and to a radian; π rounds down


@kernel
def quantize(records: Array) -> None:
    """Round the yaw and velocity of STATE or REPORT records, in place."""
    for row in records:
        row.yaw, row.vx = _rounded(row.yaw), _rounded(row.vx)
        row.vy, row.vz = _rounded(row.vy), _rounded(row.vz)


@jitable
def _rounded(value: float) -> float:
    return float(np.rint(value * STEPS)) / STEPS + 0.0

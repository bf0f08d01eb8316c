"""Corrects ArduPilot's battery percentage, which takes the pack to have been full at boot."""

import math

import numpy as np

RESTING_VOLTS = (3.3, 3.68, 3.73, 3.77, 3.84, 3.93, 4.05, 4.2)  # of a lithium-polymer cell
CHARGES = (0, 10, 20, 30, 50, 65, 82, 100)  # percent, at each of those
FULLEST_CELL = 4.4  # V
HIGHEST_LOW_CELL = 3.75  # V; nobody sets a higher threshold of low voltage
TOLERANCE = 10.0  # percent; a voltage tells the charge no better than this


def uncounted_use(counted: float, volts: float, low_volts: float) -> float:
    """The percent that the pack has lost beyond the count, going by its voltage at rest.

    `low_volts` is BATT_LOW_VOLT. The pack is taken to have the fewest cells that fit both voltages,
    so that a wrong guess leaves the count as it is.
    """
    if not 0 < low_volts / 2 < volts:  # the parameter is not known, or it runs on USB
        return 0.0
    cells = math.ceil(max(volts / FULLEST_CELL, low_volts / HIGHEST_LOW_CELL))
    missing = counted - float(np.interp(volts / cells, RESTING_VOLTS, CHARGES))
    return round(missing) if missing > TOLERANCE else 0.0

"""How an aircraft stops: how hard, and how late if its pilot or its bridge has died."""

ACCEL_SHARE = 0.8  # of a real vehicle's acceleration, for planned motion; the rest corrects errors
SETPOINT_TIMEOUT = 0.5  # s; COM_OF_LOSS_T and GUID_TIMEOUT, as docs/deploy.md has them set
BRAKING_ONSET = 0.5  # s of flight that an autopilot loses as it takes over and leans into braking


def longest_timeout(silence: float) -> float:
    """The longest setpoint time-out, in s, that an autopilot may have at this `safety.silence`."""
    return max(SETPOINT_TIMEOUT, silence - BRAKING_ONSET)


def reaction_time(silence: float) -> float:
    """The s for which an aircraft may fly on at its last velocity, once its commands have stopped.

    It comes to rest no further than if it then braked as planned, to within its tracking error.
    The worst case is a dead bridge, which leaves the stop to the autopilot's time-out.
    docs/results.md has the measurements.
    """
    return longest_timeout(silence) + BRAKING_ONSET

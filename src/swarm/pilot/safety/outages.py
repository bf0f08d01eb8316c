"""Remembers when a drone was not listening, since silence proves nothing for such a time.

A neighbor that is silent while this drone listens has lost its radio, and brakes. One that is
silent after an outage of this drone's own may have flown on for the whole of that outage.
"""

import numpy as np

from swarm.common.compiled import kernel
from swarm.world.records import TICK, Array, Record
from swarm.world.settings import Settings

KEPT = 4  # outages; the oldest are merged into one
TOLERANCE = 1.5 * TICK  # s by which an echo may be later than the link's delay

# The newest echo and the last tick, and the outages, newest first. One under way has no end.
OUTAGES = np.dtype([("echo", "f8"), ("tick", "f8"), ("start", "f8", KEPT), ("end", "f8", KEPT)])


def outage_logs(count: int) -> Array:
    """The OUTAGES of drones that have yet to begin listening."""
    logs = np.zeros(count, OUTAGES)
    logs["echo"], logs["tick"], logs["start"], logs["end"] = -np.inf, np.inf, np.inf, -np.inf
    logs["start"][:, 0], logs["end"][:, 0] = -np.inf, np.inf
    return logs


@kernel
def note_echoes(logs: Array, echoes: Array, now: float, settings: Settings) -> None:
    """Take, on each tick, the stamp of the newest broadcast that has come back to each drone."""
    for i in range(len(logs)):
        log = logs[i]
        log.echo = max(log.echo, echoes[i])
        # A tick that is merely late has sent nothing that could be missing.
        due, log.tick = max(min(now, log.tick + TICK), now - settings.silence), now
        deaf, was_deaf = due - log.echo > settings.delay + TOLERANCE, log.end[0] == np.inf
        if was_deaf and not deaf:
            log.end[0] = log.echo
        elif deaf and not was_deaf:
            oldest = min(log.start[KEPT - 1], log.start[KEPT - 2])
            for k in range(KEPT - 1, 0, -1):
                log.start[k], log.end[k] = log.start[k - 1], log.end[k - 1]
            log.start[KEPT - 1], log.start[0], log.end[0] = oldest, log.echo, np.inf


@kernel
def unheard_time(log: Record, since: float, until: float, settings: Settings) -> float:
    """For how many s between two times a neighbor may have flown without this drone hearing it.

    Each outage counts for `silence` more at both ends: it may have begun before it was noticed,
    and a neighbor whose radio dies as it ends takes that long to brake.
    """
    total = 0.0
    for k in range(KEPT):
        if log.end[k] > since + 1e-6 and log.start[k] + settings.delay < until:
            start = max(log.start[k] - settings.silence, since)
            total += min(log.end[k], until) - start + settings.silence
    return total


@kernel
def agrees(own_stamp: float, their_stamp: float, as_of: float, settings: Settings) -> bool:
    """Whether a witness's last report of a silent drone fits the one that this drone holds."""
    return as_of > own_stamp and their_stamp >= own_stamp - settings.silence

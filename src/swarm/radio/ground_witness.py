"""Passes on, from the ground station, the last that it heard of a silent drone."""

from swarm.messages.cdr import SECOND
from swarm.messages.fleet import Description, LostPeer, encode_description
from swarm.messages.motion import Motion
from swarm.radio.channels import GROUND

PERIOD = SECOND // 2


class GroundWitness:
    """For a fleet of two, where a drone whose peer is deaf flies on only while the ground hears it.

    In a larger fleet the drones are one another's witnesses, and may be out of the ground's range.
    """

    def __init__(self, drones: list[str], silence: float) -> None:
        self._drones, self._silence = drones if len(drones) == 2 else [], silence * SECOND
        self._last: dict[str, Motion] = {}
        self._told = 0

    def hear(self, motion: Motion) -> None:
        """Take a broadcast."""
        if motion.name in self._drones:
            self._last[motion.name] = motion

    def message(self, now: int) -> bytes | None:
        """For /lost_peers, if one is due at the stamp `now`."""
        silent = [each for each in self._last.values() if now - each.stamp > self._silence]
        if not silent or 0 <= now - self._told < PERIOD:
            return None
        self._told, lost = now, tuple(LostPeer(motion, 0.0, now) for motion in silent)
        return encode_description(now, Description(GROUND, lost=lost))

"""Decides whether a drone's radio works well enough for it to fly on.

Every pilot takes a silent drone to be braking. Were both sides of a split fleet to fly on, each
would be wrong about the other, so only the side with most of the airborne drones does.
"""

import math
from collections.abc import Sequence

from swarm.radio.channels import GROUND


class Quorum:
    """The acknowledgments that one drone holds."""

    def __init__(self, name: str, drones: Sequence[str]) -> None:
        self._name, self._alone = name, set(drones) <= {name}
        self.voters = set(drones) - {name}
        """The other drones that may be in the air."""
        self._acknowledged: dict[str, float] = {}
        self._noted: set[str] = set()

    def note(self, name: str, airborne: bool) -> None:
        """A drone is in the air, or else it has landed or been excused."""
        self._noted.add(name)
        if airborne and name != self._name:
            self.voters.add(name)
        else:
            self.voters.discard(name)

    def note_grounded(self, name: str) -> None:
        """Another drone says that this one is not flying. That counts if nothing else is known."""
        if name not in self._noted:
            self.voters.discard(name)

    def acknowledge(self, name: str, sent: float) -> None:
        """A station has heard the packet that this drone sent at `sent`."""
        self._acknowledged[name] = max(sent, self._heard_by(name))

    def reached(self) -> float:
        """The latest time at which this drone is known to have reached enough of the fleet.

        That is a majority of the voters and itself, or half of them and the ground station; and at
        least one station, unless the fleet has no other drone.
        """
        if self._alone and not self.voters:
            return math.inf
        anyone = max(self._acknowledged.values(), default=-math.inf)
        group = [anyone, *sorted(map(self._heard_by, self.voters), reverse=True)]
        half, odd = divmod(len(group), 2)
        tied = -math.inf if odd else min(group[half - 1], self._heard_by(GROUND))
        return max(group[half], tied)

    def _heard_by(self, name: str) -> float:
        return self._acknowledged.get(name, -math.inf)

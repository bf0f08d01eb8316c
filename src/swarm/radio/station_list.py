"""The lists of stations that give a beacon's acknowledgments their places.

Stations whose fleet files agree have one list, and send only its checksum. A station adds each
drone that it hears, so the lists agree again soon after a drone has joined the fleet.
"""

import zlib
from collections.abc import Iterable

from swarm.radio.channels import GROUND

MAX_STATIONS = 255  # in one list, whose length is sent as a byte
REMEMBERED = 256  # lists


class StationLists:
    """This station's own list, and those that it has seen."""

    def __init__(self, drones: Iterable[str]) -> None:
        self._known: dict[int, dict[str, int]] = {}
        self._adopt(drones)

    def admit(self, name: str) -> None:
        """Give a drone a place in this station's list, if there is room."""
        if name not in self.slots and len(self.slots) < MAX_STATIONS:
            self._adopt([*self.slots.keys() - {GROUND}, name])

    def learn(self, text: bytes) -> int:
        """Take another station's `text`, and return its checksum."""
        names = text.decode(errors="replace").split()[:MAX_STATIONS]
        self._known[checksum := zlib.crc32(text)] = {name: k for k, name in enumerate(names)}
        if len(self._known) > REMEMBERED:
            del self._known[next(iter(self._known))]
        return checksum

    def slots_of(self, checksum: int) -> dict[str, int]:
        """Each station's place in the list with this checksum; empty if that is not known."""
        return self.slots if checksum == self.checksum else self._known.get(checksum, {})

    def _adopt(self, drones: Iterable[str]) -> None:
        self.text = " ".join([*sorted(drones), GROUND]).encode()
        self.checksum = self.learn(self.text)
        self.slots = self._known[self.checksum]

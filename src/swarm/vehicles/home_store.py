"""Keeps an aircraft's home, and so its datum of height, through a restart of its computer."""

from contextlib import suppress

from pydantic import ValidationError

from swarm.common.documents import Document
from swarm.common.storage import Storage
from swarm.messages.protocol import Home
from swarm.world.origin import Origin

FILE = "home.json"
SAME_BOOT = 5.0  # s between two times of switching on that are taken to be one
RENEWAL = 1.0  # s by which the clocks drift, or step, before the time is stored anew


class _StoredHome(Document):
    home: Home
    origin: str
    switched_on: float


class HomeStore:
    """A home holds for one origin, and until the autopilot is switched off.

    `switched_on` is when the autopilot started, in s on the ROS clock.
    """

    def __init__(self, storage: Storage, origin: Origin | None) -> None:
        self._storage, self._origin = storage, str(origin)
        self._stored: _StoredHome | None = None
        with suppress(ValidationError):
            self._stored = _StoredHome.model_validate_json(storage.get(FILE) or b"")

    def recall(self, switched_on: float) -> Home | None:
        """The home that was stored while the autopilot was on."""
        return self._within(SAME_BOOT, switched_on)

    def keep(self, home: Home, switched_on: float) -> None:
        """Store a home, if it is news."""
        if home != self._within(RENEWAL, switched_on):
            self._stored = _StoredHome(home=home, origin=self._origin, switched_on=switched_on)
            self._storage[FILE] = self._stored.model_dump_json().encode()

    def _within(self, seconds: float, switched_on: float) -> Home | None:
        stored = self._stored
        if stored and stored.origin == self._origin:
            return stored.home if abs(stored.switched_on - switched_on) < seconds else None
        return None

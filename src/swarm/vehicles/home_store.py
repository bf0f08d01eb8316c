"""Keeps an aircraft's home, and its battery's correction, through a restart of its computer."""

from contextlib import suppress

from pydantic import Field, ValidationError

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
    battery_offset: float = Field(0.0, ge=0, le=100)


class HomeStore:
    """A home holds for one origin, and until the autopilot is switched off.

    `switched_on` is when the autopilot started, in s on the ROS clock.
    """

    def __init__(self, storage: Storage, origin: Origin | None) -> None:
        self._storage, self._origin = storage, str(origin)
        self._stored: _StoredHome | None = None
        with suppress(ValidationError):
            self._stored = _StoredHome.model_validate_json(storage.get(FILE) or b"")

    @property
    def battery_offset(self) -> float:
        """The one that was stored with the home."""
        return self._stored.battery_offset if self._stored else 0.0

    def recall(self, switched_on: float) -> Home | None:
        """The home that was stored while the autopilot was on."""
        return self._within(SAME_BOOT, switched_on)

    def keep(self, home: Home, switched_on: float, battery_offset: float = 0.0) -> None:
        """Store a home, if it is news."""
        if (home, battery_offset) != (self._within(RENEWAL, switched_on), self.battery_offset):
            self._stored = _StoredHome(
                home=home,
                origin=self._origin,
                switched_on=switched_on,
                battery_offset=battery_offset,
            )
            self._storage[FILE] = self._stored.model_dump_json().encode()

    def _within(self, seconds: float, switched_on: float) -> Home | None:
        stored = self._stored
        if stored and stored.origin == self._origin:
            return stored.home if abs(stored.switched_on - switched_on) < seconds else None
        return None

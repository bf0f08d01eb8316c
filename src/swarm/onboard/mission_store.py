"""Holds a drone's mission and its place in it, and takes a new mission whole or not at all."""

import re

from swarm.common.errors import InputError
from swarm.common.storage import Storage
from swarm.messages.mission import join_parts
from swarm.messages.protocol import MissionPart
from swarm.onboard.signals import StoredMission
from swarm.world.fleet import Fleet
from swarm.world.missions.files import unpack_mission

UPLOAD_LIFE = 5.0  # s after its last part, for which an upload counts as under way
PLAN, PLACE = "uploaded-mission.bin", "mission-place.json"


class MissionStore:
    """An uploaded mission outlasts a restart, until the fleet file's own mission is changed.

    If it is then damaged or cannot be flown, the drone has no mission, and `problem` says why.
    """

    def __init__(self, fleet: Fleet, name: str, storage: Storage) -> None:
        self.plan = fleet.aircraft(name).plan
        self._fleet, self._name, self._storage = fleet, name, storage
        self._label = f"{self.plan.checksum if self.plan else 0} {fleet.origin}\n".encode()
        self.problem = ""
        if (stored := storage.get(PLAN)) is not None and (cause := self._restore(stored)):
            self.plan, self.problem = None, f"its stored mission is lost: {cause}; send it again"
        self._place, self._replaced = (storage.get(PLACE) or b"").decode(errors="replace"), False
        self._upload, self._parts, self._last_part = (0, 0), list[str](), -UPLOAD_LIFE

    def signal(self, now: float) -> StoredMission:
        """What to tell the agent on this tick."""
        receiving = bool(self._parts) and now - self._last_part < UPLOAD_LIFE
        checksum = self.plan.checksum if self.plan else 0
        return StoredMission(checksum, receiving, self._replaced, self._place, self.problem)

    def told(self) -> None:
        """Note that the agent has had the `signal`."""
        self._place, self._replaced = "", False

    def take(self, part: MissionPart, now: float) -> str:
        """Take a part of an upload. Returns why not, if it is refused."""
        if not part.index or self._upload != (part.checksum, part.count):
            self._upload, self._parts = (part.checksum, part.count), []
        if part.index != len(self._parts):
            self._parts = []
            return "an earlier part of the mission is missing; send it again"
        self._parts.append(part.data)
        self._last_part = now
        if len(self._parts) < part.count:
            return ""
        packed, self._parts = join_parts(self._parts), []
        if not (refusal := self._adopt(packed)):
            self._storage[PLAN], self._place, self._replaced = self._label + packed, "", True
        return refusal

    def keep(self, place: bytes) -> None:
        """Store the runner's state."""
        self._storage[PLACE] = place

    def _restore(self, stored: bytes) -> str:
        if stored.startswith(self._label):
            return self._adopt(stored[len(self._label) :])
        return "" if re.match(rb"\d+ [ -~]+\n", stored) else self._adopt(b"")

    def _adopt(self, packed: bytes) -> str:
        try:
            plan = unpack_mission(packed)
            self._fleet.check_mission(self._name, plan)
        except InputError as error:
            return str(error)
        self.plan, self.problem = plan, ""
        return ""

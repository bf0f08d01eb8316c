"""Holds a drone's mission and its place in it, and takes a new mission whole or not at all."""

import base64
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from swarm.common.errors import InputError
from swarm.common.outputs import replacing
from swarm.messages.protocol import MissionPart
from swarm.onboard.signals import StoredMission
from swarm.world.fleet import Fleet
from swarm.world.missions.files import unpack_mission

UPLOAD_LIFE = 5.0  # s after its last part, for which an upload counts as under way
PLAN, PLACE = "uploaded-mission.bin", "mission-place.json"


class Storage(Protocol):
    """Keeps bytes by name for longer than a pilot lives. A dict will do."""

    def get(self, name: str, /) -> bytes | None:
        """What was last stored under a name."""

    def __setitem__(self, name: str, content: bytes, /) -> None: ...


class FolderStorage:
    """A `Storage` in files. A thread writes them, so that a slow disk delays no tick."""

    def __init__(self, folder: Path) -> None:
        self.failure = ""
        """Why the last write failed, if it did."""
        self._folder, self._writer = folder, ThreadPoolExecutor(1)
        self._unwritten: dict[str, bytes] = {}

    def get(self, name: str) -> bytes | None:
        """See `Storage`."""
        with suppress(OSError):
            return (self._folder / name).read_bytes()
        return None

    def __setitem__(self, name: str, content: bytes) -> None:
        self._unwritten[name] = content
        self._writer.submit(self._write, name)

    def _write(self, name: str) -> None:
        if (content := self._unwritten.pop(name, None)) is None:
            return
        try:
            with replacing(self._folder / name) as scratch:
                scratch.write_bytes(content)
            self.failure = ""
        except (OSError, InputError) as error:
            self.failure = str(error)


class MissionStore:
    """An uploaded mission outlasts a restart, until the fleet file's own mission is changed."""

    def __init__(self, fleet: Fleet, name: str, storage: Storage) -> None:
        self.plan = fleet.aircraft(name).plan
        self._fleet, self._name, self._storage = fleet, name, storage
        self._label = f"{self.plan.checksum if self.plan else 0} {fleet.origin}\n".encode()
        if (stored := storage.get(PLAN)) and stored.startswith(self._label):
            self._adopt(stored[len(self._label) :])
        self._place, self._replaced = (storage.get(PLACE) or b"").decode(errors="replace"), False
        self._upload, self._parts, self._last_part = (0, 0), list[str](), -UPLOAD_LIFE

    def signal(self, now: float) -> StoredMission:
        """What to tell the agent on this tick."""
        receiving = bool(self._parts) and now - self._last_part < UPLOAD_LIFE
        checksum = self.plan.checksum if self.plan else 0
        return StoredMission(checksum, receiving, self._replaced, self._place)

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
        text, self._parts = "".join(self._parts), []
        try:
            packed = base64.b64decode(text)
        except ValueError:
            packed = b""
        if not (refusal := self._adopt(packed)):
            self._storage[PLAN], self._place, self._replaced = self._label + packed, "", True
        return refusal

    def keep(self, place: bytes) -> None:
        """Store the runner's state."""
        self._storage[PLACE] = place

    def _adopt(self, packed: bytes) -> str:
        try:
            plan = unpack_mission(packed)
            self._fleet.check_mission(self._name, plan)
        except InputError as error:
            return str(error)
        self.plan = plan
        return ""

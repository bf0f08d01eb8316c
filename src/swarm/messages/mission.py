"""What a pilot states of its mission: the plan, for a bag, and its progress."""

import base64
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from pydantic import TypeAdapter

from swarm.common.errors import InputError
from swarm.messages.cdr import MessageError
from swarm.messages.flight import decode_record, encode_record
from swarm.messages.status import parsing
from swarm.world.missions.files import unpack_mission
from swarm.world.missions.plan import MissionPlan

AWAITS_RESUME = "the item waits for the order resume"


class MissionPhase(Enum):
    """Whether a drone's mission is being flown."""

    NONE = "none"
    READY = "ready"
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"


class MissionProgress(NamedTuple):
    """Among the values of the status NAME/pilot on /diagnostics, each as `mission_FIELD`."""

    phase: MissionPhase = MissionPhase.NONE
    name: str = ""
    checksum: int = 0
    """That of the `MissionPlan` that the drone holds."""
    item: int = 0
    last: int = 0
    """The numbers of the item that it is on, and of the last one."""
    note: str = ""
    """Why it is paused, or whom it is giving way to."""
    missed: int = 0
    """m of its lines that it has had to go round."""
    order: str = ""
    """The id of the last `start` or `resume` that left it running."""

    @property
    def awaits_resume(self) -> bool:
        """Whether the mission has paused itself, as one of its items says."""
        return self.note == AWAITS_RESUME

    def plain(self) -> dict[str, str | int]:
        """For JSON."""
        return self._asdict() | {"phase": self.phase.value}

    def values(self) -> dict[str, str]:
        """For a status."""
        return {f"mission_{key}": str(value) for key, value in self.plain().items()}

    @classmethod
    def of(cls, values: Mapping[str, str]) -> "MissionProgress":
        """What a status states; no mission, if it states none that can be read."""
        try:
            return _PROGRESS.validate_python([values[f"mission_{key}"] for key in cls._fields])
        except (KeyError, ValueError):
            return cls()

    def __str__(self) -> str:
        under_way = self.phase in (MissionPhase.RUNNING, MissionPhase.PAUSED)
        place = f" at item {self.item} of {self.last}" if under_way else ""
        note = f": {self.note}" if self.note else ""
        note += f"; it went round {self.missed} m of its lines" if self.missed else ""
        return f"{self.name} {self.phase.value}{place}{note}" if self.checksum else "no mission"


_PROGRESS = TypeAdapter(MissionProgress)


def join_parts(parts: Iterable[str]) -> bytes:
    """The packed mission, from the `data` of each part of an upload; empty if that is unsound."""
    try:
        return base64.b64decode("".join(parts))
    except ValueError:
        return b""


def encode_plan(plan: MissionPlan) -> bytes:
    """A message for NAME/mission, by which a replay flies the same mission."""
    return encode_record("mission", 0, plan.name, {"plan": base64.b64encode(plan.packed).decode()})


def decode_plan(raw: bytes) -> MissionPlan:
    """Read what `encode_plan` wrote."""
    try:
        with parsing():
            return unpack_mission(base64.b64decode(decode_record(raw)[1]["plan"]))
    except InputError as error:
        raise MessageError(str(error)) from None

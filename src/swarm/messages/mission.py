"""A mission's progress, as a pilot states it in its diagnostics."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple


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

    def values(self) -> dict[str, str]:
        """For a status."""
        fields = self._asdict() | {"phase": self.phase.value}
        return {f"mission_{key}": str(value) for key, value in fields.items()}

    @classmethod
    def of(cls, values: Mapping[str, str]) -> "MissionProgress":
        """What a status states; no mission, if it states none that can be read."""
        try:
            phase, name, checksum, item, last, note = (values[f"mission_{k}"] for k in cls._fields)
            return cls(MissionPhase(phase), name, int(checksum), int(item), int(last), note)
        except (KeyError, ValueError):
            return cls()

    def __str__(self) -> str:
        under_way = self.phase in (MissionPhase.RUNNING, MissionPhase.PAUSED)
        place = f" at item {self.item} of {self.last}" if under_way else ""
        note = f": {self.note}" if self.note else ""
        return f"{self.name} {self.phase.value}{place}{note}" if self.checksum else "no mission"

"""A drone's place in its mission, as it is stored and as it is shown."""

import re
import zlib
from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter, ValidationError

from swarm.messages.mission import MissionPhase, MissionProgress
from swarm.messages.protocol import Place
from swarm.onboard.intents import Intents
from swarm.onboard.line_state import LineState
from swarm.onboard.mission_cursor import Cursor
from swarm.onboard.mission_heading import Heading
from swarm.onboard.mission_payload import PayloadQueue
from swarm.world.missions.plan import MissionPlan

SAVE_PERIOD = 1.0  # s between two saves of its place along a leg

_SEAL = '{{"crc":"{:08x}",'  # the first key of what is stored, with the CRC-32 of the rest
_UNSEALED = re.compile(r'\{"checksum":\d')  # how a place begins that was stored without one


@dataclass
class RunnerState:
    """A drone's place in its mission. It outlasts the pilot."""

    checksum: int = 0
    phase: MissionPhase = MissionPhase.NONE
    note: str = ""
    """Why it is paused."""
    run: str = ""
    """The id of the order that started it."""
    order: str = ""
    """The id of the last order that left it running."""
    cursor: Cursor = field(default_factory=Cursor)
    number: int = 0
    """Of the item that it is on."""
    wait: float = 0.0
    """s of a hold or a delay that are left."""
    refused: float = 0.0
    """s for which the take-off that is due has been refused."""
    turning: bool = False
    on_leg: bool = False
    """Whether it has left the end of its last leg, for that of the next item."""
    flying: bool = False
    """Whether the mission has the drone in the air, on `line`."""
    site: Place | None = None
    """Where the next item lands the drone, once that landing has begun."""
    landing: bool = False
    """Whether the stage machine is flying that landing."""
    stood: Place | None = None
    """Where the mission last landed it."""
    line: LineState = field(default_factory=LineState)
    intents: Intents = field(default_factory=Intents)
    heading: Heading = field(default_factory=Heading)
    payload: PayloadQueue = field(default_factory=PayloadQueue)
    saved: str = ""
    """What was last saved, in short."""

    @staticmethod
    def restored(place: str) -> "RunnerState | None":
        """From what `changes` gave; None if that is damaged."""
        if place != _sealed(place[len(_SEAL.format(0)) :]) and not _UNSEALED.match(place):
            return None
        try:
            return _schema().validate_json(place)
        except ValidationError:
            return None

    def changes(self, now: float) -> bytes | None:
        """All of it, if it has changed enough to be stored."""
        period = self.phase is MissionPhase.RUNNING and now // SAVE_PERIOD
        marks = self.phase, self.cursor.index, self.payload.serial, len(self.payload.items), period
        saved, self.saved = self.saved, str(marks)
        if saved == self.saved:
            return None
        return _sealed(_schema().dump_json(self).decode().removeprefix("{")).encode()

    def progress(self, plan: MissionPlan) -> MissionProgress:
        """For the operator."""
        line = self.line
        note = self.note or (line.waits_for and f"giving way to {line.waits_for}")
        place = self.number, plan.items[-1].number
        return MissionProgress(
            self.phase, plan.name, plan.checksum, *place, note, round(line.missed), self.order
        )


def _sealed(rest: str) -> str:
    return _SEAL.format(zlib.crc32(rest.encode())) + rest


@cache
def _schema() -> TypeAdapter[RunnerState]:
    return TypeAdapter(RunnerState)

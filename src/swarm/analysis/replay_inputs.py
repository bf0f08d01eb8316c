"""Finds in a bag each tick of each pilot, and the messages that the tick used."""

import zlib
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from swarm.analysis.bags import Bag
from swarm.messages.cdr import SECOND, USUAL_FRAME, MessageError
from swarm.messages.fleet import decode_descriptions
from swarm.messages.flight import Decision, decode_decision
from swarm.messages.mission import decode_plan
from swarm.messages.motion import decode_command, decode_odometry
from swarm.messages.status import parsing
from swarm.onboard.pilot_config import PilotConfig, decode_config, frame_of

LOOK_AHEAD = 5 * SECOND  # of recording: an input may be written after the decision that used it
KEPT = 60 * SECOND  # for which an input can be looked up; the newest of each kind always can

_DECISION = TypeAdapter(Decision)
_TYPES = {
    "brief": "DiagnosticArray",
    "decision": "DiagnosticArray",
    "fleet": "DiagnosticArray",
    "mission": "DiagnosticArray",
    "traffic": "Odometry",
    "odom": "Odometry",
    "cmd_vel": "TwistStamped",
    "map": "OccupancyGrid",
    "map_3d": "PointCloud2",
}


class BagInputs:
    """Reads a bag once, in bounded memory."""

    def __init__(self, bag: Bag) -> None:
        self.briefs: dict[str, tuple[PilotConfig, str]] = {}
        """For each namespace, its pilot's brief and the hash of its model."""
        self._bag = bag
        self._store: defaultdict[tuple[str, str], OrderedDict] = defaultdict(OrderedDict)

    def find(self, namespace: str, topic: str, key: int, neighbor: str = "") -> Any:
        """A message of a pilot or its `neighbor`, by its stamp, revision or checksum; or None."""
        found = self._store[topic, neighbor or namespace].get(key, (0, None))[1]
        if found and topic == "odom":  # only its pilot's brief says how to read it
            return decode_odometry(found, self.briefs[namespace][0].world_twist)
        return found

    def frame(self) -> str:
        """The name that the bag's first pilot had for the shared frame."""
        briefs = Bag(self._bag.path).messages(lambda t: _wanted(t) and t.name.endswith("/brief"))
        return next((frame_of(raw) for _, _, raw in briefs), USUAL_FRAME)

    def decisions(self) -> Iterator[tuple[str, Decision]]:
        """Each namespace and decision, at a time when `find` has what it used."""
        pending: deque[tuple[int, str, Any]] = deque()
        for topic, time, raw in self._bag.messages(_wanted):
            namespace, _, kind = topic.name.strip("/").rpartition("/")
            if kind == "decision":
                with parsing():  # its values came through JSON, and may be of any type
                    pending.append(
                        (time, namespace, _DECISION.validate_python(decode_decision(raw)))
                    )
            elif kind == "brief" and namespace in self.briefs:  # its pilot was started again
                pending.append((time, namespace, decode_config(raw)))
            elif kind == "brief":
                self.briefs[namespace] = decode_config(raw)
            else:
                with suppress(MessageError):  # the pilot refused it too
                    self._keep(kind, namespace, time, raw)
            yield from self._release(pending, time - LOOK_AHEAD)
        yield from self._release(pending, 2**64)

    def _release(self, pending: deque, until: int) -> Iterator[tuple[str, Decision]]:
        while pending and pending[0][0] < until:
            _, namespace, item = pending.popleft()
            if isinstance(item, Decision):
                yield namespace, item
            else:
                self.briefs[namespace] = item

    def _keep(self, kind: str, namespace: str, time: int, raw: bytes) -> None:
        entries: list[tuple[str, int, Any]]
        if kind == "fleet":
            entries = [(said.name, said.revision, said) for said in decode_descriptions(raw)]
        elif kind in ("map", "map_3d"):
            entries = [(namespace, zlib.crc32(raw), raw)]
        elif kind == "mission":
            entries = [(namespace, (plan := decode_plan(raw)).checksum, plan)]
        elif kind == "cmd_vel":
            entries = [(namespace, (command := decode_command(raw)).stamp, command)]
        elif kind == "odom":
            entries = [(namespace, decode_odometry(raw).stamp, raw)]
        else:
            entries = [((motion := decode_odometry(raw)).name, motion.stamp, motion)]
        for drone, key, value in entries:
            kept = self._store[kind, drone]
            kept[key] = time, value
            kept.move_to_end(key)
            while time - next(iter(kept.values()))[0] > KEPT:
                kept.popitem(last=False)


def _wanted(topic: Any) -> bool:
    return _TYPES.get(topic.name.rpartition("/")[2]) == topic.type.rpartition("/")[2]

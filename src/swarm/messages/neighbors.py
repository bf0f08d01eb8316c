"""Keeps each neighbor's newest messages from /traffic and /fleet."""

import math
from collections import Counter, deque
from collections.abc import Collection
from typing import NamedTuple

from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.fleet import Description, decode_descriptions
from swarm.messages.motion import Motion, decode_odometry

CLOCK_SLACK = SECOND // 2  # by which a stamp may lie ahead of the receiver's clock
MAX_STRANGERS = 256  # drones that the roster does not list; the nearest are kept
UNSTAMPED_AFTER = 60 * SECOND  # from then on, a stamp of 0 is one that the sender left out


class Neighbor(NamedTuple):
    """A drone's newest broadcast, and its description if it has sent one."""

    motion: Motion
    description: Description | None


def stamped(motion: Motion, now: int) -> Motion:
    """`motion`, stamped on arrival if its sender gave it no stamp."""
    return motion._replace(stamp=now) if motion.stamp == 0 and now > UNSTAMPED_AFTER else motion


class NeighborCache:
    """Of the drone `name`, in a fleet that lists `listed`. `dropped` counts refusals by cause."""

    def __init__(self, name: str, listed: Collection[str], boot_id: str = "") -> None:
        self.motions: dict[str, Motion] = {}
        self.descriptions: dict[str, Description] = {}
        self.dropped: Counter[str] = Counter()
        self.echo = -math.inf
        """s; the stamp of the newest of this drone's own broadcasts that has come back."""
        self.duplicate = "", 0
        """The last name that two pilots were heard to share, and when."""
        self._name, self._listed, self._boot_id = name, set(listed), boot_id
        self._sent: deque[int] = deque(maxlen=128)
        self._place = 0.0, 0.0
        self._strangers: dict[str, float] = {}  # how far away each was when it was last heard
        self._earlier_boots: dict[str, str] = {}

    def neighbors(self) -> dict[str, Neighbor]:
        """What is held of each drone whose broadcast has been heard."""
        described = self.descriptions.get
        return {name: Neighbor(motion, described(name)) for name, motion in self.motions.items()}

    def note_sent(self, broadcast: Motion) -> None:
        """Expect this drone's own broadcast back."""
        self._sent.append(broadcast.stamp)
        self._place = broadcast.pose.x, broadcast.pose.y

    def on_traffic(self, raw: bytes, now: int) -> None:
        """Take a message from /traffic."""
        try:
            motion = stamped(decode_odometry(raw), now)
        except MessageError:
            self.dropped["invalid"] += 1
            return
        held = self.motions.get(motion.name)
        if motion.name == self._name and motion.stamp in self._sent:
            self.echo = max(self.echo, motion.stamp / SECOND)
        elif motion.name == self._name:
            self.dropped["under this drone's name"] += 1
        elif not motion.name:
            self.dropped["unnamed"] += 1
        elif motion.stamp > now + CLOCK_SLACK:
            self.dropped["from the future"] += 1
        elif held and motion.stamp <= held.stamp:
            self.dropped["out of order"] += 1
        elif motion.name in self._listed or self._admit(motion):
            self.motions[motion.name] = motion

    def on_fleet(self, raw: bytes, now: int) -> None:
        """Take a message from /fleet."""
        try:
            descriptions = decode_descriptions(raw)
        except MessageError:
            self.dropped["invalid description"] += 1
            return
        for description in descriptions:
            name, known = description.name, self.descriptions.get(description.name)
            if name in self._listed and self._is_duplicate(description, known):
                self.duplicate = name, now
            if name == self._name or not description.supersedes(known):
                continue
            if not known and len(self.descriptions) >= len(self._listed) + 2 * MAX_STRANGERS:
                unheard = self.descriptions.keys() - self.motions.keys() - self._listed
                del self.descriptions[next(old for old in self.descriptions if old in unheard)]
                self.dropped["too many names"] += 1
            self.descriptions[name] = description

    def forget(self, name: str) -> None:
        """Drop a drone's broadcast, until it is next heard."""
        self.motions.pop(name, None)
        self._strangers.pop(name, None)

    def shift(self, jump: int, now: int) -> None:
        """Keep every broadcast at its age, across a step back of the clock by `jump` ns."""
        self.echo = -math.inf
        for name, motion in self.motions.items():
            self.motions[name] = motion._replace(stamp=min(motion.stamp + jump, now))

    def _is_duplicate(self, description: Description, known: Description | None) -> bool:
        """A pilot that restarts has a new boot id. Two that share a name alternate theirs."""
        name, boot = description.name, description.boot_id
        if name == self._name:
            return boot not in ("", self._boot_id)
        if not (boot and known and known.boot_id) or boot == known.boot_id:
            return False
        earlier, self._earlier_boots[name] = self._earlier_boots.get(name), known.boot_id
        return boot == earlier

    def _admit(self, motion: Motion) -> bool:
        """Make room for a stranger, so that a flood of names hides nothing that is near."""
        strangers, distance = self._strangers, math.dist(motion.pose[:2], self._place)
        if motion.name not in strangers and len(strangers) >= MAX_STRANGERS:
            self.dropped["too many names"] += 1
            farthest = max(strangers, key=strangers.__getitem__)
            if strangers[farthest] <= distance:
                return False
            self.forget(farthest)
        strangers[motion.name] = distance
        return True

"""Fills one drone's traffic table from the messages on /traffic and /fleet."""

import math
from collections import Counter, deque

import numpy as np

from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.fleet import Description, decode_descriptions
from swarm.messages.flight import UNDESCRIBED
from swarm.messages.motion import Motion, decode_odometry
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.pilot import Pilot
from swarm.pilot.quantize import quantize
from swarm.pilot.tracker import derate
from swarm.pilot.traffic import Traffic, TrafficTable
from swarm.world.records import REPORT, Phase, Record
from swarm.world.roster import INSTANT, rank

MAX_STRANGERS = 256  # drones that the roster does not list; the nearest are kept
UNSTAMPED_AFTER = 60 * SECOND  # from then on, a stamp of 0 is one that the sender left out


def stamped(motion: Motion, now: int) -> Motion:
    """`motion`, stamped on arrival if its sender gave it no stamp."""
    return motion._replace(stamp=now) if motion.stamp == 0 and now > UNSTAMPED_AFTER else motion


class Listener:
    """Joins each neighbor's broadcast to its description. `dropped` counts refusals by cause."""

    def __init__(self, brief: PilotConfig, pilot: Pilot) -> None:
        self.table = TrafficTable(pilot.settings)
        self.dropped: Counter[str] = self.table.dropped
        self.descriptions: dict[str, Description] = {}
        self.motions: dict[str, Motion] = {}
        """The broadcast that the table holds of each drone."""
        self.sent: deque[int] = deque(maxlen=128)
        """The stamps of this drone's own latest broadcasts."""
        self._name, self._own = brief.name, pilot.own[0]
        self._listed = {name: index for index, name in enumerate(brief.roster.names)}
        self._strangers: dict[str, float] = {}  # how far away each was when it was last heard
        self._traits: dict[str, tuple[float, ...]] = {}
        self._names: tuple[str, ...] = ()
        self._order = np.zeros(0, np.int64)
        self._report = np.zeros(1, REPORT)
        drones = brief.roster.drones
        self._worst = {
            "radius": drones["radius"].max(),
            "margin": self._own["margin"] * drones["radius"].max() / self._own["radius"],
            "max_speed": drones["max_speed"].max(),
            "max_accel": derate(drones, pilot.settings)[1].min(),  # the longest to stop
            "aim_x": 0.0,
            "aim_y": 0.0,
        }

    def hear_traffic(self, raw: bytes, now: int) -> None:
        """Take a message from /traffic."""
        try:
            motion = stamped(decode_odometry(raw), now)
        except MessageError:
            self.dropped["invalid"] += 1
            return
        if motion.name == self._name:
            if motion.stamp in self.sent:
                self.table.echo = max(self.table.echo, motion.stamp / SECOND)
            else:
                self.dropped["under this drone's name"] += 1
        elif not motion.name:
            self.dropped["unnamed"] += 1
        elif motion.name in self._listed or self._admit(motion):
            self.hear(motion, now)
            if motion.name not in self.motions:
                self.forget(motion.name)

    def hear_fleet(self, raw: bytes, now: int) -> None:
        """Take a message from /fleet."""
        try:
            descriptions = decode_descriptions(raw)
        except MessageError:
            self.dropped["invalid description"] += 1
            return
        for description in descriptions:
            known = self.descriptions.get(description.name)
            if description != known and description.supersedes(known):
                self.describe(description, now)

    def hear(self, motion: Motion, now: int) -> None:
        """Put a broadcast in the table, unless the table refuses it."""
        name = motion.name
        traits = self._traits.get(name) or self._traits.setdefault(name, self._traits_of(name))
        self._report[0] = (motion.stamp / SECOND, *motion.pose, *traits)
        quantize(self._report)
        if self.table.hear(name, self._report[0], now / SECOND):
            self.motions[name] = motion

    def describe(self, description: Description, now: int) -> None:
        """Take a description, and amend the broadcast that is held of its drone."""
        name = description.name
        if name == self._name:
            return
        if name not in self.descriptions and len(self.descriptions) >= self._room():
            unheard = self.descriptions.keys() - self.motions.keys() - self._listed.keys()
            del self.descriptions[next(old for old in self.descriptions if old in unheard)]
            self.dropped["too many names"] += 1
        self.descriptions[name] = description
        self._traits.pop(name, None)
        if self.table.clear(name):
            self.hear(self.motions[name], max(now, self.motions[name].stamp))

    def forget(self, name: str) -> None:
        """Drop a drone from the table, until it is next heard."""
        self.table.clear(name)
        for kept in (self.motions, self._strangers, self._traits):
            kept.pop(name, None)

    def shift(self, jump: int, now: int) -> None:
        """Keep every report at its age, across a step back of the clock by `jump` ns."""
        self.table.echo = -math.inf
        for name, motion in list(self.motions.items()):
            self.table.clear(name)
            self.hear(motion._replace(stamp=min(motion.stamp + jump, now)), now)

    def view(self, own: Record, now: int) -> Traffic:
        """The table, in an order that does not depend on the order in which messages came."""
        traffic = self.table.view(own, now / SECOND)
        names = tuple(self.table.stamps())
        if len(self.motions) != len(names):  # some landed, or flew out of range
            for name in self.motions.keys() - set(names):
                self.forget(name)
        if names != self._names:
            keys = [(self._listed.get(name, math.inf), name) for name in names]
            self._names = names
            self._order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
        return traffic._replace(heard=traffic.heard[self._order])

    def used(self) -> dict[str, tuple[int, int]]:
        """For each drone in the table, its broadcast's stamp and its description's revision."""
        known = self.descriptions
        return {
            name: (motion.stamp, known[name].revision if name in known else UNDESCRIBED)
            for name, motion in self.motions.items()
        }

    def _room(self) -> int:
        return len(self._listed) + 2 * MAX_STRANGERS

    def _admit(self, motion: Motion) -> bool:
        """Make room for a stranger, so that a flood of names hides nothing that is near."""
        strangers = self._strangers
        distance = math.hypot(motion.pose.x - self._own["x"], motion.pose.y - self._own["y"])
        if motion.name not in strangers and len(strangers) >= MAX_STRANGERS:
            self.dropped["too many names"] += 1
            farthest = max(strangers, key=strangers.__getitem__)
            if strangers[farthest] <= distance:
                return False
            self.forget(farthest)
        strangers[motion.name] = distance
        return True

    def _traits_of(self, name: str) -> tuple[float, ...]:
        """The fields of a REPORT from `radius` on. What a drone has not said is the worst."""
        said = self.descriptions.get(name) or Description(name, phase=Phase.CRUISE)
        values = {
            key: worst if getattr(said, key) is None else getattr(said, key)
            for key, worst in self._worst.items()
        }
        values["max_accel"] = min(values["max_accel"], INSTANT)
        return (*values.values(), said.phase.value, rank(name), said.formation)

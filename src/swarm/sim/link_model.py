"""The fate of each broadcast on the simulated link, and the broadcasts that are remembered."""

import math
from typing import NamedTuple

from swarm.common.compiled import jitable, kernel
from swarm.sim.chance import uniform
from swarm.world.records import TICK, Array, record

LOST = -1
BLACKOUT = record("start end", "drone")  # in ticks


class LinkModel(NamedTuple):
    """The faults of a batch's link. Each message's fate follows from the seed and the names."""

    delay: float
    jitter: float
    loss: float
    range: float
    keys: Array
    """Of each drone's random draws."""
    blackouts: Array
    """BLACKOUT records. Drone i's are those from `firsts[i]` up to `firsts[i + 1]`."""
    firsts: Array


class History(NamedTuple):
    """`reports[page * drones + i]` holds drone i's last `depth` broadcasts, in a ring of pages.

    The page after those has each drone at its start.
    """

    reports: Array
    sent: Array
    """How many broadcasts each drone has sent."""
    depth: int


@jitable
def is_down(link: LinkModel, drone: int, tick: int) -> bool:
    """Whether a drone's radio is in a blackout."""
    for k in range(link.firsts[drone], link.firsts[drone + 1]):
        if link.blackouts[k].start - 1e-6 <= tick < link.blackouts[k].end - 1e-6:
            return True
    return False


@kernel
def arrival(link: LinkModel, tick: int, sender: int, receiver: int) -> int:
    """The tick on which a broadcast reaches a receiver in range (or its sender), or `LOST`."""
    delay = link.delay
    if sender != receiver:  # an echo tells of the radio itself, and is lost only to a blackout
        draw = uniform(link.keys[sender], link.keys[receiver], tick)
        if draw < link.loss:
            return LOST
        delay += link.jitter * (draw - link.loss) / (1 - link.loss)
    due = tick + math.ceil(delay / TICK - 1e-6)
    if len(link.blackouts) and (is_down(link, sender, tick) or is_down(link, receiver, due)):
        return LOST
    return due


@jitable
def newest_heard(link: LinkModel, history: History, tick: int, sender: int, receiver: int) -> int:
    """The row of the newest broadcast that had arrived by `tick`; `LOST` if none is remembered."""
    sent, depth, drones = history.sent[sender], history.depth, len(history.sent)
    page = sent % depth
    for _ in range(min(sent, depth)):
        page = page - 1 if page else depth - 1
        when = round(history.reports[page * drones + sender].stamp / TICK)
        due = (tick - when) * TICK >= link.delay - 1e-6
        if due and 0 <= arrival(link, when, sender, receiver) <= tick:
            return page * drones + sender
    return LOST if sent > depth else depth * drones + sender

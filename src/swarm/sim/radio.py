"""The simulated link: which broadcast each drone last heard from each other."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.pilot import Pilot
from swarm.pilot.traffic import Traffic, has_gone, is_silent
from swarm.sim.chance import drone_keys, uniform
from swarm.world.kinematics import norm
from swarm.world.proximity import near
from swarm.world.records import NOTICE, REPORT, TICK, Array, Record, record
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario
from swarm.world.settings import Settings

LOST = -1
_LINK = record("delay jitter loss range")
_OUTAGE = record("start end", "drone")  # in ticks
_UNDECIDED = -1
_FORGOTTEN = 1e-9  # the chance that every broadcast that the link remembers was lost


class Radio:
    """The link of a batch of worlds. Each message's fate follows from the seed and the names."""

    def __init__(self, scenarios: Sequence[Scenario], roster: Roster, seeds: Sequence[int]) -> None:
        link = scenarios[0].link
        self._link = np.void((link.delay, link.jitter, link.loss, link.range or math.inf), _LINK)
        self._keys = drone_keys(roster, seeds)
        self._world_starts = roster.world_starts()
        outages = [
            (
                out.start / TICK,
                (out.start + _lasting(out.duration)) / TICK,
                roster.names.index(out.drone, first),
            )
            for scenario, (first, last) in zip(scenarios, pairwise(self._world_starts), strict=True)
            for out in scenario.link.blackouts
            if out.drone in roster.names[first:last]  # a virtual leader has a link of its own
        ]
        self.outages = np.sort(np.array(outages, _OUTAGE), order="drone")
        self._outage_starts = np.searchsorted(self.outages["drone"], np.arange(len(self._keys) + 1))
        self.perfect = not (link.delay or link.jitter or link.loss or link.range or outages)
        losses = math.log(_FORGOTTEN) / math.log(min(link.loss, 0.9)) if link.loss else 0
        # A drone whose radio dies flies on what it last heard until it notices.
        deaf = link.delay + NOTICE if outages else 0.0
        depth = math.ceil((link.delay + link.jitter + deaf) / TICK + losses) + 1
        self._history = np.zeros((depth, len(self._keys)), REPORT)
        self._firsts = self._world_starts[roster.drones["world"]]  # of each drone's world
        # For each outage and each drone of its world: whether that drone dropped the silent one.
        widest = np.diff(self._world_starts).max() if link.range else 0
        self._dropped = np.full((len(outages), widest), _UNDECIDED, np.int8)
        self._reports = self._history.reshape(-1)
        self._sent = np.zeros(len(self._keys), np.int64)
        self._echoes = np.full(len(self._keys), -np.inf)

    def arrival(self, tick: int, sender: int, receiver: int) -> int:
        """The tick on which a broadcast reaches a receiver in range (or its sender), or `LOST`."""
        return _arrival(
            self._link, self._keys, self.outages, self._outage_starts, tick, sender, receiver
        )

    def exchange(self, pilot: Pilot, states: Array, active: Array, tick: int) -> Traffic:
        """Broadcast `pilot.own`, and return what each `active` drone now holds of those near it."""
        own, stale = pilot.own, 0.0 if self.perfect else 2 * pilot.settings.silence
        starts, others = _in_earshot(
            own, pilot.router.routes, states, active, self._world_starts, stale
        )
        if self.perfect:
            _send_at_once(own, self._history, self._echoes)
            return Traffic(self._reports, starts, others, self._echoes)
        faults = (self._link, self._keys, self.outages, self._outage_starts)
        _send(own, self._history, self._sent, self._echoes, *faults, tick)
        if self._dropped.size:
            log = (self._history, self._sent)
            _drop_far(own, *log, self.outages, self._firsts, pilot.settings, tick, self._dropped)
        dropped = (self._dropped, self._firsts)
        _receive(states, starts, others, self._history, self._sent, *faults, tick, *dropped)
        return Traffic(self._reports, starts, others, self._echoes)


def _lasting(duration: float | None) -> float:
    return math.inf if duration is None else duration


@kernel
def _in_earshot(
    own: Array, routes: Array, states: Array, active: Array, world_starts: Array, stale: float
) -> tuple[Array, Array]:
    """The drones whose reports, if up to `stale` s old, could matter to each `active` one."""
    reach = np.full(len(own), -1.0)
    for i in range(len(own)):
        if active[i]:
            reach[i] = routes[i].look + 2 * own[i].margin + own[i].max_speed * stale
    return near(states, reach, world_starts, False)


@kernel
def _send_at_once(own: Array, history: Array, echoes: Array) -> None:
    for i in range(len(own)):
        history[0, i], echoes[i] = own[i], own[i].stamp


@kernel
def _down(outages: Array, outage_starts: Array, drone: int, tick: int) -> bool:
    for k in range(outage_starts[drone], outage_starts[drone + 1]):
        if outages[k].start - 1e-6 <= tick < outages[k].end - 1e-6:
            return True
    return False


@kernel
def _arrival(
    link: Record,
    keys: Array,
    outages: Array,
    outage_starts: Array,
    tick: int,
    sender: int,
    receiver: int,
) -> int:
    delay = link.delay
    if sender != receiver:  # an echo tells of the radio itself, and is lost only to an outage
        draw = uniform(keys[sender], keys[receiver], tick)
        if draw < link.loss:
            return LOST
        delay += link.jitter * (draw - link.loss) / (1 - link.loss)
    arrival = tick + math.ceil(delay / TICK - 1e-6)
    if len(outages) and (
        _down(outages, outage_starts, sender, tick)
        or _down(outages, outage_starts, receiver, arrival)
    ):
        return LOST
    return arrival


@kernel
def _send(
    own: Array,
    history: Array,
    sent: Array,
    echoes: Array,
    link: Record,
    keys: Array,
    outages: Array,
    outage_starts: Array,
    tick: int,
) -> None:
    echoed = tick - math.ceil(link.delay / TICK - 1e-6)
    for i in range(len(own)):
        if not _down(outages, outage_starts, i, tick):
            history[sent[i] % len(history), i] = own[i]
            sent[i] += 1
        if echoed >= 0 and _arrival(link, keys, outages, outage_starts, echoed, i, i) != LOST:
            echoes[i] = echoed * TICK


@kernel
def _drop_far(
    own: Array,
    history: Array,
    sent: Array,
    outages: Array,
    firsts: Array,
    settings: Settings,
    tick: int,
    dropped: Array,
) -> None:
    """As a radio falls silent, note who takes it for out of range. They do not hear it later."""
    for k in range(len(outages)):
        j = outages[k].drone
        last, first = history[(sent[j] - 1) % len(history), j], firsts[j]
        down = outages[k].start <= tick < outages[k].end
        if down and dropped[k, 0] == _UNDECIDED and is_silent(last, tick * TICK, settings):
            for i in range(first, min(first + dropped.shape[1], len(own))):
                dropped[k, i - first] = has_gone(last, own[i], settings)


@kernel
def _receive(
    states: Array,
    starts: Array,
    others: Array,
    history: Array,
    sent: Array,
    link: Record,
    keys: Array,
    outages: Array,
    outage_starts: Array,
    tick: int,
    dropped: Array,
    firsts: Array,
) -> None:
    """Turn the lists of drones in `others` into lists of rows of `history`, in place."""
    depth, count, first = len(history), 0, 0
    for i in range(len(states)):
        last = starts[i + 1]
        for slot in range(first, last):
            j = others[slot]
            page = sent[j] % depth
            for _ in range(min(sent[j], depth)):
                page = page - 1 if page else depth - 1
                report = history[page, j]
                age = tick - round(report.stamp / TICK)
                if age * TICK < link.delay - 1e-6:
                    continue
                if 0 <= _arrival(link, keys, outages, outage_starts, tick - age, j, i) <= tick:
                    gap = norm(
                        report.x - states[i].x, report.y - states[i].y, report.z - states[i].z
                    )
                    others[count] = page * len(states) + j
                    held = gap <= link.range
                    for k in range(outage_starts[j], outage_starts[j + 1] if dropped.size else 0):
                        if tick - age < outages[k].start and dropped[k, 0] != _UNDECIDED:
                            held = dropped[k, i - firsts[i]] == 0
                            break
                    count += held
                    break
        first, starts[i + 1] = last, count

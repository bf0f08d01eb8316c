"""The simulated link: which broadcast each drone last heard from each other."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from swarm.common.compiled import kernel
from swarm.pilot.pilot import Pilot
from swarm.pilot.safety.outages import agrees, note_echoes, outage_logs, unheard_time
from swarm.pilot.traffic import Traffic, has_gone, is_silent
from swarm.sim.chance import drone_keys
from swarm.sim.link_model import BLACKOUT, LOST, History, LinkModel, arrival, is_down, newest_heard
from swarm.world.kinematics import norm
from swarm.world.proximity import near
from swarm.world.records import NOTICE, REPORT, TICK, Array
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario
from swarm.world.settings import Settings

_UNDECIDED = -1
_FORGOTTEN = 1e-9  # the chance that every broadcast that the link remembers was lost
_WITNESSES = 8  # whose word on a silent drone is weighed, which bounds the work in a crowd
_REMEMBERED = 6.0  # s of a blackout; a neighbor last heard before that may be anywhere


class Radio:
    """The link of a batch of worlds."""

    def __init__(self, scenarios: Sequence[Scenario], roster: Roster, seeds: Sequence[int]) -> None:
        link, count = scenarios[0].link, len(roster.names)
        self._world_starts = roster.world_starts()
        listed = [
            (
                out.start / TICK,
                (out.start + (math.inf if out.duration is None else out.duration)) / TICK,
                roster.names.index(out.drone, first),
            )
            for scenario, (first, last) in zip(scenarios, pairwise(self._world_starts), strict=True)
            for out in scenario.link.blackouts
            if out.drone in roster.names[first:last]  # a virtual leader has a link of its own
        ]
        self.blackouts = np.sort(np.array(listed, BLACKOUT), order="drone")
        faults = link.delay, link.jitter, link.loss, link.range or math.inf
        firsts = np.searchsorted(self.blackouts["drone"], np.arange(count + 1))
        self._link = LinkModel._make(
            (*map(float, faults), drone_keys(roster, seeds), self.blackouts, firsts)
        )
        self.perfect = not (link.delay or link.jitter or link.loss or link.range or listed)
        losses = math.log(_FORGOTTEN) / math.log(min(link.loss, 0.9)) if link.loss else 0
        # A drone whose radio dies flies on what it last heard until it notices.
        deaf = link.delay + NOTICE + _REMEMBERED if listed else 0.0
        depth = math.ceil((link.delay + link.jitter + deaf) / TICK + losses) + 1
        reports = np.zeros((depth + 1) * count, REPORT)
        self._history = History(reports, np.zeros(count, np.int64), depth)
        self._firsts = self._world_starts[roster.drones["world"]]  # of each drone's world
        self._lasts = self._world_starts[roster.drones["world"] + 1]
        # For each blackout and each drone of its world: whether that drone dropped the silent one.
        widest = np.diff(self._world_starts).max() if link.range else 0
        self._dropped = np.full((len(listed), widest), _UNDECIDED, np.int8)
        self._echoes, self._logs = np.full(count, -np.inf), outage_logs(count)

    def arrival(self, tick: int, sender: int, receiver: int) -> int:
        """The tick on which a broadcast reaches a receiver in range (or its sender), or `LOST`."""
        return arrival(self._link, tick, sender, receiver)

    def exchange(self, pilot: Pilot, states: Array, active: Array, tick: int) -> Traffic:
        """Broadcast `pilot.own`, and return what each `active` drone now holds of those near it."""
        own, settings, link, history = pilot.own, pilot.settings, self._link, self._history
        stale = 0.0 if self.perfect else 2 * settings.silence
        reach = _reach(own, pilot.router.routes, active, stale + settings.reaction)
        starts, others = near(states, reach, self._world_starts, False)
        if self.perfect:
            _send_at_once(own, history.reports, self._echoes)
            return Traffic(history.reports, starts, others, self._echoes)
        _send(link, history, own, self._echoes, tick)
        if self._dropped.size:
            _drop_far(link, history, own, self._firsts, settings, tick, self._dropped)
        traffic = Traffic(history.reports, starts, others, self._echoes)
        _receive(link, history, states, traffic, tick, self._dropped, self._firsts)
        return self._with_unheard_times(traffic, settings, tick) if len(self.blackouts) else traffic

    def _with_unheard_times(self, traffic: Traffic, settings: Settings, tick: int) -> Traffic:
        """Give each drone its own copy of the reports on which its outages cast doubt."""
        note_echoes(self._logs, self._echoes, tick * TICK, settings)
        history, worlds = self._history, (self._firsts, self._lasts)
        slots, copies = _doubt(self._link, history, traffic, self._logs, worlds, settings, tick)
        spare = (history.depth + 1) * len(history.sent)
        if spare + len(copies) > len(history.reports):
            reports = np.concatenate([history.reports[:spare], copies, copies])
            self._history = history = history._replace(reports=reports)
        history.reports[spare : spare + len(copies)] = copies
        traffic.heard[slots] = spare + np.arange(len(copies))
        return traffic._replace(reports=history.reports)


@kernel
def _reach(own: Array, routes: Array, active: Array, stale: float) -> Array:
    """How far each `active` drone's reports, if up to `stale` s old, could matter to others."""
    reach = np.full(len(own), -1.0)
    for i in range(len(own)):
        if active[i]:
            reach[i] = routes[i].look + 2 * own[i].margin + own[i].max_speed * stale
            reach[i] += routes[i].remaining if own[i].ticket else 0.0  # it heeds all on its route
    return reach


@kernel
def _send_at_once(own: Array, reports: Array, echoes: Array) -> None:
    for i in range(len(own)):
        reports[i], echoes[i] = own[i], own[i].stamp


@kernel
def _send(link: LinkModel, history: History, own: Array, echoes: Array, tick: int) -> None:
    echoed, (reports, sent, depth) = tick - math.ceil(link.delay / TICK - 1e-6), history
    for i in range(len(own)):
        if tick == 0:
            reports[depth * len(own) + i] = own[i]
        if not is_down(link, i, tick):
            reports[sent[i] % depth * len(own) + i] = own[i]
            sent[i] += 1
        if echoed >= 0 and arrival(link, echoed, i, i) != LOST:
            echoes[i] = echoed * TICK


@kernel
def _drop_far(
    link: LinkModel,
    history: History,
    own: Array,
    firsts: Array,
    settings: Settings,
    tick: int,
    dropped: Array,
) -> None:
    """As a radio falls silent, note who takes it for out of range. They do not hear it later."""
    reports, sent, depth = history
    for k in range(len(link.blackouts)):
        j = link.blackouts[k].drone
        last, first = (
            reports[((sent[j] - 1) % depth if sent[j] else depth) * len(own) + j],
            firsts[j],
        )
        down = link.blackouts[k].start <= tick < link.blackouts[k].end
        if down and dropped[k, 0] == _UNDECIDED and is_silent(last, tick * TICK, settings):
            for i in range(first, min(first + dropped.shape[1], len(own))):
                dropped[k, i - first] = has_gone(last, own[i], settings)


@kernel
def _receive(
    link: LinkModel,
    history: History,
    states: Array,
    traffic: Traffic,
    tick: int,
    dropped: Array,
    firsts: Array,
) -> None:
    """Turn the lists of drones in `traffic.heard` into lists of rows of the history, in place."""
    starts, heard, count, first = traffic.starts, traffic.heard, 0, 0
    for i in range(len(states)):
        last = starts[i + 1]
        for slot in range(first, last):
            j = heard[slot]
            row = newest_heard(link, history, tick, j, i)
            if row == LOST:  # all that is sure is where it started, and `_doubt` allows for that
                heard[count], count = history.depth * len(states) + j, count + 1
                continue
            report, state = history.reports[row], states[i]
            held = norm(report.x - state.x, report.y - state.y, report.z - state.z) <= link.range
            for k in range(link.firsts[j], link.firsts[j + 1] if dropped.size else 0):
                before = report.stamp < link.blackouts[k].start * TICK + 1e-6
                if before and dropped[k, 0] != _UNDECIDED:
                    held = dropped[k, i - firsts[i]] == 0
                    break
            heard[count], count = row, count + held
        first, starts[i + 1] = last, count


@kernel
def _doubt(
    link: LinkModel,
    history: History,
    traffic: Traffic,
    logs: Array,
    worlds: tuple[Array, Array],
    settings: Settings,
    tick: int,
) -> tuple[Array, Array]:
    """The slots of `traffic.heard` whose drones may have flown unheard, and a REPORT for each.

    As on aircraft, each other drone that is heard passes on the last that it heard itself.
    """
    now, drones, reports = tick * TICK, len(logs), history.reports
    slots, rows, times = [0 for _ in range(0)], [0 for _ in range(0)], [0.0 for _ in range(0)]
    for i in range(drones):
        if now - traffic.echoes[i] > settings.delay + NOTICE:  # it brakes, whatever it holds
            continue
        for slot in range(traffic.starts[i], traffic.starts[i + 1]):
            row = traffic.heard[slot]
            held, j = reports[row].stamp, row % drones
            if not is_silent(reports[row], now, settings):
                continue
            forgotten = row >= history.depth * drones and history.sent[j] > history.depth
            time = now if forgotten else unheard_time(logs[i], held, now, settings)
            asked = 0
            for k in range(worlds[0][i], worlds[1][i] if time > 0 else 0):
                said = LOST if k in (i, j) else newest_heard(link, history, tick, k, i)
                if said == LOST or said >= history.depth * drones:
                    continue
                as_of = reports[said].stamp
                theirs = newest_heard(link, history, round(as_of / TICK), j, k)
                if theirs == LOST or not is_silent(reports[theirs], as_of, settings):
                    continue
                total = unheard_time(logs[k], reports[theirs].stamp, as_of, settings)
                total += unheard_time(logs[i], as_of, now, settings)
                if total < time and agrees(held, reports[theirs].stamp, as_of, settings):
                    row, time = theirs, total
                asked += 1
                if time == 0 or asked == _WITNESSES:
                    break
            if time > 0 or row != traffic.heard[slot]:
                slots.append(slot)
                rows.append(row)
                times.append(time)
    copies = np.empty(len(rows), REPORT)
    for k in range(len(rows)):
        copies[k] = reports[rows[k]]
        copies[k].unheard = times[k]
    return np.array(slots), copies

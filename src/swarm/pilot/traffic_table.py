"""Turns one drone's newest messages from its neighbors into the `Traffic` that a pilot takes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from operator import attrgetter

import numpy as np

from swarm.messages.cdr import SECOND
from swarm.messages.fleet import Description, LostPeer
from swarm.messages.motion import Motion, Pose
from swarm.messages.neighbors import Neighbor
from swarm.pilot.quantize import quantize
from swarm.pilot.safety.outages import OUTAGES, agrees, note_echoes, outage_logs, unheard_time
from swarm.pilot.tracker import derate
from swarm.pilot.traffic import Traffic, has_gone
from swarm.world.records import REPORT, Record
from swarm.world.roster import INSTANT, Roster, rank
from swarm.world.settings import Settings

MAX_PASSED_ON = 16  # silent drones, in one description

_LIMITS = ("radius", "margin", "max_speed", "max_accel", "aim_x", "aim_y", "aim_z")
_TRAITS = attrgetter("name", *_LIMITS, "downwash", "height_margin", "phase", "formation", "ticket")


@dataclass
class TableState:
    """What outlasts the newest messages."""

    began: int | None = None
    """The stamp of the first tick, at which every listed drone was at its start."""
    met: set[str] = field(default_factory=set)
    """The listed drones that have been heard or dismissed, so that their starts say no more."""
    silent: set[str] = field(default_factory=set)
    """Those that are kept as hazards although they are no longer heard."""
    passed_on: dict[str, LostPeer] = field(default_factory=dict)
    """The best that another drone has said of each that is silent."""
    outages: list[float] = field(default_factory=lambda: outage_logs(1).view(float).tolist())


class TrafficTable:
    """Of the drone in row `index` of a roster, whose REPORT is `own`."""

    def __init__(self, roster: Roster, index: int, own: Record, settings: Settings) -> None:
        self.state = TableState()
        self.names: list[str] = []
        """The drone of each row of the last `view`."""
        self.gone: list[str] = []
        """Those left out of it, because they fell silent by landing or by leaving radio range."""
        self.lost: tuple[LostPeer, ...] = ()
        """What it can pass on of the listed drones that are silent."""
        self._own, self._settings = own, settings
        self._order = {name: row for row, name in enumerate(roster.names) if row != index}
        drones = roster.drones
        starts = drones[["start_x", "start_y", "start_z"]].tolist()
        self._starts = {
            name: Pose._make((*starts[row], 0.0, 0.0, 0.0, 0.0))
            for name, row in self._order.items()
            if not math.isnan(starts[row][0])
        }
        self._worst = (  # what a drone does not say of itself is taken to be the fleet's worst
            float(drones["radius"].max()),
            float(own["margin"] * drones["radius"].max() / own["radius"]),
            float(drones["max_speed"].max()),
            float(derate(drones, settings)[1].min()),
            0.0,
            0.0,
            0.0,
            float(drones["downwash"].max()),
            settings.height_error,
        )

    def view(
        self,
        neighbors: Mapping[str, Neighbor],
        echo: float,
        stamp: int,
        lost: Iterable[LostPeer] = (),
    ) -> Traffic:
        """The neighbors, in an order that does not depend on the order in which they were heard.

        `lost` is what has been passed on by others than the neighbors themselves.
        """
        state, settings, now, echoes = self.state, self._settings, stamp / SECOND, np.array([echo])
        log = np.array(state.outages).view(OUTAGES)
        note_echoes(log, echoes, now, settings)
        state.outages = log.view(float).tolist()
        state.began = stamp if state.began is None else state.began
        state.met |= neighbors.keys() & self._order.keys()
        motions = {
            name: Motion(state.began, name, self._starts[name])
            for name in self._starts.keys() - state.met
        }
        motions |= {name: neighbor.motion for name, neighbor in neighbors.items()}
        earliest = stamp - round(settings.silence * SECOND)
        silent = {name for name, motion in motions.items() if motion.stamp < earliest}
        unheard = dict.fromkeys(motions, 0.0)
        for name in silent:
            unheard[name] = unheard_time(log[0], motions[name].stamp / SECOND, now, settings)
        doubtful = {name for name in silent if unheard[name]} | (
            self._order.keys() - state.met - motions.keys()
        )
        told = chain(lost, (each for _, said in neighbors.values() if said for each in said.lost))
        for name, (motion, time) in self._witnessed(doubtful, motions, told, log[0], now):
            if time < unheard.get(name, math.inf):
                motions[name], unheard[name] = motion, time
                silent.add(name)
        names = sorted(motions, key=lambda name: (self._order.get(name, math.inf), name))
        said = {name: neighbor.description for name, neighbor in neighbors.items()}
        rows = [self._report(motions[name], said.get(name), unheard[name]) for name in names]
        reports = np.array(rows, REPORT)
        quantize(reports)
        newly = [names.index(name) for name in sorted(silent - state.silent)]
        gone = [row for row in newly if has_gone(reports[row], self._own, settings)]
        self.gone = [names[row] for row in gone]
        self.dismiss(self.gone)
        state.silent = silent.difference(self.gone)
        self.names = [name for name in names if name not in self.gone]
        joined = {name for name in state.silent if (its := said.get(name)) and its.in_fleet}
        listed = sorted(state.silent & self._order.keys() | joined)[:MAX_PASSED_ON]
        self.lost = tuple(LostPeer(motions[name], unheard[name], stamp) for name in listed)
        reports = np.delete(reports, gone) if gone else reports
        return Traffic(reports, np.array([0, len(reports)]), np.arange(len(reports)), echoes)

    def dismiss(self, names: Iterable[str]) -> None:
        """Stop allowing for drones on any grounds but their own broadcasts."""
        self.state.met |= self._order.keys() & names

    def shift(self, jump: int) -> None:
        """Keep every time at its age, across a step of the clock by `jump` ns."""
        state = self.state
        state.began = None if state.began is None else state.began + jump
        state.outages, state.passed_on = [time + jump / SECOND for time in state.outages], {}

    def _witnessed(
        self,
        names: set[str],
        motions: Mapping[str, Motion],
        told: Iterable[LostPeer],
        log: Record,
        now: float,
    ) -> list[tuple[str, tuple[Motion, float]]]:
        """For each of `names`, the report with the least unheard time that a witness has given."""
        state, settings, best = self.state, self._settings, dict[str, tuple[float, LostPeer]]()
        accounts = [*state.passed_on.values(), *told] if names else []
        accounts = [lost for lost in accounts if lost.motion.name in names]
        newest = {name: motions[name].stamp / SECOND for name in names & motions.keys()}
        for stamp, name, _ in (lost.motion for lost in accounts):
            newest[name] = max(newest.get(name, -math.inf), stamp / SECOND)
        for lost in accounts:  # a witness that missed what another heard was out of its range
            name, as_of = lost.motion.name, lost.as_of / SECOND
            if agrees(newest[name], lost.motion.stamp / SECOND, as_of, settings):
                time = lost.unheard + unheard_time(log, as_of, now, settings)
                if time < best.get(name, (math.inf,))[0]:
                    best[name] = time, lost
        state.passed_on = {name: lost for name, (_, lost) in best.items()}
        return [(name, (lost.motion, time)) for name, (time, lost) in best.items()]

    def _report(self, motion: Motion, description: Description | None, unheard: float) -> tuple:
        stamp, name, pose = motion
        limits, kinds = _traits(_TRAITS(description or Description(name)), self._worst)
        return (stamp / SECOND, *pose, *limits, unheard, *kinds)


@lru_cache(maxsize=1024)
def _traits(described: tuple, worst: tuple[float, ...]) -> tuple:
    """A REPORT's limits and its whole numbers, from the `_TRAITS` of a `Description`."""
    name, *given, phase, formation, ticket = described
    radius, margin, speed, accel, *rest = (
        default if value is None else value for value, default in zip(given, worst, strict=True)
    )
    limits = (radius, margin, speed, min(accel, INSTANT), *rest, speed)
    return limits, (phase.value, rank(name), formation, ticket)

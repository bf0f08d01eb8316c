"""Reruns a model on the inputs that each pilot in a bag had, tick by tick."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from swarm.analysis.bags import Bag
from swarm.analysis.inputs import Inputs
from swarm.common.errors import InputError
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.flight import UNDESCRIBED, Decision
from swarm.messages.motion import Command
from swarm.onboard.cockpit import NO_ODOMETRY, Cockpit, survey
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.context import Guidance
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.world.records import TICK

TOLERANCE = 1e-3  # m/s; less than this is rounding, as between two makes of processor
DATED = 10**8 * SECOND  # a later stamp counts from 1970, and is shown from the first tick on


class Tick(NamedTuple):
    """One drone's tick, as it was flown and as it is replayed."""

    time: float
    drone: str
    flown: Command | None
    """None where the bag lacks it, or lacks an input: such a tick is not compared."""
    replayed: Command
    flown_reason: str
    replayed_reason: str

    @property
    def difference(self) -> float:
        """m/s between the two velocities."""
        return math.dist(self.flown[1:4], self.replayed[1:4]) if self.flown else 0.0


class Replay:
    """The replayed drones stay on their recorded tracks, whatever the model commands."""

    def __init__(self, path: Path, model: Model, drones: Sequence[str] = ()) -> None:
        self._bag, self._model, self._drones = Bag(path), model, drones
        self._inputs = Inputs(self._bag)
        self.notes: set[str] = set()
        """What was left out, and why."""
        self._followers: set[str] = set()
        self._cockpits: dict[str, tuple[Any, Cockpit]] = {}

    def run(self, *watchers: Callable[[Tick], None]) -> dict[str, Any]:
        """Replay the bag, and return where the commands differ and when safeguards acted."""
        differences, flown, replayed = _Spans(), _Spans(), _Spans()
        counts: Counter[str] = Counter()
        largest = 0.0
        for tick in self._ticks():
            differs = tick.difference > TOLERANCE
            largest = max(largest, tick.difference)
            counts.update(ticks=1, compared=tick.flown is not None, differing=differs)
            if differs:
                differences.add(tick, largest=tick.difference)
            for spans, reason in ((flown, tick.flown_reason), (replayed, tick.replayed_reason)):
                if reason != "none":
                    spans.add(tick, reason)
            for watch in watchers:
                watch(tick)
        self._require_pilots(counts["ticks"])
        self.notes |= {f"{name} follows a formation, and runs no model" for name in self._followers}
        models = sorted({self._inputs.briefs[namespace][1] for namespace in self._cockpits})
        return {
            "drones": len(self._cockpits),
            **{key: int(counts[key]) for key in ("ticks", "compared", "differing")},
            "max_difference": largest,
            "model_sha256": self._model.sha256,
            "flown_model_sha256": models,
            "same_model": models == [self._model.sha256],
            "differences": differences.spans,
            "interventions": flown.spans,
            "replayed_interventions": replayed.spans,
            "notes": self._bag.contents.lost + self._bag.contents.notes + sorted(self.notes),
        }

    def make_cockpit(self, brief: PilotConfig, steering: Guidance, decision: Decision) -> Cockpit:
        """A pilot like the one that made a decision."""
        return Cockpit(brief, steering)

    def sense(self, cockpit: Cockpit, decision: Decision) -> bool:
        """Begin a tick. False if its command is not to be compared."""
        self.restore_goal(cockpit, decision)
        cockpit.sense(decision.stamp)
        return True

    def restore_goal(self, cockpit: Cockpit, decision: Decision) -> None:
        """Give a cockpit the goal that it had, if that was a new one."""
        if decision.goal and tuple(decision.goal) != cockpit.goal:
            cockpit.set_goal(*decision.goal)

    def _ticks(self) -> Iterator[Tick]:
        zero = None
        try:
            for namespace, decision in self._inputs.decisions():
                if cockpit := self._cockpit(namespace, decision):
                    if zero is None:
                        zero = decision.stamp if decision.stamp > DATED else 0
                    whole = self._restore(namespace, cockpit, decision)
                    whole &= self.sense(cockpit, decision)
                    whole &= self._restore_traffic(cockpit, decision)
                    command = cockpit.command()
                    cockpit.conclude()
                    flown = (
                        self._inputs.find("cmd_vel", namespace, decision.stamp) if whole else None
                    )
                    time, name = (decision.stamp - zero) / SECOND, cockpit.brief.name
                    yield Tick(time, name, flown, command, decision.reason, cockpit.reason)
        except MessageError as error:
            raise InputError(f"{self._bag.path}: a pilot's record is unusable: {error}") from None

    def _cockpit(self, namespace: str, decision: Decision) -> Cockpit | None:
        told = self._inputs.briefs.get(namespace)
        if not told or (self._drones and told[0].name not in self._drones):
            return None
        if told[0].roster.drones["formation"][told[0].index]:
            self._followers.add(told[0].name)
            return None
        if self._cockpits.get(namespace, (None,))[0] is not told:
            cockpit = self.make_cockpit(told[0], Policy(self._model), decision)
            cockpit.odometry_timeout = 1e6  # the decision says whether it was stale
            self._cockpits[namespace] = told, cockpit
        return self._cockpits[namespace][1]

    def _restore(self, namespace: str, cockpit: Cockpit, decision: Decision) -> bool:
        """Give a cockpit the odometry and map that it had. False if the bag lacks any."""
        cockpit.held, cockpit.pilot.own["margin"] = decision.held, decision.margin
        if decision.map != cockpit.map and (
            raw := self._inputs.find("map", namespace, decision.map)
        ):
            cockpit.set_map(survey(raw))
        if decision.reason == NO_ODOMETRY:
            cockpit.odometry = None
            return True
        odometry = self._inputs.find("odom", namespace, decision.odometry)
        cockpit.odometry = odometry or cockpit.odometry
        return odometry is not None and decision.map == cockpit.map

    def _restore_traffic(self, cockpit: Cockpit, decision: Decision) -> bool:
        """Make its table what it was. False if the bag lacks a message for that."""
        listener, now = cockpit.listener, decision.stamp
        listener.table.echo = decision.echo
        held = listener.used()
        for name in held.keys() - decision.heard.keys():
            listener.forget(name)
        for name, (stamp, revision) in decision.heard.items():
            known = held.get(name, (None, UNDESCRIBED))
            if revision != known[1] and (said := self._inputs.find("fleet", name, revision)):
                listener.describe(said, now)
            if stamp != known[0] and (motion := self._inputs.find("traffic", name, stamp)):
                listener.forget(name)
                listener.hear(motion, max(now, stamp))
        return listener.used() == {name: tuple(used) for name, used in decision.heard.items()}

    def _require_pilots(self, ticks: int) -> None:
        names = sorted(brief.name for brief, _ in self._inputs.briefs.values())
        if names and (unknown := [name for name in self._drones if name not in names]):
            raise InputError(f"--drone: no pilot '{unknown[0]}'; the bag has {', '.join(names)}")
        if self._followers and not ticks:
            raise InputError(f"{self._bag.path}: nothing to replay: followers run no model")
        if not ticks:
            topics = "".join(f"\n  {t.name} ({t.type})" for t in self._bag.contents.topics)
            lost = "".join(f"; {text}" for text in self._bag.contents.lost)
            raise InputError(
                f"{self._bag.path}: nothing to replay: no pilot's NAME/brief and NAME/decision "
                f"were recorded{lost}" + (f". Its topics are:{topics}" if topics else "")
            )


class _Spans:
    """Joins a drone's consecutive ticks of one kind."""

    def __init__(self) -> None:
        self.spans: list[dict[str, Any]] = []
        self._open: dict[tuple[str, str], dict[str, Any]] = {}

    def add(self, tick: Tick, reason: str = "", largest: float | None = None) -> None:
        span = self._open.get((tick.drone, reason))
        if span is None or not 0 <= tick.time - span["end"] < 1.5 * TICK:
            span = self._open[tick.drone, reason] = {"drone": tick.drone, "start": tick.time}
            self.spans.append(span)
        span["end"] = tick.time
        if reason:
            span["reason"] = reason
        if largest is not None:
            span["max_difference"] = max(span.get("max_difference", 0.0), largest)

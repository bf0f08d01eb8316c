"""Reruns each agent in a bag on the inputs that it had, and compares the commands."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from swarm.analysis.bags import Bag
from swarm.analysis.replay_inputs import BagInputs
from swarm.analysis.replayed_agent import TOLERANCE, ReplayedAgent
from swarm.common.errors import InputError
from swarm.messages.cdr import SECOND, MessageError, shared_frame_named
from swarm.messages.flight import Decision
from swarm.messages.motion import Command
from swarm.messages.status import parsing
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.world.records import TICK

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
        self._inputs = BagInputs(self._bag)
        self.notes: set[str] = set()
        """What was left out, and why."""
        self._followers: set[str] = set()
        self._agents: dict[str, ReplayedAgent] = {}
        self._older = False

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
        if self._older and counts["differing"]:
            self.notes.add(
                "release 0.1.0 recorded this bag, and its pilot may have flown otherwise"
            )
        models = sorted({self._inputs.briefs[namespace][1] for namespace in self._agents})
        return {
            "drones": len(self._agents),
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

    def _ticks(self) -> Iterator[Tick]:
        try:
            with shared_frame_named(self._inputs.frame()):
                yield from self._replayed()
        except MessageError as error:
            raise InputError(f"{self._bag.path}: a pilot's record is unusable: {error}") from None

    def _replayed(self) -> Iterator[Tick]:
        zero = None
        for namespace, decision in self._inputs.decisions():
            if drone := self._drone(namespace, decision):
                if zero is None:
                    zero = decision.stamp if decision.stamp > DATED else 0
                with parsing():
                    flown, outputs = drone.step(decision)
                time, name = (decision.stamp - zero) / SECOND, drone.agent.config.name
                yield Tick(time, name, flown, outputs.command, decision.reason, outputs.reason)

    def _drone(self, namespace: str, decision: Decision) -> ReplayedAgent | None:
        config, _ = self._inputs.briefs.get(namespace, (None, ""))
        if not config or (self._drones and config.name not in self._drones):
            return None
        if config.roster.drones["formation"][config.index]:
            self._followers.add(config.name)
            return None
        known = self._agents.get(namespace)
        if not known or known.agent.config is not config:  # its pilot may have been started again
            find = partial(self._inputs.find, namespace)
            self._agents[namespace] = ReplayedAgent(config, Policy(self._model), find, decision)
        self._older |= decision.signals is None
        return self._agents[namespace]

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

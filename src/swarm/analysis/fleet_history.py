"""Collects the scenario, sizes, phases and goals from a bag of swarm's own topics."""

import json
import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from swarm.analysis.bags import BagMessage, Topic
from swarm.analysis.options import Options
from swarm.common import documents
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.fleet import Description, decode_descriptions
from swarm.messages.flight import FlightState, decode_flight
from swarm.messages.motion import GOAL_TOPICS, decode_goal
from swarm.messages.status import decode_statuses, parsing
from swarm.world.records import Array, Phase
from swarm.world.scenario import Airspace, Scenario

SILENCE = 5.0  # s without a description, which ends a span of flight

_STATUSES, _POSE = "diagnostic_msgs/msg/DiagnosticArray", "geometry_msgs/msg/PoseStamped"


class _SimulatorNotes(BaseModel, defer_build=True):
    """The fields of /flight that only the simulator fills in."""

    seed: NonNegativeInt
    unreachable: list[str] = []
    interventions: dict[str, int] = {}
    late_commands: int = 0


class FleetHistory:
    """Stays empty for the bags of other stacks. Its times are those of recording, in s."""

    def __init__(self) -> None:
        self.flight: FlightState | None = None
        """The latest message on /flight."""
        self.fleet: dict[str, Description] = {}
        self.faults: set[str] = set()
        self._landings: dict[str, list[tuple[float, bool]]] = defaultdict(list)
        self._autopilots: dict[str, list[tuple[float, bool]]] = defaultdict(list)
        self._airborne: dict[str, list[list[float]]] = defaultdict(list)
        self._goals: dict[str, list[tuple[float, ...]]] = defaultdict(list)

    @staticmethod
    def wants(topic: Topic) -> bool:
        """Whether `add` takes the messages of a topic."""
        goal = topic.type == _POSE and re.fullmatch(r"/\w+/goal(_3d)?", topic.name)
        status = topic.type == _STATUSES and re.fullmatch(
            r"/(flight|fleet|\w+/autopilot)", topic.name
        )
        return topic.encoding == "cdr" and bool(goal or status)

    def add(self, message: BagMessage) -> None:
        """Take a message. One that the live monitor would drop is dropped."""
        name, time = message.topic.name, message.time / SECOND
        if name == "/flight":
            try:
                with parsing():
                    flight = decode_flight(message.data)
                    extras = _SimulatorNotes.model_validate(flight.notes | {"seed": flight.seed})
                self.flight = flight._replace(
                    notes=extras.model_dump(exclude={"seed"}, exclude_unset=True)
                )
            except MessageError as error:
                self.faults.add(f"a message on /flight was not read: {error}")
            return
        with suppress(MessageError):
            if name.endswith("/autopilot"):
                _changed(self._autopilots[name.split("/")[1]], (time, not _airborne(message.data)))
                return
            if name != "/fleet":
                _, drone, topic = name.split("/")
                goal = (*decode_goal(message.data, GOAL_TOPICS[topic]), math.nan)[:3]
                _changed(self._goals[drone], (time, *goal))
                return
            for said in decode_descriptions(message.data):
                if said.supersedes(self.fleet.get(said.name)):
                    self.fleet[said.name] = said
                    _changed(self._landings[said.name], (time, said.phase == Phase.LANDED))
                    if said.phase != Phase.LANDED:
                        _extend(self._airborne[said.name], time)

    def landings(self, name: str) -> Array:
        """Rows of a time, and of whether the drone said from then on that it had landed."""
        return _rows(self._autopilots.get(name) or self._landings.get(name, []), 2)

    def airborne_spans(self, name: str) -> list[list[float]]:
        """The start and end of each time in which the drone was heard to say that it flew."""
        return self._airborne.get(name, [])

    def goals(self, name: str) -> Array:
        """Rows of a time, and of the goal that the drone was given then; its z may be NaN."""
        return _rows(self._goals.get(name, []) if self.flight or self.fleet else [], 4)

    def completed(self, options: Options, notes: list[str]) -> Options:
        """`options`, with what the bag says where the user said nothing."""
        notes += sorted(self.faults)
        if self.flight:
            seed = self.flight.seed if options.seed is None else options.seed
            if not options.airspace:
                notes.append(f"took the scenario from /flight, with seed {seed}")
            scenario = options.airspace or documents.parse(
                self.flight.scenario, Scenario, "/flight"
            )
            return replace(options, airspace=scenario, seed=seed)
        sides = {said.extras.get("traffic_side") for said in self.fleet.values()}
        if sides == {"left"} and not options.airspace:
            notes.append("took keep-left traffic from /fleet")
            return replace(options, airspace=Airspace(traffic_side="left"))
        return options

    def missing(self, truths: int) -> list[str]:
        """What is missing of a simulated flight of which `truths` states were recorded."""
        if self.flight and self.flight.state != "finished":
            return ["the recording ends before the flight did"]
        if self.flight and truths and truths < self.flight.states:
            return [
                f"the recorder missed {self.flight.states - truths:,} of the simulator's states"
            ]
        return []


def _airborne(raw: bytes) -> bool:
    """Read a VehicleStatus. Release 0.1.0 recorded its fields as separate values."""
    with parsing():
        values = decode_statuses(raw)[1][0].values
        return bool(
            json.loads(values["json"])["airborne"]
            if "json" in values
            else values["airborne"] == "True"
        )


def _extend(spans: list[list[float]], time: float) -> None:
    if spans and 0 <= time - spans[-1][1] <= SILENCE:
        spans[-1][1] = time
    else:
        spans.append([time, time])


def _changed(history: list, entry: tuple) -> None:
    if not history or history[-1][1:] != entry[1:]:
        history.append(entry)


def _rows(history: list, width: int) -> Array:
    return np.array(sorted(history), float).reshape(-1, width)

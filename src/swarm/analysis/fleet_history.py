"""Collects the scenario, sizes, phases, goals and missions from a bag of swarm's own topics."""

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
from swarm.analysis.other_aircraft import SeenAircraft
from swarm.common import documents
from swarm.common.errors import InputError
from swarm.common.words import printable
from swarm.messages.aircraft import decode_tracks
from swarm.messages.cdr import SECOND, MessageError, Reader
from swarm.messages.fleet import Description, decode_descriptions
from swarm.messages.flight import FlightState, decode_flight
from swarm.messages.mission import MissionProgress, decode_plan
from swarm.messages.motion import GOAL_TOPICS, decode_goal
from swarm.messages.status import decode_statuses, parsing
from swarm.onboard.pilot_config import decode_config
from swarm.world.fleet import Fleet
from swarm.world.missions.plan import MissionPlan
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

    def __init__(self, aircraft: dict[str, SeenAircraft]) -> None:
        self.flight: FlightState | None = None
        """The latest message on /flight."""
        self.fleet: dict[str, Description] = {}
        self.faults: set[str] = set()
        self.plans: dict[int, MissionPlan] = {}
        """By checksum."""
        self.progress: dict[str, list[tuple[float, MissionProgress]]] = defaultdict(list)
        """Each change of a drone's, at its stamp."""
        self._aircraft = aircraft
        self._takers = {
            "aircraft": self._take_aircraft,
            "diagnostics": self._take_diagnostics,
            "mission": self._take_mission,
            "brief": self._take_brief,
        }
        self._briefs: dict[bytes, Fleet | None] = {}
        self._landings: dict[str, list[tuple[float, bool]]] = defaultdict(list)
        self._autopilots: dict[str, list[tuple[float, bool]]] = defaultdict(list)
        self._airborne: dict[str, list[list[float]]] = defaultdict(list)
        self._goals: dict[str, list[tuple[float, ...]]] = defaultdict(list)

    @staticmethod
    def wants(topic: Topic) -> bool:
        """Whether `add` takes the messages of a topic."""
        goal = topic.type == _POSE and re.fullmatch(r"/\w+/goal(_3d)?", topic.name)
        status = topic.type == _STATUSES and re.fullmatch(
            r"/(flight|fleet|aircraft|diagnostics|\w+/(autopilot|brief|mission))", topic.name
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
        with suppress(MessageError), parsing():
            if take := self._takers.get(name.rpartition("/")[2]):
                take(message)
                return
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

    def _take_aircraft(self, message: BagMessage) -> None:
        stamp = Reader(message.data).time() or message.time
        for track in decode_tracks(message.data, stamp, stamp / SECOND):
            seen = self._aircraft.setdefault(track.name, SeenAircraft(track.kind, ""))
            seen.label, late = printable(track.label), (message.time - stamp) / SECOND
            seen.add(track.time, track.time + late, *track.position, track.height_error)

    def _take_diagnostics(self, message: BagMessage) -> None:
        if b"mission_phase" in message.data:
            stamp, (pilot, *_) = decode_statuses(message.data)
            said = MissionProgress.of(pilot.values)._replace(note="", missed=0)
            _changed(self.progress[pilot.hardware_id], (stamp / SECOND, said))

    def _take_mission(self, message: BagMessage) -> None:
        plan = decode_plan(message.data)
        self.plans[plan.checksum] = plan

    def _take_brief(self, message: BagMessage) -> None:
        if (raw := bytes(message.data)) not in self._briefs and b"autopilot" in raw:
            with suppress(InputError):  # such as one of a later release
                self._briefs[raw] = decode_config(raw)[0].fleet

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
        fleets = [fleet for fleet in self._briefs.values() if fleet]
        if fleets and not options.airspace:
            if all(fleet.airspace() == fleets[0].airspace() for fleet in fleets):
                notes.append("took the fence, the zones and the sizes from the pilots' briefs")
                return options.of_fleet(max(fleets, key=lambda fleet: len(fleet.drones)))
            notes.append("the pilots were briefed on different airspaces, so none was taken")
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

"""All that a pilot is told before it flies, and its form as a message."""

import json
from dataclasses import dataclass, replace

import numpy as np
from pydantic import TypeAdapter

from swarm.common import documents
from swarm.messages.flight import decode_record, encode_record
from swarm.messages.status import parsing
from swarm.world.records import DRONE
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import Point
from swarm.world.settings import settings_of


@dataclass(frozen=True)
class PilotConfig:
    """The airspace, the fleet, and which of it this drone is. Its goal may be NaN: none yet."""

    airspace: Airspace
    roster: Roster
    index: int

    @property
    def name(self) -> str:
        """This drone's name."""
        return self.roster.names[self.index]

    def delayed(self, latency: float) -> "PilotConfig":
        """This brief, allowing for messages that take `latency` s longer than the link's bound."""
        if not latency:
            return self
        delay = float(settings_of(self.airspace).delay) + latency
        safety = self.airspace.safety.model_copy(update={"delay": delay})
        return replace(self, airspace=self.airspace.model_copy(update={"safety": safety}))


def encode_config(brief: PilotConfig, model_sha256: str) -> bytes:
    """A message for /NAME/brief, from which a replay builds the same pilot."""
    rules = {key: getattr(brief.airspace, key) for key in Airspace.model_fields}
    airspace = Airspace(**rules | {"obstacles": ()})  # a pilot knows only those of its map
    waypoints = brief.roster.waypoints.get(brief.index)
    values = {
        "model_sha256": model_sha256,
        "airspace": documents.dump(airspace, defaults=True),
        "names": json.dumps(brief.roster.names),
        "drones": json.dumps({key: brief.roster.drones[key].tolist() for key in DRONE.names or ()}),
        "index": brief.index,
        "waypoints": json.dumps([] if waypoints is None else waypoints.tolist()),
    }
    return encode_record("brief", 0, brief.name, values)


def decode_config(raw: bytes) -> tuple[PilotConfig, str]:
    """The brief in a message from /NAME/brief, and the hash of the model that flew it."""
    with parsing():
        values = decode_record(raw)[1]
        names, index = TypeAdapter(list[str]).validate_json(values["names"]), int(values["index"])
        drones = np.zeros(len(names), DRONE)
        for key, column in json.loads(values["drones"]).items():
            drones[key] = column
        points = TypeAdapter(list[Point]).validate_json(values["waypoints"])
        roster = Roster(names, drones, {index: np.array(points, float)} if points else {})
        airspace = documents.parse(values["airspace"], Airspace, f"the brief of {names[index]}")
        return PilotConfig(airspace, roster, index), values["model_sha256"]

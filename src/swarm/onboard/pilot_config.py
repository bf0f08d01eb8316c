"""All that a pilot is told before it flies, and its form as a message."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from swarm.common import documents
from swarm.messages.cdr import USUAL_FRAME, shared_frame
from swarm.messages.flight import decode_record, encode_record
from swarm.messages.status import parsing
from swarm.world.fleet import Fleet
from swarm.world.kinematics import Vector
from swarm.world.placement import waypoint_rows
from swarm.world.records import DRONE
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import Obstacle, Position
from swarm.world.settings import settings_of

_OBSTACLES = TypeAdapter(tuple[Obstacle, ...])


@dataclass(frozen=True)
class PilotConfig:
    """The airspace, the fleet, and which of it this drone is."""

    airspace: Airspace
    roster: Roster
    index: int
    fleet: Fleet | None = None
    """Of a real or rehearsed aircraft."""
    world_twist: bool = False
    """Whether its odometry's twist is in the shared frame, and not in the body frame."""

    @classmethod
    def aboard(cls, fleet: Fleet, name: str) -> "PilotConfig":
        """That of one of a fleet's aircraft."""
        fleet.aircraft(name)
        return cls(fleet.airspace(), fleet.roster(), fleet.names.index(name), fleet)

    @property
    def name(self) -> str:
        """This drone's name."""
        return self.roster.names[self.index]

    @property
    def goal(self) -> Vector | None:
        """Where this drone is to go, if that is known beforehand."""
        goal: Any = self.roster.drones[["goal_x", "goal_y", "goal_z"]].item(self.index)
        return None if math.isnan(goal[0]) else goal

    def delayed(self, latency: float) -> "PilotConfig":
        """This config, allowing for messages that take `latency` s longer than the link's bound."""
        if not latency:
            return self
        delay = float(settings_of(self.airspace).delay) + latency
        safety = self.airspace.safety.model_copy(update={"delay": delay})
        return replace(self, airspace=self.airspace.model_copy(update={"safety": safety}))


def encode_config(config: PilotConfig, model_sha256: str) -> bytes:
    """A message for /NAME/brief, from which a replay builds the same pilot."""
    rules = {key: getattr(config.airspace, key) for key in Airspace.model_fields}
    airspace = Airspace(**rules | {"obstacles": ()})  # YAML is slow for many of them
    waypoints = config.roster.waypoints.get(config.index, np.zeros((0, 3)))
    values = {
        "model_sha256": model_sha256,
        "airspace": documents.dump(airspace, defaults=True),
        "names": json.dumps(config.roster.names),
        "drones": json.dumps(
            {key: config.roster.drones[key].tolist() for key in DRONE.names or ()}
        ),
        "index": config.index,
        "frame": shared_frame(),
        "odometry_twist": "world" if config.world_twist else "body",
        "waypoints": json.dumps([point[~np.isnan(point)].tolist() for point in waypoints]),
    }
    if not config.fleet:
        obstacles = config.airspace.obstacles
        values["obstacles"] = _OBSTACLES.dump_json(obstacles, exclude_defaults=True).decode()
    else:
        local: Any = dict.fromkeys(("radio", "recording", "model"), True)  # these are full of paths
        local["drones"] = {"__all__": {"mission"}}  # its own has a topic, since it can be replaced
        values["fleet"] = config.fleet.model_dump_json(exclude=local, exclude_unset=True)
    return encode_record("brief", 0, config.name, values)


def decode_config(raw: bytes) -> tuple[PilotConfig, str]:
    """The config in a message from /NAME/brief, and the hash of the model that flew it."""
    with parsing():
        values = decode_record(raw)[1]
        names, index = TypeAdapter(list[str]).validate_json(values["names"]), int(values["index"])
        drones = np.zeros(len(names), DRONE)
        columns = json.loads(values["drones"])
        first_version = {"max_climb": columns["max_speed"], "downwash": 1.0}
        for key, column in (first_version | columns).items():
            drones[key] = column
        points = TypeAdapter(list[Position]).validate_json(values["waypoints"])
        roster = Roster(names, drones, {index: waypoint_rows(points)} if points else {})
        airspace = documents.parse(values["airspace"], Airspace, f"the brief of {names[index]}")
        if "fleet" in values:
            fleet = documents.validate(json.loads(values["fleet"]), Fleet, "a brief's fleet")
            return PilotConfig.aboard(fleet, names[index]), values["model_sha256"]
        obstacles = _OBSTACLES.validate_json(values.get("obstacles", "[]"))
        airspace = airspace.model_copy(update={"obstacles": obstacles})
        world_twist = values.get("odometry_twist") == "world"
        return PilotConfig(airspace, roster, index, None, world_twist), values["model_sha256"]


def frame_of(brief: bytes) -> str:
    """What the pilot that sent this message on /NAME/brief called the shared frame."""
    return decode_record(brief)[1].get("frame", USUAL_FRAME)

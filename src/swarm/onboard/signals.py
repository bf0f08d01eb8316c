"""What an agent takes in and gives out on each tick. All are plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from swarm.mapping.distance_field import DistanceField
from swarm.messages.faults import Faults
from swarm.messages.fleet import LostPeer
from swarm.messages.mission import MissionProgress
from swarm.messages.motion import Command, Motion
from swarm.messages.neighbors import Neighbor
from swarm.messages.protocol import (
    Answer,
    Order,
    PayloadCommand,
    Place,
    Request,
    Stage,
    VehicleStatus,
)
from swarm.messages.streams import Twist
from swarm.world.missions.plan import MissionPlan
from swarm.world.other_aircraft import AircraftTrack
from swarm.world.records import Array


class Map(NamedTuple):
    """A map that is ready to fly by, and the checksum of its message."""

    checksum: int
    field: DistanceField
    seen: DistanceField | None
    headroom: Array | None = None
    """With the two before it, as in `Fields`."""


class StoredMission(NamedTuple):
    """What the mission store says on one tick."""

    checksum: int
    """Of the drone's mission; 0 if it has none."""
    receiving: bool = False
    """Whether a new one is on its way."""
    replaced: bool = False
    """Whether it has been sent one since the last tick, if only the same again."""
    place: str = ""
    """On a pilot's first tick, the `Outputs.place` that was last stored."""
    problem: str = ""
    """Why it has none, if it has lost the one that it was sent."""


@dataclass(frozen=True)
class Signals:
    """The small inputs, which a bag holds whole in each decision."""

    steady: float = 0.0
    """s, on a clock that never jumps."""
    goal: Place | None = None
    """From NAME/goal or NAME/goal_3d, if one has come since the last tick."""
    hold: bool = False
    """Brake: the operator says so, or the drone still waits for its map or its neighbors."""
    orders: tuple[Order, ...] = ()
    """Those that have come since the last tick, each once."""
    cleared: tuple[str, ...] = ()
    """The silent drones that the operator has said are gone, since the last tick."""
    vehicle: VehicleStatus | None = None
    """The bridge's newest report; None if there is no bridge, or it is silent."""
    faults: Faults = field(default_factory=dict)
    """Those that the other nodes report, or that show in the streams of messages."""
    lost: tuple[LostPeer, ...] = ()
    """What the ground station has passed on since the last tick."""
    mission: StoredMission | None = None
    witnessed: tuple[str, ...] = ()
    """The drones that another station hears, and this one's relay does not."""
    aircraft: tuple[AircraftTrack, ...] = ()
    """The tracks that have come on /aircraft since the last tick, on the steady clock."""
    velocity: Twist | None = None
    """From NAME/cmd_vel_in, in the shared frame, while it is fresh."""
    path: tuple[Place, ...] | None = None
    """From NAME/path, if one has come since the last tick."""


class Inputs(NamedTuple):
    """All that an agent is told on one tick."""

    stamp: int
    """ns, on the ROS clock."""
    odometry: Motion | None
    """None if there is none that is fresh."""
    neighbors: Mapping[str, Neighbor]
    echo: float
    """s; the stamp of the newest of its own broadcasts that has come back."""
    map: Map | None
    signals: Signals
    plan: MissionPlan | None = None
    """The mission that the drone holds."""


class Outputs(NamedTuple):
    """All that an agent decides on one tick."""

    broadcast: Motion | None
    """None without odometry: a blind drone brakes, as its neighbors assume of a silent one."""
    command: Command
    reason: str
    """Why the command is not the guidance's own; `none` if it is."""
    held: bool
    stage: Stage | None
    faults: Faults
    request: Request
    answers: list[Answer]
    forget: list[str]
    """The neighbors whose broadcasts it has no more use for."""
    payload: PayloadCommand | None = None
    progress: MissionProgress = MissionProgress()
    place: bytes | None = None
    """Its place in its mission, when that is to be stored."""

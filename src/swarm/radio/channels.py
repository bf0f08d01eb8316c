"""The topics that cross the radio. No other does, and no service."""

from collections.abc import Sequence
from typing import NamedTuple

from swarm.messages.motion import GOAL_TOPICS

GROUND = "ground"  # the ground station's name, which no drone can have
OBSERVER = "pre-flight check"  # a station that only looks, and acknowledges nobody
ORDER_LIFE = 1.0  # s


class Channel(NamedTuple):
    """A topic whose messages begin with a std_msgs/Header."""

    topic: str
    kind: str
    repeat: float
    """s for which each message is sent again in every packet."""


TRAFFIC = Channel("/traffic", "Odometry", 0.0)
FLEET = Channel("/fleet", "DiagnosticArray", 0.1)
DIAGNOSTICS = Channel("/diagnostics", "DiagnosticArray", 0.1)
ANSWERS = Channel("/answers", "DiagnosticArray", 0.1)
AIRCRAFT = Channel("/aircraft", "DiagnosticArray", 0.1)
LOST_PEERS = Channel("/lost_peers", "DiagnosticArray", 0.1)
ORDERS = Channel("/orders", "DiagnosticArray", ORDER_LIFE)


def goals(*drones: str) -> list[Channel]:
    """The topics of these drones' goals, paths and wanted velocities."""
    own = [Channel(topic, "PoseStamped", ORDER_LIFE) for topic in GOAL_TOPICS]
    own += [Channel("path", "Path", ORDER_LIFE), Channel("cmd_vel_in", "TwistStamped", 0.0)]
    return [each._replace(topic=f"/{name}/{each.topic}") for name in drones for each in own]


def outgoing(name: str, drones: Sequence[str]) -> list[Channel]:
    """What a station sends, besides a drone's own broadcast."""
    own = (TRAFFIC, ORDERS, *goals(*drones)) if name == GROUND else (FLEET, DIAGNOSTICS, ANSWERS)
    return [AIRCRAFT, *own]


def incoming(name: str) -> list[Channel]:
    """What a station takes."""
    own = (DIAGNOSTICS, ANSWERS) if name == GROUND else (ORDERS, LOST_PEERS, *goals(name))
    return [TRAFFIC, FLEET, AIRCRAFT, *own]

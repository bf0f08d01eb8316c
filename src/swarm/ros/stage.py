"""The topics on which a flight is shown, whether it is simulated or played from a bag."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock

from swarm.messages.flight import FlightState, encode_flight
from swarm.messages.motion import (
    Motion,
    Pose,
    encode_clock,
    encode_goal,
    encode_odometry,
    encode_transforms,
)
from swarm.ros.node import Send, SwarmNode, latched
from swarm.world.records import Array, Phase

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # the ROS wheels have none
    TFMessage = None

BACKLOG = 200  # ticks by which a monitor or a recorder may fall behind and miss nothing


def truth_qos(drones: int) -> Any:
    """The quality of service of /truth."""
    return latched(BACKLOG * max(drones, 10))


class Stage:
    """Publishes /truth, /tf, /clock and /flight. `also` is sent each message of /truth."""

    def __init__(self, node: SwarmNode, names: list[str], *also: Send) -> None:
        self.states = 0
        """How many messages it has sent on /truth."""
        self._node, self._names = node, names
        self._truths = [node.writer(Odometry, "/truth", truth_qos(len(names))), *also]
        self._clock = node.writer(Clock, "/clock")
        self._flight = node.writer(DiagnosticArray, "/flight", latched(3))
        self._tf = node.writer(TFMessage, "/tf") if TFMessage else None

    def audience(self) -> int:
        """How many nodes hear /truth."""
        return int(self._node.count_subscribers("/truth"))

    def show(self, stamp: int, states: Array) -> None:
        """Publish the airborne drones' STATE records, then the time."""
        motions = [
            Motion(stamp, name, Pose(*pose))
            for name, (*pose, phase) in zip(self._names, states.tolist(), strict=True)
            if phase != Phase.LANDED
        ]
        self.states += len(motions)
        for motion in motions:
            raw = encode_odometry(*motion)
            for send in self._truths:
                send(raw)
        if self._tf:
            self._tf(encode_transforms(motions))
        self.tell_time(stamp)

    def tell_time(self, stamp: int) -> None:
        """Publish the clock."""
        self._clock(encode_clock(stamp))

    def announce(self, flight: FlightState) -> None:
        """Say how far the flight has come."""
        self._flight(encode_flight(flight))

    def send_goals(self, drones: Array) -> None:
        """Publish the goal of each of the DRONE records."""
        goals = drones[["goal_x", "goal_y", "goal_z"]].tolist()
        for name, goal in zip(self._names, goals, strict=True):
            self._node.writer(PoseStamped, f"/{name}/goal", latched())(encode_goal(0, *goal))

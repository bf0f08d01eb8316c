"""Publishes a flight's true states and clock, whether it is simulated or played from a bag."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rosgraph_msgs.msg import Clock
from std_msgs.msg import UInt32

from swarm.common.errors import InputError
from swarm.messages.flight import FlightState, encode_flight
from swarm.messages.motion import (
    Motion,
    Pose,
    encode_clock,
    encode_goal,
    encode_odometry,
    encode_transforms,
)
from swarm.messages.typestore import decode_uint32, encode_uint32
from swarm.ros.node import Send, SwarmNode, latched
from swarm.ros.parameters import names_in
from swarm.world.records import Array, Phase

try:
    from tf2_msgs.msg import TFMessage
except ImportError:  # the ROS wheels have none
    TFMessage = None

HISTORY = 200  # ticks of /truth that are kept for a subscriber
LEAD = 30  # ticks by which a flight may run ahead of its monitor and its recorder


def truth_qos(drones: int) -> Any:
    """The quality of service of /truth."""
    return latched(HISTORY * max(drones, 10))


def acknowledger(node: SwarmNode) -> Callable[[int], None]:
    """A function that publishes on /NODE/seen how many messages of /truth were processed."""
    send = node.writer(UInt32, f"/{node.get_name()}/seen", latched())

    @lru_cache(maxsize=1)  # only a change is sent
    def acknowledge(count: int) -> None:
        send(encode_uint32(count))

    return acknowledge


class TruthPublisher:
    """Publishes /truth, /tf, /clock and /flight. `also` is sent each message of /truth."""

    def __init__(self, node: SwarmNode, names: list[str], *also: Send) -> None:
        self.count = 0
        """How many messages it has sent on /truth."""
        self._node, self._names = node, names
        self.require_own_domain(0)
        self._seen: dict[str, int | None] = dict.fromkeys(
            names_in(node, "audience", "Nodes that the flight waits for")
        )
        for name in self._seen:
            node.reader(UInt32, f"/{name}/seen", partial(self._on_seen, name), latched())
        self._truths = [node.writer(Odometry, "/truth", truth_qos(len(names))), *also]
        self._clock = node.writer(Clock, "/clock")
        self._flight = node.writer(DiagnosticArray, "/flight", latched(3))
        self._tf = node.writer(TFMessage, "/tf") if TFMessage else None

    def require_own_domain(self, own: int = 1) -> None:
        """Refuse a domain with real aircraft, or with more than `own` publishers of /flight."""
        if self._node.count_subscribers("/orders"):
            cause = "a real fleet, which would take these tracks, goals and maps for its own"
        elif self._node.count_publishers("/flight") > own:
            cause = "another flight"
        else:
            return
        raise InputError(f"ROS_DOMAIN_ID: this domain has {cause}; choose another")

    def lagging(self, strictly: bool = False) -> list[str]:
        """The `audience` nodes that are absent, or `LEAD` ticks behind; if `strictly`, at all."""
        lead = 0 if strictly else LEAD * len(self._names)
        return [
            name
            for name, seen in self._seen.items()
            if seen is None or lead < (self.count - seen) % 2**32 < 2**31
        ]

    def publish(self, stamp: int, states: Array) -> None:
        """Publish the airborne drones' STATE records, then the time."""
        motions = [
            Motion(stamp, name, Pose(*pose))
            for name, (*pose, phase) in zip(self._names, states.tolist(), strict=True)
            if phase != Phase.LANDED
        ]
        self.count += len(motions)
        for motion in motions:
            raw = encode_odometry(*motion)
            for send in self._truths:
                send(raw)
        if self._tf:
            self._tf(encode_transforms(motions))
        self.publish_clock(stamp)

    def publish_clock(self, stamp: int) -> None:
        """Publish the clock."""
        self._clock(encode_clock(stamp))

    def publish_state(self, flight: FlightState) -> None:
        """Publish the flight's state on /flight."""
        self._flight(encode_flight(flight))

    def publish_goals(self, drones: Array) -> None:
        """Publish the goal of each of the DRONE records."""
        goals = drones[["goal_x", "goal_y", "goal_z"]].tolist()
        for name, goal in zip(self._names, goals, strict=True):
            self._node.writer(PoseStamped, f"/{name}/goal", latched())(encode_goal(0, *goal))

    def _on_seen(self, name: str, raw: bytes) -> None:
        self._seen[name] = decode_uint32(raw)

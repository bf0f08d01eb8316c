"""The node through which a page watches a simulated flight. It takes no part in it."""

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from sensor_msgs.msg import MultiDOFJointState

from swarm.ros.node import BACKLOG, SwarmNode, best_effort


class Spectator(SwarmNode):
    """Its topics are polled, so it needs no executor."""

    def __init__(self) -> None:
        super().__init__("spectator")
        self.collect(Odometry, "/truth", best_effort(BACKLOG))
        self.collect(MultiDOFJointState, "/reference", best_effort(1))
        for topic in ("/fleet", "/diagnostics", "/violations"):
            self.collect(DiagnosticArray, topic, best_effort(BACKLOG))

    def receive(self) -> list[tuple[str, bytes]]:
        """The topic and bytes of each message since the last call."""
        return [(topic, raw) for _, topic, raw in self.arrivals()]

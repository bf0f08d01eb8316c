"""The bridge node: attaches a `Bridge` to ROS, and to the drone's autopilot."""

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import Odometry

from swarm.common.storage import FolderStorage
from swarm.messages.status import Status
from swarm.ros import host
from swarm.ros.node import SwarmNode, best_effort, latched
from swarm.vehicles.backends import connect
from swarm.vehicles.bridge import POLL, Bridge
from swarm.world.fleet import load_fleet
from swarm.world.records import TICK


class BridgeNode(SwarmNode):
    """Runs in a process of its own, so that it can stop the aircraft if the pilot fails."""

    def __init__(self) -> None:
        super().__init__("bridge")
        fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        self._name = name = self.parameter("drone", "", "This drone's name in the fleet file.")
        vehicle = connect(fleet, name)
        publishers = {
            topic: self.writer(kind, topic, qos)
            for topic, kind, qos in (
                (f"/{name}/odom", Odometry, None),
                (f"/{name}/autopilot", DiagnosticArray, None),
                ("/aircraft", DiagnosticArray, None),
                ("/fleet", DiagnosticArray, latched()),
                (fleet.broadcast_topic(name), Odometry, None),
            )
        }
        self._bridge = Bridge(
            fleet,
            name,
            vehicle,
            lambda topic, raw: publishers[topic](raw),
            stamp=self.now,
            storage=FolderStorage(fleet.recording.state_folder(name)),
        )
        inputs = {
            f"/{name}/cmd_vel": (TwistStamped, best_effort()),
            f"/{name}/request": (DiagnosticArray, best_effort()),
            fleet.aircraft(name).pose: (PoseStamped, best_effort(1)),
        }
        for topic, callback in self._bridge.subscriptions.items():
            kind, qos = inputs[topic]
            self.reader(kind, topic, callback, qos)
        self._announced = False
        self.every(POLL, self._bridge.poll, steady=True)
        self.every(TICK, self._tick, steady=True)

    def health(self) -> list[Status]:
        """See `Bridge.diagnostics`."""
        return self._bridge.diagnostics()

    def _tick(self) -> None:
        if self._bridge.tick():
            self.alert()
        if self._bridge.pilot_heard and not self._announced:
            self._announced = True
            self.get_logger().info(f"{self._name}: the pilot's commands are arriving")


def main() -> None:
    """Run the bridge."""
    host.run(lambda: [BridgeNode()])


if __name__ == "__main__":
    main()

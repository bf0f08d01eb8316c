"""The `watch` executable: a monitor node for a real fleet, with the fleet file's airspace."""

from std_msgs.msg import Empty

from swarm.ros import host
from swarm.ros.monitor_node import MonitorNode
from swarm.ros.node import SwarmNode
from swarm.world.fleet import load_fleet
from swarm.world.records import TICK
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace


def _fleet_airspace(node: SwarmNode) -> tuple[Airspace, Roster]:
    fleet = load_fleet(node.parameter("fleet", "", "The fleet file."))
    return fleet.airspace(), fleet.roster()


def fleet_monitor() -> MonitorNode:
    """The monitor, with a heartbeat on /monitor/pulse that the dispatcher listens for."""
    node = MonitorNode(_fleet_airspace)
    heartbeat = node.writer(Empty, "/monitor/pulse")
    node.every(2 * TICK, lambda: heartbeat(Empty()), steady=True)
    return node


def main() -> None:
    """Run the monitor."""
    host.run(lambda: [fleet_monitor()])


if __name__ == "__main__":
    main()

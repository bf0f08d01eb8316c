"""The monitor node of a real fleet, which takes its airspace from the fleet file."""

from std_msgs.msg import Empty

from swarm.ros import host
from swarm.ros.monitor_node import MonitorNode
from swarm.world.fleet import load_fleet
from swarm.world.records import TICK
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace


class WatchNode(MonitorNode):
    """Beats on /monitor/pulse, by which the dispatcher knows that it is there."""

    def __init__(self) -> None:
        super().__init__()
        beat = self.writer(Empty, "/monitor/pulse")
        self.every(2 * TICK, lambda: beat(Empty()), steady=True)

    def make_world(self) -> tuple[Airspace, Roster]:
        """See `MonitorNode`."""
        fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        return fleet.airspace(), fleet.roster()


def main() -> None:
    """Run the monitor."""
    host.run(lambda: [WatchNode()])


if __name__ == "__main__":
    main()

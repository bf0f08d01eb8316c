"""The pilot node of a real aircraft: it takes orders, and flies a mission through the bridge."""

from swarm.onboard.pilot_config import PilotConfig
from swarm.ros import host
from swarm.ros.node import SwarmNode
from swarm.ros.pilot_node import PilotNode, PilotSetup
from swarm.world.fleet import load_fleet


def from_fleet(node: SwarmNode) -> PilotSetup:
    """The drone of a fleet file that the node's parameters name."""
    fleet = load_fleet(node.parameter("fleet", "", "The fleet file."))
    name = node.parameter("drone", "", "Its name in the fleet file.")
    return PilotSetup(PilotConfig.aboard(fleet, name), fleet.model)


def main() -> None:
    """Run the pilot of one aircraft."""
    host.run(lambda: [PilotNode(set_up=from_fleet)])


if __name__ == "__main__":
    main()

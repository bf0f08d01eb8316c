"""One drone's nodes, on its companion computer. A node that ends is started again."""

from swarm.ros import deployment
from swarm.ros.launching import LaunchDescription, describe, nodes

ARGUMENTS = {
    "drone": (None, "This drone's name in the fleet file; all starts every one, for a lab."),
    "fleet": (None, "The fleet file."),
}


def start(values: dict[str, str]) -> list:
    listed = deployment.onboard(values["fleet"], values["drone"])
    return nodes(listed, respawn=True, respawn_delay=0.5)


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, start)

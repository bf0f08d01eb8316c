"""One drone's nodes, on its companion computer. A node that ends is started again."""

from swarm.ros.launching import LaunchDescription, describe, nodes, onboard_processes

ARGUMENTS = {
    "drone": (None, "This drone's name in the fleet file; all starts every one, for a lab."),
    "fleet": (None, "The fleet file."),
}


def start(values: dict[str, str]) -> list:
    planned = onboard_processes(values["fleet"], values["drone"])
    return nodes(planned, respawn=True, respawn_delay=0.5)


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, start)

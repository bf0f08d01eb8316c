"""The ground station: the monitor, the services that give orders, and a relay."""

from swarm.ros import deployment
from swarm.ros.launching import LaunchDescription, describe, nodes, rviz, switch

ARGUMENTS = {"fleet": (None, "The fleet file."), "rviz": ("false", "Show the fleet in RViz.")}


def start(values: dict[str, str]) -> list:
    viewer = [rviz(simulated=False)] if switch(values, "rviz") else []
    return viewer + nodes(deployment.ground(values["fleet"]), respawn=True, respawn_delay=0.5)


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, start)

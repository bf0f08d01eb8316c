"""Six drones converge on one point."""

from swarm.ros.launching import LaunchDescription, scenario_launch


def generate_launch_description() -> LaunchDescription:
    return scenario_launch("converge")

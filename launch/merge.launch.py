"""Eight drones zip into one landing point."""

from swarm.ros.launching import LaunchDescription, scenario_launch


def generate_launch_description() -> LaunchDescription:
    return scenario_launch("merge")

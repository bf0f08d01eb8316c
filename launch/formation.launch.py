"""Five followers climb through a field of cylinders, behind a virtual leader."""

from swarm.ros.launching import LaunchDescription, scenario_launch


def generate_launch_description() -> LaunchDescription:
    return scenario_launch("formation")

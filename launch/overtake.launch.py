"""Fast drones overtake slow ones on one route."""

from swarm.ros.launching import LaunchDescription, scenario_launch


def generate_launch_description() -> LaunchDescription:
    return scenario_launch("overtake")

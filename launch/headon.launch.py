"""Two groups of three drones meet head-on."""

from swarm.ros.launching import LaunchDescription, scenario_launch


def generate_launch_description() -> LaunchDescription:
    return scenario_launch("headon")

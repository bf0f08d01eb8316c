"""Any scenario: ros2 launch swarm scenario.launch.py scenario:=FILE"""

from swarm.ros.launching import LaunchDescription, scenario_launch


def generate_launch_description() -> LaunchDescription:
    return scenario_launch(None)

"""Plays a recorded flight to the monitor: ros2 launch swarm playback.launch.py bag:=BAG"""

from swarm.ros.launching import LaunchDescription, playback_launch


def generate_launch_description() -> LaunchDescription:
    return playback_launch()

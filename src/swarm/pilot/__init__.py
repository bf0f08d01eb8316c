"""Turns what a drone knows into a velocity command. Knows nothing of ROS or the simulator."""

"""Thin ROS 2 nodes, and the ways to start them. Only this package imports rclpy."""

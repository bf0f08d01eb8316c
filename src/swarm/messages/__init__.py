"""ROS messages as bytes, to plain values and back, without rclpy: for nodes and bags alike."""

"""The operator's side of a fleet, without ROS: gives orders, and follows them to their end."""

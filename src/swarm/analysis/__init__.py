"""Audits recorded flights: bags, autopilot logs and tracks files. Needs no ROS."""

"""The back end for PX4 and ArduPilot, over MAVLink."""

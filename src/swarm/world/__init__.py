"""The vehicle, the obstacles and the scenario file."""

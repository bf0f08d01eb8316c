"""Carries the fleet's topics between computers, as signed MAVLink 2 over UDP."""

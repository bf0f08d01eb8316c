"""Decentralized right-of-way collision avoidance for drone fleets."""

__version__ = "0.1.0"

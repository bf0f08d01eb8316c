"""Finds routes on the map, and follows them."""

"""The ground station's page: a live view of a fleet, and the orders that are given from it."""

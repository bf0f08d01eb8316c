"""The nodes that take the place of aircraft: the simulator, and the player of recorded flights."""

"""The nodes that stand in for aircraft: the simulator, and the player of recorded flights."""

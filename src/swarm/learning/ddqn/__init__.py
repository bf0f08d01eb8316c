"""Trains the virtual leader: Double DQN with prioritized replay."""

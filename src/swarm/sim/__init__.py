"""The kinematic simulator, its faults, the baseline pilots, scoring and rewards."""

"""The error of the emulator's satellite position. Vectors are complex: north + i east."""

import cmath
import math
import random

DRIFT = 0.05  # of the accuracy, per second
MAX_DRIFT = 0.3  # m/s


class PositionNoise:
    """Drifts from one random point to the next, within a circle whose radius is the accuracy."""

    def __init__(self, seed: str) -> None:
        self.error = 0j
        """m. After the accuracy has improved, it takes some seconds to come within it."""
        self._rng, self._target = random.Random(seed), 0j

    def step(self, accuracy: float, elapsed: float) -> None:
        """Drift for `elapsed` s."""
        speed = MAX_DRIFT if abs(self.error) > accuracy else min(DRIFT * accuracy, MAX_DRIFT)
        gap = accuracy * self._target - self.error
        if abs(gap) > speed * elapsed:
            self.error += gap * (speed * elapsed / abs(gap))
        else:
            self._target = cmath.rect(math.sqrt(self._rng.random()), self._rng.uniform(0, math.tau))

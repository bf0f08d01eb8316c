"""How fast the leader may go for its followers to keep up, and which of them have dropped out."""

import numpy as np

from swarm.world.records import TICK, Array, Phase
from swarm.world.settings import Settings

SLACK = 0.8  # separations of slot error at which the leader flies at half its pace
BEHIND, ASIDE = 0.25, 0.05  # the weights of an error behind a slot, and beside it
STALLED = 3.0  # s in one place and out of its slot, after which a follower is not waited for


class Pacing:
    """`places` is where each follower is thought to be; `waited_for` leaves out the dropouts."""

    def __init__(self, places: Array, separation: float, settings: Settings) -> None:
        self.places = places.copy()
        self.waited_for = np.zeros(len(places), bool)
        self._separation, self._settings = separation, settings
        self._last_moved, self._stalled = places.copy(), np.zeros(len(places))

    def step(self, reports: Array, slots: Array, course: complex, now: float) -> float:
        """The share of its speed to fly: less with the worst slot error, and none if it is deaf.

        Followers leave their slots to pass what is in the way. So under way on a `course`, their
        errors count for less, and not at all if they are ahead. For 0 they count in full.
        """
        age = now - reports["stamp"]
        heard = (age <= self._settings.silence + 1e-6) & (reports["phase"] < Phase.UNYIELDING)
        age = np.where(heard, age, 0.0)
        at = np.column_stack([reports[axis] + reports[f"v{axis}"] * age for axis in "xyz"])
        self.places[heard] = at[heard]
        off = slots - self.places
        if course:
            level = (off[:, 0] + 1j * off[:, 1]) / course
            off[:, 0], off[:, 1] = BEHIND * np.maximum(level.real, 0.0), ASIDE * level.imag
        errors = np.linalg.norm(off, axis=1) / (SLACK * self._separation)
        moved = np.linalg.norm(self.places - self._last_moved, axis=1) > self._separation / 2
        stuck = (errors > 1) & ~moved
        self._stalled = np.where(stuck, self._stalled + TICK, 0.0)
        self._last_moved[~stuck] = self.places[~stuck]
        self.waited_for = heard & (self._stalled < STALLED)
        if not heard.any():
            return 0.0
        worst = errors[self.waited_for].max() if self.waited_for.any() else errors[heard].min()
        return float(1 / (1 + worst**3))

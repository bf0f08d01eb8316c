"""Leads a follower that is stuck behind a stopped mate back to its slot, by a way of its own."""

from dataclasses import dataclass

import numpy as np

from swarm.formation.planner import route
from swarm.formation.space import Space, along, distances, is_clear, rooms
from swarm.world.records import TICK, Array

SPEED_SHARE = 0.5  # of the top speed
LEASH = 1.0  # scales by which the guide may be ahead of its follower
PATIENCE = 2.5  # s for which it waits for one that does not come
TRIES = 2  # in vain from one place, after which the follower is taken to have broken down

# Where to step first, in scales, for a follower that is too near a disc for a route to begin.
_STEPS = np.outer(np.linspace(0, 3, 13), np.exp(2j * np.pi * np.arange(24) / 24)).ravel()


@dataclass
class _Guide:
    corners: Array
    gone: float = 0.0
    """m along them."""
    waited: float = 0.0
    """s"""


class Escort:
    """`guides` holds the followers that are being led."""

    def __init__(self, count: int, max_speed: float) -> None:
        self.guides: dict[int, _Guide] = {}
        self._speed = SPEED_SHARE * max_speed
        self._tries, self._tried_from = np.zeros(count, int), np.full((count, 2), np.inf)

    def wants(self, index: int, place: Array, scale: float) -> bool:
        """Whether it is worth a search to lead this follower from `place`."""
        if np.linalg.norm(place[:2] - self._tried_from[index]) > 2 * scale:
            self._tries[index] = 0
        return index not in self.guides and self._tries[index] < TRIES

    def begin(self, index: int, space: Space, place: Array, slot: Array) -> bool:
        """Seek the follower a way round the discs of `space`. Returns whether it searched."""
        if rooms(space, slot[None, :2].copy())[0] < space.berth:
            return False  # the slot has yet to pass the discs
        self._tried_from[index] = here = place[:2].copy()
        self._tries[index] += 1
        steps = here + space.scale * np.column_stack([_STEPS.real, _STEPS.imag])
        least = min(rooms(space, here[None])[0], space.berth) - 0.05 * space.scale
        free = steps[rooms(space, steps) > space.berth + 0.1 * space.scale]
        out = next((step for step in free if is_clear(space, here, step, least)), None)
        if out is not None and (corners := route(space, out, slot[:2].copy())) is not None:
            self.guides[index] = _Guide(np.vstack([here, corners]))
        return True

    def step(self, reference: Array, places: Array, scale: float) -> None:
        """Move the guides on, and put each in the place of its follower's SLOT record."""
        for index, guide in list(self.guides.items()):
            marks = distances(guide.corners)
            here, ahead = along(
                guide.corners, marks, guide.gone + np.array([0, self._speed * TICK])
            )
            slot = reference[index]
            if np.linalg.norm(places[index, :2] - here) > LEASH * scale:
                ahead, guide.waited = here, guide.waited + TICK
            else:
                guide.gone, guide.waited = guide.gone + self._speed * TICK, 0.0
            (slot["x"], slot["y"]), (slot["vx"], slot["vy"]) = here, (ahead - here) / TICK
            reference["final"] = False
            if guide.waited > PATIENCE or guide.gone >= marks[-1]:
                del self.guides[index]

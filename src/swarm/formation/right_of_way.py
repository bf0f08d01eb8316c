"""Takes a whole formation past other traffic on the lawful side, by shifting and slowing it."""

import numpy as np

from swarm.formation.space import Space, rooms
from swarm.world.records import REST_SPEED, TICK, Array, Phase
from swarm.world.settings import Settings
from swarm.world.vectors import limited

HORIZON = 8.0  # s
BERTH = 2.7  # times the summed radii: the distance at which to pass
WRONG_SIDE = 3.2  # times the summed radii: how wide a wrong-side pass must be to be left alone
RETURN_TIME = 3.0  # s; the time constant of the way back to the path

_PACES, _SIDESTEPS = (
    grid.ravel() for grid in np.meshgrid([1.0, 0.7, 0.4, 0.1], np.linspace(-0.6, 0.6, 13))
)


class RightOfWay:
    """`shift` is how far the formation has stepped off its path, as east + i north."""

    def __init__(
        self, space: Space, max_speed: float, max_accel: float, settings: Settings
    ) -> None:
        self.shift = self.drift = 0j
        self._space, self._speed, self._accel, self._settings = (
            space,
            max_speed,
            max_accel,
            settings,
        )

    def step(self, slots: Array, cruise: complex, others: Array, now: float) -> float:
        """Move the shift on by a tick, and return the share of its `cruise` velocity to fly.

        `slots` are the unshifted ones, and `others` the REPORT records of every outsider.
        """
        if not (len(others) or self.shift):
            return 1.0
        back = -self.shift / max(RETURN_TIME, abs(self.shift) / (0.3 * self._speed))
        pace, wanted = 1.0, back
        places = slots[:, 0] + 1j * slots[:, 1] + self.shift
        if len(others) and abs(cruise) > REST_SPEED:
            drifts = np.append(back, _SIDESTEPS * self._speed * 1j * cruise / abs(cruise))
            paces = np.append(1.0, _PACES)
            velocities = paces * cruise + drifts
            costs = 1 - paces + (abs(drifts - back) + 0.3 * abs(drifts - self.drift)) / self._speed
            costs[abs(velocities) > 0.95 * self._speed] = np.inf
            danger = self._danger(places, slots[:, 2].mean(), velocities, others, now)
            if danger[0] > 0:
                costs += danger + 10 * self._cramped(places, velocities) * (drifts != back)
                pace, wanted = paces[costs.argmin()], drifts[costs.argmin()]
        self.drift += limited(wanted - self.drift, 0.4 * self._accel * TICK)
        self.shift += self.drift * TICK
        if abs(self.shift) < 0.02 * self._space.radius and wanted == back:
            self.shift = self.drift = 0j
        return float(pace)

    def _cramped(self, places: Array, velocities: Array) -> Array:
        """Whether each velocity would soon take a slot into an obstacle or over the fence."""
        soon = (places + velocities[:, None, None] * np.array([[0.7], [1.5], [2.5]])).ravel()
        room = rooms(self._space, np.column_stack([soon.real, soon.imag]))
        return np.asarray((room < self._space.berth).reshape(len(velocities), -1).any(axis=1))

    def _danger(
        self, places: Array, height: float, velocities: Array, others: Array, now: float
    ) -> Array:
        """The cost of each velocity's passes that are too near or on the wrong side."""
        settings, age = self._settings, now - others["stamp"]
        level = abs(others["z"] - height) < settings.layer_height + others["radius"]
        counts = level & (age <= settings.silence) & (others["phase"] != Phase.LANDED)
        moving = (others["vx"] + 1j * others["vy"])[counts]
        there = (others["x"] + 1j * others["y"])[counts] + moving * age[counts]
        size = (others["radius"] + others["margin"])[counts] + self._space.radius
        sight = there - places[:, None]  # by slot and outsider
        closing = moving - velocities[:, None, None]
        speed = np.maximum(abs(closing), 1e-3)
        product = sight.conj() * closing
        time, miss = -product.real / speed**2, settings.side * product.imag / speed / size
        # No side is lawful past a drone at rest, and one that overtakes has to keep clear itself.
        ahead = (sight.conj() * velocities[0]).real > -0.34 * abs(sight) * abs(velocities[0])
        miss = np.where(abs(moving) < REST_SPEED, abs(miss), miss)
        due = ahead & (time > 0) & (time < HORIZON) & (miss > -WRONG_SIDE) & (miss < BERTH)
        costs = np.where(due, 3 * (BERTH - miss) / (abs(time) + 1), 0.0)
        return np.asarray(costs.max(axis=1, initial=0.0).sum(axis=1))

"""Recognizes streams that follow one and the same aircraft."""

import numpy as np

from swarm.analysis.dataset import DEGREE, GPS_ALOFT, Dataset, Stream
from swarm.analysis.sample_store import picked
from swarm.world.records import Array

MAX_COMPARED = 200  # streams; of more, none is recognized as a duplicate
INSTANTS = 4000  # at which streams are compared
MAX_STEP = 2.5  # s between samples, across which a position is interpolated
SAME_PLACE = 0.1  # m
ERROR_SHARE = 0.15  # of the extent of a flight; two estimates of it differ by less
AGREEMENT = 0.95  # of their common time, for which they do

Shift = tuple[float, float, float, float]
"""What is added to a stream's x, y, z and time."""


class StreamComparison:
    """The positions of some streams at common times of recording."""

    def __init__(self, dataset: Dataset, shifts: dict[Stream, Shift], contact: float) -> None:
        self._contact = contact
        self._places: dict[Stream, Array] = {}
        if not 0 < len(shifts) <= MAX_COMPARED:
            return
        stats = dataset.stats[[dataset.streams[stream] for stream in shifts]]
        delays = np.array([shift[3] for shift in shifts.values()])
        times = np.linspace(min(stats["since"] + delays), max(stats["until"] + delays), INSTANTS)
        self._places = {stream: np.full((INSTANTS, 3), np.nan) for stream in shifts}
        for window in dataset.store.windows():
            owners = np.where(np.isnan(window["x"]), -1, window["stream"])
            for stream, shift in shifts.items():
                own = picked(window, owners == dataset.streams[stream])
                _interpolate(own, times - shift[3], self._places[stream])
        for stream, places in self._places.items():
            if stream.geodetic:
                places[:, :2] *= DEGREE * np.array([np.cos(np.radians(stats["y"].max())), 1])
            places += shifts[stream][:3]

    def same_aircraft(self, one: Stream, *parts: Stream) -> bool:
        """Whether a stream and `parts` stay closer than two aircraft can, and move alike."""
        if one.geodetic != parts[0].geodetic or not {one, *parts} <= self._places.keys():
            return False
        apart = np.linalg.norm(self._places[one] - self._joined(parts), axis=1)
        if (common := ~np.isnan(apart)).sum() < 3:
            return False
        extent = np.linalg.norm(np.ptp(self._places[one][common], axis=0))
        limit = max(SAME_PLACE, min(self._contact, ERROR_SHARE * float(extent)))
        return bool((apart[common] <= limit).mean() >= AGREEMENT)

    def flies_between(self, one: Stream, *parts: Stream) -> bool:
        """Whether a stream is aloft between the `parts` that it agrees with."""
        known = np.flatnonzero(~np.isnan(self._joined(parts)[:, 0]))
        between = np.setdiff1d(np.arange(known[0], known[-1]), known)
        heights = self._places[one][:, 2]
        return bool((heights[between] > np.fmin.reduce(heights) + GPS_ALOFT).any())

    def _joined(self, parts: tuple[Stream, ...]) -> Array:
        return np.asarray(np.fmax.reduce([self._places[part] for part in parts]))


def _interpolate(samples: Array, times: Array, places: Array) -> None:
    if len(samples) < 2:
        return
    samples = picked(samples, samples["received"].argsort())
    after = samples["received"].searchsorted(times)
    inside = (after > 0) & (after < len(samples))
    inside[inside] = np.diff(samples["received"])[after[inside] - 1] <= MAX_STEP
    for column, axis in enumerate("xyz"):
        places[inside, column] = np.interp(times[inside], samples["received"], samples[axis])

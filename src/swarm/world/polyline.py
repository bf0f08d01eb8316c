"""Distances along a path of straight lines, given as rows of its points, and places on it."""

import numpy as np

from swarm.world.records import Array


def distances(points: Array) -> Array:
    """The distance along a path to each of its points."""
    return np.append(0.0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


def along(points: Array, marks: Array, at: Array) -> Array:
    """Interpolate rows of `points`, which lie at `marks`, to `at`."""
    return np.column_stack([np.interp(at, marks, column) for column in points.T])


def evenly(points: Array, count: int) -> Array:
    """`count` points at equal distances along a path, from its first to its last."""
    marks = distances(points)
    return along(points, marks, np.linspace(0, marks[-1], count))


def resampled(points: Array, pitch: float) -> Array:
    """The same path in equal steps of about `pitch`."""
    return evenly(points, max(round(distances(points)[-1] / pitch), 1) + 1)

"""Arithmetic outside kernels, on level vectors that are complex and on others that are real."""

from typing import TypeVar

V = TypeVar("V", float, complex)


def limited(vector: V, length: float) -> V:
    """A vector, shortened to a length if it is longer."""
    size = abs(vector)
    return vector if size <= length else vector * (length / size)

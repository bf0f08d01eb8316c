"""Keeps samples on disk, so that a long flight takes no more memory than a short one."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from swarm.world.records import Array, record

# One position of one stream. `received` is when a recorder logged it; `landed` is 1 or 0 where the
# source says so. What a source does not give is NaN.
SAMPLE = record("time received x y z yaw vx vy vz landed", "stream marks")
NEW_FILE, AFTER_MISSING = 1, 2  # marks: the first of its file; follows a sample with no position

_RUN = 1 << 16  # samples sorted at a time
_PAGE = 1 << 11  # samples read at a time


class _Page(NamedTuple):
    time: float
    offset: int
    size: int


def blank(count: int) -> Array:
    """SAMPLE records of stream 0 of which nothing is known."""
    samples = np.full((count, SAMPLE.itemsize // 8), np.nan).view(SAMPLE)[:, 0]
    samples["stream"] = samples["marks"] = 0
    return samples


def joined(parts: list[Array]) -> Array:
    """`np.concatenate` for SAMPLE records, without its slow copy of each field."""
    return np.concatenate([part.view(f"V{SAMPLE.itemsize}") for part in parts]).view(SAMPLE)


def picked(samples: Array, rows: Array) -> Array:
    """`samples[rows]`, likewise."""
    return samples.view(f"V{SAMPLE.itemsize}")[rows].view(SAMPLE)


def latest_at(at: Array, times: Array, values: Array) -> Array:
    """The latest of `values` at each time of `at`; the first, before there is one."""
    return values[np.maximum(np.searchsorted(times, at, "right") - 1, 0)]


class SampleStore:
    """Takes SAMPLE records in any order, and gives them back in order of time."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._pages: list[_Page] = []
        self._pending = [blank(0)]
        self._count = 0

    def add(self, samples: Array) -> None:
        """Keep `samples`. All adding comes before any rule."""
        self._pending.append(samples)
        self._count += len(samples)
        if self._count >= _RUN:
            self._flush()

    def windows(self) -> Iterator[Array]:
        """Every sample, some tens of thousands at a time; none is empty."""
        self._flush()
        pages, parts = sorted(self._pages), []
        for index, page in enumerate(pages, 1):
            self._file.seek(page.offset)
            parts.append(np.frombuffer(self._file.read(page.size), SAMPLE))
            if len(parts) * _PAGE >= _RUN or index == len(pages):
                samples = _by_time(parts)
                unread = pages[index].time if index < len(pages) else np.inf
                ready = samples["time"].searchsorted(unread)
                parts = [samples[ready:]]
                if ready:
                    yield samples[:ready]

    def _flush(self) -> None:
        samples = _by_time(self._pending)
        self._pending, self._count = [blank(0)], 0
        for first in range(0, len(samples), _PAGE):
            page = samples[first : first + _PAGE]
            self._pages.append(_Page(float(page["time"][0]), self._file.tell(), page.nbytes))
            self._file.write(page.view(np.uint8).data)


def _by_time(parts: list[Array]) -> Array:
    samples = joined(parts)
    times = samples["time"]
    return (
        samples
        if (times[:-1] <= times[1:]).all()
        else picked(samples, times.argsort(kind="stable"))
    )

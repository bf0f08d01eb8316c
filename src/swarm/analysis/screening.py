"""Finds the samples that are no measurements: zeros, frozen poses and impossible jumps.

An aircraft may refuse every pose that repeats the last. A recording may be of a simulation or be
rounded, where a hovering drone repeats its pose too, so here a repeat needs further evidence.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from swarm.analysis.sample_store import AFTER_MISSING, SampleStore, picked
from swarm.common.compiled import kernel
from swarm.world.measurement import JUMP, is_jump, is_repeat, is_zero
from swarm.world.records import TICK, Array, record

HOLD = 0.45  # s; a position that is repeated for longer may be frozen
FINE = 0.05  # m; a step this short may be noise or rounding
SPEED_RATIO = 2.5  # by which a real step may be faster than those round it
MAX_ACCEL = 20.0  # m/s²
SUDDEN_STOP = 5.0  # m/s²
ZERO_SPEED = 3.0  # m/s; no drone comes to rest at the origin, or leaves it, faster
CATCH_UP = 2.0  # s; after a longer silence, a new position says nothing of the last
SPIKE = 10.0  # s; a jump that is undone within this was the tracker's
NOISY = 20  # tiny reversals of direction, which show a sensor that never repeats itself

# Of a drone: its `radius`, where its frame's origin is, the height below which it may have landed,
# and its goal. The rest is output: the first and last times at which a position was missing in
# flight, and the numbers of tiny `reversals`, repeated positions, `spikes` and `rejected` samples.
SCREENING = record(
    "radius x y z floor goal_x goal_y first_missing last_missing",
    "reversals repeats spikes rejected",
)

# A position that a drone reported from `start` to `end`, with the least `speed` and `landed` flag
# that it gave meanwhile. `done` is 1 once it has been judged.
_HOLD = record("stream start end x y z speed landed done")
_CONTEXT = 4  # positions on either side that are needed to judge one


class PositionJump(NamedTuple):
    """A step from the time `start` to the time `end` that no aircraft could have flown."""

    drone: int
    start: float
    end: float
    move: Array


class ScreenedStore:
    """A store's samples without those that are no measurements, and without missing ones."""

    def __init__(self, store: SampleStore, drones: Array) -> None:
        self.drones = drones
        """SCREENING records."""
        self.jumps: list[PositionJump] = []
        """Those that were never undone, so that it is unknown which side of them is true."""
        self._store, self._held = store, np.zeros(0, _HOLD)
        self._rejected: list[tuple[float, float, float]] = []  # drone, start and end
        self._repeats: list[tuple[float, float, float]] = []
        for window in store.windows():
            self._add(picked(window, ~np.isnan(window["x"])), last=False)
        self._add(np.zeros(0, _HOLD), last=True)
        noisy = (drones["reversals"] >= NOISY) & (drones["repeats"] <= drones["reversals"] / 10)
        self._rejected += [span for span in self._repeats if noisy[int(span[0])]]
        self._pair_jumps()

    def windows(self) -> Iterator[Array]:
        """As `SampleStore.windows`. For one tick after a jump, x is NaN."""
        rejected = _Intervals(self._rejected)
        blanked = _Intervals([(jump.drone, jump.end, jump.end + TICK) for jump in self.jumps])
        marks = np.zeros(len(self.drones), np.int64)
        self.drones["first_missing"], self.drones["last_missing"] = np.inf, -np.inf
        self.drones["rejected"] = 0
        for window in self._store.windows():
            keep = _filter(window, rejected.hold(window), self.drones, marks)
            window = window if keep.all() else picked(window, keep)
            window["x"][blanked.hold(window)] = np.nan
            if len(window):
                yield window

    @np.errstate(all="ignore")  # a damaged file holds any number
    def _add(self, samples: Array, last: bool) -> None:
        holds = _merged(self._held, samples)
        if not len(holds):
            return
        todo = (holds["done"] == 0) & (last | _has_neighbor(holds, _CONTEXT))
        self._judge(holds, todo)
        holds["done"][todo] = 1
        self._held = holds[~_has_neighbor(holds, 2 * _CONTEXT)]

    def _judge(self, holds: Array, todo: Array) -> None:
        steps = _Steps(holds, self.drones)
        stream, start, end, owner = holds["stream"], steps.start, steps.end, steps.owner
        zero = steps.zeros()
        jump = steps.jumps(zero)
        for name, these in (("reversals", steps.reversals()), ("repeats", end > start)):
            self.drones[name] += np.bincount(owner[these & todo], minlength=len(self.drones))
        after = np.nextafter(start, np.inf)  # a frozen pose was true when it was first sent
        for spans, these, first in (
            (self._rejected, zero, start),
            (self._rejected, steps.frozen(zero, jump) & ~zero, after),
            (self._repeats, steps.repeated, after),
        ):
            rows = these & todo
            spans += zip(stream[rows], first[rows], end[rows], strict=True)
        self.jumps += [
            PositionJump(
                int(owner[row]), float(end[row - 1]), float(start[row]), steps.move[:, row].copy()
            )
            for row in np.flatnonzero(jump & todo)
        ]

    def _pair_jumps(self) -> None:
        """Reject what lies between a jump and another that undoes it."""
        lasting: list[PositionJump] = []
        for back in sorted(self.jumps, key=lambda jump: jump[:3]):
            out = lasting[-1] if lasting else None
            near = out and out.drone == back.drone and back.start - out.end <= SPIKE
            if out and near and out.move @ back.move < 0:
                self._rejected.append((back.drone, lasting.pop().end, back.start))
                self.drones["spikes"][back.drone] += 1
            else:
                lasting.append(back)
        self.jumps = lasting


class _Steps:
    """Tests on _HOLD records. Each array has a value for each, or for the step that led to it."""

    def __init__(self, holds: Array, drones: Array) -> None:
        stream, self.start, self.end, *self._place, self._reported_speed, landed, _ = (
            holds.view(float).reshape(-1, 9).T.copy()
        )
        self.owner, self._drones, self._flying = stream.astype(int), drones, landed != 1
        self._same = {by: _has_neighbor(holds, by) for by in (-2, -1, 1, 2)}
        self.move = np.array([axis - self._at(axis, -1) for axis in self._place])
        self._length = np.sqrt((self.move**2).sum(axis=0))
        self._held = self.end - self.start
        # The time since the position before was last reported, and since it was first reported.
        self._wait = self.start - self._at(self.end, -1)
        self._since = np.maximum(self.start - self._at(self.start, -1), 1e-3)
        self._speed = self._length / np.maximum(self._wait, 1e-3)
        self._radius = self._of_drone("radius")
        self._tolerance = np.maximum(2 * self._radius, JUMP)
        self.repeated = (self._held > HOLD) & self._flying & ~(self._reported_speed < 1e-6)
        """Whether a position is held for long, in flight, with no velocity of 0 to explain it."""

    def zeros(self) -> Array:
        """The positions at the frame's origin that were not flown to, or from."""
        at, origin = self._at, [self._of_drone(axis) for axis in "xyz"]
        sudden = is_jump(self._length, self._wait, ZERO_SPEED, FINE)
        zero = is_zero(*np.subtract(self._place, origin)) & (sudden | (at(sudden, 1) == 1))
        # A track may begin at its origin, at speed.
        begins = (self._held == 0) & ~self._same[-1]
        begins &= ~is_jump(at(self._length, 1), at(self._wait, 1), SPEED_RATIO * at(self._speed, 2))
        return zero & ~begins

    def jumps(self, zero: Array) -> Array:
        """The steps that are far longer than those round them allow."""
        at, wait = self._at, self._wait
        # A message that comes late shortens the wait for the next ones.
        seconds = np.fmax(self._since, np.minimum(np.fmax(at(wait, -1), at(wait, -2)), 1.0))
        speeds = (np.fmax(at(self._length / self._since, by), 0) for by in self._same)
        limit = SPEED_RATIO * _second_greatest(*speeds) + MAX_ACCEL / 2 * seconds
        jump = is_jump(self._length, seconds, limit, self._tolerance) & (wait > 0)
        return jump & ~zero & (at(zero, -1) != 1) & (self._flying | (at(self._flying, -1) == 1))

    def frozen(self, zero: Array, jump: Array) -> Array:
        """The positions that were repeated while the drone evidently flew on."""
        at, (x, y, z) = self._at, self._place
        next_length, next_wait = at(self._length, 1), at(self._wait, 1)
        pace = SPEED_RATIO * np.fmax(np.fmax(self._speed, at(self._speed, 2)), 0)
        catches_up = is_jump(next_length, next_wait, pace, np.maximum(self._radius / 5, FINE))
        catches_up &= (next_wait < CATCH_UP) & (at(zero, 1) != 1) & (at(jump, 2) != 1)
        from_goal = np.hypot(x - self._of_drone("goal_x"), y - self._of_drone("goal_y"))
        stops_dead = self._length > np.maximum(SUDDEN_STOP * self._since**2, FINE / 5)
        stops_dead &= ~self._same[1] & (z > self._of_drone("floor"))
        stops_dead &= ~(from_goal < 2 * self._radius)
        says_it_moves = self._reported_speed * self._held > self._tolerance
        briefly_held = (self._held > HOLD / 2) & self._flying
        return (briefly_held & catches_up) | (self.repeated & (stops_dead | says_it_moves))

    def reversals(self) -> Array:
        """The tiny steps that turn back, as noise does."""
        return (sum(axis * self._at(axis, -1) for axis in self.move) < 0) & (self._length < FINE)

    def _at(self, values: Array, by: int) -> Array:
        """The values `by` positions later on the same track; NaN where it has none."""
        return np.where(self._same[by], np.roll(values, -by), np.nan)

    def _of_drone(self, field: str) -> Array:
        return self._drones[field][self.owner]


class _Intervals:
    """Stretches of time, each a drone, a start and an end."""

    def __init__(self, spans: list[tuple[float, float, float]]) -> None:
        drone, start, end = np.reshape(spans, (-1, 3)).T
        # Complex numbers are sorted by their real part first, so by drone and then by time.
        self._starts, self._ends = np.sort(drone + 1j * start), np.sort(drone + 1j * end)

    def hold(self, samples: Array) -> Array:
        """Whether each sample lies within one."""
        if not len(self._starts):
            return np.zeros(len(samples), bool)
        keys = samples["stream"] + 1j * samples["time"]
        return self._starts.searchsorted(keys, "right") > self._ends.searchsorted(keys)


def _second_greatest(a: Array, b: Array, c: Array, d: Array) -> Array:
    lesser_peak = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.maximum(lesser_peak, np.maximum(np.minimum(a, b), np.minimum(c, d)))


def _has_neighbor(holds: Array, by: int) -> Array:
    """Whether the record `by` rows further on is of the same drone."""
    same = np.roll(holds["stream"], -by) == holds["stream"]
    same[slice(-by, None) if by > 0 else slice(-by)] = False
    return same


def _merged(held: Array, samples: Array) -> Array:
    """The _HOLD records of `held` and then `samples`, sorted by drone."""
    new = np.zeros(len(samples), _HOLD)
    if len(samples):
        for field in ("stream", "x", "y", "z"):
            new[field] = samples[field]
        new["start"] = new["end"] = samples["time"]
        new["speed"] = abs(samples["vx"]) + abs(samples["vy"]) + abs(samples["vz"])
        new["landed"] = samples["landed"] == 1
    table = np.concatenate([held.view(float), new.view(float)]).reshape(-1, 9)
    holds = table[table[:, 0].argsort(kind="stable")].view(_HOLD)[:, 0]
    places = [holds[field] for field in ("stream", "x", "y", "z")]
    repeats = is_repeat([axis[:-1] for axis in places], [axis[1:] for axis in places])
    if not repeats.any():
        return holds
    firsts = np.flatnonzero(np.append(True, ~repeats))
    merged = holds[firsts]
    for field, reduce in (("end", np.maximum), ("speed", np.fmin), ("landed", np.minimum)):
        merged[field] = reduce.reduceat(holds[field], firsts)
    return merged


@kernel
def _filter(samples: Array, rejected: Array, drones: Array, marks: Array) -> Array:
    """Which samples to keep. The marks of those that are dropped pass to the drone's next."""
    keep = np.zeros(len(samples), np.bool_)
    for row in range(len(samples)):
        sample, drone = samples[row], drones[samples[row].stream]
        marks[sample.stream] |= sample.marks
        drone.rejected += rejected[row]
        if not (rejected[row] or np.isnan(sample.x)):
            keep[row], sample.marks, marks[sample.stream] = True, marks[sample.stream], 0
        elif sample.landed != 1:
            marks[sample.stream] |= AFTER_MISSING
            drone.first_missing = min(drone.first_missing, sample.time)
            drone.last_missing = max(drone.last_missing, sample.time)
    return keep

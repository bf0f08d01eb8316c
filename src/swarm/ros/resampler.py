"""Resamples live streams of states, at any rate and phase, to common ticks at 10 Hz."""

from collections import deque
from collections.abc import Iterator

from swarm.messages.cdr import SECOND, nanoseconds
from swarm.messages.motion import Motion, Pose
from swarm.rules.interpolation import between
from swarm.world.records import TICK

STEP = nanoseconds(TICK)
MAX_GAP = SECOND + STEP  # between two samples; across more, a drone is unobserved
MAX_SAMPLES = 2000  # kept of one drone
WAIT = 1.5  # s of real time after its last message, for which a drone is waited for


class Resampler:
    """Takes samples as they come, and gives each tick once every live drone has reached it."""

    def __init__(self) -> None:
        self.next: int | None = None
        """The stamp of the next tick."""
        self._samples: dict[int, deque[Motion]] = {}
        self._arrivals: dict[int, float] = {}

    def add(self, row: int, motion: Motion, arrival: float) -> bool:
        """Take a sample that came at the steady time `arrival`. False if it was out of order."""
        samples = self._samples.setdefault(row, deque(maxlen=MAX_SAMPLES))
        if samples and motion.stamp <= samples[-1].stamp:
            if samples[-1].stamp - motion.stamp <= 2 * MAX_GAP:
                return False
            samples.clear()  # its clock has stepped back
        samples.append(motion)
        self._arrivals[row] = arrival
        return True

    def forget(self, row: int) -> None:
        """Drop all that is held of a drone."""
        self._samples.pop(row, None)
        self._arrivals.pop(row, None)

    def heard(self, row: int, now: float) -> bool:
        """Whether a drone's samples are still coming."""
        return row in self._arrivals and now - self._arrivals[row] <= WAIT

    def silent(self, now: float) -> list[int]:
        """The drones that are no longer heard."""
        return [row for row in self._arrivals if not self.heard(row, now)]

    def out_of_sync(self, now: float) -> list[int]:
        """The drones that are heard, but whose clocks are too far from the others' to compare."""
        due = self.next or 0
        return [row for row, stamp in self._live(now).items() if abs(stamp - due) > 2 * MAX_GAP]

    def ticks(self, now: float, limit: int | None = None) -> Iterator[tuple[int, dict[int, Pose]]]:
        """Each tick that is complete, with its drones' poses.

        With a `limit`, every tick up to that stamp is known to be complete, and no later one.
        """
        live = sorted(self._live(now).values())
        if self.next is not None and limit is None:
            behind = [stamp for stamp in live if stamp < self.next - 2 * MAX_GAP]
            if 2 * len(behind) > len(live):  # most clocks have stepped back
                self.next = _ceiling(behind[-1])
        while (due := self._due()) is not None:
            ticks = (due, due if self.next is None else self.next)
            if limit is None and any(0 < at - stamp <= MAX_GAP for at in ticks for stamp in live):
                return
            if limit is not None and due > limit:
                return
            poses = {row: _interpolate(samples, due) for row, samples in self._samples.items()}
            self.next = due + STEP
            yield due, {row: pose for row, pose in poses.items() if pose}

    def _live(self, now: float) -> dict[int, int]:
        return {row: kept[-1].stamp for row, kept in self._samples.items() if self.heard(row, now)}

    def _due(self) -> int | None:
        """The next tick, or a later one where there is no sample to judge before that."""
        firsts = [
            next(
                sample.stamp for sample in samples if self.next is None or sample.stamp >= self.next
            )
            for samples in self._samples.values()
            if self.next is None or samples[-1].stamp >= self.next
        ]
        if not firsts:
            return None
        if self.next is None or min(firsts) - self.next > MAX_GAP:
            return _ceiling(min(firsts))
        return self.next


def _ceiling(stamp: int) -> int:
    return -(-stamp // STEP) * STEP


def _interpolate(samples: deque[Motion], stamp: int) -> Pose | None:
    """Interpolate a drone's pose, and drop the samples that no later tick needs."""
    while len(samples) > 1 and samples[1].stamp <= stamp:
        samples.popleft()
    before = samples[0]
    if before.stamp == stamp:
        return before.pose
    if before.stamp > stamp or len(samples) == 1 or samples[1].stamp - before.stamp > MAX_GAP:
        return None
    share = (stamp - before.stamp) / (samples[1].stamp - before.stamp)
    return Pose(*between(before.pose, samples[1].pose, share))

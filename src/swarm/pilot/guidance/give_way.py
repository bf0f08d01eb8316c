"""Decides who waits, and where, among drones that keep to their lines.

Each drone broadcasts its intent: where it means to be in the coming `HORIZON` s. A drone never
changes its path here, only its timing. docs/missions.md has the rules.
"""

import base64
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarm.pilot.safety.separation import Separation
from swarm.world.records import Array

STEP = 0.5  # s between two places of a path
AHEAD, MAX_WAIT = 40, 40  # steps of its path that a drone clears, and that it may wait to do so
HORIZON = STEP * (AHEAD + MAX_WAIT)
TIMES = STEP * np.arange(AHEAD + MAX_WAIT + 1)
BUFFER = 2  # steps by which either drone may be early or late
FAVOR = 6.0  # s of delay that a drone plans for, to let one that ranks after it go first
COURTESY = 15.0  # s of standing still, after which it does no more favors
FIRST_REFUSAL = 7.0  # s; a later conflict is left to whichever of the two it delays less
EASING = 12.0  # s ahead of a wait, from which a drone slows for it
SPEED_ROOM = 0.3  # s; two drones want the distance flown in this, beyond their separation
TIGHT = 1.1  # separations that will do, where more cannot be had

_STRIDE = 4  # steps between two places of an intent
_SENT = len(TIMES[::_STRIDE])


class Rival(NamedTuple):
    """A neighbor in the air."""

    name: str
    places: Array
    """Rows of (x, y, z), at `TIMES` from now."""
    shape: Separation
    speed: float
    """m/s; the greater of the two drones' top speeds."""
    senior: bool
    """Whether it goes first when neither can wait."""
    stated: bool = True
    """False if its intent is unknown. It is then stopped for only where it is now."""

    @property
    def room(self) -> float:
        """How far apart, in m, the two can pass without the safety filter slowing them."""
        return max(self.shape.size + SPEED_ROOM * self.speed, TIGHT * self.shape.size)

    def gaps(self, places: Array, others: Array) -> Array:
        """From each of `places` to each of `others`, as the safety filter measures."""
        offsets = np.abs(places[:, None] - others[None])
        offsets[..., 2] = np.maximum(offsets[..., 2] - self.shape.slack, 0) * self.shape.squeeze
        return np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets))


class Schedule(NamedTuple):
    """When a drone is where on its path."""

    steps: Array
    """The index into its path, at each of `TIMES`."""
    waits_for: str = ""
    conflict_in: float = math.inf
    """s to a conflict with a senior drone that no waiting avoids."""

    @property
    def first_wait(self) -> int | None:
        """The index into its path at which it first waits."""
        waits = np.flatnonzero(np.diff(self.steps) == 0)
        return int(waits[0]) if len(waits) else None

    def eased(self) -> tuple["Schedule", float]:
        """With a wait that is near spread over the way to it, and the share of its speed for that.

        A drone that slows early loses less time than one that stops and sets off again.
        """
        if not (step := self.first_wait) or step * STEP > EASING:
            return self, 1.0
        steps, until = self.steps.copy(), int(np.searchsorted(self.steps, step, side="right"))
        steps[:until] = np.linspace(0, step, until).round()
        return self._replace(steps=steps), step / until


def schedule(path: Array, rivals: Sequence[Rival], courteous: bool) -> Schedule:
    """Time a path, which holds where the drone would be at `TIMES` with nobody else there.

    It waits for senior drones as long as it must. If `courteous`, it waits a while for the rest.
    """
    near = [
        (rival, rival.gaps(path[: AHEAD + 1], rival.places)) for rival in rivals if rival.stated
    ]
    near = [each for each in near if each[1].min() < each[0].room and not _left_to(path, *each)]
    seniors = [each for each in near if each[0].senior]
    owed = _best(seniors)
    polite = _best(near) if courteous and len(near) > len(seniors) else None
    if polite and (not owed or _delay(polite) <= _delay(owed) + FAVOR):
        return polite
    if owed:
        return owed
    first = [(_first_conflict(_blocked(gaps, rival.room)), rival.name) for rival, gaps in seniors]
    return Schedule(np.arange(len(TIMES)), min(first)[1], min(first)[0])


def first_obstruction(path: Array, rivals: Sequence[Rival]) -> tuple[int, str]:
    """The index into a path at which to stop for a drone that states no intent, and its name."""
    found = []
    for rival in rivals:
        if not rival.stated:
            gaps = rival.gaps(path[:AHEAD], rival.places[:1])[:, 0]
            if gaps.min() < min(TIGHT * rival.shape.size, 0.98 * gaps[0]):
                found.append((max(int(np.argmax(gaps < rival.room)) - 1, 0), rival.name))
    return min(found, default=(0, ""))


def is_clear(place: Array, rivals: Sequence[Rival]) -> bool:
    """Whether a drone can rest at a place, and be in the way of no senior one."""
    return all(
        rival.gaps(place[None], rival.places[: AHEAD if rival.senior else 1]).min() > rival.room
        for rival in rivals
    )


def encode_intent(serial: int, places: Array) -> str:
    """The places at `TIMES`, for /fleet. By `serial`, a new intent is told from a repeated one."""
    sent = places[::_STRIDE]
    scale = max(float(np.abs(sent - sent[0]).max()) / 32_000, 0.01)
    head = np.array([serial % 1000, scale, *sent[0]], "<f4")
    offsets = np.round((sent[1:] - sent[0]) / scale).astype("<i2")
    return base64.b64encode(head.tobytes() + offsets.tobytes()).decode()


def decode_intent(text: str, age: float) -> Array | None:
    """The places at `TIMES` from now, of an intent that is `age` s old; None if it is unsound."""
    try:
        data = base64.b64decode(text)
        _, scale, *first = np.frombuffer(data[:20], "<f4").tolist()
        offsets = np.frombuffer(data[20:], "<i2").reshape(_SENT - 1, 3)
    except ValueError:
        return None
    if not math.isfinite(scale + sum(first)):
        return None
    sent = first + scale * np.vstack([[0, 0, 0], offsets])
    return np.column_stack([np.interp(TIMES + age, TIMES[::_STRIDE], axis) for axis in sent.T])


def _left_to(path: Array, rival: Rival, gaps: Array) -> bool:
    """Whether a conflict is still far off, and would delay the rival less than this drone."""
    blocked = _blocked(gaps, rival.room)
    if not FIRST_REFUSAL < _first_conflict(blocked) < math.inf:
        return False
    own = _quickest(blocked)
    theirs = _quickest(_blocked(rival.gaps(rival.places[: AHEAD + 1], path), rival.room))
    return theirs is not None and (own is None or theirs[-1] > own[-1])


def _best(near: Sequence[tuple[Rival, Array]]) -> Schedule | None:
    """The quickest schedule that keeps clear of these, with room to spare if that can be had."""
    if not near:
        return Schedule(np.arange(len(TIMES)))
    for tight in (False, True):
        blocks = [_blocked(g, TIGHT * r.shape.size if tight else r.room) for r, g in near]
        if (steps := _quickest(np.any(blocks, axis=0))) is not None:
            when, k = min((_first_conflict(block), k) for k, block in enumerate(blocks))
            return Schedule(steps, near[k][0].name if when < math.inf else "")
    return None


def _blocked(gaps: Array, room: float) -> Array:
    """Whether the drone may not be at each step of its path at each time.

    Two that are already nearer than `room` need only come no nearer.
    """
    near = gaps < min(room, 0.95 * gaps[0, 0])
    blocked = near.copy()
    for shift in range(1, BUFFER + 1):  # what is soon to happen is known better
        blocked[:, 2 * shift :] |= near[:, shift:-shift]
        blocked[:, 2 * shift : -shift] |= near[:, 3 * shift :]
    return blocked


def _first_conflict(blocked: Array) -> float:
    """s until a drone that does not wait is somewhere that it may not be."""
    steps = np.flatnonzero(blocked.diagonal())
    return STEP * steps[0] if len(steps) else math.inf


def _quickest(blocked: Array) -> Array | None:
    """The `steps` that wait least, and as late as they can; None if no waiting will do."""
    if _first_conflict(blocked) == math.inf:
        return np.arange(len(TIMES))
    reached, before = [], [True] + [False] * MAX_WAIT  # for each step, by the time waited so far
    for step, row in enumerate(blocked.tolist()):
        here, can = [], False
        for waited in range(MAX_WAIT + 1):
            can = (can or before[waited]) and not row[step + waited]
            here.append(can)
        reached.append(before := here)
    if True not in before:
        return None
    step, waited = AHEAD, before.index(True)
    steps = np.arange(len(TIMES)) - waited
    while waited:
        steps[step + waited] = step
        if reached[step][waited - 1]:
            waited -= 1
        else:
            step -= 1
    steps[: step + 1] = np.arange(step + 1)
    return steps


def _delay(timed: Schedule) -> float:
    return float(TIMES[-1] - STEP * timed.steps[-1])

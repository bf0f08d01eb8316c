"""The safety filter's check of one velocity against one neighbor's envelope."""

import math

from swarm.common.compiled import jitable, kernel
from swarm.pilot.safety.envelope import coasting, overrunning
from swarm.pilot.safety.separation import Separation, least_apart, receding, separation
from swarm.world.kinematics import Vector, moved, norm, position_of, scaled, toward
from swarm.world.records import TICK, Record

NO_MOVE = (0.0, 0.0, 0.0)


@kernel
def clear_of(me: Record, w: Vector, path: Vector, threat: Record, reaction: float) -> bool:
    """Whether a drone may fly `w` for a tick and then brake, which moves it by `path`."""
    shape = separation(me, threat)
    if _swept_gap(me, path, threat, shape) > shape.size + threat.width:
        return True
    if _leaving(me, w, threat, shape):
        return True
    return not threat.silent and _clear_in_step(me, w, threat, shape, reaction)


@jitable
def _axis(me: Record, threat: Record, early: float, late: float) -> tuple[Vector, Vector]:
    """The drone's offset from where a neighbor is after `early` s, and its move until `late`."""
    velocity = (threat.vx, threat.vy, threat.vz)
    start = moved(position_of(threat), velocity, early)
    return moved(position_of(me), start, -1.0), scaled(velocity, late - early)


@jitable
def _swept_gap(me: Record, path: Vector, threat: Record, shape: Separation) -> float:
    """The distance between the drone's braking path and the axis of a neighbor's envelope."""
    offset, axis = _axis(me, threat, threat.early, threat.late)
    return least_apart(shape, offset, path, axis)


@jitable
def _leaving(me: Record, w: Vector, threat: Record, shape: Separation) -> bool:
    """Whether a drone that is all but stopped would move away from the whole envelope."""
    if norm(me.vx, me.vy, me.vz) > 1.001 * me.max_accel * TICK:
        return False
    # No way leads away from all of an envelope that has grown over the drone: take the best,
    # unless the neighbor has flown unheard, and is as likely to be in one part as in another.
    width, gap = threat.width, _swept_gap(me, NO_MOVE, threat, shape)
    if threat.silent and not threat.unheard and gap < 1.2 * width:
        width = 0.7 * gap
    offset, axis = _axis(me, threat, threat.early, threat.late)
    return receding(shape, w, offset, NO_MOVE, axis, width) >= 0


@jitable
def _clear_in_step(
    me: Record, w: Vector, threat: Record, shape: Separation, reaction: float
) -> bool:
    """Whether at every tick the drone is clear of the envelope, or further than if it braked now.

    Either may begin to brake up to `reaction` s late.
    """
    step, speed = me.max_accel * TICK, norm(*w)
    tick, late, receded = 0.0, float(math.ceil(reaction / TICK - 1e-6)), 0.0
    while True:
        closing = _closing(speed, step, threat, tick, late)
        if closing == 0:
            return True
        offset, axis, width = _envelope_at(me, threat, tick, late)
        start, overrun = _path_at(w, step, tick, late)
        gap = least_apart(shape, moved(offset, start, 1.0), overrun, axis)
        gap -= width + norm(shape.size, closing * TICK / 2, 0.0)
        if gap < 0:  # then it must recede all the way from the tick before to the tick after
            while receded <= tick:
                receded = max(receded + 1, tick - 1)
                if not _recedes(me, w, threat, shape, receded, late):
                    return False
            gap = 0.0
        tick += 1 + math.floor(gap / ((closing + threat.spread) * TICK))  # none sooner can fail


@jitable
def _recedes(
    me: Record, w: Vector, threat: Record, shape: Separation, tick: float, late: float
) -> bool:
    """Whether `w` puts the drone further than braking does from all of the envelope, at a tick."""
    step, brake = me.max_accel * TICK, toward(me, 0.0, 0.0, 0.0, me.max_accel)
    offset, axis, width = _envelope_at(me, threat, tick, late)
    braked, overrun = _path_at(brake, step, tick, late)
    start, further = _path_at(w, step, tick, late)
    offset, early = moved(offset, braked, 1.0), moved(start, braked, -1.0)
    least = receding(shape, early, offset, overrun, axis, width)
    if late:
        last = moved(early, moved(further, overrun, -1.0), 1.0)
        least = min(least, receding(shape, last, offset, overrun, axis, width))
    # Between two ticks, a quicker pass dips further below the distances at its ends.
    dip = _closing(norm(*w), step, threat, tick, late) * norm(*moved(w, brake, -1.0)) * TICK**2
    return least >= (dip if tick == 1 else dip / 4)


@jitable
def _closing(speed: float, step: float, threat: Record, tick: float, late: float) -> float:
    """The greatest sum of the two speeds during a tick."""
    braked = max(tick - 1 - late, 0.0)
    return max(speed - braked * step, 0.0) + max(threat.fastest - braked * threat.step, 0.0)


@jitable
def _path_at(w: Vector, step: float, tick: float, late: float) -> tuple[Vector, Vector]:
    """How far a drone that flies `w` and brakes has come at a tick, and how much more if late."""
    time = coasting(norm(*w), step, tick)
    return scaled(w, time), scaled(w, overrunning(norm(*w), step, tick, late) - time if late else 0)


@jitable
def _envelope_at(
    me: Record, threat: Record, tick: float, late: float
) -> tuple[Vector, Vector, float]:
    """The `_axis` of all the places where a neighbor may be at a tick, and the width round it."""
    least = coasting(threat.slowest, threat.step, tick)
    most = overrunning(threat.fastest, threat.step, tick, late)
    offset, axis = _axis(me, threat, threat.age + least, threat.age + most)
    return offset, axis, threat.blur + threat.spread * most

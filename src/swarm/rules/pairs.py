"""Checks pairs of drones for collisions, downwash, overlapping regions and the passing side."""

import math

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.rules.events import EncounterKind, EventType
from swarm.rules.region import RegionPose, overlap, workspace
from swarm.world.kinematics import Vector, nearest_share, norm
from swarm.world.records import Array, Record, record

ENCOUNTER_RANGE = 3.0  # times the sum of the radii
MIN_TURN = math.radians(30)  # of the line of sight, for a pass to have a side
TAIL_CONE = math.cos(math.radians(70))
HEAD_ON_CONE = math.cos(math.radians(30))

# A pair that is near. While it is `meeting`, `turn` sums the rotation of its line of sight, and
# `exempt` says that no rule applied at the closest approach so far.
PAIR = record("turn distance time", "a b meeting overlapping kind resting exempt carried")

# Pairs are looked at within `reach` times their summed radii.
RULES = record("side layer_height terminal_zone tolerance epsilon circumradius reach")


@kernel
def judge_pairs(
    states: Array,
    watched: Array,
    worlds: Array,
    nearby: tuple[Array, Array],
    old: Array,
    rules: Record,
    vertices: Array,
    span: tuple[float, float],
    events: Array,
) -> tuple[Array, int]:
    """Check the motion during `span`. Returns the pairs still near, and the number of events."""
    starts, others = nearby
    pairs = np.zeros(len(others), PAIR)
    scratch = workspace(vertices)
    kept = count = cursor = 0
    for i in range(len(states)):
        while cursor < len(old) and old[cursor].a < i:
            cursor += 1
        for slot in range(starts[i], starts[i + 1]):
            j = others[slot]
            a, b, world = watched[i], watched[j], worlds[watched[i].world]
            fresh = a.fresh or b.fresh
            x1, y1, z1 = (
                states[j].x - states[i].x,
                states[j].y - states[i].y,
                states[j].z - states[i].z,
            )
            x, y, z = (x1, y1, z1) if fresh else (b.x - a.x, b.y - a.y, b.z - a.z)
            dx, dy, dz = x1 - x, y1 - y, z1 - z
            share = 1.0 if fresh else nearest_share(x, y, z, dx, dy, dz)
            closest = norm(x + share * dx, y + share * dy, z + share * dz)
            if share == 1:  # exactly what the next tick starts from, or a touch could go uncounted
                closest = norm(x1, y1, z1)
            time = span[0] + share * (span[1] - span[0])
            radii = a.radius + b.radius
            world.min_separation = min(world.min_separation, closest)
            if closest <= radii and (fresh or norm(x, y, z) > radii):
                count = _add_event(events, count, EventType.COLLISION, i, j, time, closest)
            if closest > radii and (z != 0 or z1 != 0):
                share_in = _downwash_onset((x, y, z), (x1, y1, z1), a, b)
                if share_in >= 0:
                    rise, when = z + share_in * dz, span[0] + share_in * (span[1] - span[0])
                    gap = norm(x + share_in * dx, y + share_in * dy, rise)
                    events[count].verdict = 1 if rise < 0 else -1
                    count = _add_event(events, count, EventType.DOWNWASH, i, j, when, gap)
                    world.breaches += 1
            same_formation = a.formation != 0 and a.formation == b.formation
            if same_formation or abs(z + share * dz) > rules.layer_height:
                continue
            k = cursor
            while k < len(old) and old[k].a == i and old[k].b != j:
                k += 1
            if k < len(old) and old[k].a == i:
                pairs[kept] = old[k]
                old[k].carried = True
            pair = pairs[kept]
            pair.a, pair.b = i, j
            exempt = waived(states[i], states[j], a, b, rules)

            overlapped, pair.overlapping = pair.overlapping, False
            on_layer = abs(z1) <= rules.layer_height and (a.moving or b.moving) and not exempt
            if on_layer and norm(x1, y1, 0.0) < rules.circumradius * radii:
                area = overlap(vertices, pose(states[i], a), pose(states[j], b), scratch)
                if area > rules.epsilon * a.radius * b.radius:
                    pair.overlapping = True
                    world.conflicts += 1
                    if not overlapped:
                        count = _add_event(
                            events, count, EventType.CONFLICT, i, j, span[1], norm(x1, y1, z1)
                        )

            zone = ENCOUNTER_RANGE * radii
            if closest <= zone:
                if not pair.meeting:
                    pair.meeting, pair.turn, pair.distance = True, 0.0, math.inf
                    pair.kind = EncounterKind.STATIONARY.value
                if pair.kind == EncounterKind.STATIONARY and a.moving and b.moving:
                    pair.kind = _kind(x, y, a, b).value
                if closest < pair.distance - 1e-9:
                    pair.distance, pair.time = closest, time
                    pair.resting, pair.exempt = not (a.moving and b.moving), exempt
                pair.turn += _turn_within(x, y, dx, dy, zone)
            if pair.meeting and norm(x1, y1, z1) > zone:
                count = _end_encounter(pair, rules.side, events, count)
            kept += 1 if pair.meeting or pair.overlapping else 0
    return pairs[:kept], end_encounters(old, rules.side, events, count)


@kernel
def end_encounters(pairs: Array, side: float, events: Array, count: int) -> int:
    """End the encounter of each pair that is no longer near. Returns the new event count."""
    for pair in pairs:
        if pair.meeting and not pair.carried:
            count = _end_encounter(pair, side, events, count)
    return count


@jitable
def pose(state: Record, watched: Record) -> RegionPose:
    """The position, course and scale of a drone's conflict region."""
    return state.x, state.y, watched.course_x, watched.course_y, watched.radius


@jitable
def sight_turn(x0: float, y0: float, x1: float, y1: float) -> float:
    """The counter-clockwise angle from one line of sight to the next."""
    cross = x0 * y1 - y0 * x1
    # Flying exactly through each other has no side.
    return math.atan2(cross, x0 * x1 + y0 * y1) if abs(cross) > 1e-12 else 0.0


@jitable
def _downwash_onset(start: Vector, end: Vector, a: Record, b: Record) -> float:
    """Where a move that begins a breach of downwash is deepest in it, from 0 to 1; or -1.

    `start` and `end` are the positions of b relative to a.
    """
    factor, radii = max(a.downwash, b.downwash), a.radius + b.radius
    x, y, z = start[0], start[1], start[2] / factor
    last = norm(end[0], end[1], end[2] / factor)
    if a.fresh or b.fresh:
        return 1.0 if last < radii else -1.0
    dx, dy, dz = end[0] - x, end[1] - y, end[2] / factor - z
    share = nearest_share(x, y, z, dx, dy, dz)
    least = last if share == 1 else norm(x + share * dx, y + share * dy, z + share * dz)
    return share if least < radii <= norm(x, y, z) else -1.0


@jitable
def _turn_within(x: float, y: float, dx: float, dy: float, zone: float) -> float:
    """The turn of the line of sight over the part of a move that lies within `zone`."""
    square = dx * dx + dy * dy
    if square == 0:
        return 0.0
    middle = -(x * dx + y * dy) / square
    half = math.sqrt(max(middle * middle - (x * x + y * y - zone * zone) / square, 0.0))
    enter, leave = max(middle - half, 0.0), min(middle + half, 1.0)
    return sight_turn(x + enter * dx, y + enter * dy, x + leave * dx, y + leave * dy)


@jitable
def _kind(x: float, y: float, a: Record, b: Record) -> EncounterKind:
    """The kind of an encounter that begins with b at (x, y) from a."""
    facing = a.course_x * b.course_x + a.course_y * b.course_y
    if facing <= -HEAD_ON_CONE:
        return EncounterKind.HEAD_ON
    cone = TAIL_CONE * norm(x, y, 0.0)
    a_behind = x * b.course_x + y * b.course_y > cone
    b_behind = x * a.course_x + y * a.course_y < -cone
    return EncounterKind.OVERTAKING if a_behind or b_behind else EncounterKind.CONVERGING


@jitable
def waived(first: Record, second: Record, a: Record, b: Record, rules: Record) -> bool:
    """Whether both are within the terminal zone of a goal that they share."""
    return (
        rules.terminal_zone > 0
        and norm(a.goal_x - b.goal_x, a.goal_y - b.goal_y, 0.0) <= rules.tolerance
        and norm(first.x - a.goal_x, first.y - a.goal_y, 0.0) <= rules.terminal_zone
        and norm(second.x - b.goal_x, second.y - b.goal_y, 0.0) <= rules.terminal_zone
    )


@jitable
def _end_encounter(pair: Record, side: float, events: Array, count: int) -> int:
    pair.meeting = False
    event = events[count]
    event.kind = EncounterKind.STATIONARY.value if pair.resting else pair.kind
    if not (pair.resting or pair.exempt or abs(pair.turn) < MIN_TURN):
        event.verdict = 1 if pair.turn * side > 0 else -1
    return _add_event(events, count, EventType.ENCOUNTER, pair.a, pair.b, pair.time, pair.distance)


@jitable
def _add_event(
    events: Array, count: int, what: EventType, a: int, b: int, time: float, gap: float
) -> int:
    event = events[count]
    event.what, event.a, event.b, event.time, event.distance = what.value, a, b, time, gap
    return count + 1

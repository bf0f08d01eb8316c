"""Steers followers to their slots by the potential field, ahead of the pilot's safety filter."""

import math
from typing import NamedTuple

import numpy as np

from swarm.common.compiled import jitable, kernel
from swarm.formation.detour import (
    DETOUR,
    MOST_CORNERS,
    detour_velocity,
    find_ends,
    is_stalled,
    plan_detour,
)
from swarm.formation.field import LEAST_LOOK, field_velocity
from swarm.formation.latency import filtered_separation
from swarm.formation.neighbors import SPARE, among_stopped, neighbors_of
from swarm.formation.potential import (
    SEPARATION,
    gains_of,
)
from swarm.formation.separation import keep_apart
from swarm.formation.space import Space, at_height, first_free, room
from swarm.mapping.distance_field import free_run
from swarm.pilot.behaviors.deadlock_recovery import PUSH_AFTER, PUSH_CYCLE
from swarm.pilot.context import Context
from swarm.pilot.progress import cap_stuck_time
from swarm.pilot.traffic import is_silent
from swarm.planning.route import retarget, route_velocity
from swarm.world.formation import Formation
from swarm.world.kinematics import Vector, approach_speed, dot, moved, norm, position_of
from swarm.world.records import Array, Phase, Record, record
from swarm.world.settings import Settings

# The leader's reference for one follower: where its slot was at `stamp`, its velocity, and whether
# it has come to its final place.
SLOT = record("stamp x y z vx vy vz", "final")

CRAWL = 0.1  # of the top speed; a slower slot is waiting for its follower
SLOW = 0.2  # of the top speed; a follower cannot pass an obstacle abreast of a slower slot
BEHIND = 2.0  # scales behind its slot, at which a follower has been left behind


class _State(NamedTuple):
    """A row for each follower."""

    slots: Array
    routed: Array
    detours: Array
    ways: Array
    """The corners of each one's detour."""


class Followers:
    """A `Guidance` for the followers in `rows` of a pilot. Put what each hears into `slots`.

    One that has no fresh reference holds its position.
    """

    def __init__(self, rows: Array, gains: Record, spacing: float) -> None:
        self.rows, self.gains, self._spacing = rows, gains, spacing
        self.slots = np.zeros(len(rows), SLOT)
        self.slots["stamp"] = -np.inf
        self.routed = np.zeros(len(rows), bool)
        """Those that follow a route, in place of the field's attraction."""
        detours, ways = np.zeros(len(rows), DETOUR), np.zeros((len(rows), MOST_CORNERS, 3))
        self._state = _State(self.slots, self.routed, detours, ways)
        self._space: Space | None = None
        self._separation = 0.0

    @classmethod
    def of(cls, formation: Formation, radius: float, rows: Array) -> "Followers":
        """Followers of this radius in a scenario's formation."""
        gaps = formation.least_gap(radius), formation.least_spacing(radius)
        apf = formation.apf
        if formation.close_up and not formation.hidden_obstacles and apf.look_ahead is None:
            # A lane bends round obstacles by itself, and a longer look would leave it too soon.
            apf = apf.model_copy(update={"look_ahead": LEAST_LOOK})
        return cls(rows, gains_of(apf, *gaps), gaps[1])

    def hear(self, index: int, slot: Record) -> None:
        """Take a SLOT record, unless it is unsound or no newer than the last."""
        if slot["stamp"] > self.slots["stamp"][index] and math.isfinite(sum(slot.tolist())):
            self.slots[index] = slot

    def holding(self, now: float, settings: Settings) -> Array:
        """Which followers have lost the leader."""
        silent = now - self.slots["stamp"] > settings.silence + 1e-6
        return np.asarray(silent & (self.slots["final"] == 0))

    def __call__(self, context: Context, velocities: Array) -> None:
        """See `Guidance`."""
        me, settings = context.own[self.rows[0]], context.settings
        separation = SEPARATION * float(self.gains["unit"])
        if self._space is None or self._space.field is not context.field:
            fence = np.array([[settings.x0, settings.x1], [settings.y0, settings.y1]])
            sizes = float(me["radius"]), float(me["margin"]), separation
            self._space = Space.of(context.field, fence, *sizes)
            self._separation = filtered_separation(me, settings, separation, self._spacing)
        state = self._state
        k, discs = _steer(context, self.rows, state, self._space, self.gains, velocities)
        if k >= 0:
            space = self._space._replace(discs=discs)
            plan_detour(context.own[self.rows[k]], settings, space, state.detours[k], state.ways[k])
        if settings.filtered and self.gains["enhanced"]:
            keep_apart(context, self.rows, self._separation, velocities)


@kernel
def _steer(
    context: Context, rows: Array, state: _State, space: Space, gains: Record, velocities: Array
) -> tuple[int, Array]:
    """Fill in the velocities. Returns one that needs a detour, or -1, and the discs in its way."""
    seeker, discs = -1, space.discs
    for k in range(len(rows)):
        i, slot, detour, way = rows[k], state.slots[k], state.detours[k], state.ways[k]
        me, route, progress = context.own[i], context.routes[i], context.progress[i]
        if me.phase >= Phase.UNYIELDING:
            continue
        if is_silent(slot, context.now, context.settings) and not slot.final:
            velocities[i] = 0.0
            retarget(route, (route.leg_x, route.leg_y, route.leg_z), False)
            cap_stuck_time(progress, 0.0)
            continue
        lead, speed = (slot.vx, slot.vy, slot.vz), norm(slot.vx, slot.vy, 0.0)
        age = 0.0 if slot.final else max(context.now - slot.stamp, 0.0)
        place, neighbors = moved(position_of(slot), lead, age), neighbors_of(context, i, gains)
        if gains.enhanced and speed < SLOW * me.max_speed:
            place = first_free(space, place, lead)
        to_go = moved(place, position_of(me), -1.0)
        distance = norm(to_go[0], to_go[1], 0.0)
        if not slot.final and me.phase >= Phase.HOVER:
            me.phase = Phase.CRUISE.value
        # The behaviors for a long stand-off ignore the separation, so it never counts as in one.
        in_slot = distance < 2 * space.radius and not slot.final
        cap_stuck_time(progress, 0.0 if in_slot else PUSH_AFTER / 2)
        routed = _needs_route(me, route, slot, place, state.routed[k], space, gains)
        stalled = gains.enhanced and is_stalled(me, place, space.scale, detour, way)
        if stalled or detour.corners:
            spare = 2 * SPARE * space.scale + me.margin
            among = among_stopped(space, me, neighbors, CRAWL * me.max_speed, spare)
            if detour.corners:
                routed, lead = True, detour_velocity(me, place, among, detour, way)
            elif seeker >= 0:  # a tick has time for one search
                detour.stalled = np.inf
            elif find_ends(me, place, lead, among, way):
                seeker, discs = k, among.discs
        state.routed[k] = routed
        if not detour.corners:
            routed = routed and route.corners > 0
            if routed:
                lead = route_velocity(route)
        pull = (0.0, 0.0, 0.0) if routed else to_go
        velocities[i] = field_velocity(context, i, pull, lead, routed, neighbors, space, gains)
        # Mates can make a local minimum of the field. It then heads for its slot regardless:
        # `keep_apart` holds the separation, and the mates' own fields move them aside.
        pushing = (
            me.phase == Phase.BLOCKED and (context.now + me.rank) % PUSH_CYCLE < PUSH_CYCLE / 2
        )
        pushing = pushing and gains.enhanced and context.settings.filtered
        if pushing and (detour.corners or speed < CRAWL * me.max_speed):
            x, y, _ = lead if routed else to_go
            scale = approach_speed(min(distance, space.scale), 0.5 * me.max_accel)
            scale /= max(norm(x, y, 0.0), 1e-9)
            velocities[i, 0], velocities[i, 1] = scale * x, scale * y
    return seeker, discs


@jitable
def _needs_route(
    me: Record,
    route: Record,
    slot: Record,
    place: Vector,
    routed: bool,
    space: Space,
    gains: Record,
) -> bool:
    """Aim the pilot's router at a slot that is now at `place`, and say whether it is to lead.

    The field knows no way out of a pocket. So the router takes over where a follower is left
    behind or waited for, until that sees its slot or the slot's way ahead.
    """
    lead, speed = (slot.vx, slot.vy, slot.vz), norm(slot.vx, slot.vy, 0.0)
    behind = dot(moved(place, position_of(me), -1.0), lead) > BEHIND * space.scale * speed
    routed = routed or behind or speed < SLOW * me.max_speed
    routed = routed and gains.enhanced and _is_hidden(space, me, place)
    if routed:
        aim = first_free(space, moved(place, lead, gains.look_ahead), lead)
        routed = _is_hidden(space, me, aim)
        place = aim if routed and _is_free(space, aim) else place
        routed = routed and _is_free(space, place)
    # Each move of a hidden slot would start the route search again.
    leg = (route.leg_x, route.leg_y, route.leg_z)
    stale = norm(*moved(place, leg, -1.0)) > 2 * space.radius or not routed or slot.final
    retarget(route, place if stale or not _is_free(space, leg) else leg, slot.final != 0)
    return routed


@jitable
def _is_hidden(space: Space, me: Record, place: Vector) -> bool:
    move = moved(place, position_of(me), -1.0)
    return free_run(space.field, position_of(me), move, 0.95 * space.radius, 0.0) < 1


@jitable
def _is_free(space: Space, place: Vector) -> bool:
    return room(at_height(space, place[2], 0.0), place[0], place[1]) > space.radius

"""Steers followers to their slots by the potential field, ahead of the pilot's safety filter."""

import math

import numpy as np

from swarm.common.compiled import kernel
from swarm.formation.latency import filtered_separation
from swarm.formation.potential import (
    SEPARATION,
    attraction_gain,
    gains_of,
    nearest_wall,
    repulsion,
    step_size,
)
from swarm.formation.space import Space, at_height, room
from swarm.mapping.distance_field import free_run
from swarm.pilot.behaviors.deadlock_recovery import PUSH_AFTER, PUSH_CYCLE
from swarm.pilot.context import Context, intent_of
from swarm.pilot.progress import cap_stuck_time
from swarm.pilot.safety.filter import filter_commands
from swarm.pilot.traffic import Traffic, heard_by, is_silent
from swarm.planning.route import retarget
from swarm.world.formation import Formation
from swarm.world.kinematics import Vector, approach_speed, clamp, limited, norm, position_of
from swarm.world.records import REPORT, TICK, Array, Phase, Record, record
from swarm.world.settings import Settings
from swarm.world.slots import DOWNWASH

# The leader's reference for one follower: where its slot was at `stamp`, its velocity, and whether
# it has come to its final place.
SLOT = record("stamp x y z vx vy vz", "final")

# A force, and how fast it changes with a move in the plane, as a symmetric matrix.
_FORCE = record("x y xx xy yy")

STACKED = 0.95 * DOWNWASH  # radii of height, beyond which a mate may be right overhead
CREEP = 0.15  # separations flown in the time that a message takes
CRAWL = 0.1  # of the top speed; a slower slot is waiting for its follower
LOOK_AHEAD = 1.0  # s of flight within which an obstacle counts as ahead


class Followers:
    """A `Guidance` for the followers in `rows` of a pilot. Put what each hears into `slots`.

    One that has no fresh reference holds its position.
    """

    def __init__(self, rows: Array, gains: Record, spacing: float) -> None:
        self.rows, self.gains, self._spacing = rows, gains, spacing
        self.slots = np.zeros(len(rows), SLOT)
        self.slots["stamp"] = -np.inf
        self._space: Space | None = None
        self._separation = 0.0

    @classmethod
    def of(cls, formation: Formation, radius: float, rows: Array) -> "Followers":
        """Followers of this radius in a scenario's formation."""
        gaps = formation.least_gap(radius), formation.least_spacing(radius)
        return cls(rows, gains_of(formation.apf, *gaps), gaps[1])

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
        _steer(context, self.rows, self.slots, self._space, self.gains, velocities)
        if settings.filtered and self.gains["enhanced"]:
            _keep_apart(context, self.rows, self._separation, velocities)


@kernel
def _keep_apart(context: Context, rows: Array, separation: float, velocities: Array) -> None:
    """Filter the velocities as seen from above, with each mate enlarged to the separation.

    The pilot's own filter, which comes after, only keeps spheres from touching.
    """
    now, settings, drones, own, routes, progress, tracking, traffic, field = context
    for i in rows:
        me, spare = own[i], separation - 2 * own[i].radius
        mates, count = np.empty(len(heard_by(traffic, i)), REPORT), 0
        for row in heard_by(traffic, i):
            other = traffic.reports[row]
            height = abs(other.z + other.vz * min(now - other.stamp, settings.silence) - me.z)
            covered = spare < 1e-9 and height < 0.1 * me.radius
            if other.formation == me.formation and height < STACKED * me.radius and not covered:
                mates[count] = other
                mate, count = mates[count], count + 1
                mate.z, mate.vz, mate.margin = me.z, 0.0, other.margin + spare
                # Between two that creep, the age of a message is no reason to keep further apart.
                speed = max(norm(me.vx, me.vy, 0.0), norm(other.vx, other.vy, 0.0))
                age = now - other.stamp
                if speed * age < CREEP * separation and not is_silent(other, now, settings):
                    mate.x, mate.y = other.x + other.vx * age, other.y + other.vy * age
                    mate.stamp = now
        if count:
            level, wish = own[i : i + 1].copy(), velocities[i : i + 1].copy()
            level[0].vz = wish[0, 2] = 0.0
            heard = Traffic(mates, np.array([0, count]), np.arange(count), traffic.echoes)
            parts = (routes, progress, tracking[i : i + 1], heard, field)
            above = Context(now, settings, drones, level, *parts)
            intent = intent_of(wish)
            filter_commands(above, intent)
            if wish[0, 0] != velocities[i, 0] or wish[0, 1] != velocities[i, 1]:
                wish[0, 2] = 0.9 * me.vz  # a climb must not take the acceleration that this needs
                velocities[i] = wish[0]


@kernel
def _steer(
    context: Context, rows: Array, slots: Array, space: Space, gains: Record, velocities: Array
) -> None:
    forces, now = np.zeros(len(rows), _FORCE), context.now
    for k in range(len(rows)):
        i, slot = rows[k], slots[k]
        me, route, progress = context.own[i], context.routes[i], context.progress[i]
        if me.phase >= Phase.UNYIELDING:
            continue
        leg = (route.leg_x, route.leg_y, route.leg_z)
        if is_silent(slot, now, context.settings) and not slot.final:
            velocities[i] = 0.0
            retarget(route, leg, False)
            cap_stuck_time(progress, 0.0)
            continue
        age = 0.0 if slot.final else max(now - slot.stamp, 0.0)
        place = (slot.x + slot.vx * age, slot.y + slot.vy * age, slot.z + slot.vz * age)
        dx, dy, dz = place[0] - me.x, place[1] - me.y, place[2] - me.z
        distance = norm(dx, dy, 0.0)
        hidden = free_run(space.field, position_of(me), (dx, dy, dz), 0.7 * space.radius, 0.0) < 1
        hidden = hidden and room(at_height(space, place[2], 0.0), place[0], place[1]) > space.radius
        # Each move of a hidden slot would start the route search again.
        moved = norm(place[0] - leg[0], place[1] - leg[1], place[2] - leg[2])
        stale = moved > 2 * space.radius or not hidden or slot.final
        retarget(route, place if stale else leg, slot.final != 0)
        if not slot.final and me.phase >= Phase.HOVER:
            me.phase = Phase.CRUISE.value
        # The behaviors for a long stand-off ignore the separation, so it never counts as in one.
        in_slot = distance < 2 * space.radius and not slot.final
        cap_stuck_time(progress, 0.0 if in_slot else PUSH_AFTER / 2)
        to_go, lead = (dx, dy, dz), (slot.vx, slot.vy, slot.vz)
        if hidden and gains.enhanced:
            rise = route.way_z - me.z
            scale = norm(dx, dy, dz) / max(norm(route.distance, rise, 0.0), 1e-9)
            across, lead = route.distance * scale, (0.0, 0.0, 0.0)
            to_go = route.dir_x * across, route.dir_y * across, rise * scale
        velocities[i] = _field(context, i, to_go, lead, space, gains, forces[k])
        # Mates can make a local minimum of the field. It then heads for its slot regardless:
        # `_keep_apart` holds the separation, and the mates' own fields move them aside.
        pushing = me.phase == Phase.BLOCKED and (now + me.rank) % PUSH_CYCLE < PUSH_CYCLE / 2
        waited_for = norm(slot.vx, slot.vy, 0.0) < CRAWL * me.max_speed
        if pushing and waited_for and gains.enhanced and context.settings.filtered:
            speed = approach_speed(min(distance, space.scale), 0.5 * me.max_accel)
            scale = speed / max(distance, 1e-9)
            velocities[i, 0], velocities[i, 1] = scale * to_go[0], scale * to_go[1]


@kernel
def _field(
    context: Context,
    i: int,
    to_go: Vector,
    lead: Vector,
    space: Space,
    gains: Record,
    force: Record,
) -> Vector:
    """The field's velocity for drone `i`, whose slot is `to_go` away and moves at `lead`."""
    me, settings, now, traffic = context.own[i], context.settings, context.now, context.traffic
    unit, distance = gains.unit, norm(to_go[0], to_go[1], to_go[2])
    pull = attraction_gain(gains, distance / unit)
    force.x, force.y = pull * to_go[0] / unit, pull * to_go[1] / unit
    force.xx, force.xy, force.yy = pull, 0.0, pull
    way = (to_go[0] + LOOK_AHEAD * lead[0], to_go[1] + LOOK_AHEAD * lead[1])
    nearest, east, north = nearest_wall(at_height(space, me.z, me.height_margin), gains, me.x, me.y)
    _repel(force, gains, nearest, gains.obstacle_range, east, north)
    ahead = (way[0], way[1], to_go[2] + LOOK_AHEAD * lead[2])
    if gains.enhanced and free_run(space.field, position_of(me), ahead, space.radius, 0.0) < 1:
        _slide(force, way, east, north, nearest / gains.obstacle_range, unit, settings.side)
    for row in heard_by(traffic, i):
        _mind(me, traffic.reports[row], way, gains, settings, now, force)
    if not gains.enhanced:
        rise = pull * to_go[2] / unit
        speed = step_size(gains, distance / unit, nearest) * unit / TICK
        speed /= max(norm(force.x, force.y, rise), 1e-12)
        return force.x * speed, force.y * speed, rise * speed
    # Step toward the point where the forces balance, which in open air is the slot. A step along
    # the force itself would overshoot that point wherever a repulsion is steep.
    determinant = force.xx * force.yy - force.xy**2
    x = (force.yy * force.x - force.xy * force.y) / determinant
    y = (force.xx * force.y - force.xy * force.x) / determinant
    length = max(norm(x, y, to_go[2] / unit), 1e-12)
    speed = step_size(gains, length, min(nearest, 2 * gains.obstacle_range)) * unit / TICK
    scale = min(speed, approach_speed(length * unit, 0.5 * me.max_accel)) / length
    level = limited(lead[0] + scale * x, lead[1] + scale * y, 0.0, me.max_speed)
    return level[0], level[1], lead[2] + scale * to_go[2] / unit


@kernel
def _mind(
    me: Record,
    other: Record,
    way: tuple[float, float],
    gains: Record,
    settings: Settings,
    now: float,
    force: Record,
) -> None:
    """Add a neighbor's repulsion. It acts on the horizontal distance, which keeps off downwash."""
    age = 0.0 if is_silent(other, now, settings) else max(now - other.stamp, 0.0)
    x, y = me.x - other.x - other.vx * age, me.y - other.y - other.vy * age
    apart = max(norm(x, y, 0.0), 1e-9)
    depth = STACKED * me.radius
    if other.formation != me.formation:
        depth = max(settings.layer_height, 1.5 * (me.radius + other.radius))
    if other.phase == Phase.LANDED or abs(me.z - other.z) >= depth:
        return
    if not gains.enhanced:
        _repel(force, gains, apart / gains.unit, SEPARATION, x / apart, y / apart)
        return
    least = me.radius + other.radius
    if other.formation == me.formation:
        least = max(least, SEPARATION * gains.unit)
    gap = (apart - least) / gains.unit
    _repel(force, gains, gap, gains.mate_range, x / apart, y / apart)
    # One that does not move on with the formation has to be gone round.
    length = max(norm(way[0], way[1], 0.0), 1e-9)
    ahead, aside = -(x * way[0] + y * way[1]) / length, (x * way[1] - y * way[0]) / length
    parked = norm(other.vx, other.vy, 0.0) * LOOK_AHEAD < 0.1 * length
    if parked and 0 < ahead < length + 0.5 * least and abs(aside) < 1.3 * least:
        share = gap / (gains.obstacle_range + norm(me.vx, me.vy, 0.0) * LOOK_AHEAD / gains.unit)
        _slide(force, way, x / apart, y / apart, share, gains.unit, settings.side)


@kernel
def _repel(
    force: Record, gains: Record, distance: float, reach: float, east: float, north: float
) -> None:
    push = repulsion(gains, distance, reach)
    if push > 0:
        distance = max(distance, 0.1)
        push = min(push, repulsion(gains, distance, reach))
        slope = (push - repulsion(gains, 1.1 * distance, reach)) / (0.1 * distance)
        force.x, force.y = force.x + push * east, force.y + push * north
        force.xx, force.yy = force.xx + slope * east * east, force.yy + slope * north * north
        force.xy += slope * east * north


@kernel
def _slide(
    force: Record,
    way: tuple[float, float],
    east: float,
    north: float,
    share: float,
    unit: float,
    side: float,
) -> None:
    """Add the tangential force round something ahead, which is `share` of its range away.

    (east, north) points away from it. Dead ahead, it is passed on the lawful side.
    """
    closing = -(way[0] * east + way[1] * north)
    if closing > 0:
        lawful = -way[0] * north + way[1] * east + 0.05 * closing * side > 0
        push = (1 if lawful else -1) * closing / unit * clamp(2 - 2 * share, 0.0, 1.0)
        push *= min(force.xx + force.yy, 12.0) / 2
        force.x, force.y = force.x - push * north, force.y + push * east

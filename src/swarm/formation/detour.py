"""Takes a follower round drones that have stopped in its way, by a route of its own.

Such a drone and an obstacle can make a pocket that neither the field nor the pilot's router, which
knows only the map, leads out of.
"""

import math

import numpy as np

from swarm.common.compiled import jitable
from swarm.formation.heights import height_limits
from swarm.formation.planner import spatial_route, with_disc_obstacles
from swarm.formation.space import Space, at_height, first_free, is_clear, room
from swarm.mapping.distance_field import free_run
from swarm.planning.router import BUDGET
from swarm.world.kinematics import (
    Vector,
    approach_speed,
    moved,
    norm,
    passing_distance,
    position_of,
    scaled,
)
from swarm.world.records import TICK, Array, Record, record
from swarm.world.settings import Settings

PATIENCE = 2.0  # s without progress, after which a follower seeks a detour
SPEED_SHARE = 0.7  # of the top speed
MOST_CORNERS = 12
RINGS, BEARINGS = 17, 24  # of the places, a quarter of a scale apart, to which it may first step

# The least distance to go so far, and the time since it shrank; the next corner, and their number.
DETOUR = record("best stalled", "corner corners")


def plan_detour(me: Record, settings: Settings, space: Space, detour: Record, way: Array) -> None:
    """Route a follower from `way[0]` to `way[1]`, and put any corners found in `way`."""
    limits = height_limits(me, settings, way[:2, 2])
    space = with_disc_obstacles(space._replace(height_margin=float(me["height_margin"])))
    corners = spatial_route(
        space, way[0], way[1], limits, me["max_speed"] / me["max_climb"], BUDGET
    )
    if corners is not None:
        detour["corner"], detour["corners"] = 0, min(len(corners), MOST_CORNERS)
        way[: len(corners)] = corners[:MOST_CORNERS]


@jitable
def is_stalled(me: Record, place: Vector, scale: float, detour: Record, way: Array) -> bool:
    """Whether a follower has just spent `PATIENCE` out of its slot, getting no nearer."""
    target = _corner(way, detour.corner) if detour.corners else place
    distance = norm(*moved(target, position_of(me), -1.0))
    detour.stalled += TICK
    stalled = detour.stalled > PATIENCE
    if stalled or distance < max(detour.best - scale / 2, 0.0 if detour.corners else scale):
        detour.best, detour.stalled = distance, 0.0
    if stalled:
        detour.corners = 0
    return stalled


@jitable
def find_ends(me: Record, place: Vector, lead: Vector, space: Space, way: Array) -> bool:
    """Whether a detour round the discs of `space` is called for. Its ends then begin `way`."""
    goal, level = first_free(space, place, lead), at_height(space, me.z, 0.0)
    no_room = room(at_height(space, goal[2], 0.0), goal[0], goal[1]) <= space.berth
    if no_room or not len(space.discs) or _in_sight(me, goal, space):
        return False
    # A follower that is too near a disc for a route to begin first steps away from it.
    here, least = np.array([me.x, me.y]), min(room(level, me.x, me.y), space.berth)
    for k in range(RINGS * BEARINGS):
        reach, turn = k // BEARINGS * space.scale / 4, math.tau * k / BEARINGS
        step = reach * math.cos(turn), reach * math.sin(turn), 0.0
        way[0], way[1] = moved(position_of(me), step, 1.0), goal
        roomy = room(level, way[0, 0], way[0, 1]) > space.berth + 0.1 * space.scale
        away = roomy and is_clear(level, here, way[0], least - 0.05 * space.scale)
        if away and free_run(space.field, position_of(me), step, 0.95 * space.radius, 0.0) == 1:
            return True
    return False


@jitable
def detour_velocity(me: Record, place: Vector, space: Space, detour: Record, way: Array) -> Vector:
    """The velocity toward the next corner. The detour ends there, or once the slot is in sight."""
    move = moved(_corner(way, detour.corner), position_of(me), -1.0)
    distance, more = max(norm(*move), 1e-9), detour.corner + 1 < detour.corners
    if distance < space.scale / 4 or (
        more and _in_sight(me, _corner(way, detour.corner + 1), space)
    ):
        detour.corner, detour.best = detour.corner + 1, np.inf
    if detour.corner == detour.corners or _in_sight(me, place, space):
        detour.corners, detour.best = 0, np.inf
    speed = approach_speed(distance + space.scale / 2, 0.5 * me.max_accel)
    return scaled(move, min(speed, SPEED_SHARE * me.max_speed) / distance)


@jitable
def _corner(way: Array, index: int) -> Vector:
    return way[index, 0], way[index, 1], way[index, 2]


@jitable
def _in_sight(me: Record, place: Vector, space: Space) -> bool:
    move = moved(place, position_of(me), -1.0)
    for k in range(len(space.discs)):
        x, y = me.x - space.discs[k, 0], me.y - space.discs[k, 1]
        if passing_distance(x, y, 0.0, move[0], move[1], 0.0) < space.discs[k, 2] + space.radius:
            return False
    return free_run(space.field, position_of(me), move, space.radius + me.margin, 0.0) == 1

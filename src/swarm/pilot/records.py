"""What a pilot keeps for each drone, and the settings that its kernels share."""

import math
from enum import IntEnum

import numpy as np

from swarm.pilot.tracker import derate
from swarm.world.records import NOTICE, Array, Record, record
from swarm.world.scenario import Airspace

RARE_OUTAGE = 1e-4  # a run of losses less likely than this counts as a dead radio
MOST_LOSS = (
    0.9  # on a worse link no drone can be sure that it has heard the others, so none sets off
)


class Reason(IntEnum):
    """Why a drone flies something other than what its policy asked for."""

    NONE = 0
    TRAFFIC = 1  # it could not have stopped clear of a neighbor
    OBSTACLE = 2
    FENCE = 3
    TOO_CLOSE = 4  # it is moving away from a neighbor
    MAKING_WAY = 5
    INTRUDER = 6  # it is dodging a drone that does not yield
    NO_LINK = 7  # its radio is down, or it has yet to hear everyone
    BAD_COMMAND = 8  # the policy's output was not a finite number
    HELD = 9  # it was told to stop


class Route(IntEnum):
    """How far the router has come."""

    NEW = 0  # the goal or the map has changed
    WANTED = 1  # it needs a search
    SEARCHING = 2
    FOUND = 3
    NONE = 4  # the goal cannot be reached


NAV = record(
    # The current leg's end, and the end of the leg after it (the same, on the last leg).
    "leg_x leg_y leg_z after_x after_y "
    # The nearest point to the leg's end at which the drone fits.
    "target_x target_y "
    # The next waypoint: where, which way, how far, and the turn that follows it.
    "way_x way_y dir_x dir_y distance turn_cos turn_sin "
    # The distance left along the route, its least value so far, and the time since then.
    "remaining best stuck "
    # The horizontal and vertical speeds to fly if nothing were in the way.
    "pace climb "
    # The height below which it may not sink, since its map leaves out what is lower.
    "floor "
    # The direction of travel, held while at rest, and how far ahead the drone looks.
    "course_x course_y look max_yaw_rate "
    # The smoothed distance from the vehicle to its reference.
    "error_x error_y error_z "
    # The patch of a silent drone that the route goes round, if its width is not 0: all that lies
    # within that width of the line from (x, y) along (dx, dy).
    "patch_x patch_y patch_dx patch_dy patch_width "
    # In a narrow place: the way that the drone is going for which this one waits, and for how much
    # longer it will; below zero, for how long it will wait for none.
    "yield_x yield_y yield_time "
    # When the radio was last down, and when the pilot began.
    "link_lost began",
    "route corner corners hidden last_leg reason arrived held anchored strayed patch_rank "
    "yield_rank",
)

SETTINGS = record(
    "side tolerance layer_height delay silence listen range position_error tracking_error lag "
    "headwind x0 x1 y0 y1 z0 z1",
    "lands filtered",
)


def settings(airspace: Airspace) -> Record:
    """The SETTINGS of an airspace; each bound that it leaves out follows from its faults."""
    link, faults, safety = airspace.link, airspace.faults, airspace.safety
    delay = _given(safety.delay, link.delay + link.jitter)
    losses = math.log(RARE_OUTAGE) / math.log(min(link.loss, MOST_LOSS)) if link.loss else 0.0
    silence = _given(safety.silence, delay + math.ceil(losses) / 10 + NOTICE)
    error = _given(safety.position_error, faults.position_noise + faults.position_bias)
    lag = _given(safety.lag, faults.lag)
    wind = math.hypot(*faults.wind) + faults.gust
    tracking = 1.5 * error + 0.8 * wind + 1.5 * lag
    deaf = safety.filter and safety.silence is None and link.loss > MOST_LOSS
    values = {
        "side": airspace.side,
        "tolerance": airspace.goal_tolerance,
        "layer_height": airspace.layer_height,
        "delay": delay,
        "silence": max(silence, delay + NOTICE),
        "listen": 2 * airspace.time_limit if deaf else max(silence - NOTICE, delay),
        "range": link.range or math.inf,
        "position_error": error,
        "tracking_error": _given(safety.tracking_error, tracking),
        "lag": lag,
        "headwind": wind,
        "filtered": safety.filter,
        "lands": airspace.on_arrival == "land",
        **dict(zip(("x0", "x1", "y0", "y1", "z0", "z1"), airspace.fence().flat, strict=True)),
    }
    return np.void(tuple(values[name] for name in SETTINGS.names or ()), SETTINGS)


def _given(bound: float | None, default: float) -> float:
    return default if bound is None else bound


def cautions(airspace: Airspace, drones: Array) -> list[str]:
    """Say how a poor link holds these DRONE records back."""
    rules, unlimited, found = settings(airspace), settings(airspace), []
    unlimited["range"] = math.inf
    speeds = derate(drones, rules)[0]
    if (slowed := speeds < derate(drones, unlimited)[0]).any():
        found.append(
            f"link.range is too short to stop in from top speed, so drones fly "
            f"slower: as little as {speeds[slowed].min():.2f} m/s"
        )
    if airspace.link.range and airspace.link.blackouts:
        found.append("a radio that goes down out of range is never heard, and its drone may be hit")
    if rules["listen"] > airspace.time_limit:
        found.append("the link is too poor to be sure of having heard everyone: no drone sets off")
    return found

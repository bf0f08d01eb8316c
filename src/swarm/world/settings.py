"""An airspace's rules and safety bounds as plain numbers, which compiled kernels can take."""

import math
from typing import NamedTuple

from swarm.world.records import NOTICE, TICK
from swarm.world.scenario import Airspace

RARE_OUTAGE = 1e-4  # a run of losses less likely than this counts as a dead radio
MOST_LOSS = 0.9  # on a worse link no drone can be sure to have heard the others, so none sets off
MOST_GAIN = 1.5  # 1/s
DAMPED = 0.4  # gain × lag, which gives the position loop a damping ratio of 0.8


class Settings(NamedTuple):
    """Lengths are in m and times in s. `Airspace` and `Safety` describe the fields."""

    side: float
    tolerance: float
    layer_height: float
    delay: float
    silence: float
    listen: float
    """How long a drone must listen to be sure of having heard every working radio."""
    range: float
    position_error: float
    height_error: float
    tracking_error: float
    lag: float
    position_gain: float
    """1/s; of the tracker, on the distance from the reference."""
    reaction: float
    headwind: float
    x0: float
    x1: float
    y0: float
    y1: float
    z0: float
    z1: float
    """With the five before it, the fence."""
    layered: bool
    lands: bool
    filtered: bool


def settings_of(airspace: Airspace) -> Settings:
    """Each bound that an airspace leaves out follows from its link and its faults."""
    link, faults, safety = airspace.link, airspace.faults, airspace.safety
    given = safety.given()
    delay = given.get("delay", link.delay + link.jitter)
    losses = math.log(RARE_OUTAGE) / math.log(min(link.loss, MOST_LOSS)) if link.loss else 0.0
    silence = given.get("silence", delay + math.ceil(losses) / 10 + NOTICE)
    error = given.get("position_error", faults.position_noise + faults.position_bias)
    lag = given.get("lag", faults.lag)
    wind = math.hypot(*faults.wind) + faults.gust
    gain = min(MOST_GAIN, DAMPED / max(lag, TICK))
    tracking = 1.5 * error + 1.2 * wind / gain + 1.5 * lag
    deaf = safety.filter and "silence" not in given and link.loss > MOST_LOSS
    (x0, x1), (y0, y1), (z0, z1) = airspace.fence().tolist()
    numbers = {
        "side": airspace.side,
        "tolerance": airspace.goal_tolerance,
        "layer_height": airspace.layer_height,
        "delay": delay,
        "silence": max(silence, delay + NOTICE),
        "listen": 2 * airspace.time_limit if deaf else max(silence - NOTICE, delay),
        "range": link.range or math.inf,
        "position_error": error,
        "height_error": given.get("height_error", 0.0),
        "tracking_error": given.get("tracking_error", tracking),
        "lag": lag,
        "position_gain": gain,
        "reaction": safety.reaction,
        "headwind": wind,
    } | {"x0": x0, "x1": x1, "y0": y0, "y1": y1, "z0": z0, "z1": z1}
    return Settings(
        **{key: float(value) for key, value in numbers.items()},  # an int would compile anew
        layered=airspace.layered,
        lands=airspace.on_arrival == "land",
        filtered=safety.filter,
    )

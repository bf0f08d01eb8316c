"""Compiles every kernel that a pilot can call, so that none is compiled in flight."""

from functools import cache

import numpy as np

from swarm.common.kernel_cache import compile_lock
from swarm.messages.cdr import SECOND
from swarm.messages.maps import encode_map
from swarm.messages.motion import encode_odometry
from swarm.onboard.cockpit import Cockpit, survey
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.layout import SIZE
from swarm.pilot.policy import Policy
from swarm.world.obstacles import Grid
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace


@cache
def warm_up() -> None:
    """Fly a made-up drone round a wall, past a neighbor that falls silent."""
    with compile_lock():
        airspace = Airspace()
        brief = PilotConfig(airspace, Roster.of(["own"], [airspace.vehicle]), 0)
        cockpit = Cockpit(brief, Policy(lambda seen: np.zeros((seen.size // SIZE, 2))))
        cockpit.set_goal(30.0, 0.0, 0.0)
        cockpit.set_map(survey(encode_map(0, Grid(np.ones((10, 2), bool), 1.0, 15.0, -5.0))))
        cockpit.listener.hear_traffic(encode_odometry(0, "other", (0, 20, 0, 0, 0, 0, 0)), 0)
        for now in range(0, 4 * SECOND, SECOND):
            cockpit.take_odometry(encode_odometry(now, "own", (0,) * 7), now)
            cockpit.sense(now)
            cockpit.command()
            cockpit.conclude()

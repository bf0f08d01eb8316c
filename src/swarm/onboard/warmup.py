"""Compiles every kernel that an aircraft can call, so that none is compiled in flight."""

import time
from functools import cache

import numpy as np

from swarm.common.kernel_cache import compile_lock
from swarm.messages.cdr import SECOND
from swarm.messages.motion import encode_odometry
from swarm.messages.protocol import FlightMode, Order, OrderType, VehicleStatus
from swarm.onboard.captain import Captain
from swarm.pilot import warmup
from swarm.pilot.context import Guidance
from swarm.pilot.layout import SIZE
from swarm.pilot.policy import Policy
from swarm.world.fleet import Fleet


@cache
def warm_up() -> None:
    """Compile the pilot's kernels, and those that only an aircraft uses."""
    warmup.warm_up()
    with compile_lock():
        tick_times(Policy(lambda seen: np.zeros((seen.size // SIZE, 2))), ticks=6)


def tick_times(guidance: Guidance, ticks: int, neighbors: int = 20) -> list[float]:
    """The CPU time in s of each tick of a made-up drone, which is on the ground for the first."""
    names = [f"n{index}" for index in range(neighbors)]
    fleet = Fleet.model_validate(
        {
            "origin": {"latitude": 0, "longitude": 0},
            "bounds": {"x": [-500, 500], "y": [-500, 500]},
            "obstacles": [{"center": [20, -20], "radius": 4}],
            "drones": [{"name": name, "autopilot": "px4"} for name in ("own", *names)],
        }
    )
    captain, times = Captain(fleet, "own", guidance, lambda: 0.0), []
    for tick in range(ticks):
        began, now = time.process_time(), SECOND + tick * SECOND // 10
        for index, name in enumerate(names):
            place = (8.0 * (index % 5 - 2), 8.0 * (index // 5 + 1), 10.0)
            captain.listener.hear_traffic(encode_odometry(now, name, (*place, 0, 0, 0, 0)), now)
        captain.take_craft(
            VehicleStatus(armed=tick > 0, airborne=tick > 0, mode=FlightMode.ENGAGED)
        )
        captain.take_odometry(encode_odometry(now, "own", (0, 0, 10, 0, 0, 0, 0)), now)
        captain.listener.hear_traffic(captain.sense(now) or b"", now)
        captain.command()
        captain.conclude()
        if tick == 1:
            captain.take_order(Order(verb=OrderType.GOTO, drones=("own",), goal=(40, -40)))
        elif tick == ticks - 3:
            places = {"start": (0, 0), "goal": (40, -40)}
            captain.take_order(Order(verb=OrderType.FORMATION, drones=("own", names[0]), **places))
        times.append(time.process_time() - began)
    return times

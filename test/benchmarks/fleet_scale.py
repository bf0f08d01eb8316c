"""The cost of a whole simulator tick as the fleet grows, beside stepping pyrvo from Python."""

import math
import resource
import time

import numpy as np

from swarm.pilot.guidance.orca import Orca
from swarm.sim.cases import crowd
from swarm.sim.pilots import PilotChoice
from swarm.world.records import TICK
from swarm.world.scenario import Scenario

SPACING = 35  # m; the side of the square that each drone has to itself, as in the `crowd` case
TICKS = 100


def measure(count):
    rng = np.random.default_rng(count)
    scenario = Scenario.model_validate(crowd(rng, rng, count, SPACING * math.sqrt(count)))
    simulation = PilotChoice().simulation([scenario], [0])
    orca, ours, theirs = Orca(scenario), 0.0, 0.0
    for tick in range(TICKS + 1):
        began = time.process_time()
        traffic = simulation.listen()
        simulation.advance(simulation.pilot.command(traffic))
        between = time.process_time()
        nav = simulation.pilot.router.routes
        wishes = np.column_stack([nav["dir_x"], nav["dir_y"], nav["climb"]]) * nav["pace"][:, None]
        orca(simulation.pilot, traffic, wishes)
        if tick:  # the first one loads the kernels
            ours, theirs = ours + between - began, theirs + time.process_time() - between
    return ours / TICKS, theirs / TICKS


if __name__ == "__main__":
    print("drones  us a drone-tick  pyrvo  x real time  peak MB")
    for count in (10, 100, 1000, 10_000):
        ours, theirs = measure(count)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        each = f"{1e6 * ours / count:16.1f} {1e6 * theirs / count:6.1f}"
        print(f"{count:6} {each} {TICK / ours:12.1f} {peak:8.0f}")

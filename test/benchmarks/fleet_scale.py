"""The cost of a whole simulator tick as the fleet grows, beside stepping ORCA from Python."""

import resource
import time

import numpy as np

from swarm.planning.router import preferred_velocities
from swarm.sim.cases import crowd, crowd_3d
from swarm.sim.pilots import PilotChoice
from swarm.world.records import TICK
from swarm.world.scenario import Scenario

TICKS = 100
# Each case at the density that the suite gives it, and its peer.
CROWDS = {
    "orca": lambda rng, count: crowd(rng, rng, count, 35 * count ** (1 / 2)),
    "orca-3d": lambda rng, count: crowd_3d(rng, rng, count, 30 * count ** (1 / 3)),
}


def measure(peer, count):
    scenario = Scenario.model_validate(CROWDS[peer](np.random.default_rng(count), count))
    simulation = PilotChoice().simulation([scenario], [0])
    pilot, orca, ours, theirs = simulation.pilot, PilotChoice(peer).guidance(scenario), 0.0, 0.0
    for tick in range(TICKS + 1):
        began = time.process_time()
        simulation.advance(pilot.command(simulation.listen()))
        between = time.process_time()
        orca(pilot.context, preferred_velocities(pilot.router.routes))
        if tick:  # the first one loads the kernels
            ours, theirs = ours + between - began, theirs + time.process_time() - between
    return ours / TICKS, theirs / TICKS


if __name__ == "__main__":
    print("peer     drones  us a drone-tick  the peer's  x real time  peak MB")
    for count in (10, 100, 1000, 10_000):
        for peer in CROWDS:
            ours, theirs = measure(peer, count)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            each = f"{1e6 * ours / count:16.1f} {1e6 * theirs / count:11.1f}"
            print(f"{peer:8} {count:6} {each} {TICK / ours:12.1f} {peak:8.0f}")

"""The safety filter behind policies that are random, or that steer at their neighbors."""

import sys

import numpy as np

from swarm.common.compiled import kernel
from swarm.sim.cases import CASES
from swarm.sim.evaluation import FAULTS
from swarm.sim.indoor import INDOOR
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family

DURATION = 40  # s


def erratic(seed):
    """Full speed in a direction that changes about once a second, or now and then at the goal."""
    rng, held = np.random.default_rng(seed), {}

    def steer(context, velocities):
        angles = held.setdefault("angles", np.zeros(len(velocities)))
        change = rng.random(len(angles)) < 0.1
        angles[change] = rng.normal(0, 1.5, change.sum())
        turned = (
            (context.routes["dir_x"] + 1j * context.routes["dir_y"]) * np.exp(1j * angles) * 200
        )
        velocities[:, 0], velocities[:, 1] = turned.real, turned.imag
        velocities[:, 2] += 200 * np.sin(3 * angles) * (not context.settings.layered)

    return steer


@kernel
def _chase(own, reports, starts, heard, velocities):
    for i in range(len(own)):
        best = np.inf
        for row in heard[starts[i] : starts[i + 1]]:
            other, me = reports[row], own[i]
            x, y, z = other.x - me.x, other.y - me.y, other.z - me.z
            if x * x + y * y + z * z < best:
                best = x * x + y * y + z * z
                velocities[i] = 100 * x + 30 * other.vx, 100 * y + 30 * other.vy, 100 * z


def chasing(_):
    """Full speed at the nearest neighbor."""
    return lambda context, velocities: _chase(context.own, *context.traffic[:3], velocities)


if __name__ == "__main__":
    drones = int(sys.argv[1]) if len(sys.argv) > 1 else 100  # in each case
    for policy in (erratic, chasing):
        for condition in ("left", "sizes", "height", "aircraft", *FAULTS):
            flights, failures = 0, {}
            for case in [*CASES, *(INDOOR if condition in ("left", *FAULTS[:3]) else ())]:
                family = Family(f"{case}+{condition}")
                seeds = range(max(1, drones // len(family.scenario(0).names)))
                scenarios = [family.scenario(seed, layout=drones) for seed in seeds]
                scenarios = [each.model_copy(update={"time_limit": DURATION}) for each in scenarios]
                simulation = Simulation(scenarios, seeds, policy(drones)).run()
                flights += len(simulation.states)
                worlds = simulation.monitor.worlds
                if found := int(worlds["collisions"].sum() + worlds["breaches"].sum()):
                    failures[case] = found
            name, total = policy.__name__, sum(failures.values())
            print(
                f"{name:8} {condition:24} {flights:7,} flights, {total} collisions or breaches",
                failures or "",
            )

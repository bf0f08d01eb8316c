"""How short routes are in towns, and how soon a drone sets off across a city.

python test/benchmarks/routes.py [TOWNS [TRIPS]]
"""

import math
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from flights import start, tracks, vectors
from solids import Solids

from swarm.messages.cdr import SECOND
from swarm.messages.motion import Motion, Pose
from swarm.onboard.agent import Agent
from swarm.onboard.pilot_config import PilotConfig
from swarm.onboard.signals import Inputs, Signals
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim import towns
from swarm.sim.suite import LAYOUT_SEEDS, Family
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario

SEED = 2000 * LAYOUT_SEEDS  # nothing was tuned from here on


def flown_lengths(scenario):
    """Each drone's path and what is left of it, infinite if it did not arrive; and collisions."""
    simulation = start(scenario)
    path, summary = vectors(tracks(simulation)), simulation.summary()
    path = np.vstack([path, scenario.spots().goals[None]])
    lengths = np.linalg.norm(np.diff(path, axis=0), axis=2).sum(axis=0)
    failed = np.isin(scenario.names, summary["not_arrived"])
    return np.where(failed, np.inf, lengths), summary["collisions"]


def in_towns(count):
    """The control is the same pilot, told that every building is of full height."""
    ratios, collisions = {"with heights": [], "flat (control)": []}, 0
    for seed in range(SEED, SEED + count * LAYOUT_SEEDS, LAYOUT_SEEDS):
        town = Family("towns").scenario(seed)
        spots, solids = town.spots(), Solids(town.obstacles)
        shortest = solids.shortest(spots.starts, spots.goals, town.vehicle.radius, town.fence(), 15)
        lengths, hits = flown_lengths(town)
        tall = tuple(each.model_copy(update={"height": None}) for each in town.obstacles)
        flat = flown_lengths(town.model_copy(update={"obstacles": tall}))[0]
        ratios["with heights"] += list(lengths / shortest)
        ratios["flat (control)"] += list(flat / shortest)
        collisions += hits
    for name, found in ratios.items():
        arrived = np.array(found)[np.isfinite(found)]
        print(
            f"{name}: {len(arrived)} of {len(found)} arrive; path / shortest: least "
            f"{arrived.min():.3f}, mean {arrived.mean():.3f}, most {arrived.max():.3f}"
        )
    print(f"{collisions} collisions")


def setting_off(scenario):
    """The s until an `Agent` first commands a move, and the CPU s of its start and longest tick."""
    began = time.process_time()
    agent = Agent.of(PilotConfig(scenario, Roster.draw(scenario, 0), 0), Policy(Model()))
    made, longest, pose = (
        time.process_time() - began,
        0.0,
        Pose(*scenario.drones[0].start, *[0] * 4),
    )
    for tick in range(100):
        now, began = (100 + tick) * SECOND // 10, time.process_time()
        inputs = Inputs(now, Motion(now, "a", pose), {}, now / SECOND, None, Signals())
        command = agent.step(inputs).command
        agent.plan()
        longest = max(longest, time.process_time() - began)
        if agent.pilot.router.routes["corners"][0] and math.hypot(*command[1:4]) > 0.05:
            return tick / 10, made, longest
    return math.inf, made, longest


def across_city(kilometers, trips):
    """Under the lowest ceiling, a route must thread the streets."""
    blocks, rng = round(1000 * kilometers / towns.BLOCK), np.random.default_rng(SEED)
    edge, found = blocks * towns.BLOCK / 2, {ceiling: [] for ceiling in (120, 30, 6)}
    trip = {"name": "a", "start": (-edge, 0, 5), "goal": (edge, 0, 5)}
    city = Scenario(obstacles=towns.buildings(rng, blocks), vehicle={"radius": 0.5}, drones=[trip])
    setting_off(Family("towns").scenario(0))  # which compiles
    for ceiling, times in found.items():
        span = (-edge - 20, edge + 20)
        bounds = Scenario(bounds={"x": span, "y": span, "z": (1, ceiling)}, drones=[trip]).bounds
        for k in range(trips):
            west, east = edge * rng.uniform(-1, 1, 2) if k else (-edge, edge)
            ends = {"start": (-edge, float(west), 5.0), "goal": (edge, float(east), 5.0)}
            drones = (city.drones[0].model_copy(update=ends),)
            times.append(setting_off(city.model_copy(update={"bounds": bounds, "drones": drones})))
        wait, made, tick = np.max(times, axis=0)
        print(
            f"{kilometers} km, {len(city.obstacles):,} obstacles, ceiling {ceiling} m: sets off "
            f"within {wait:.1f} s; {made:.2f} s to start, longest tick {1000 * tick:.0f} ms",
            flush=True,
        )


def main(count="5", trips="4"):
    for kilometers in (3, 10):
        across_city(kilometers, int(trips))
    in_towns(int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])

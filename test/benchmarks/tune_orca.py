"""ORCA's success and delay over a grid of horizons and paddings."""

import itertools

import numpy as np

from swarm.pilot.guidance.orca import Orca
from swarm.sim.scores import fly, summarize
from swarm.sim.simulation import Simulation
from swarm.sim.suite import Family

CASES = {
    "pairs": 8,
    "circle-small": 8,
    "circle-50": 1,
    "crowd": 2,
    "mixed-crowd": 2,
    "ranks": 1,
    "blocks": 1,
    "clutter": 4,
}

if __name__ == "__main__":
    print("horizon padding  success%  delay%   (success/delay of each case)")
    for horizon, padding in itertools.product((0.5, 1, 2, 3), (1.1, 1.3, 1.6, 2.0)):
        rows = []
        for name, count in CASES.items():
            seeds = list(range(800, 800 + count))
            scenarios = [Family(name).scenario(seed).with_filter(False) for seed in seeds]
            simulation = Simulation(scenarios, seeds, Orca(scenarios[0], horizon, padding))
            figures = summarize(fly(simulation, seeds))
            rows.append((100 * figures["success"], 100 * (figures["relative_delay"] or np.nan)))
        success, delay = np.nanmean(rows, axis=0)
        cases = " ".join(f"{ok:3.0f}/{late:<4.0f}" for ok, late in rows)
        print(f"{horizon:7} {padding:7} {success:9.1f} {delay:7.1f}   {cases}", flush=True)

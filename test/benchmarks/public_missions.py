"""The missions that were published with the planners LSC and LSC-DR, under each pilot.

    python test/benchmarks/public_missions.py FOLDER [PILOT...]

FOLDER holds checkouts of qwerty35/lsc_planner and qwerty35/lsc_dr_planner. A mission is clean if
every drone arrives, with no collision and no breach of downwash. The time is that of the last
arrival, as a mean over the missions that finish.
"""

import json
import sys
from pathlib import Path

import numpy as np

from swarm.sim.indoor import LAB
from swarm.sim.layouts import box
from swarm.sim.pilots import PilotChoice
from swarm.sim.scores import fly
from swarm.world.scenario import Scenario

MISSIONS = range(1, 31)
SETS = {
    **{
        f"box of {n}": (f"lsc_planner/missions/empty/{n}agents/multi_random_{n}agents_{{}}.json",)
        for n in (10, 20, 40, 60)
    },
    **{
        name: (
            f"lsc_dr_planner/missions/{mission}_{{}}.json",
            f"lsc_dr_planner/world/{world}{{}}.csv",
        )
        for name, mission, world in (
            ("forest", "forest10/forest10", "forest/forest"),
            ("sparse maze", "maze10_sparse/maze10", "maze/sparse/maze"),
            ("dense maze", "maze10_dense/maze10", "maze/dense/maze"),
        )
    },
}


def scenario(mission, world=None):
    """A mission with a world is flown in a plane, as its authors fly it."""
    data = json.loads(mission.read_text())
    corners = np.reshape(data["world"][0]["dimension"], (2, 3))
    bounds = dict(zip("xy" if world else "xyz", corners.T.tolist(), strict=False))
    drones = [
        {"name": f"d{k}", "start": agent["start"], "goal": agent["goal"]}
        for k, agent in enumerate(data["agents"])
    ]
    cells = np.loadtxt(world, delimiter=",").tolist() if world else []
    walls = [box(x - dx / 2, x + dx / 2, y - dy / 2, y + dy / 2) for x, y, _, dx, dy, _ in cells]
    return Scenario(drones=drones, bounds=bounds, obstacles=walls, **LAB)


def outcome(pilot, flown):
    simulation = PilotChoice(pilot).simulation([flown], [0])
    (episode,) = fly(simulation, [0])
    clean = episode["successes"] == episode["drones"] and not episode["breaches"]
    return clean, simulation.monitor.watched["arrival"].max()


if __name__ == "__main__":
    folder, pilots = Path(sys.argv[1]), sys.argv[2:] or ["policy", "orca-3d", "straight"]
    print("set          pilot       clean  finished  time, s")
    for name, patterns in SETS.items():
        scenarios = [scenario(*(folder / each.format(k) for each in patterns)) for k in MISSIONS]
        for pilot in pilots:
            if pilot == "orca-3d" and scenarios[0].obstacles:  # which it cannot see
                pilot = "orca"
            clean, times = np.transpose([outcome(pilot, each) for each in scenarios])
            times = times[np.isfinite(times)]
            mean = f"{times.mean():8.2f}" if len(times) else "       -"
            print(f"{name:12} {pilot:11} {clean.sum():5.0f} {len(times):9} {mean}", flush=True)

"""RMS jerk in a cruise on noisy positions, and in traffic beside the same trips alone.

The control is the planar model, which was not trained to be smooth and is flown as it is.
"""

from pathlib import Path

from flights import jerks, rms, scenario

from swarm.sim.pilots import PilotChoice
from swarm.sim.suite import Family

SEEDS = range(10)
CRUISE = scenario(((0, 0), (400, 0)), faults={"position_noise": 0.14})

if __name__ == "__main__":
    for model in ("policy", "planar"):
        pilot = PilotChoice(model=Path(model))
        cruise = rms([jerks(pilot.simulation([CRUISE], [seed]))[0][60:-60] for seed in SEEDS])
        print(f"{model}: {cruise:.2f} m/s³ in a noisy cruise")
        for case in ("slopes+delay", "quartets+delay", "crowd+delay", "crowd-3d+delay"):
            together, alone = [], []
            for seed in SEEDS:
                flown = Family(case).scenario(seed)
                together += jerks(pilot.simulation([flown], [seed]))[:8]
                for drone in flown.drones[:8]:
                    trip = flown.model_copy(update={"drones": (drone,)})
                    alone += jerks(pilot.simulation([trip], [seed]))
            print(f"  {case}: {rms(together) / rms(alone):.2f} times the jerk of the trips alone")

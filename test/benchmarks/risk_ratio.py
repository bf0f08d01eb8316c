"""The share of near mid-air collisions that remain when drones give way, by the warning time.

python test/benchmarks/risk_ratio.py [--encounters 60] [--warnings 60 30 15]

Each encounter is a rehearsal of one drone with the default limits, in a fence of 1.4 km. It holds,
flies a goal or flies a survey, 10 to 60 m up. An aircraft at 25 to 60 m/s, level or on a 3° slope,
is aimed within 120 m and 25 m of where the drone was on a flight with `give_way: false`, which is
the control. The true positions are judged here, and not by the monitor.
"""

import argparse
import math
import random
import sys
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

sys.path.insert(0, str(Path(__file__).parents[1]))
from rehearsals import policy

from swarm.messages.protocol import OrderType, Stage
from swarm.sim.rehearsal.flybys import Flybys
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Flyby
from swarm.world.fleet import Fleet
from swarm.world.records import TICK

FIRST_SEED = 1000  # nothing was tuned on these
MEETING, AFTER = 62.0, 8.0  # s from the order to the closest approach, and from there to the end
TARGET = 0.05  # at 60 s


def under_way(seed, give_way):
    """A rehearsal whose drone has just been given its order."""
    rng = random.Random(seed)
    altitude, turn = rng.uniform(10, 60), rng.uniform(0, math.tau)
    legs = [complex(x, 20 * row) for row in range(6) for x in (0, 90)[:: 1 - row % 2 * 2]]
    survey = [(p.real, p.imag, altitude) for p in np.array(legs) * np.exp(1j * turn)]
    drone = {"name": "a", "autopilot": rng.choice(["px4", "ardupilot"]), "pad": [0, 0]}
    fleet = Fleet(
        origin={"latitude": 47.4, "longitude": 8.5},
        bounds={"x": [-700, 700], "y": [-700, 700]} | ({"z": [2, 120]} if seed % 2 else {}),
        altitude=altitude,
        other_aircraft={"give_way": give_way},
        drones=[drone | {"mission": survey}],
    )
    flight = Rehearsal.typical(fleet, policy(), seed)
    flight.run(2)
    assert not flight.order(OrderType.TAKEOFF) and flight.reach(Stage.HOLD, 100)
    if seed % 3 == 1:
        assert not flight.order(OrderType.GOTO, goal=(400 * math.cos(turn), 400 * math.sin(turn)))
    elif seed % 3 == 2:
        assert not flight.order(OrderType.START)
    return flight


def path(flight, aircraft=None, warning=0.0):
    """The drone's true position on each tick. `aircraft` is its state at the meeting."""
    flybys, places = Flybys(flight), []
    for tick in range(round((MEETING + AFTER) / TICK)):
        if aircraft and tick == round((MEETING - warning) / TICK):
            position, velocity = aircraft
            start = tuple(position - warning * velocity)
            flybys.add(Flyby(name="other", position=start, velocity=tuple(velocity)), ("a",))
        flybys.step()
        flight.run(TICK)
        places.append(flight.states()[["x", "y", "z"]][0].tolist())
    assert not flight.monitor.summary()["collisions"]
    return np.array(places)


def aimed(seed, target):
    rng = random.Random(-seed)
    course, speed = rng.uniform(0, math.tau), rng.uniform(25, 60)
    way = np.array([math.cos(course), math.sin(course), rng.choice([0, 0, -0.052, 0.052])])
    position = target + rng.uniform(-120, 120) * np.array([-way[1], way[0], 0])
    position[2] = rng.uniform(max(target[2] - 25, 10), target[2] + 25)
    return position, speed * way


def is_near_collision(places, aircraft):
    times = TICK * np.arange(1, len(places) + 1) - MEETING
    offsets = aircraft[0] + times[:, None] * aircraft[1] - places
    return bool(((np.hypot(*offsets.T[:2]) < 152.4) & (abs(offsets[:, 2]) < 30.48)).any())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encounters", type=int, default=60)
    parser.add_argument("--warnings", type=float, nargs="+", default=[60, 30, 15])
    given = parser.parse_args()
    control, remaining = 0, {warning: [] for warning in given.warnings}
    for seed in range(FIRST_SEED, FIRST_SEED + given.encounters):
        unaware = path(under_way(seed, give_way=False))
        aircraft = aimed(seed, unaware[round(MEETING / TICK) - 1])
        control += is_near_collision(unaware, aircraft)
        for warning, seeds in remaining.items():
            if is_near_collision(path(under_way(seed, True), aircraft, warning), aircraft):
                seeds.append(seed)
    print(f"give_way off: {control} near mid-air collisions in {given.encounters} encounters")
    for warning, seeds in remaining.items():
        most = binomtest(len(seeds), control, alternative="less").proportion_ci().high
        print(
            f"heard {warning:g} s ahead: {len(seeds)} remain, a risk ratio of "
            f"{len(seeds) / control:.2f} (under {most:.3f} with 95% confidence)",
            *seeds,
        )
    return len(remaining.get(60, ())) > TARGET * control


if __name__ == "__main__":
    sys.exit(main())

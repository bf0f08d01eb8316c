"""The share of near mid-air collisions that remain when drones give way, by the warning time.

python test/benchmarks/risk_ratio.py [--flights 20] [--warnings 60 30 15]

Each flight is a rehearsal of one drone with the default limits, in a fence of 1.4 km. It holds,
flies a goal or flies a survey, 10 to 60 m up. An aircraft at 25 to 60 m/s, level or on a 3° slope,
is aimed within 120 m and 25 m of where the drone will be if it hears nothing, which is the
control. The true positions are judged here, and not by the monitor.
"""

import argparse
import math
import multiprocessing
import random
import sys
from pathlib import Path

import numpy as np
from scipy.stats import binomtest

sys.path.insert(0, str(Path(__file__).parents[1]))
from rehearsals import policy

from swarm.messages.protocol import OrderType, Stage
from swarm.onboard.warmup import warm_up
from swarm.sim.rehearsal.flybys import Flybys
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Flyby
from swarm.world.fleet import Fleet
from swarm.world.records import TICK

FIRST_SEED = 1000  # nothing was tuned on these
MEETING, AFTER = 61.0, 7.0  # s from the order to the closest approach, and from there to the end
AIRCRAFT = 3  # that each flight meets, one at a time
TARGET = 0.05  # at 60 s


def under_way(seed):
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


def branch(function, *arguments):
    """Call a function in a copy of this process, so that the flight can go on in other ways."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    (child := context.Process(target=lambda: sender.send(function(*arguments)))).start()
    sender.close()
    result = receiver.recv()
    child.join()
    return result


def path(flight, began, aircraft=None):
    """Rows of the time from the meeting, and the drone's true position.

    `aircraft` is the position at the meeting and the velocity of one that is heard from now on.
    """
    flybys, rows = Flybys(flight), []
    if aircraft:
        start = aircraft[0] + (flight.time - began - MEETING) * aircraft[1]
        flybys.add(Flyby(name="other", position=tuple(start), velocity=tuple(aircraft[1])), ("a",))
    while flight.time < began + MEETING + AFTER:
        flybys.step()
        flight.run(TICK)
        rows.append((flight.time - began - MEETING, *flight.states()[["x", "y", "z"]][0].tolist()))
    assert not flight.monitor.summary()["collisions"]
    return np.array(rows)


def aimed(seed, target):
    rng = random.Random(seed)
    course, speed = rng.uniform(0, math.tau), rng.uniform(25, 60)
    way = np.array([math.cos(course), math.sin(course), rng.choice([0, 0, -0.052, 0.052])])
    position = target + rng.uniform(-120, 120) * np.array([-way[1], way[0], 0])
    position[2] = rng.uniform(max(target[2] - 25, 10), target[2] + 25)
    return position, speed * way


def is_near_collision(rows, aircraft):
    offsets = aircraft[0] + rows[:, :1] * aircraft[1] - rows[:, 1:]
    return bool(((np.hypot(*offsets.T[:2]) < 152.4) & (abs(offsets[:, 2]) < 30.48)).any())


def fly_base(seed, warnings):
    """The near collisions of the control, and the encounters that remain for each warning."""
    flight = under_way(seed)
    began = flight.time
    unaware = branch(path, flight, began)
    target = unaware[abs(unaware[:, 0]).argmin(), 1:]
    aircraft = {f"{seed}.{k}": aimed(f"{seed}.{k}", target) for k in range(AIRCRAFT)}
    remaining = {}
    for warning in sorted(warnings, reverse=True):
        flight.run(began + MEETING - warning - flight.time)
        remaining[warning] = [
            name
            for name, each in aircraft.items()
            if is_near_collision(branch(path, flight, began, each), each)
        ]
    return sum(is_near_collision(unaware, each) for each in aircraft.values()), remaining


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=20)
    parser.add_argument("--warnings", type=float, nargs="+", default=[60, 30, 15])
    given = parser.parse_args()
    warm_up()  # so that no branch loads a kernel
    control, remaining = 0, {warning: [] for warning in given.warnings}
    for seed in range(FIRST_SEED, FIRST_SEED + given.flights):
        count, found = fly_base(seed, given.warnings)
        control += count
        for warning, names in found.items():
            remaining[warning] += names
        print(seed, count, found, file=sys.stderr, flush=True)
    print(f"not heard: {control} near mid-air collisions in {AIRCRAFT * given.flights} encounters")
    for warning, names in remaining.items():
        most = binomtest(len(names), control, alternative="less").proportion_ci().high
        print(
            f"heard {warning:g} s ahead: {len(names)} remain, a risk ratio of "
            f"{len(names) / control:.2f} (under {most:.3f} with 95% confidence)"
        )
    return len(remaining.get(60, ())) > TARGET * control


if __name__ == "__main__":
    sys.exit(main())

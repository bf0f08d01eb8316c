"""Six drones deliver from one depot, over buildings and onto a slope, and must end on their pads.

    python test/benchmarks/deliveries.py [ROUNDS [SEEDS]]

A dispatcher sends each drone its next mission file over the radio once it is back, and changes a
battery that is below half. All is judged by the true positions. In the control the bridge keeps no
home, so that each take-off makes a new one.
"""

import math
import random
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[1]))
import numpy as np
import plans
import shapely
from plans import GRIPPER, LAND, ORIGIN, RETURN, TAKEOFF, at, do
from rehearsals import policy

from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import OrderType, Stage
from swarm.onboard import orders
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.vehicles.mavlink.estimator import Estimator
from swarm.world.fleet import Fleet

SLOPE = 0.1  # m for each m north
CRUISE = 24  # m; one height for all, so that they meet
NEAR = 2.0  # m from a customer or a pad
BUILDINGS = [(-70, 30, -25, 42, 12), (-20, 34, 22, 44, 15), (27, 28, 70, 40, 10)]  # and their tops
FLEET = Fleet(
    origin=ORIGIN,
    bounds={"x": [-90, 90], "y": [-30, 130]},
    climb_speed=2.5,
    vehicle={"max_speed": 8, "max_accel": 3},
    obstacles=[
        {"polygon": [(x0, y0), (x1, y0), (x1, y1), (x0, y1)], "height": top}
        for x0, y0, x1, y1, top in BUILDINGS
    ],
    drones=[
        {"name": name, "autopilot": ("px4", "ardupilot")[k % 2], "pad": (10 * k - 25, 0)}
        for k, name in enumerate("abcdef")
    ],
)


def customer(rng, taken):
    """A place on the slope, away from those that other drones are flying to."""
    while True:
        x, y = round(rng.uniform(-60, 60), 1), round(rng.uniform(60, 110), 1)
        if all(math.dist((x, y), other[:2]) > 10 for other in taken):
            return x, y, round(SLOPE * y, 2)


def send(flight, name, place, folder):
    """Its files state no height for the ground, as a plan that is drawn on a map does not."""
    x, y, _ = place
    items = [at(TAKEOFF, *FLEET.aircraft(name).pad, CRUISE), at(LAND, x, y, 0), do(GRIPPER, 1, 0)]
    items += [at(TAKEOFF, x, y, CRUISE), do(RETURN)]
    plan = FLEET.read_mission(name, plans.write(folder / f"{name}.plan", items))
    for part in orders.upload(name, plan):
        flight.ground.give(part)
        flight.run(orders.PATIENCE, lambda: not flight.ground.pending)
    return flight.order(OrderType.START, [name])


def deliver(rounds, seed, folder):
    flight, rng = Rehearsal.typical(FLEET, policy(), seed, slope=(0, SLOPE)), random.Random(seed)
    sent, tracks = {name: [] for name in FLEET.names}, []
    flight.watchers.append(lambda _, states: tracks.append(states[["x", "y"]].tolist()))

    def is_back(rig):
        return rig.stage is Stage.GROUND and rig.progress.phase is not MissionPhase.RUNNING

    flight.run(3)
    returns, out = [], set()
    while flight.time < 240 * rounds and (out or any(len(s) < rounds for s in sent.values())):
        for name, rig in flight.rigs.items():
            if name in out and is_back(rig):
                out.remove(name)
                returns.append(
                    math.dist(rig.emulator.airframe.pose()[:2], FLEET.aircraft(name).pad)
                )
            if name not in out and len(sent[name]) < rounds:
                if rig.emulator.conditions.battery < 50:
                    rig.emulator.conditions.battery = 95
                sent[name].append(customer(rng, [sent[other][-1] for other in out]))
                out.add(name)
                if refusals := send(flight, name, sent[name][-1], folder):
                    print(f"{flight.time:.0f} s: {refusals}")
        flight.run(1)
    return flight, sent, returns, tracks


def judge(label, flight, sent, returns, tracks):
    delivered, misses = 0, []
    for name, places in sent.items():
        released = [each.position for each in flight.rigs[name].emulator.payloads.log]
        for place in places:
            gaps = [math.dist(place, each) for each in released if each[2] < SLOPE * each[1] + 0.05]
            misses.append(min(gaps, default=math.inf))
        if len(released) <= len(places):
            delivered += sum(miss < NEAR for miss in misses[-len(places) :])
    roofs = shapely.union_all([shapely.box(*building[:4]) for building in BUILDINGS])
    over = shapely.contains_xy(roofs, *np.moveaxis(tracks, 2, 0))
    summary, total = flight.monitor.summary(), sum(map(len, sent.values()))
    collisions, home = summary["collisions"] + len(flight.accidents), sum(r < NEAR for r in returns)
    print(
        f"{label}: {delivered} of {total} delivered, at most {max(misses):.1f} m off; "
        f"{home} returns to the pad; {(over[1:] & ~over[:-1]).sum()} flights over a roof; "
        f"{collisions} collisions, {summary['downwash_breaches']} in downwash, "
        f"never closer than {summary['min_separation']:.1f} m; {flight.time:.0f} s",
        flush=True,
    )
    return delivered == home == total and not (collisions or summary["downwash_breaches"])


def main(rounds="10", seeds="1"):
    began = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        passed = [
            judge(f"seed {seed}", *deliver(int(rounds), seed, Path(folder)))
            for seed in range(int(seeds))
        ]
        with mock.patch.object(Estimator, "_keep_home"):
            control = judge("control", *deliver(1, 0, Path(folder)))
    print(f"{time.process_time() - began:.0f} CPU-s")
    return None if all(passed) and not control else "failed"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

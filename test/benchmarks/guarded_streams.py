"""The user's own velocities: hostile ones, plain ones in light traffic, and the class's speed.

The argument is the number of hostile flights. Each part has a control that must fail it.
"""

import math
import sys
import time

import numpy as np
from flights import scenario
from streams import fly_streams, homing, hostile, unchanged

from swarm.guard import Guard
from swarm.sim.pilots import PilotChoice
from swarm.sim.suite import Family
from swarm.world.schema import Bounds

CASES = ("quartets", "circle-small", "crowd", "mixed-crowd", "blocks", "clutter", "door", "maze")
CONDITIONS = ("", "+sizes", "+bad-link", "+outages", "+aircraft")
DURATION = 15  # s
BATCH = 250  # drones that share a layout


def fenced(flown):
    """The scenario, inside a fence that its drones soon reach."""
    if flown.bounds:
        return flown
    room = 12 * flown.vehicle.radius + 6 * flown.safety.given().get("tracking_error", 0)
    spots = np.vstack(flown.spots()[:2])
    reach = 10 * math.ceil((np.abs(spots[:, :2]).max() + room) / 10)
    bounds = Bounds(x=(-reach, reach), y=(-reach, reach))
    return flown.model_copy(update={"bounds": bounds})


def hostile_flights(pilot, count):
    """The numbers of flights and of collisions, with drones, obstacles or the fence."""
    flights = collisions = layout = 0
    while flights < count:
        for name in (case + condition for case in CASES for condition in CONDITIONS):
            family, layout = Family(name), layout + 1
            size = max(BATCH // len(family.scenario(0).names), 1)
            seeds = range(1000 * layout, 1000 * layout + size)
            worlds = [fenced(family.scenario(seed, layout=layout)) for seed in seeds]
            widest = max((each.bounds for each in worlds), key=lambda bounds: bounds.x[1])
            worlds = [each.model_copy(update={"bounds": widest}) for each in worlds]
            simulation = PilotChoice(pilot).simulation(worlds, seeds)
            fly_streams(simulation, hostile(layout), DURATION)
            flights += len(simulation.states)
            collisions += (found := int(simulation.monitor.worlds["collisions"].sum()))
            if found and pilot == "policy":
                print(f"  {name}, layout {layout}: {found} collisions")
            if flights >= count:
                break
        print(f"  {flights:,} so far", file=sys.stderr)
    return flights, collisions


def share_unchanged(drones, side):
    """Of the commands of drones that are under way, between random places in a square."""
    rng, worlds = np.random.default_rng(0), []
    while len(worlds) < 1000 // drones:
        places = rng.uniform(0, side, (2, drones, 2))
        gaps = np.linalg.norm(places[:, :, None] - places[:, None], axis=-1) + 99 * np.eye(drones)
        if gaps.min() > 6:
            worlds.append(scenario(*zip(*places.tolist(), strict=True)))
    simulation = PilotChoice().simulation(worlds, range(len(worlds)))
    track, reasons = fly_streams(simulation, homing, 40)
    moving = np.hypot(track["vx"], track["vy"])[1:] > 0.5
    arrived = np.isfinite(simulation.monitor.watched["arrival"]).mean()
    return unchanged(reasons)[moving].mean(), arrived, simulation.monitor.worlds["collisions"].sum()


def step_times(neighbors, side):
    """The processor time of each step, by whether the guard stepped in, among random neighbors."""
    guard, rng, times = Guard(), np.random.default_rng(0), {True: [], False: []}
    for tick in range(3000):
        others = np.zeros((neighbors, 6))
        others[:, :2], others[:, 2] = rng.uniform(-side / 2, side / 2, (neighbors, 2)), 10
        others[:, 3:5] = rng.normal(0, 2, (neighbors, 2))
        position = (0.3 * tick, 0, 10)
        others[:, 0] += position[0]
        began = time.thread_time()
        guard.step(tick / 10, position, (3, 0, 0), (3, 0, 0), others)
        times[guard.reason != "none"].append(time.thread_time() - began)
    return times


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    for neighbors in (20, 200):
        for stepped_in, times in step_times(neighbors, 100).items():
            if times:
                median, p99 = 1e3 * np.percentile(times, [50, 99])
                what = f"{neighbors} neighbors, {'stepping in' if stepped_in else 'unchanged'}"
                print(f"{what}: median {median:.3f} ms, 99th percentile {p99:.3f} ms")
    for name, drones, side in (("light", 10, 300), ("control, dense", 50, 200)):
        share, arrived, collisions = share_unchanged(drones, side)
        print(
            f"{name}: {drones} drones in {side} m square, {share:.1%} of commands unchanged, "
            f"{arrived:.1%} arrived, {collisions} collisions"
        )
    for pilot, flights in (("policy-filter", count // 100), ("policy", count)):
        print(
            "hostile, {}: {:,} flights, {:,} collisions".format(
                pilot, *hostile_flights(pilot, flights)
            )
        )


if __name__ == "__main__":
    main()

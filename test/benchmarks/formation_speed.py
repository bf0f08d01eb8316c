"""Times a formation's plan and one follower's tick: python test/benchmarks/formation_speed.py"""

import time

import numpy as np

from swarm.formation.follower import Followers
from swarm.formation.leader import Leader
from swarm.pilot.pilot import Pilot
from swarm.sim.comparison import cylinder_field, variant
from swarm.sim.pilots import PilotChoice


def plan_time(seed):
    """From obstacles that it has not met to every follower's timetable."""
    scenario = variant(cylinder_field(seed), "shipped")
    began = time.process_time()
    Leader(scenario, scenario.formation)
    return time.process_time() - began


def tick_times(seed):
    """A pilot of one follower, as a node has it, given what that follower heard in a flight."""
    scenario = variant(cylinder_field(seed), "shipped")
    simulation = PilotChoice("rules").simulation([scenario], [0])
    follower = Followers.of(scenario.formation, scenario.vehicle.radius, np.array([0]))
    pilot = Pilot(scenario, simulation.roster.only(0), follower)
    while not simulation.finished:
        traffic = simulation.listen()
        heard = traffic._replace(starts=traffic.starts[:2], echoes=traffic.echoes[:1])
        began = time.process_time()
        follower.hear(0, simulation.formations.flights[0].followers.slots[0])
        pilot.sense(simulation.states[:1], simulation.vehicles.time)
        pilot.command(heard)
        pilot.plan()
        yield time.process_time() - began
        simulation.advance(simulation.pilot.command(traffic))


def show(label, seconds):
    median, high, most = 1000 * np.percentile(seconds, [50, 99, 100])
    print(f"{label}: median {median:.3g} ms, 99% {high:.3g} ms, longest {most:.3g} ms of CPU")


if __name__ == "__main__":
    list(tick_times(1000))  # compiles
    show("plan", [plan_time(seed) for seed in range(200)])
    show("follower's tick", [tick for seed in range(10) for tick in tick_times(seed)])

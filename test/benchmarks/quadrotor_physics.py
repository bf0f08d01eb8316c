"""The pilot on rotorpy's quadrotors: rigid bodies with motor lag, drag and their own controllers.

    python test/benchmarks/quadrotor_physics.py [MISSIONS]

Twenty drones fly between random points of a box that is ten times their room across. Each vehicle
flies with the default bounds for its kind: a Hummingbird behind the bridge's reference model, as in
a fleet, and a Crazyflie on the commands as they are, as behind the guard. The controls fly the same
missions with no avoidance, and in a box for bare bodies with the bounds of an ideal vehicle.
"""

import sys
from collections import defaultdict

import numpy as np
import torch
from rotorpy.vehicles import crazyflie_params, hummingbird_params
from rotorpy.vehicles.multirotor import BatchedMultirotor, BatchedMultirotorParams

from swarm.sim.layouts import fleet_3d, scatter
from swarm.sim.pilots import PilotChoice
from swarm.sim.scores import fly, summarize
from swarm.vehicles.mavlink.reference_model import ReferenceModel
from swarm.world.fleet_sections import FleetSafety
from swarm.world.scenario import Scenario
from swarm.world.schema import AIRCRAFT, Safety, VehicleLimits

DRONES, SUBSTEPS = 20, 10
CRAZYFLIE = VehicleLimits(radius=0.15, max_speed=1, max_accel=2)


class Quadrotors:
    """A vehicle model, which holds each commanded velocity for a tick of rotorpy's."""

    def __init__(self, parameters):
        self.parameters, self.state = parameters, None

    def __call__(self, drones, commanded):
        if self.state is None:
            self.begin(drones.position)
        for step in range(SUBSTEPS):
            if step % (SUBSTEPS // 2) == 0:
                control = {"cmd_v": torch.tensor(self.setpoints(commanded, drones.dt / 2))}
            self.state = self.bodies.step(self.state, control, drones.dt / SUBSTEPS, self.rows)
        return (self.state["x"].numpy() - drones.position) / drones.dt

    def setpoints(self, commanded, elapsed):
        return commanded

    def begin(self, positions):
        count, each, device = len(positions), self.parameters, torch.device("cpu")
        hover = np.sqrt(each["mass"] * 9.81 / (4 * each["k_eta"]))
        first = {"v": [0] * 3, "q": [0, 0, 0, 1], "w": [0] * 3, "wind": [0] * 3}
        first["rotor_speeds"] = [hover] * 4
        self.state = {key: torch.tensor([row] * count).double() for key, row in first.items()}
        self.state["x"], self.rows = torch.from_numpy(positions), torch.arange(count)
        parameters = BatchedMultirotorParams([each] * count, count, device)
        self.bodies = BatchedMultirotor(
            parameters, count, self.state, device, "cmd_vel", integrator="rk4"
        )


class Hummingbirds(Quadrotors):
    def __init__(self):
        super().__init__(hummingbird_params.quad_params)
        limits = AIRCRAFT.max_speed, AIRCRAFT.max_accel, FleetSafety().lag, 0.0
        self.bridges = defaultdict(lambda: ReferenceModel(*limits))

    def setpoints(self, commanded, elapsed):
        rows = []
        for k, (x, y, z) in enumerate(commanded.tolist()):
            level, _ = self.bridges[k, "level"].step(complex(x, y), elapsed, None, 0.0)
            vertical, _ = self.bridges[k, "vertical"].step(complex(z), elapsed, None, 0.0)
            rows.append((level.real, level.imag, vertical.real))
        return np.array(rows)


class Crazyflies(Quadrotors):
    def __init__(self):
        super().__init__(crazyflie_params.quad_params)


def mission(seed, vehicle, bounds):
    given = bounds.given()
    error = given.get("position_error", 0) + given.get("tracking_error", 0)
    room, rng = 2 * (vehicle.radius + error), np.random.default_rng(seed)
    box = {"x": [0, 10 * room], "y": [0, 10 * room], "z": [2 * room, 9 * room]}
    ends = (scatter(rng, DRONES, box, 1.1 * room) for _ in range(2))
    fence = {axis: [low - room, high + room] for axis, (low, high) in box.items()}
    rest = {"goal_tolerance": max(room / 2, 0.1), "time_limit": 60}
    return Scenario(**fleet_3d(*ends, vehicle=vehicle, bounds=fence, safety=given, **rest))


if __name__ == "__main__":
    missions = int(sys.argv[1]) if sys.argv[1:] else 100
    few, suiting = max(missions // 10, 1), Safety.suiting(CRAZYFLIE)
    print("vehicle       bounds          pilot     missions  arrived%  collisions  downwash")
    for model, vehicle, name, bounds, pilot, count in (
        ("Hummingbirds", AIRCRAFT, "a fleet's", FleetSafety().for_filter(), "policy", missions),
        ("Crazyflies", CRAZYFLIE, "the guard's", suiting, "policy", missions),
        ("Crazyflies", CRAZYFLIE, "the guard's", suiting, "straight", few),
        ("Crazyflies", CRAZYFLIE, "none", Safety(), "policy", few),
    ):
        seeds, choice = list(range(count)), PilotChoice(pilot, None, f"{__file__}:{model}")
        simulation = choice.simulation([mission(seed, vehicle, bounds) for seed in seeds], seeds)
        found = summarize(fly(simulation, seeds))
        print(
            f"{model:13} {name:15} {pilot:9} {count:8} {100 * found['success']:9.1f} "
            f"{found['collisions']:11} {found['downwash_breaches']:9}",
            flush=True,
        )

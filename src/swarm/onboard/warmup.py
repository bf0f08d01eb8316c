"""Compiles every kernel that an agent can call, so that none is compiled in flight."""

import time
from functools import cache

import numpy as np

from swarm.common.kernel_cache import compile_lock
from swarm.formation.space import Space, rooms
from swarm.messages.boxes import BoxKind
from swarm.messages.cdr import SECOND
from swarm.messages.maps import EMPTY
from swarm.messages.motion import Motion, Pose
from swarm.messages.neighbors import Neighbor
from swarm.messages.protocol import FlightMode, Order, OrderType, VehicleStatus
from swarm.onboard.agent import Agent
from swarm.onboard.pilot_config import PilotConfig
from swarm.onboard.signals import Inputs, Signals, StoredMission
from swarm.pilot.context import Guidance
from swarm.pilot.layout import SPATIAL
from swarm.pilot.policy import Policy
from swarm.world.fleet import Fleet
from swarm.world.missions.plan import MissionPlan
from swarm.world.other_aircraft import AircraftTrack
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace

_HELICOPTER = AircraftTrack("heli", "crewed", 0.0, (-900.0, 0.0, 30.0), (40.0, 0.0, 0.0))

_SENSED = np.array([[90, 90, 99, 99, 0, 1, kind] for kind in BoxKind], float)


@cache
def warm_up(formations: bool = False) -> None:
    """Fly a made-up aircraft for a few ticks. Only an aircraft needs a formation's kernels."""
    with compile_lock():
        policy = Policy(lambda obs: np.zeros((len(obs), SPATIAL.outputs)), SPATIAL)
        tick_times(policy, ticks=6, formation=formations)
        _stream_into_traffic(policy)


def _stream_into_traffic(guidance: Guidance) -> None:
    airspace = Airspace()
    agent = Agent.of(PilotConfig(airspace, Roster.of(["own"], [airspace.vehicle]), 0), guidance)
    own, other = (Motion(SECOND, "own", Pose(x, 0.0, 10.0, *[0.0] * 4)) for x in (0.0, 8.0))
    signals = Signals(velocity=(5.0, 0.0, 0.0, 0.0))
    agent.step(Inputs(SECOND, own, {"other": Neighbor(other, None)}, 1.0, None, signals))


def tick_times(guidance: Guidance, ticks: int, formation: bool = True) -> list[float]:
    """The CPU time in s of each tick of a flight round a zone, among 20 neighbors, one silent."""
    names = [f"n{index}" for index in range(20)]
    fleet = Fleet.model_validate(
        {
            "origin": {"latitude": 0, "longitude": 0},
            "bounds": {"x": [-500, 500], "y": [-500, 500]},
            "obstacles": [{"center": [20, -20], "radius": 4}],
            "drones": [{"name": name, "autopilot": "px4"} for name in ("own", *names)],
        }
    )
    orders = {2: Order(verb=OrderType.GOTO, drones=("own",), goal=(40, -40))}
    if formation:
        orders[ticks - 3] = Order(verb=OrderType.START, drones=("own",))
        places = {"start": (0, 0), "goal": (40, -40)}
        orders[ticks - 2] = Order(verb=OrderType.FORMATION, drones=("own", names[0]), **places)
    agent, times = Agent.of(PilotConfig.aboard(fleet, "own"), guidance), []
    plan = MissionPlan.through([(40, -40, 10)])
    stored = StoredMission(plan.checksum)
    field = agent.pilot.router.field
    agent.pilot.set_fields(*agent.pilot.static_map.with_boxes(_SENSED))  # it calls more kernels
    agent.pilot.static_map.with_grid(EMPTY)
    if formation:  # a leader calls this only once it has to give way
        rooms(Space.of(field, fleet.airspace().fence(), 1.0, 1.0, 1.0), np.zeros((1, 2)))
    for tick in range(ticks):
        now, neighbors = 10 * SECOND + tick * SECOND // 10, {}
        for index, name in enumerate(names):
            pose = Pose(8.0 * (index % 5 - 2), 8.0 * (index // 5 + 1), 10.0, *[0.0] * 4)
            neighbors[name] = Neighbor(Motion(now if index < 19 else 0, name, pose), None)
        vehicle = VehicleStatus(armed=tick > 0, airborne=tick > 0, mode=FlightMode.ENGAGED)
        given = (orders[tick],) if tick in orders else ()
        odometry = Motion(now, "own", Pose(0.0, 0.0, 10.0, *[0.0] * 4))
        heard = (_HELICOPTER._replace(time=now / SECOND),) if tick == ticks - 1 else ()
        signals = Signals(
            now / SECOND, orders=given, vehicle=vehicle, mission=stored, aircraft=heard
        )
        began = time.process_time()
        agent.step(Inputs(now, odometry, neighbors, now / SECOND, None, signals, plan))
        agent.plan()
        times.append(time.process_time() - began)
    return times

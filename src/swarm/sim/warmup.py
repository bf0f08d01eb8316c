"""Compiles the simulator's kernels on several cores at once, the first time that they are needed.

Each part calls its share of them on two made-up drones, in a process of its own, which leaves their
machine code in the cache. Any kernel that the parts miss is compiled when it is first called.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarm.common.compiled import is_missing
from swarm.common.kernel_cache import compile_lock
from swarm.pilot.behaviors.convoy import keep_in_line
from swarm.pilot.context import intent_of
from swarm.pilot.layout import SPATIAL
from swarm.pilot.lost_peer_zones import avoid_zones
from swarm.pilot.observation import observe
from swarm.pilot.pilot import Pilot
from swarm.pilot.policy import Policy
from swarm.pilot.safety.filter import filter_commands
from swarm.pilot.traffic import Traffic
from swarm.planning.tighten import tightened
from swarm.rules.monitor import Monitor
from swarm.rules.pairs import judge_pairs
from swarm.sim.radio import Radio
from swarm.sim.vehicles import Vehicles
from swarm.world.records import COMMAND
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario

Part = Callable[[], None]


def compile_missing(obstacles: bool, progress: Callable[[int, int], object]) -> None:
    """Compile what flies in open air and, with `obstacles`, what finds a way among them."""
    parts: dict[Part, Any] = {_policy: observe, _safety: filter_commands}  # each with a kernel
    if obstacles:
        parts |= {_search: tightened, _corridors: keep_in_line}
    parts |= {_world: judge_pairs, _routing: avoid_zones}
    if any(map(is_missing, parts.values())):
        from swarm.common.jobs import run_jobs

        with compile_lock():
            missing = [part for part, kernel in parts.items() if is_missing(kernel)]
            run_jobs(_call, missing, progress=progress)


def _call(part: Part) -> None:
    part()


def _scenario(obstacle: bool = False) -> Scenario:
    drones = [{"name": f"d{y}", "start": [-20, y], "goal": [20, y]} for y in (0, 5)]
    obstacles = [{"center": [0, 0], "radius": 4}] if obstacle else []
    return Scenario.model_validate({"drones": drones, "obstacles": obstacles})


def _pilot(obstacle: bool = False) -> Pilot:
    """A pilot that has begun a tick, and has heard nobody."""
    scenario = _scenario(obstacle)
    pilot = Pilot(scenario, Roster.draw(scenario, 0))
    pilot.own["x"], pilot.own["z"] = -20, scenario.altitude
    nobody = np.zeros(3, np.int64)
    pilot.begin(Traffic(pilot.own, nobody, nobody[:0], np.zeros(2)))
    return pilot


def _policy() -> None:
    Policy(lambda _: np.zeros((2, SPATIAL.outputs)), SPATIAL)(_pilot().context, np.zeros((2, 3)))


def _safety() -> None:
    _pilot().commit(np.zeros((2, 3)))


def _search() -> None:
    pilot = _pilot(obstacle=True)
    pilot.router.follow()
    pilot.plan()


def _corridors() -> None:
    pilot = _pilot(obstacle=True)
    pilot.corridors(pilot.context, intent_of(np.zeros((2, 3))))


def _world() -> None:
    scenario = _scenario(obstacle=True)
    roster = Roster.draw(scenario, 0)
    vehicles = Vehicles([scenario], roster, [0])
    Monitor(scenario, roster).step(0.0, vehicles.states)
    vehicles.advance(np.zeros(2, COMMAND))


def _routing() -> None:
    scenario, pilot = _scenario(), _pilot()
    roster = Roster.draw(scenario, 0)
    pilot.sense(states := roster.initial_states(), 0.0)
    pilot.route(Radio([scenario], roster, [0]).exchange(pilot, states, np.ones(2, bool), 0))

"""The one list of a flight's nodes, which `ros2 launch` and `swarm fly` both start."""

import os
from dataclasses import dataclass
from pathlib import Path

from swarm.common.errors import InputError
from swarm.common.outputs import refuse_overwriting
from swarm.ros.plan import MAX_DRONES, RADIO, Parameters, Process
from swarm.sim.suite import Family
from swarm.world.formation import LEADER
from swarm.world.roster import Roster
from swarm.world.scenario import Scenario
from swarm.world.schema import Link

PILOTS_PER_PROCESS = 25  # unless there are more than the cores can take


@dataclass(frozen=True)
class FlightOptions:
    """The options of a simulated flight on ROS nodes."""

    scenario: str
    seed: int | None = None
    model: Path | None = None
    pilot: str = "policy"
    vehicle_model: str | None = None
    lockstep: bool = False
    processes: int | None = None
    """How many the pilots are spread over."""
    external: tuple[str, ...] = ()
    """Drones that get no pilot, because the user's own node flies them."""
    endless: bool = False
    stay: bool = False
    """Whether the nodes keep running after the verdict."""
    tracks: Path | None = None
    record: Path | None = None


def draw(name: str, seed: int | None) -> tuple[Scenario, int]:
    """The scenario of a file, a shipped name or a case of the suite, and the seed to fly it by."""
    scenario = Family(name).scenario(seed or 0)
    return scenario, scenario.seed if seed is None else seed


def through_radio(scenario: Scenario, lockstep: bool) -> bool:
    """Whether pilots hear one another through the simulator, and not straight from /traffic."""
    return lockstep or scenario.link != Link()


def processes(flight: FlightOptions) -> list[Process]:
    """Check a flight's inputs, and list what to start. The flight ends when any of them does."""
    from swarm.pilot.model import Model
    from swarm.ros.bag_writer import require_new
    from swarm.sim.pilots import PilotChoice

    scenario, seed = draw(flight.scenario, flight.seed)
    names = Roster.draw(scenario, seed).names
    if len(names) > MAX_DRONES:
        raise InputError(
            f"{flight.scenario}: {len(names):,} drones are too many for ROS nodes on one computer; "
            f"the limit is {MAX_DRONES}. Use swarm sim"
        )
    if unknown := [name for name in flight.external if name not in names]:
        raise InputError(f"external: {flight.scenario} has no drone named '{unknown[0]}'")
    model = Model(flight.model)
    choice = PilotChoice(flight.pilot, flight.model, flight.vehicle_model)
    choice.check_on_nodes()
    choice.check()
    refuse_overwriting([flight.tracks], [Path(flight.scenario), flight.model, flight.record])
    recorder: Parameters = {"bag": _absolute(flight.record), "lockstep": flight.lockstep}
    if flight.record:
        require_new(flight.record)
    source = Path(flight.scenario)
    world: Parameters = {
        "scenario": _absolute(source) if source.is_file() else flight.scenario,
        "seed": -1 if flight.seed is None else flight.seed,
        "use_sim_time": True,
    }
    piloted = [name for name in names if name not in flight.external]
    simulator: Parameters = world | {
        "use_sim_time": False,
        "lockstep": flight.lockstep,
        "endless": flight.endless,
        "vehicle_model": flight.vehicle_model or "",
        "audience": "monitor,recorder" if flight.record else "monitor",
        "patient": ",".join([*piloted, LEADER] if scenario.formation else piloted),
        "tracks": _absolute(flight.tracks),
    }
    monitor: Parameters = world | {
        "simulated": True,
        "stay": flight.stay,
    }
    relayed = through_radio(scenario, flight.lockstep)
    pilot: Parameters = world | {
        "model": _absolute(flight.model and model.path),
        "pilot": flight.pilot,
        "simulated": True,
        "lockstep": flight.lockstep,
        "patient": not flight.lockstep,
        "wait_for_map": True,
        # A process hears its own broadcasts at once, even before it has found the others.
        "wait_for": "" if relayed else ",".join(piloted),
        "inbox": RADIO if relayed else "/",
    }
    followers = scenario.formation.followers if scenario.formation else []
    leader = world | {key: pilot[key] for key in ("lockstep", "inbox")}
    return [
        Process("simulator", simulator),
        Process("monitor", monitor),
        *([Process("recorder", recorder | {"drones": ",".join(names)})] if flight.record else []),
        *_spread("pilot", pilot, [name for name in piloted if name not in followers], flight),
        *_spread("follower", pilot, [name for name in piloted if name in followers], flight),
        *([Process("leader", leader)] if followers else []),
    ]


def _spread(
    executable: str, given: Parameters, names: list[str], flight: FlightOptions
) -> list[Process]:
    usual = min(-(-len(names) // PILOTS_PER_PROCESS), len(os.sched_getaffinity(0)))
    count = min(flight.processes or usual, len(names))
    return [Process(executable, given, tuple(names[first::count])) for first in range(count)]


def playback(bag: Path, speed: float, stay: bool = False) -> list[Process]:
    """List what to start to play a recorded flight to the monitor."""
    if not bag.exists():
        raise InputError(f"{bag}: no such file or folder")
    return [
        Process("player", {"bag": _absolute(bag), "speed": speed, "audience": "monitor"}),
        Process(
            "monitor",
            {"bag": _absolute(bag), "simulated": True, "stay": stay, "use_sim_time": True},
        ),
    ]


def _absolute(path: Path | None) -> str:
    return str(path.absolute()) if path else ""

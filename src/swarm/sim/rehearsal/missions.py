"""What `swarm rehearse` flies where drones have missions: each of those, and then home."""

from collections.abc import Iterator

from swarm.messages.faults import describe
from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import OrderType, Stage
from swarm.sim.rehearsal.drill import START_UP, DrillStep, stragglers
from swarm.sim.rehearsal.rehearsal import Rehearsal

TIME_LIMIT = 3600.0  # s; a battery ends a flight long before
HOMING = 600.0  # s


def fly_missions(flight: Rehearsal) -> Iterator[DrillStep]:
    """A step for each mission as it ends, and one for the return.

    A drone goes home as soon as its mission has ended, and one that an item pauses is resumed.
    """
    flight.run(START_UP)
    began, busy = flight.time, [drone.name for drone in flight.fleet.drones if drone.plan]
    for name, refusal in flight.order(OrderType.START, busy).items():
        busy.remove(name)
        yield DrillStep(f"{name}'s mission", 0.0, refusal)
    while busy:
        running = flight.run(began + TIME_LIMIT - flight.time, lambda: bool(_idle(flight, busy)))
        name = (_idle(flight, busy) or busy)[0]
        rig, seconds = flight.rigs[name], flight.time - began
        if running and rig.progress.awaits_resume and not flight.order(OrderType.RESUME, [name]):
            continue
        busy.remove(name)
        done = rig.progress.phase is MissionPhase.FINISHED
        said = {fault for fault in rig.faults if fault.value in rig.progress.note}
        causes = str(rig.progress), describe(rig.faults, leaving_out=said)
        problem = "" if done else "; ".join(filter(None, causes))
        yield DrillStep(f"{name}'s mission", seconds, problem, rig.progress.missed)
        if rig.stage is not Stage.GROUND:
            flight.order(OrderType.RETURN, [name])
    began = flight.time
    late = {} if flight.reach(Stage.GROUND, HOMING) else stragglers(flight, Stage.GROUND)
    problem = "; ".join(f"{name}: {why}" for name, why in late.items())
    yield DrillStep("return and land", flight.time - began, problem)


def _idle(flight: Rehearsal, names: list[str]) -> list[str]:
    return [name for name in names if flight.rigs[name].progress.phase is not MissionPhase.RUNNING]

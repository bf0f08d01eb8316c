"""Builds scenarios, states and flights for the tests."""

import numpy as np

from swarm.common import documents
from swarm.pilot.policy import Policy
from swarm.sim.pilots import PilotChoice
from swarm.sim.simulation import Simulation
from swarm.world.records import STATE, Phase
from swarm.world.scenario import Scenario

HEAD_ON = (((-60, 0), (60, 0)), ((60, 0), (-60, 0)))


def scenario(*routes, **settings):
    """Drones a, b, ... on routes of (start, goal), each with an optional dict of more keys."""
    drones = [
        {"name": chr(97 + i) if i < 26 else f"d{i}", "start": start, "goal": goal, **dict(*more)}
        for i, (start, goal, *more) in enumerate(routes)
    ]
    return documents.validate({"drones": drones, **settings}, Scenario, "test")


def box(x0, y0, x1, y1, **more):
    return {"polygon": [(x0, y0), (x1, y0), (x1, y1), (x0, y1)], **more}


def ring(count, radius):
    """Routes across a circle."""
    points = radius * np.exp(2j * np.pi * np.arange(count) / count)
    return [((p.real, p.imag), (-p.real, -p.imag)) for p in points]


def states(positions, velocities=0.0):
    """STATE records from rows of (x, y, z); a row of NaN is a drone that is absent."""
    positions = np.array(positions, float)
    made = np.zeros(len(positions), STATE)
    made["x"], made["y"], made["z"] = np.nan_to_num(positions).T
    made["vx"], made["vy"], made["vz"] = np.broadcast_to(velocities, positions.shape).T
    made["phase"][np.isnan(positions[:, 0])] = Phase.LANDED
    return made


def start(flown, pilot="policy", seeds=(0,)):
    """A simulation under a pilot's name, or under a function from observations to actions."""
    if isinstance(pilot, str):
        return PilotChoice(pilot).simulation([flown] * len(seeds), seeds)
    return Simulation([flown] * len(seeds), seeds, Policy(pilot))


def tracks(simulation):
    """Fly to the end, and return the STATE records by tick and drone."""
    kept = []
    simulation.run(lambda _, now: kept.append(now.copy()))
    return np.stack(kept)


def fly_for(simulation, seconds):
    """Fly on, even once every drone has arrived, and return the STATE records."""
    for _ in range(round(seconds * 10)):
        simulation.monitor.worlds["finished"] = False
        simulation.advance(simulation.pilot.command(simulation.listen()))
    return simulation.states


def vectors(records, fields="x y z"):
    return np.stack([records[field] for field in fields.split()], axis=-1)


def least_gap(track, radii):
    """The least distance between two surfaces, from ten samples of each tick."""
    places, (a, b) = vectors(track), np.triu_indices(track.shape[1], 1)
    apart, flying = places[:, a] - places[:, b], track["phase"] != Phase.LANDED
    both = (flying[:, a] & flying[:, b])[1:]
    return min(
        (np.linalg.norm(apart[:-1] * (1 - s) + apart[1:] * s, axis=-1) - radii[a] - radii[b])[
            both
        ].min()
        for s in np.linspace(0, 1, 11)
    )


def jerks(simulation):
    """The squared jerks of each drone until it arrives."""
    squares = (np.diff(vectors(tracks(simulation), "vx vy vz"), 2, axis=0) ** 2).sum(2) * 1e4
    ends = simulation.monitor.watched["arrival"]
    return [squares[: round(10 * end), k] for k, end in enumerate(ends)]


def rms(parts):
    return np.sqrt(np.concatenate(parts).mean())

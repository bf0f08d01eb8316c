"""Streams of wanted velocities, flown through the pilots of a simulation."""

import numpy as np
from flights import vectors

from swarm.pilot.context import Reason


def fly_streams(simulation, stream, seconds):
    """Each tick's STATE records and reasons. `stream(simulation, traffic)` gives the commands."""
    pilot, track, reasons = simulation.pilot, [simulation.states.copy()], []
    for _ in range(round(seconds * 10)):
        simulation.monitor.worlds["finished"] = False
        traffic = simulation.listen()
        simulation.advance(pilot.guard(traffic, stream(simulation, traffic)))
        track.append(simulation.states.copy())
        reasons.append(pilot.reasons.copy())
    return np.stack(track), np.stack(reasons)


def steady(share):
    """From each start toward its goal, and on past it, at a share of top speed."""

    def stream(simulation, traffic):
        drones = simulation.roster.drones
        way = vectors(drones, "goal_x goal_y goal_z") - vectors(drones, "start_x start_y start_z")
        speed = share * simulation.pilot.own["max_speed"] / np.linalg.norm(way, axis=1)
        return way * speed[:, None]

    return stream


def homing(simulation, traffic):
    """A plain planner, which flies straight at each goal and stops there."""
    own, drones = simulation.pilot.own, simulation.roster.drones
    way = vectors(drones, "goal_x goal_y goal_z") - vectors(own)
    distance = np.linalg.norm(way, axis=1) + 1e-9
    speed = np.minimum(np.sqrt(own["max_accel"] * distance), distance).clip(max=own["max_speed"])
    return way * (speed / distance)[:, None]


def hostile(seed):
    """Each drone changes every two seconds or so between ramming a neighbor, flying on whatever is
    in the way, stopping, and sending NaNs, infinities and absurd speeds."""
    rng, held = np.random.default_rng(seed), {}

    def stream(simulation, traffic):
        own, count = simulation.pilot.own, len(simulation.states)
        kind = held.setdefault("kind", rng.integers(10, size=count))
        way = held.setdefault("way", rng.normal(size=(count, 3)) * [1, 1, 0.2])
        change = rng.random(count) < 0.05
        kind[change] = rng.integers(10, size=change.sum())
        way[change & (kind > 7)] = rng.normal(size=((change & (kind > 7)).sum(), 3)) * [1, 1, 0.2]
        wanted = way * own["max_speed"][:, None] * 3
        hearers = np.repeat(np.arange(count), np.diff(traffic.starts))
        heard = traffic.reports[traffic.heard[: len(hearers)]]
        offsets = vectors(heard) - vectors(own)[hearers]
        order = np.argsort(-np.linalg.norm(offsets, axis=1))  # the nearest is written last
        order = order[kind[hearers[order]] < 4]
        wanted[hearers[order]] = (100 * offsets + 30 * vectors(heard, "vx vy vz"))[order]
        wanted[kind == 4] = 0.0
        broken = np.flatnonzero((kind == 5) & (rng.random(count) < 0.5))
        values = rng.choice([np.nan, np.inf, -np.inf, 1e308, -1e150, 1e9], len(broken))
        wanted[broken, rng.integers(3, size=len(broken))] = values
        return wanted

    return stream


def unchanged(reasons):
    return reasons == Reason.NONE.value

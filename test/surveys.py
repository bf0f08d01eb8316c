"""Flies overlapping surveys in a rehearsal, and judges them by the true tracks alone."""

import random
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import plans
from plans import ORIGIN, RETURN, TAKEOFF, TRIGGER, at, do
from rehearsals import policy

from swarm.messages.mission import MissionPhase
from swarm.sim.rehearsal.player import ScriptPlayer
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Script
from swarm.world.fleet import Fleet

HEIGHT = 15.0
START = 3.0  # s
NEAR = 1.0  # m from a leg or a waypoint


class Survey(NamedTuple):
    name: str
    firmware: str
    pad: tuple
    strips: list

    @property
    def items(self):
        return [at(TAKEOFF, *self.pad, HEIGHT), *plans.survey(self.strips, HEIGHT), do(RETURN)]

    @property
    def waypoints(self):
        return [(p.real, p.imag, HEIGHT) for strip in self.strips for p in plans.with_turns(*strip)]


class Score(NamedTuple):
    seconds: float
    """From the start to the last waypoint."""
    in_order: bool
    coverage: float
    """The share of its worst leg that it passed within NEAR of."""
    commands: int
    """How many more camera commands were carried out than the plan has."""
    misplaced: float
    """The furthest, in m, that one of the plan's was carried out from its place."""


def draw(seed, drones=4, length=100.0, count=4):
    """Fields at any angle and at one height, which all cover the same middle."""
    rng, surveys = random.Random(seed), []
    for index, name in enumerate("abcd"[:drones]):
        center = complex(rng.uniform(-25, 25), 0.9 * length + rng.uniform(-25, 25))
        strips = plans.transects(center, rng.uniform(0, 360), length, count, rng.uniform(14, 22))
        surveys.append(
            Survey(name, ("px4", "ardupilot")[index % 2], (12.0 * index - 18, 0), strips)
        )
    return surveys


def fleet_for(surveys, folder, **changes):
    drones = [{"name": s.name, "autopilot": s.firmware, "pad": s.pad} for s in surveys]
    fields = {"origin": ORIGIN, "bounds": {"x": [-200, 200], "y": [-60, 320]}, "climb_speed": 2}
    bare = Fleet(**fields | changes, drones=drones)
    for drone, survey in zip(drones, surveys, strict=True):
        path = folder / f"{survey.name}.{'plan' if survey.firmware == 'px4' else 'waypoints'}"
        drone["mission"] = bare.read_mission(survey.name, plans.write(path, survey.items))
    return Fleet(**fields | changes, drones=drones)


def fly(fleet, seed=0, loss=None, events=(), limit=600):
    """The rehearsal once it is over, and rows of a time and of every drone's position."""
    flight, rows = Rehearsal.typical(fleet, policy(), seed, loss), []
    flight.watchers.append(
        lambda time, states: rows.append((time, states[["x", "y", "z"]].tolist()))
    )
    script = Script(events=[{"at": START, "order": "start all"}, *events], time_limit=limit)
    ScriptPlayer(flight, script).play()
    flight.run(5)  # to disarm
    times, places = zip(*rows, strict=True)
    return flight, np.array(times), np.array(places)


def is_complete(flight):
    finished = all(rig.progress.phase is MissionPhase.FINISHED for rig in flight.rigs.values())
    return finished and flight.landed() == flight.fleet.names


def score(survey, flight, times, places):
    track, index = places[:, flight.fleet.names.index(survey.name)], 0
    waypoints, passed = np.array(survey.waypoints), []
    for point in waypoints:
        near = np.flatnonzero(np.linalg.norm(track[index:] - point, axis=1) < NEAR)
        passed += [index := index + near[0]] if len(near) else []
    shares = []
    for start, end in pairwise(waypoints):
        points = np.linspace(start, end, 200)
        shares.append(np.mean(np.linalg.norm(points[:, None] - track, axis=2).min(axis=1) < NEAR))
    log = [c for c in flight.rigs[survey.name].emulator.payloads.log if c.command == TRIGGER]
    ends = [end for strip in survey.strips for end in strip]
    gaps = [min((abs(complex(*c.position[:2]) - end) for c in log), default=np.inf) for end in ends]
    in_order = len(passed) == len(waypoints)
    return Score(times[index] - START, in_order, min(shares), len(log) - len(ends), max(gaps))

"""What a drone knows of the aircraft from outside its fleet, and what it tells the operator."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from swarm.messages.aircraft import kind_of, speed_of, track_of
from swarm.messages.cdr import SECOND
from swarm.messages.neighbors import Neighbor
from swarm.onboard.signals import Inputs
from swarm.rules.aircraft_table import AircraftTable
from swarm.rules.near_misses import offset_in_words
from swarm.world.kinematics import Vector
from swarm.world.other_aircraft import UNKNOWN_HEIGHT, AircraftTrack

COASTING = 3.0  # s without a report, after which the operator is told so


@dataclass
class TrackerState:
    """Times are on the steady clock."""

    table: AircraftTable = field(default_factory=AircraftTable)
    top_speeds: dict[str, float] = field(default_factory=dict)
    """Of each name on /traffic that the fleet does not list."""


class AircraftTracker:
    """Merges the tracks on /aircraft with those on /traffic whose names are not `listed`."""

    def __init__(self, listed: Collection[str]) -> None:
        self.state = TrackerState()
        self.tracks: list[AircraftTrack] = []
        """The live ones, as of the last `update`."""
        self._listed = frozenset(listed)

    def update(self, inputs: Inputs) -> Mapping[str, Neighbor]:
        """Returns the neighbors without the crewed ones, which no braking keeps a drone from."""
        state, now, neighbors = self.state, inputs.signals.steady, dict(inputs.neighbors)
        state.table.hear(inputs.signals.aircraft)
        state.top_speeds = {
            name: max(speed_of(neighbors[name].motion), state.top_speeds.get(name, 0.0))
            for name in sorted(neighbors.keys() - self._listed)
        }
        own = [inputs.odometry] if inputs.odometry else []
        drones = own + [motion for name, (motion, _) in neighbors.items() if name in self._listed]
        for name, speed in state.top_speeds.items():
            motion, said = neighbors[name]
            state.table.tracks.pop(name, None)
            if kind := kind_of(speed, said):
                time = now - (inputs.stamp - motion.stamp) / SECOND
                state.table.hear([track_of(motion, kind, time)])
            else:
                drones.append(motion)
            if kind == "crewed":
                del neighbors[name]
        self.tracks = state.table.current(now, [motion.pose[:3] for motion in drones])
        return neighbors


class Forecast(NamedTuple):
    """The closest approach of an aircraft, if it and the drone hold their velocities."""

    due: float
    """s from now; 0 if they are parting."""
    aside: float
    above: float
    distance: float
    """m apart now."""


def closest_approach(track: AircraftTrack, now: float, here: Vector, velocity: Vector) -> Forecast:
    """By the horizontal distance."""
    x, y, z = (there - at for there, at in zip(track.at(now), here, strict=True))
    vx, vy, vz = (its - own for its, own in zip(track.velocity, velocity, strict=True))
    square = vx * vx + vy * vy
    due = max(-(x * vx + y * vy) / square, 0.0) if square > 0.25 else 0.0
    above = z + track.velocity[2] * due + (vz - track.velocity[2]) * min(due, COASTING)
    return Forecast(due, math.hypot(x + vx * due, y + vy * due), above, math.hypot(x, y, z))


def alert(track: AircraftTrack, forecast: Forecast, now: float) -> str:
    """Such as `heli at 1900 m, crewed: closest in 47 s, 12 m aside and 20 m above`."""
    when = f"closest in {forecast.due:.0f} s" if forecast.due else "coming no closer"
    where = offset_in_words(forecast.aside, forecast.above)
    if track.height_error >= UNKNOWN_HEIGHT:
        where = f"{forecast.aside:.0f} m aside, at an unknown height"
    silent = ", no longer heard" if now - track.time > COASTING else ""
    return f"{track.label} at {forecast.distance:.0f} m, {track.kind}: {when}, {where}{silent}"

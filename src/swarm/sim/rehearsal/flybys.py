"""Flies a script's aircraft through a rehearsal."""

from typing import NamedTuple

from swarm.messages import aircraft
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Flyby
from swarm.world.other_aircraft import AircraftTrack

RADIUS = {"crewed": 5.0, "drone": 1.0}  # m; a drone whose center comes nearer has been hit


class _Flying(NamedTuple):
    track: AircraftTrack
    until: float
    heard_by: tuple[str, ...]


class Flybys:
    """The autopilots' receivers hear them. Indoors, where there are none, /aircraft has them."""

    def __init__(self, flight: Rehearsal) -> None:
        self._flight, self._flying = flight, dict[str, _Flying]()

    def add(self, flyby: Flyby, heard_by: tuple[str, ...]) -> None:
        """Start an aircraft, or change the course of the one that has its name."""
        now = self._flight.time
        track = AircraftTrack(flyby.name, flyby.kind, now, flyby.position, flyby.velocity)
        self._flying[flyby.name] = _Flying(track, now + flyby.duration, heard_by)

    def step(self) -> None:
        """Call it on every tick."""
        flight, now = self._flight, self._flight.time
        for name in [name for name, each in self._flying.items() if now > each.until]:
            del self._flying[name]
            flight.monitor.aircraft.table.tracks.pop(name, None)
        true = {
            name: track._replace(time=now, position=track.at(now))
            for name, (track, _, _) in self._flying.items()
        }
        flight.monitor.aircraft.table.hear(true.values())
        for rig in flight.rigs.values():
            heard = {
                name: true[name] for name, each in self._flying.items() if rig.name in each.heard_by
            }
            rig.emulator.receivers.aircraft = heard
            near = [track for track in heard.values() if max(map(abs, track.position)) < 1e5]
            if near and not flight.fleet.origin:
                near = near[: aircraft.MAX_SIGHTINGS]
                rig.hear(aircraft.TOPIC, aircraft.encode_tracks(rig.stamp(), now, near))

"""Keeps the newest track of each aircraft from outside the fleet, until it expires."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from swarm.world.other_aircraft import AircraftTrack, Kind

LIFETIME: dict[Kind, float] = {"crewed": 20.0, "drone": 10.0}  # s that a track is flown on, unheard
MAX_TRACKS = 256  # those nearest to the origin are kept, and the crewed before any drone
ECHO_RANGE, ECHO_LAG, ECHO_HEIGHT = 8.0, 1.5, 30.0  # m, s of its flight, and m
PARTED, JOINED = 3.0, 10.0  # s that a track must be apart from the fleet's drones, or with one


@dataclass
class AircraftTable:
    """A receiver also hears the fleet's own Remote ID. A track that stays with a drone is that."""

    tracks: dict[str, AircraftTrack] = field(default_factory=dict)
    echoes: dict[str, tuple[bool, float]] = field(default_factory=dict)
    """Whether each drone's track is one of the fleet's, and when it last behaved as that says."""

    def hear(self, tracks: Iterable[AircraftTrack]) -> None:
        """Take reports, in any order."""
        for track in tracks:
            held = self.tracks.get(track.name)
            if not held or track.time >= held.time:
                self.tracks[track.name] = track
        if len(self.tracks) > 2 * MAX_TRACKS:
            self._keep(list(self.tracks.values()))

    def current(self, now: float, drones: Sequence[Sequence[float]]) -> list[AircraftTrack]:
        """The live tracks of aircraft other than `drones`, which are rows of (x, y, z)."""
        self._keep(
            [each for each in self.tracks.values() if now - each.time <= LIFETIME[each.kind]]
        )
        self.echoes = {
            name: self._judge(track, now, drones)
            for name, track in self.tracks.items()
            if track.kind == "drone" and track.height_error  # only a receiver's has an error
        }
        own = {name for name, (is_echo, _) in self.echoes.items() if is_echo}
        return [track for name, track in self.tracks.items() if name not in own]

    def _keep(self, tracks: list[AircraftTrack]) -> None:
        if len(tracks) > MAX_TRACKS:
            tracks.sort(key=lambda each: (each.kind != "crewed", math.hypot(*each.position)))
        self.tracks = {track.name: track for track in tracks[:MAX_TRACKS]}

    def _judge(
        self, track: AircraftTrack, now: float, drones: Sequence[Sequence[float]]
    ) -> tuple[bool, float]:
        x, y, z = track.at(now)
        reach = ECHO_RANGE + (ECHO_LAG + now - track.time) * math.hypot(*track.velocity)
        beside = any(
            math.hypot(x - east, y - north) < reach
            and abs(z - up) < ECHO_HEIGHT + track.height_error
            for east, north, up in drones
        )
        is_echo, since = self.echoes.get(track.name, (beside, now))
        if beside == is_echo or now - since > (PARTED if is_echo else JOINED):
            return beside, now
        return is_echo, since

"""The ADS-B and Remote ID receivers of an emulated aircraft."""

import math
import zlib
from collections.abc import Callable
from typing import Any

from swarm.messages.vehicle import Vector
from swarm.world.other_aircraft import AircraftTrack

RANGE = {"crewed": 40_000.0, "drone": 2000.0}  # m
_ALL_VALID, _ROTORCRAFT, _AIRBORNE = 0x1BF, 7, 2


class Receivers:
    """Reports each of `aircraft` once a second. Their times are on the emulator's clock.

    `geodetic` turns a NED position into 10⁻⁷ degrees and mm above sea level, which lies `geoid` m
    above the ellipsoid. The atmosphere is the standard one.
    """

    def __init__(
        self, mav: Any, geodetic: Callable[[Vector], tuple[int, int, int]], geoid: float
    ) -> None:
        self.aircraft: dict[str, AircraftTrack] = {}
        self._mav, self._geodetic, self._geoid = mav, geodetic, geoid
        self._reported: dict[str, float] = {}

    def step(self, now: float, here: Vector, streams_adsb: bool) -> None:
        """Send the reports that are due. The drone is `here`, in NED."""
        for name, track in self.aircraft.items():
            east, north, up = track.at(now)
            due = now - self._reported.get(name, -math.inf) >= 1 - 1e-6
            heard = math.dist((north, east, -up), here) < RANGE[track.kind]
            if due and heard and (streams_adsb or track.kind == "drone"):
                self._reported[name] = now
                self._report(track, *self._geodetic((north, east, -up)))

    def send_pressure(self, ms: int, here: Vector) -> None:
        """Send what the barometer reads."""
        kelvin = 288.15 - 0.0065 * self._geodetic(here)[2] / 1000
        self._mav.scaled_pressure_send(ms, 1013.25 * (kelvin / 288.15) ** 5.25588, 0, 1500)

    def _report(self, track: AircraftTrack, latitude: int, longitude: int, altitude: int) -> None:
        (east, north, up), name = track.velocity, track.name.encode()
        course = round(100 * math.degrees(math.atan2(east, north))) % 36_000
        motion = course, round(100 * math.hypot(east, north)), round(100 * up)
        if track.kind == "crewed":
            self._mav.adsb_vehicle_send(
                *(zlib.crc32(name) >> 8, latitude, longitude, 0, altitude, *motion),
                *(name[:8], _ROTORCRAFT, 0, _ALL_VALID, 7000),
            )
        else:
            self._mav.open_drone_id_location_send(
                *(0, 0, name[:20].ljust(20, b"\0"), _AIRBORNE, *motion, latitude, longitude),
                *(-1000, altitude / 1000 + self._geoid, 0, -1000, 0, 0, 0, 0, 0xFFFF, 0),
            )

"""Puts the ADS-B and Remote ID reports on an autopilot's link into the shared frame."""

import math
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.messages.aircraft import MAX_SPEED
from swarm.vehicles.mavlink.connection import MavlinkConnection
from swarm.world.origin import Origin
from swarm.world.other_aircraft import UNKNOWN_HEIGHT, AircraftTrack, Kind

RANGE, HEIGHT = 15_000.0, 2000.0  # m from the drone, beyond which a report is dropped
PERIOD = 0.5  # s; the shortest time between two batches
SHARED: dict[Kind, int] = {"crewed": 8, "drone": 24}  # the nearest tracks, in one batch
MEMORY = 10.0  # s for which a report is kept, to compare the next one with
ALTIMETRY = 5.0  # m; the error of a height whose datum is certain
UNKNOWN_DATUM = 150.0  # m; the geoid, or the weather, where the autopilot does not give it
UNKNOWN_GROUND = 30.0  # m between the fleet's ground and that of another drone

_ON_SURFACE = (
    mavlink.ADSB_EMITTER_TYPE_EMERGENCY_SURFACE,
    mavlink.ADSB_EMITTER_TYPE_SERVICE_SURFACE,
)
_UNCREWED = (mavlink.ADSB_EMITTER_TYPE_UAV, mavlink.ADSB_EMITTER_TYPE_POINT_OBSTACLE)
_NO_ALTITUDE = -1000.0  # in Remote ID
_PACKED_LOCATION = struct.Struct("<BBBBbiiHHH6x")  # a Location message of ASTM F3411


class Report(NamedTuple):
    """What ADS-B and Remote ID have in common. Angles are in degrees, and speeds in m/s."""

    name: str
    kind: Kind
    latitude: float
    longitude: float
    height: tuple[float, float]
    """Its z, and the error of that."""
    course: float
    """Clockwise from north. Over 360 if it, or the speed, is unknown."""
    speed: float
    climb: float
    age: float = 0.0
    callsign: str = ""


class Datums(NamedTuple):
    """The z of the zero of each kind of altitude; None where it is not known."""

    sea_level: float
    ellipsoid: float | None
    pressure: float | None
    """Of the standard 1013.25 hPa."""
    ground: float


class TrafficReceiver:
    """Call `poll` after the connection's own."""

    def __init__(self, origin: Origin, link: MavlinkConnection) -> None:
        self._origin, self._link = origin, link
        self._last: dict[str, AircraftTrack] = {}
        self._fresh: dict[str, AircraftTrack] = {}
        self._taken = -math.inf

    def poll(self, now: float, here: tuple[float, float, float]) -> list[AircraftTrack]:
        """The reports that are new since the last batch, if one is due. The drone is `here`."""
        if self._link.traffic and (datums := self._datums(here[2], now)):
            for message in self._link.traffic:
                for report in _reports(message, datums):
                    self._take(report, now, here)
        if not self._fresh or now - self._taken < PERIOD:
            return []
        fresh = sorted(self._fresh.values(), key=lambda track: _remoteness(track, here))
        self._fresh, self._taken = {}, now
        self._last = {name: t for name, t in self._last.items() if now - t.time < MEMORY}
        by_kind = ([t for t in fresh if t.kind == kind][:most] for kind, most in SHARED.items())
        return [track for tracks in by_kind for track in tracks]

    def _datums(self, z: float, now: float) -> Datums | None:
        if not (own := self._link.newest("GLOBAL_POSITION_INT")):
            return None
        sea_level, fix = z - own.alt / 1000, self._link.newest("GPS_RAW_INT")
        geoid = (fix.alt_ellipsoid - fix.alt) / 1000 if fix and fix.alt_ellipsoid else None
        hpa = getattr(self._link.newest("SCALED_PRESSURE", now - MEMORY), "press_abs", 0.0)
        pressure = z - 44_330.8 * (1 - (hpa / 1013.25) ** 0.190263) if 300 < hpa < 1100 else None
        ellipsoid = None if geoid is None else sea_level - geoid
        return Datums(sea_level, ellipsoid, pressure, z - own.relative_alt / 1000)

    def _take(self, report: Report, now: float, here: tuple[float, float, float]) -> None:
        name, kind, latitude, longitude, (z, error), course, speed, climb, age, callsign = report
        if not (abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)):
            return
        x, y = self._origin.to_map(latitude, longitude)
        z, error = (z, error) if math.isfinite(z + error) else (here[2], UNKNOWN_HEIGHT)
        if math.dist((x, y), here[:2]) > RANGE or abs(z - here[2]) > HEIGHT or age > MEMORY:
            return
        time, last = now - age, self._last.get(name)
        if last and last.position[:2] == (x, y) and math.hypot(*last.velocity[:2]) > 2:
            return  # ArduPilot repeats the last report of an aircraft that it no longer hears
        if course <= 360:
            east, north = (speed * part(math.radians(course)) for part in (math.sin, math.cos))
        else:
            east, north = _velocity_since(last, x, y, time) if last else (0.0, 0.0)
        if math.hypot(east, north) <= MAX_SPEED:
            motion = (x, y, z), (east, north, climb)
            track = AircraftTrack(name, kind, time, *motion, min(error, UNKNOWN_HEIGHT), callsign)
            self._last[name] = self._fresh[name] = track


def _remoteness(track: AircraftTrack, here: tuple[float, float, float]) -> float:
    """A metre of height counts as five, as in a near mid-air collision."""
    return math.hypot(math.dist(track.position[:2], here[:2]), 5 * (track.position[2] - here[2]))


def _velocity_since(last: AircraftTrack, x: float, y: float, time: float) -> tuple[float, float]:
    if (elapsed := time - last.time) < PERIOD:
        return last.velocity[:2]
    return (x - last.position[0]) / elapsed, (y - last.position[1]) / elapsed


def _reports(message: Any, datums: Datums) -> Iterator[Report]:
    kind = message.get_type()
    if kind == "ADSB_VEHICLE":
        yield from filter(None, [adsb_report(message, datums)])
        return
    sender = bytes(message.id_or_mac).strip(b"\0")
    for location in [message] if kind == "OPEN_DRONE_ID_LOCATION" else _unpacked(message):
        # Without a sender, it is what the autopilot gives to its own transmitter.
        if sender and location.status != mavlink.MAV_ODID_STATUS_GROUND:
            yield _remote_id(sender, location, datums)


def adsb_report(message: Any, datums: Datums) -> Report | None:
    """An ADSB_VEHICLE, unless it has no position or is of a surface vehicle.

    MAVLink asks for an altitude above sea level, but receivers also pass on the aircraft's own.
    That is above the ellipsoid or the standard pressure, so the difference counts as an error.
    """
    if not message.flags & mavlink.ADSB_FLAGS_VALID_COORDS or message.emitter_type in _ON_SURFACE:
        return None
    flags, geometric = message.flags, message.altitude_type == mavlink.ADSB_ALTITUDE_TYPE_GEOMETRIC
    other = datums.ellipsoid if geometric else datums.pressure
    error = UNKNOWN_DATUM if other is None else ALTIMETRY + abs(other - datums.sea_level)
    z = datums.sea_level + message.altitude / 1000
    moving = flags & mavlink.ADSB_FLAGS_VALID_VELOCITY
    return Report(
        f"{message.ICAO_address:06X}",
        "drone" if message.emitter_type in _UNCREWED else "crewed",
        message.lat / 1e7,
        message.lon / 1e7,
        (z if flags & mavlink.ADSB_FLAGS_VALID_ALTITUDE else math.nan, error),
        message.heading / 100 if moving and flags & mavlink.ADSB_FLAGS_VALID_HEADING else math.inf,
        message.hor_velocity / 100,
        message.ver_velocity / 100 if moving else 0.0,  # PX4 drops the flag for this one
        message.tslc,
        _printable(message.callsign) if flags & mavlink.ADSB_FLAGS_VALID_CALLSIGN else "",
    )


def _remote_id(sender: bytes, location: Any, datums: Datums) -> Report:
    heights = (
        (location.altitude_geodetic, datums.ellipsoid, ALTIMETRY),
        (location.altitude_barometric, datums.pressure, ALTIMETRY),
        (location.height, datums.ground, UNKNOWN_GROUND),
    )
    known = (
        (datum + altitude, error)
        for altitude, datum, error in heights
        if altitude > _NO_ALTITUDE and datum is not None
    )
    text = sender.decode("latin-1")
    return Report(
        text if text == _printable(text) else sender.hex(),
        "drone",
        location.latitude / 1e7,
        location.longitude / 1e7,
        next(known, (math.nan, 0.0)),
        location.direction / 100 if location.speed_horizontal < 25_500 else math.inf,
        location.speed_horizontal / 100,
        location.speed_vertical / 100 if abs(location.speed_vertical) < 6300 else 0.0,
    )


def _unpacked(pack: Any) -> Iterator[Any]:
    """The locations in an OPEN_DRONE_ID_MESSAGE_PACK, as OPEN_DRONE_ID_LOCATION messages."""
    packed = bytes(pack.messages)[: pack.msg_pack_size * _PACKED_LOCATION.size]
    for header, flags, course, speed, climb, *rest in _PACKED_LOCATION.iter_unpack(packed):
        if header >> 4 == 1:
            baro, geodetic, height = (value / 2 - 1000 for value in rest[2:])
            yield mavlink.MAVLink_open_drone_id_location_message(
                *(0, 0, pack.id_or_mac, flags >> 4, 100 * (course + 90 * (flags & 2))),
                *(75 * speed + 6375 if flags & 1 else 25 * speed, 50 * climb, *rest[:2]),
                *(baro, geodetic, flags >> 2 & 1, height, 0, 0, 0, 0, 0, 0),
            )


def _printable(text: str) -> str:
    return "".join(c for c in text if c.isascii() and (c.isalnum() or c in "-_:"))

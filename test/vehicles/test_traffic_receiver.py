"""Hand-made MAVLink goes into a real vehicle; pymap3d says where each aircraft is."""

import struct

import pymap3d
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from rehearsals import fleet_of

from swarm.vehicles.backends import connect
from swarm.vehicles.emulator.autopilot import GEOID, Emulator
from swarm.vehicles.mavlink.port import MemoryPort
from swarm.world.other_aircraft import UNKNOWN_HEIGHT

ORIGIN = {"latitude": -33.9, "longitude": 151.2, "altitude": 400, "datum": "sea_level"}
VALID = 0x1F


class Link:
    def __init__(self, firmware="px4", weather=None):
        fleet, cable = fleet_of(firmware, origin=ORIGIN), MemoryPort()
        self.emulator, self.now = Emulator(fleet, "a", cable.far, 0.0), 0.0
        self.vehicle = connect(fleet, "a", cable)
        self.receiver = mavlink.MAVLink(cable.far, 1, mavlink.MAV_COMP_ID_ADSB)
        if weather:
            barometer = mavlink.MAVLink(cable.far, 1, 1)
            self.emulator.receivers.send_pressure = lambda ms, _: barometer.scaled_pressure_send(
                ms, weather, 0, 0
            )
        self.run(2)

    def run(self, seconds=1):
        heard = []
        for _ in range(20 * seconds):
            self.now += 0.05
            self.emulator.step(self.now)
            self.vehicle.poll(self.now)
            heard += self.vehicle.aircraft(self.now)
        return heard

    def adsb(self, east=-2000, north=500, icao=0xABC123, kind=0, emitter=7, flags=VALID, age=0):
        motion = 9000, 4000, -150
        self.receiver.adsb_vehicle_send(
            *(icao, *degrees(east, north), kind, 460_000, *motion, b"HB-ZRX ", emitter),
            *(age, flags, 7000),
        )


def degrees(east, north):
    latitude, longitude, _ = pymap3d.enu2geodetic(east, north, 0, -33.9, 151.2, 400)
    return round(latitude * 1e7), round(longitude * 1e7)


@pytest.mark.parametrize("firmware", ["px4", "ardupilot"])
def test_an_adsb_report_is_put_in_the_shared_frame(firmware):
    (link := Link(firmware)).adsb(age=2)
    (track,) = link.run()
    assert (track.name, track.label, track.kind) == ("ABC123", "HB-ZRX", "crewed")
    assert track.position == pytest.approx((-2000, 500, 60), abs=0.2)
    assert track.velocity == pytest.approx((40, 0, -1.5))
    assert track.time == pytest.approx(0.05) and track.height_error < 6


def test_a_doubt_about_the_datum_of_an_altitude_becomes_its_error():
    (link := Link(weather=954.61)).adsb()  # the standard atmosphere's pressure at 500 m
    link.adsb(icao=1, kind=1)
    link.adsb(icao=2, flags=VALID & ~2)
    errors = {track.name: track.height_error for track in link.run()}
    expected = {"ABC123": 105, "000001": GEOID + 5, "000002": UNKNOWN_HEIGHT}
    assert errors == pytest.approx(expected, abs=1)


def test_what_is_not_flying_nearby_is_dropped_and_a_repeat_is_no_news():
    (link := Link()).adsb()
    for icao, unusable in enumerate([{"flags": 0x1E}, {"emitter": 18}, {"east": 9e4}, {"age": 99}]):
        link.adsb(icao=icao, **unusable)
    assert [track.name for track in link.run()] == ["ABC123"]
    link.adsb()
    assert link.run() == []


def test_a_missing_velocity_is_taken_from_two_positions():
    link = Link()
    for north in (500, 470):
        link.adsb(north=north, flags=3)
        (track,) = link.run()
    assert track.velocity == pytest.approx((0, -30, 0), abs=0.1)


def test_a_crowd_of_drones_hides_no_crewed_aircraft():
    (link := Link()).adsb(east=9000)
    for icao in range(200):
        link.adsb(east=icao, icao=icao, emitter=mavlink.ADSB_EMITTER_TYPE_UAV)
    heard = link.run()
    assert len(heard) == 25 and heard[0].kind == "crewed"


def test_remote_id_is_read_plain_or_packed_but_not_the_drone_s_own():
    link, place, altitude = Link(), degrees(100, -50), 400 + GEOID + 25
    for sender in (bytes(20), b"1581F4XYZ".ljust(20, b"\0")):
        link.receiver.open_drone_id_location_send(
            0, 0, sender, 2, 27000, 800, 100, *place, -1000, altitude, 0, -1000, *[0] * 6
        )
    # Airborne and westward; 180° + 90°; 32 quarters of a m/s; 2 halves; halves of a m above -1000.
    location = struct.pack(
        "<4Bb2i3H6x", 0x12, 0x22, 90, 32, 2, *place, 0, 2 * int(altitude + 1000), 0
    )
    packed = (b"\x02".ljust(25, b"\0") + location).ljust(225, b"\0")
    mac = bytes.fromhex("60601f01a2b3").ljust(20, b"\0")
    link.receiver.open_drone_id_message_pack_send(0, 0, mac, 25, 2, packed)
    heard = link.run()
    assert {track.name for track in heard} == {"1581F4XYZ", "60601f01a2b3"}
    for track in heard:
        assert track.kind == "drone"
        assert (*track.position, *track.velocity) == pytest.approx(
            (100, -50, 25, -8, 0, 1), abs=0.1
        )

"""Expected values are worked from the MAVLink definitions, with none of the package's own code."""

import math
import struct

import numpy as np
import pymap3d
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from swarm.messages.cdr import Reader
from swarm.messages.faults import Fault
from swarm.messages.motion import decode_odometry, rotation
from swarm.messages.vehicle import encode_estimate
from swarm.vehicles import backends
from swarm.vehicles.interface import Setpoint
from swarm.vehicles.mavlink.port import MemoryPort
from swarm.world.fleet import Fleet

HEADINGS = range(0, 360, 15)


def connect(origin, **aircraft):
    drone = {"name": "a", "autopilot": "px4", **aircraft}
    bounds = {"x": [-5000, 5000], "y": [-5000, 5000]}
    port = MemoryPort()
    vehicle = backends.connect(Fleet(origin=origin, bounds=bounds, drones=[drone]), "a", port)
    mav = mavlink.MAVLink(port.far, 7, 1)
    mav.heartbeat_send(2, 12, 129, 6 << 16, 4)
    mav.extended_sys_state_send(0, 2)
    mav.estimator_status_send(0, 0x3F, *[0.0] * 6, 0.3, 0.5)
    mav.gps_raw_int_send(0, 3, 0, 0, 500_000, 80, 80, 0, 0, 12, 547_000, 700)
    return vehicle, mav, lambda: mav.parse_buffer(port.far.read())


def odometry(vehicle):
    assert vehicle.poll(10.0)
    return encode_estimate(1, "a", vehicle.estimate)


def axes(roll, pitch, heading):
    """The nose and the right wing in (north, east, down), for aerospace Z-Y-X angles."""
    cr, sr, cp, sp = math.cos(roll), math.sin(roll), math.cos(pitch), math.sin(pitch)
    ch, sh = math.cos(heading), math.sin(heading)
    nose = np.array([cp * ch, cp * sh, -sp])
    return nose, np.array([sr * sp * ch - cr * sh, sr * sp * sh + cr * ch, sr * cp])


@pytest.mark.parametrize("degrees", HEADINGS)
def test_state_at_every_heading(degrees):
    vehicle, mav, _ = connect({"latitude": 0, "longitude": 0})
    roll, pitch, heading = 0.3, -0.2, math.remainder(math.radians(degrees), math.tau)
    mav.attitude_send(1000, roll, pitch, heading, 0.1, 0.2, 0.3)
    mav.global_position_int_send(1000, 10_000, -20_000, 512_000, 12_000, 300, -400, -50, 0)
    raw = odometry(vehicle)
    message = Reader(raw)
    message.header(), message.text()
    x, y, z, *quaternion = message.numbers("d", 7)
    variance = message.numbers("d", 36)[0]
    twist = message.numbers("d", 6)

    assert (x, y, z) == pytest.approx((-222.639, 110.574, 12.0), abs=0.002)
    assert variance == pytest.approx(0.49)
    nose, wing = axes(roll, pitch, heading)
    forward, left, _ = np.array(rotation(quaternion)).T
    assert forward == pytest.approx([nose[1], nose[0], -nose[2]], abs=1e-6)
    assert left == pytest.approx([-wing[1], -wing[0], wing[2]], abs=1e-6)
    ned = np.array([3.0, -4.0, -0.5])
    body = (ned @ nose, -ned @ wing, -ned @ np.cross(nose, wing))
    assert twist == pytest.approx((*body, 0.1, -0.2, -0.3), abs=1e-6)
    pose = decode_odometry(raw).pose
    assert (pose.vx, pose.vy, pose.vz) == pytest.approx((-4.0, 3.0, 0.5))
    assert math.remainder(pose.yaw - math.radians(90 - degrees), math.tau) == pytest.approx(
        0, abs=1e-6
    )


@pytest.mark.parametrize("degrees", HEADINGS)
def test_setpoints_ignore_the_heading(degrees):
    vehicle, mav, sent = connect({"latitude": 0, "longitude": 0})
    mav.attitude_send(1000, 0, 0, math.radians(degrees), 0, 0, 0)
    mav.global_position_int_send(1000, 0, 0, 0, 0, 0, 0, 0, 0)
    vehicle.poll(10.0)
    vehicle.send_setpoint(Setpoint(), 10.0)
    vehicle.send_setpoint(Setpoint((0.3, 0.6, 0.5), 0.25), 10.1)
    target = sent()[-1]
    assert (target.target_system, target.coordinate_frame, target.type_mask) == (7, 1, 1031)
    # One tick into a lag of 0.5 s, it has a sixth of the velocity.
    assert (target.vx, target.vy, target.vz) == pytest.approx((0.1, 0.05, -0.5 / 6))
    assert (target.afx, target.afy, target.afz, target.yaw_rate) == pytest.approx(
        (1, 0.5, -5 / 6, -0.25)
    )


@pytest.mark.parametrize("degrees", HEADINGS)
def test_motion_capture_reaches_the_autopilot_as_ned(degrees):
    vehicle, _, sent = connect(None, pose="/a/pose")
    half = math.radians(90 - degrees) / 2
    vehicle.send_pose((1.0, 2.0, 0.5), (0.0, 0.0, math.sin(half), math.cos(half)), 0, 10.0)
    (pose,) = sent()
    assert (pose.x, pose.y, pose.z, pose.roll, pose.pitch) == pytest.approx(
        (2, 1, -0.5, 0, 0), abs=1e-6
    )
    assert math.remainder(pose.yaw - math.radians(degrees), math.tau) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("datum", "altitude", "z"),
    [("takeoff", None, 12), ("sea_level", 490, 22), ("ellipsoid", 540, 19)],
)
def test_each_altitude_datum(datum, altitude, z):
    vehicle, mav, _ = connect(
        {"latitude": 60, "longitude": 180, "altitude": altitude, "datum": datum}
    )
    mav.attitude_send(1000, 0, 0, 0, 0, 0, 0)
    mav.global_position_int_send(1000, 600_010_000, -1_799_990_000, 512_000, 12_000, 0, 0, 0, 0)
    # At 60° a degree is 55,800 m of longitude and 111,412 m of latitude.
    assert decode_odometry(odometry(vehicle)).pose[:3] == pytest.approx(
        (55.80, 111.41, z), abs=0.02
    )


def test_px4_packs_integer_parameters_into_the_float():
    vehicle, mav, _ = connect({"latitude": 0, "longitude": 0})
    mav.param_value_send(b"COM_OF_LOSS_T", 0.5, 9, 900, 0)
    mav.param_value_send(b"COM_OBL_RC_ACT", struct.unpack("<f", bytes([5, 0, 0, 0]))[0], 6, 900, 0)
    mav.param_value_send(b"NAV_RCL_ACT", struct.unpack("<f", bytes([2, 0, 0, 0]))[0], 6, 900, 0)
    mav.heartbeat_send(2, 12, 1, 0, 3)
    vehicle.poll(10.0)
    unsafe = vehicle.status(10.0).faults[Fault.UNSAFE_PARAMETERS]
    assert unsafe == "NAV_RCL_ACT is 2, and must be 1 (Hold) or 3 (Land)"


def test_positions_agree_with_the_exact_projection():
    rng = np.random.default_rng(0)
    vehicle, mav, _ = connect({"latitude": -71, "longitude": 11})
    for step, (north, east) in enumerate(rng.integers(-1500, 1500, (60, 2)).cumsum(0).tolist()):
        place = -710_000_000 + north, 110_000_000 + east
        mav.attitude_send(step, 0, 0, 0, 0, 0, 0)
        mav.global_position_int_send(step, *place, 0, 0, 0, 0, 0, 0)
        assert vehicle.poll(10.0)
        exact = pymap3d.geodetic2enu(place[0] / 1e7, place[1] / 1e7, 0, -71, 11, 0)
        assert vehicle.estimate.position[:2] == pytest.approx(exact[:2], abs=1e-3)

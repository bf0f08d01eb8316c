"""What PX4 1.15 and ArduCopter 4.6 do in their own simulators, and what the bridge makes of it."""

import math
import socket
import time

import pytest
from onboard.test_missions import aloft, both, parked, place, speed
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from vehicles.test_mavlink_frames import connect

from swarm.messages.faults import Fault
from swarm.messages.protocol import OrderType, Request, Stage
from swarm.vehicles.mavlink.port import UdpPort

ORIGIN = {"latitude": 0, "longitude": 0}


def cruising(firmware, drag=0.3):
    flight = aloft(firmware, [(0, 0)])
    flight.rigs["a"].emulator.airframe.drag = drag
    flight.order(OrderType.GOTO, goal=(90, 0))
    flight.run(6)
    return flight, flight.rigs["a"]


@pytest.mark.parametrize(("firmware", "drag"), [("px4", 0), ("px4", 1), ("ardupilot", 0.3)])
def test_stopping_and_starting_stays_within_the_default_bound(firmware, drag):
    flight, _ = cruising(firmware, drag)
    for verb, goal, seconds in (
        (OrderType.HOLD, None, 2),
        (OrderType.GOTO, (90, 0), 2),
        (OrderType.HOLD, None, 6),
    ):
        flight.order(verb, goal=goal)
        flight.run(seconds)
    assert ("a", Fault.STRAYING) not in flight.faults


@both
def test_without_a_pilot_it_stops_where_its_neighbors_expect(firmware):
    flight, rig = cruising(firmware)
    start, pace, rig.pilot = place(flight)[0], speed(flight), None
    flight.run(8)
    hardest, announced = pace**2 / (2 * 2.0), pace * 0.1 + pace**2 / (2 * 1.6)
    assert hardest < place(flight)[0] - start < announced + 0.5


@both
def test_a_short_loss_of_the_fix_costs_a_small_margin(firmware):
    flight, rig = cruising(firmware)
    rig.emulator.conditions.has_fix = False
    flight.run(2)
    assert flight.faults["a", Fault.POOR_ACCURACY][1].startswith("the receiver has no fix")
    assert 1 < rig.bridge.vehicle.status(flight.time).accuracy < 3
    rig.emulator.conditions.has_fix = True
    assert flight.reach(Stage.HOLD, 30)
    assert place(flight)[0] == pytest.approx(90, abs=1)


@both
def test_after_a_long_loss_of_the_fix_the_autopilot_lands_by_itself(firmware):
    flight = aloft(firmware, [(0, 0)])
    flight.rigs["a"].emulator.conditions.has_fix = False
    assert flight.reach(Stage.MANUAL, 8)
    assert flight.reach(Stage.GROUND, 20)
    assert ("a", Fault.STALE_STATE) in flight.faults


def test_px4_is_not_steered_until_it_has_left_the_ground():
    flight = parked("px4", [(0, 0)])
    frame = flight.rigs["a"].emulator.airframe
    flight.order(OrderType.TAKEOFF)
    assert flight.run(10, lambda: not frame.landed)
    assert flight.stages()["a"] is Stage.ARM
    assert flight.reach(Stage.CLIMB, 2)


@pytest.mark.parametrize("phase", [0, 0.3, 0.6])
def test_px4_is_asked_for_its_mode_between_heartbeats(phase):
    flight = aloft("px4", [(0, 0)])
    flight.run(phase)
    flight.rigs["a"].emulator.switch("manual")
    assert flight.reach(Stage.MANUAL, 0.5)


@both
def test_failing_prearm_checks_are_known_before_a_takeoff(firmware):
    flight = parked(firmware, [(0, 0)])
    rig = flight.rigs["a"]
    assert rig.bridge.vehicle.prearm(flight.time) == ""
    rig.emulator.conditions.prearm_failure = "Compass not healthy"
    flight.run(1)
    assert "they fail" in rig.bridge.vehicle.prearm(flight.time)


@pytest.mark.parametrize(("addressee", "refused"), [((7, 192), True), ((7, 191), False)])
def test_only_its_own_refusals_count(addressee, refused):
    vehicle, mav, _ = connect(ORIGIN)
    vehicle.poll(10.0)
    vehicle.request(Request.LAND, 10.0)
    mav.command_ack_send(mavlink.MAV_CMD_DO_SET_MODE, 4, 0, 0, *addressee)
    vehicle.poll(10.1)
    vehicle.request(Request.LAND, 10.1)
    assert (Fault.REFUSED in vehicle.status(10.1).faults) is refused


@pytest.mark.parametrize("system_id", [None, 7])
def test_a_second_autopilot_on_the_link_needs_a_system_id(system_id):
    vehicle, mav, _ = connect(ORIGIN, system_id=system_id)
    mav.heartbeat_send(2, 12, 1, 0, 3)
    mavlink.MAVLink(mav.file, 8, 1).heartbeat_send(2, 12, 1, 0, 3)
    vehicle.poll(10.0)
    cause = vehicle.status(10.0).faults.get(Fault.LOST_AUTOPILOT, "")
    assert ("systems 7 and 8" in cause) is (system_id is None)


def test_a_starved_stream_is_named_even_just_after_a_position():
    vehicle, mav, _ = connect(ORIGIN)
    for step in range(5):
        mav.heartbeat_send(2, 12, 1, 0, 3)
        mav.attitude_send(250 * step, 0, 0, 0, 0, 0, 0)
        mav.global_position_int_send(250 * step, 0, 0, 0, 0, 0, 0, 0, 0)
        assert vehicle.poll(10 + step / 4)
    assert "baud rate" in vehicle.status(11.0).faults[Fault.STALE_STATE]


@pytest.mark.parametrize(("flags", "poor"), [(0x033F, False), (0x833F, True)])
def test_a_fix_that_ardupilot_rejects_is_no_fix(flags, poor):
    vehicle, mav, _ = connect(ORIGIN, autopilot="ardupilot")
    mav.heartbeat_send(2, 3, 129, 4, 4)
    mav.extended_sys_state_send(0, 2)
    mav.gps_raw_int_send(0, 6, 0, 0, 0, 121, 200, 0, 0, 10, 0, 300)
    mav.ekf_status_report_send(flags, *[0.0] * 5)
    mav.attitude_send(1000, 0, 0, 0, 0, 0, 0)
    mav.global_position_int_send(1000, 0, 0, 0, 0, 0, 0, 0, 0)
    vehicle.poll(10.0)
    assert list(vehicle.status(10.0).faults) == [Fault.POOR_ACCURACY] * poor


def test_the_height_above_the_ellipsoid_outlasts_the_receiver():
    vehicle, mav, _ = connect(ORIGIN | {"altitude": 540, "datum": "ellipsoid"})
    for step in (1, 2):
        mav.attitude_send(50 * step, 0, 0, 0, 0, 0, 0)
        mav.global_position_int_send(50 * step, 0, 0, 512_000, 0, 0, 0, 0, 0)
        assert vehicle.poll(10 + step / 20)
        assert math.isclose(vehicle.estimate.position[2], 19)
        mav.gps_raw_int_send(0, 0, 0, 0, 0, 65535, 65535, 65535, 65535, 255)


def test_a_listener_answers_its_autopilot_and_not_whoever_spoke_last():
    def frame(system, component):
        mav = mavlink.MAVLink(None, system, component)
        return mav.heartbeat_encode(2, 12, 1, 0, 3).pack(mav)

    kind = socket.SOCK_DGRAM
    with socket.socket(type=kind) as ours, socket.socket(type=kind) as other:
        with socket.socket(type=kind) as probe:
            probe.bind(("127.0.0.1", 0))
            address = probe.getsockname()
        port = UdpPort(*address, listen=True)
        heard, deadline = port.read(), time.monotonic() + 5
        ours.sendto(frame(7, 1), address)
        other.sendto(frame(8, 1), address)
        while len(heard) < 2 * len(frame(7, 1)) and time.monotonic() < deadline:
            heard += port.read()
        port.write(frame(7, 192))
        ours.settimeout(5)
        assert ours.recv(99) == frame(7, 192)

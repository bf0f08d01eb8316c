"""Ways of PX4 and ArduPilot that their source shows, and that the back end must allow for."""

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from vehicles.bench import Bench

from swarm.messages.faults import Fault
from swarm.messages.protocol import FlightMode


def test_px4_takes_motion_capture_while_mavros_answers_timesync():
    bench = Bench("px4", "lab").take_off()
    mavros, read = mavlink.MAVLink(bench.port, 1, 191), bench.port.read
    mavros.command_long_send(1, 1, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, 0, 111, 1e5, *[0] * 5)
    answered = []

    def forward():
        data = read()
        for message in mavros.parse_buffer(data) or ():
            if message.get_type() == "TIMESYNC":
                mavros.timesync_send(bench.stamp(), message.ts1)
                answered.append(message)
        return data

    bench.port.read = forward
    assert not bench.run(55, lambda: bench.status.faults)
    assert len(answered) > 520
    assert bench.status.mode is FlightMode.ENGAGED


@pytest.mark.parametrize("fleet", ["field", "lab"])
def test_vibration_does_not_blind_px4_in_flight_but_keeps_it_on_the_ground(fleet):
    bench = Bench("px4", fleet).take_off()
    bench.conditions.estimator_fault = True
    assert not bench.run(10, lambda: bench.status.faults)
    bench.emulator.switch("land")
    assert bench.run(30, lambda: Fault.STALE_STATE in bench.status.faults)
    assert not bench.status.armed


@pytest.mark.parametrize("charge", [25, 50, 75])
def test_ardupilot_booted_on_a_used_battery_does_not_read_full(charge):
    bench = Bench("ardupilot")
    bench.conditions.battery, bench.conditions.used_before_boot = charge, 100 - charge
    bench.take_off()
    for _ in range(2):
        assert bench.status.battery == pytest.approx(bench.conditions.battery, abs=7)
        bench.conditions.endurance = 50
        bench.run(5)


@pytest.mark.parametrize(
    ("firmware", "name", "unsafe", "safe"),
    [
        ("ardupilot", "BATT_FS_LOW_ACT", 0, 7),
        ("ardupilot", "BATT_LOW_VOLT", 0.0, 14.0),
        ("ardupilot", "BATT2_FS_LOW_ACT", 2, 0),
        ("ardupilot", "BATT2_FS_CRT_ACT", 2, 1),
        ("ardupilot", "PSC_JERK_NE", 5.0, 10.0),
        ("ardupilot", "WPNAV_SPEED_DN", 50.0, 300.0),
        ("ardupilot", "WP_SPD_UP", 0.5, 3.0),
        ("ardupilot", "WPNAV_ACCEL_Z", 50.0, 200.0),
        ("px4", "MPC_Z_VEL_MAX_DN", 0.5, 3.0),
        ("px4", "MPC_Z_VEL_MAX_UP", 0.5, 3.0),
        ("px4", "COM_LOW_BAT_ACT", 0, 2),
        ("px4", "NAV_TRAFF_AVOID", 2, 1),
        ("px4", "COM_TRAFF_AVOID", 3, 4),
        ("px4", "COM_GNSSLOSS_ACT", 1, 2),
        ("px4", "COM_ARM_ODID", 3, 2),
        ("px4", "COM_PARACHUTE", 3, 1),
        ("px4", "COM_PARACHUTE", 2, 0),
        ("px4", "NAV_RCL_ACT", 2, 7),
        ("px4", "NAV_DLL_ACT", 7, 0),
    ],
)
def test_unsafe_parameters_are_named_until_they_are_changed(firmware, name, unsafe, safe):
    bench = Bench(firmware)
    bench.emulator.parameters[name] = unsafe
    bench.run(2)
    assert bench.status.faults[Fault.UNSAFE_PARAMETERS].startswith(f"{name} is {unsafe:g},")
    bench.emulator.parameters[name] = safe
    bench.run(6)
    assert not bench.status.faults

"""The watchdog: on a vehicle that has no autopilot and no MAVLink, and then on the emulator."""

import math

import pytest
from vehicles.bench import Bench, both
from vehicles.overrun import AIRCRAFT, SHARES, overrun

from swarm.messages.faults import Fault
from swarm.messages.protocol import FlightMode, Request, VehicleStatus
from swarm.messages.vehicle import Estimate
from swarm.vehicles.interface import Setpoint
from swarm.vehicles.watchdog import Watchdog
from swarm.world.braking import reaction_time
from swarm.world.fleet import load_fleet

STEP = 0.025


class PointMass:
    """Follows its setpoint east with a lag of 0.5 s, and up at once, but sinks by 0.1 m/s."""

    def __init__(self):
        self.x, self.z, self.speed, self.now = 0.0, 10.0, 3.0, 0.0
        self.setpoint, self.requests = Setpoint(), []
        self.state = {"armed": True, "airborne": True, "mode": FlightMode.ENGAGED}
        self.watchdog = Watchdog(load_fleet("field"), "a", self)

    @property
    def estimate(self):
        return Estimate(self.now, (self.x, 0, self.z), (self.speed, 0, 0), (0, 0, 0, 1))

    def status(self, now):
        return VehicleStatus(**self.state)

    def send_setpoint(self, setpoint, now):
        self.setpoint = setpoint

    def request(self, request, now):
        self.requests.append(request)

    def run(self, seconds, command=None):
        for step in range(round(seconds / STEP)):
            if command and step % 4 == 0:
                self.watchdog.command(command, self.now)
            self.watchdog.poll(self.now)
            self.now += STEP
            self.speed += STEP * (self.setpoint.velocity[0] - self.speed) / 0.5
            self.x += STEP * self.speed
            self.z += STEP * (self.setpoint.velocity[2] - 0.1)


def test_it_limits_the_climb_and_leaves_a_live_pilot_alone():
    vehicle = PointMass()
    vehicle.run(2, Setpoint((3, 0, 7)))
    assert (vehicle.x, vehicle.z) == pytest.approx((6, 11.8))


@pytest.mark.parametrize("command", [None, Setpoint((math.nan, 0, 0))])
def test_it_stops_and_keeps_the_height_until_the_pilot_is_back(command):
    vehicle = PointMass()
    vehicle.run(1, Setpoint((3, 0, 0.1)))
    vehicle.run(30, command)
    assert vehicle.x == pytest.approx(0.9 * 3 + 3**2 / (2 * 1.6), abs=0.05)
    assert not vehicle.requests
    assert vehicle.z == pytest.approx(10, abs=0.2)
    vehicle.run(0.1, Setpoint((2, 0, 0)))
    assert vehicle.setpoint.velocity == (2, 0, 0)


def test_a_vehicle_without_a_position_is_told_to_stop():
    vehicle = PointMass()
    vehicle.state["faults"] = {Fault.STALE_STATE: ""}
    vehicle.run(1, Setpoint((3, 0, 1), 1))
    assert vehicle.setpoint == Setpoint()


def test_it_lands_on_a_low_battery_only_without_a_pilot_and_once_it_has_stopped():
    vehicle = PointMass()
    vehicle.state["battery"] = 15
    vehicle.run(1, Setpoint((3, 0, 0)))
    vehicle.run(1.5)
    assert not vehicle.requests
    vehicle.run(0.5)
    assert set(vehicle.requests) == {Request.LAND}


def test_it_leaves_a_human_alone_and_holds_where_it_is_handed_back():
    vehicle = PointMass()
    vehicle.run(1, Setpoint((3, 0, 0)))
    vehicle.state |= {"mode": FlightMode.OTHER, "battery": 5}
    vehicle.run(5)
    assert not vehicle.requests
    vehicle.x, vehicle.z = 50, 20
    vehicle.state |= {"mode": FlightMode.ENGAGED, "battery": 50}
    vehicle.run(10)
    assert (vehicle.x, vehicle.z) == pytest.approx((50, 20), abs=0.2)


@both
@pytest.mark.parametrize("fleet", ["field", "lab"])
def test_a_drone_without_a_pilot_is_landed_before_its_firmware_would(firmware, fleet):
    bench = Bench(firmware, fleet).take_off()
    bench.conditions.battery, bench.conditions.endurance, bench.velocity = 20, 400, None
    assert bench.run(30, lambda: bench.emulator.mode == "land")
    assert bench.conditions.battery == pytest.approx(15, abs=0.6)
    assert bench.run(30, lambda: not bench.emulator.armed)
    assert not bench.emulator.fell


@pytest.mark.parametrize(("firmware", "drag"), AIRCRAFT)
@pytest.mark.parametrize("fleet", ["field", "lab"])
def test_the_stop_after_a_failure_is_within_its_bound(firmware, drag, fleet):
    safety = load_fleet(fleet).safety
    for share in SHARES:
        assert overrun(firmware, fleet, "pilot", share, drag)[0] < safety.tracking_error
        for failure in ("bridge", "pilot, then bridge"):
            metres, speed = overrun(firmware, fleet, failure, share, drag)
            assert metres < reaction_time(safety.silence) * speed + safety.tracking_error

"""The watchdog, on a vehicle that has no autopilot and no MAVLink."""

import math

import pytest

from swarm.messages.faults import Fault
from swarm.messages.protocol import FlightMode, VehicleStatus
from swarm.messages.vehicle import Estimate
from swarm.vehicles.interface import Setpoint
from swarm.vehicles.watchdog import Watchdog
from swarm.world.fleet import load_fleet

STEP = 0.025


class PointMass:
    """Flies east and up at its setpoint, but sinks by 0.1 m/s."""

    def __init__(self):
        self.x, self.z, self.now = 0.0, 10.0, 0.0
        self.setpoint, self.requests = Setpoint(), []
        self.state = {"armed": True, "airborne": True, "mode": FlightMode.ENGAGED}
        self.watchdog = Watchdog(load_fleet("field"), "a", self)

    @property
    def estimate(self):
        return Estimate(self.now, (self.x, 0, self.z), self.setpoint.velocity, (0, 0, 0, 1))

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
            self.x += STEP * self.setpoint.velocity[0]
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
    assert 3 < vehicle.x < 4
    assert vehicle.z == pytest.approx(10, abs=0.2)
    vehicle.run(0.1, Setpoint((2, 0, 0)))
    assert vehicle.setpoint.velocity == (2, 0, 0)


def test_a_vehicle_without_a_position_is_told_to_stop():
    vehicle = PointMass()
    vehicle.state["faults"] = {Fault.STALE_STATE: ""}
    vehicle.run(1, Setpoint((3, 0, 1), 1))
    assert vehicle.setpoint == Setpoint()

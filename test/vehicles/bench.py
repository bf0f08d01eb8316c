"""One emulated aircraft and its bridge, in simulated time, under a pilot that a test scripts."""

import random

import pytest

from swarm.messages import protocol
from swarm.messages.motion import Command, encode_command
from swarm.messages.protocol import Request, VehicleRequest
from swarm.messages.vehicle import encode_pose
from swarm.vehicles.backends import connect
from swarm.vehicles.bridge import Bridge
from swarm.vehicles.emulator.autopilot import Emulator
from swarm.vehicles.mavlink.port import MemoryPort
from swarm.world.fleet import load_fleet

UNIX = 1.8e9  # s; the ROS clock at the start
STEP = 0.025

both = pytest.mark.parametrize("firmware", ["px4", "ardupilot"])


class Bench:
    """Set `bridge` or `velocity` to None to kill the bridge or the pilot."""

    def __init__(self, firmware, fleet="field", seed=None):
        fleet = load_fleet(fleet)
        drone = fleet.drones[0].model_copy(update={"autopilot": firmware, "pad": (0, 0)})
        self.fleet = fleet.model_copy(update={"drones": (drone,)})
        self.time, self.port, self._rng = 0.0, MemoryPort(), random.Random(0)
        self.emulator = Emulator(self.fleet, "a", self.port.far, 0.0, seed)
        self.conditions, self.airframe = self.emulator.conditions, self.emulator.airframe
        self.vehicle = connect(self.fleet, "a", self.port)
        self.bridge = Bridge(
            self.fleet, "a", self.vehicle, lambda *_: None, lambda: self.time, self.stamp
        )
        self.velocity, self.request = (0.0, 0.0, 0.0), Request.NONE

    @property
    def status(self):
        return self.vehicle.status(self.time)

    def stamp(self):
        return round((UNIX + self.time) * 1e9)

    def run(self, seconds, until=lambda: False):
        """Returns whether `until` came true, which is asked after each tick."""
        for _ in range(round(seconds * 10)):
            if self.bridge and self.velocity:
                inputs, request = self.bridge.subscriptions, VehicleRequest(request=self.request)
                inputs["/a/request"](protocol.encode(self.stamp(), request))
                inputs["/a/cmd_vel"](encode_command(Command(self.stamp(), *self.velocity, 0)))
            for _ in range(4):
                self._step()
            if until():
                return True
        return False

    def take_off(self):
        self.run(2)
        self.velocity, self.request = (0, 0, self.fleet.climb_speed), Request.TAKEOFF
        assert self.run(30, lambda: self.airframe.pose()[2] > 0.9 * self.fleet.altitude)
        self.velocity, self.request = (0, 0, 0), Request.NONE
        self.run(2)
        return self

    def _step(self):
        self.time += STEP
        self.emulator.step(self.time)
        if self.bridge:
            if topic := self.fleet.drones[0].pose:
                pose = self.airframe.mocap_pose(self._rng)
                self.bridge.subscriptions[topic](encode_pose(self.stamp(), *pose))
            self.bridge.poll()

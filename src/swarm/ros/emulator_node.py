"""Emulated autopilots for a rehearsal, each speaking MAVLink on a UDP port of this computer."""

import random
import time

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry

from swarm.messages.motion import encode_odometry
from swarm.messages.vehicle import encode_pose
from swarm.ros import host
from swarm.ros.node import SwarmNode
from swarm.vehicles.emulator.autopilot import Emulator
from swarm.vehicles.mavlink.port import UdpPort
from swarm.world.fleet import load_fleet

STEP = 0.025  # s


class EmulatorNode(SwarmNode):
    """Publishes where each drone truly is on /truth and, indoors, its motion-capture pose."""

    def __init__(self) -> None:
        super().__init__("emulator")
        fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        first = self.parameter("port", 24540, "The first drone's bridge listens here, on loopback.")
        only = self.parameter("drone", "", "The one drone to emulate; empty is all.")
        now = time.monotonic()
        self._emulators = {
            name: Emulator(
                fleet, name, UdpPort("127.0.0.1", first + index, listen=False), now, seed=0
            )
            for index, name in enumerate(fleet.names)
            if only in ("", name)
        }
        self._mocap = {
            name: self.writer(PoseStamped, topic)
            for name in self._emulators
            if (topic := fleet.aircraft(name).pose)
        }
        self._truth, self._rng = self.writer(Odometry, "/truth"), random.Random(0)
        self.every(STEP, self._step, steady=True)
        self.every(4 * STEP, self._publish_truth, steady=True)

    def _step(self) -> None:
        for emulator in self._emulators.values():
            emulator.step(time.monotonic())
        for name, publish in self._mocap.items():
            pose = self._emulators[name].airframe.mocap_pose(self._rng)
            publish(encode_pose(self.now(), *pose))

    def _publish_truth(self) -> None:
        for name, emulator in self._emulators.items():
            self._truth(encode_odometry(self.now(), name, emulator.airframe.pose()))


def main() -> None:
    """Run the emulator."""
    host.run(lambda: [EmulatorNode()])


if __name__ == "__main__":
    main()

"""Publishes a drone's map: the fence and the no-fly zones, and what its sensor shows."""

import math
import time
from contextlib import suppress

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import LaserScan, PointCloud2

from swarm.mapping.zones import picture_of, zone_map
from swarm.messages import protocol
from swarm.messages.boxes import encode_boxes
from swarm.messages.cdr import MessageError
from swarm.messages.faults import Fault
from swarm.messages.freshness import outdated
from swarm.messages.maps import SENSED, encode_map
from swarm.messages.motion import decode_attitude, decode_odometry
from swarm.messages.ranges import decode_cloud, decode_scan
from swarm.messages.status import Level, Status
from swarm.ros import host
from swarm.ros.node import SwarmNode, best_effort, latched
from swarm.world.equipment import Sensor
from swarm.world.fleet import Fleet, load_fleet
from swarm.world.records import TICK

MAP_PERIOD = 0.2  # s


class MapNode(SwarmNode):
    """Without a sensor it publishes once. With one, five times a second while the sensor works."""

    def __init__(self) -> None:
        super().__init__("map")
        fleet = load_fleet(self.parameter("fleet", "", "The fleet file."))
        self._name = name = self.parameter("drone", "", "This drone's name in the fleet file.")
        self._sensor = fleet.aircraft(name).sensor
        self._publish = self.writer(OccupancyGrid, f"/{name}/map", latched())
        self._status = self._diagnosis(Level.OK, "none is fitted")
        if self._sensor:
            self._start_sensing(fleet, self._sensor)
        else:
            zones = zone_map(fleet.airspace(), fleet.limits(name).radius, fleet.reach(name))
            self._publish(picture_of(fleet.airspace(), zones, self.now()))

    def health(self) -> list[Status]:
        """Whether the sensor works."""
        return [self._status]

    def _start_sensing(self, fleet: Fleet, sensor: Sensor) -> None:
        from swarm.mapping.mapper import Mapper, warm_up  # loads numba, which only a sensor needs

        warm_up()
        name, largest = self._name, max(map(fleet.reach, fleet.names))
        sizes = fleet.limits(name).radius, fleet.reach(name), largest
        pad = fleet.aircraft(name).pad_height
        grounded = pad + min(0.3 * abs(fleet.altitude - pad), 1.0)
        self._mapper = Mapper(fleet.airspace(), sensor, *sizes, grounded)
        self._publish_boxes = self.writer(PointCloud2, f"/{name}/map_3d", latched())
        self._sensed = -math.inf
        self._refusal, self._timeout = "", sensor.timeout
        self._topic = sensor.topic if sensor.topic[0] == "/" else f"/{name}/{sensor.topic}"
        self._scans = sensor.kind == "scan"
        kind = LaserScan if self._scans else PointCloud2
        self.reader(kind, self._topic, self._on_sensor, best_effort(1))
        self.reader(Odometry, f"/{name}/odom", self._on_odometry)
        self.reader(Odometry, "/traffic", self._on_traffic, best_effort(256))
        self._report = self.writer(DiagnosticArray, f"/{name}/faults")
        self.every(TICK, self._watch, steady=True)
        self.every(0.5, self._send_faults, steady=True)
        self._watch()

    def _on_odometry(self, raw: bytes) -> None:
        if outdated(raw, self.now()):  # without it, no recorded scan can be placed either
            return
        with suppress(MessageError):  # the pilot reports it
            self._mapper.move(decode_odometry(raw), np.array(decode_attitude(raw)))

    def _on_traffic(self, raw: bytes) -> None:
        with suppress(MessageError):
            if (mate := decode_odometry(raw)).name != self._name and not outdated(raw, self.now()):
                self._mapper.hear(mate)

    def _on_sensor(self, raw: bytes) -> None:
        now = time.monotonic()
        if now - self._sensed < 0.9 * MAP_PERIOD:
            return
        try:
            self._mapper.sense(decode_scan(raw) if self._scans else decode_cloud(raw), now)
        except MessageError as error:
            self._refusal = f"a message on {self._topic} was refused: {error}"
            return
        self._sensed, self._refusal = now, ""
        self._publish_boxes(encode_boxes(self.now(), self._mapper.boxes(now)))
        self._publish(encode_map(self.now(), self._mapper.grid(now), SENSED))

    def _watch(self) -> None:
        status = self._diagnosis(Level.OK, "ok")
        if time.monotonic() - self._sensed > self._timeout:
            cause = self._refusal or f"nothing on {self._topic}"
            status = self._diagnosis(Level.ERROR, f"stale sensor: {cause}")
        if status != self._status:
            self._status = status
            self._send_faults()
            self.alert()

    def _send_faults(self) -> None:
        faults = {Fault.STALE_SENSOR: self._status.message} if self._status.level else {}
        self._report(protocol.encode(self.now(), protocol.NodeFaults(node="map", faults=faults)))

    def _diagnosis(self, level: Level, message: str) -> Status:
        return Status(f"{self._name}/map: sensor", level, message, hardware_id=self._name)


def main() -> None:
    """Run the map node."""
    host.run(lambda: [MapNode()])


if __name__ == "__main__":
    main()

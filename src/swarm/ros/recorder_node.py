"""The recorder's two nodes: one bag for a whole run, or an aircraft's bag for each flight."""

import math
import re
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from swarm.common.errors import InputError
from swarm.messages import protocol
from swarm.messages.cdr import MessageError
from swarm.messages.faults import Fault
from swarm.messages.freshness import live
from swarm.messages.status import Level, Status
from swarm.onboard import bag_rotation
from swarm.ros import host
from swarm.ros.inbox import Arrival
from swarm.ros.node import SwarmNode
from swarm.ros.parameters import names_in
from swarm.ros.plan import MAX_DRONES
from swarm.ros.recorder import Recorder, recorded_topics
from swarm.ros.simulation.truth_publisher import acknowledger
from swarm.world.fleet import Fleet
from swarm.world.records import TICK

FLUSH_PERIOD = 0.5  # s
RETRY = 10.0  # s between an aircraft's attempts to open a bag
FULL = 0.9  # of a bag's share of the cap; the rest is for its index

_PILOT_CONFIG = re.compile(r"/(.+)/brief")


class RecorderNode(SwarmNode):
    """Records from its start to its end. A bag that cannot be written ends it, with an error."""

    def __init__(self) -> None:
        super().__init__("recorder")
        if not (folder := self.parameter("bag", "", "The rosbag2 folder to make.")):
            raise InputError("parameter bag: name the folder to record to")
        self._listed = names_in(self, "drones", "Those to record; by default, each with a pilot")
        lockstep = self.parameter("lockstep", False, "Whether the flight is in lockstep.")
        self._topics = recorded_topics(len(self._listed), lockstep)
        self._drones: set[str] = set()
        self._truths, self._discovered = 0, False
        self._recorder = Recorder(self)
        self._subscribe_to(self._listed)
        self._recorder.open(Path(folder).expanduser, self.now())
        self._acknowledge = acknowledger(self)
        self.every(TICK, self._record, steady=True)
        self.every(FLUSH_PERIOD, self._flush, steady=True)

    def health(self) -> list[Status]:
        """The bag's name and size."""
        if not (bag := self._recorder.bag):
            return []
        values = {"bag": bag.path.parent.name, "bytes": bag.size}
        return [Status("recorder", Level.OK, "recording", values, "recorder")]

    def close(self) -> None:
        """Write the waiting messages, and finish the bag."""
        self._record()
        self._recorder.close()
        if self._recorder.failure:
            raise InputError(self._recorder.failure)

    def _subscribe_to(self, drones: list[str]) -> None:
        new = [name for name in drones if name not in self._drones][
            : MAX_DRONES - len(self._drones)
        ]
        self._drones.update(new)
        for topic in self._topics:
            for name in map(topic.name.format, new) if "{}" in topic.name else [topic.name]:
                self._recorder.subscribe(name, topic.kind, topic.whole_run)

    def _record(self) -> None:
        for arrival in self._recorder.take():
            self._recorder.write(arrival)
            self._truths += arrival.topic == "/truth"
        flown = (f"/{name}/{topic}" for name in self._listed for topic in ("odom", "cmd_vel"))
        self._discovered = self._discovered or all(map(self.count_publishers, flown))
        if self._recorder.failure:
            self.done = True
        elif self._discovered:  # a simulator waits for this
            self._acknowledge(self._truths)

    def _flush(self) -> None:
        self._recorder.flush()
        if not self._listed:
            found = (_PILOT_CONFIG.fullmatch(name) for name, _ in self.get_topic_names_and_types())
            self._subscribe_to([match[1] for match in found if match])


class AircraftRecorderNode(SwarmNode):
    """Records from arming to disarming, under the cap. A failing disk stops only the recording."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        super().__init__("recorder")
        self._name, self._cap = name, fleet.recording.max_megabytes * 1e6
        self._next_bag = partial(bag_rotation.next_bag, fleet.recording.folder / name, self._cap)
        self._armed, self._opened = False, -math.inf
        self._recorder = Recorder(self)
        self._recorder.failure = bag_rotation.unwritable(fleet.recording.folder / name)
        for topic in recorded_topics():
            self._recorder.subscribe(topic.name.format(name), topic.kind, topic.aircraft)
        self.every(FLUSH_PERIOD, self._record, steady=True)

    def health(self) -> list[Status]:
        """Whether it is recording, and why not if it should be."""
        level, message = Level.OK, "recording" if self._recorder.bag else "idle"
        if self._recorder.failure:
            level, message = Level.ERROR, f"not recording: {self._recorder.failure}"
        return [Status(f"{self._name}/recorder", level, message, {}, self._name)]

    def close(self) -> None:
        """Write the waiting messages, and finish the bag."""
        self._record()
        self._recorder.close()

    def _record(self) -> None:
        status_topic = f"/{self._name}/autopilot"
        for arrival in self._recorder.take():
            if arrival.topic == status_topic and live(arrival.raw, arrival.time):
                self._on_vehicle_status(arrival)
            self._recorder.write(arrival)
        self._recorder.flush()

    def _on_vehicle_status(self, arrival: Arrival) -> None:
        with suppress(MessageError):
            status = protocol.decode(arrival.raw, protocol.VehicleStatus)
            if Fault.LOST_AUTOPILOT not in status.faults:
                self._armed = status.armed
        bag = self._recorder.bag
        if not self._armed or (bag and bag.size > FULL * self._cap / bag_rotation.PARTS):
            self._recorder.close()
            self._opened = -math.inf
        if self._armed and not self._recorder.bag and time.monotonic() - self._opened > RETRY:
            self._opened = time.monotonic()
            self._recorder.open(self._next_bag, arrival.time)


def main() -> None:
    """Record a whole run."""
    host.run(lambda: [RecorderNode()])


if __name__ == "__main__":
    main()

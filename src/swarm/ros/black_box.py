"""The recorder of a real aircraft: a bag from arming to disarming, under the fleet file's cap."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry

from swarm.common.errors import InputError
from swarm.messages import protocol
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.faults import Fault
from swarm.messages.freshness import live
from swarm.messages.status import Level, Status
from swarm.onboard import bag_rotation
from swarm.ros.bag_writer import BagWriter
from swarm.ros.inbox import Arrival
from swarm.ros.node import BACKLOG, SwarmNode, best_effort, latched
from swarm.world.fleet import Fleet

PERIOD = 0.5  # s between writes to the disk
PRELUDE = 3 * SECOND  # of what came before arming, which a bag begins with
RETRY = 10.0  # s after a bag could not be opened or written
FULL = 0.9  # of a bag's share; the rest is for its index


class BlackBox(SwarmNode):
    """A full or failing disk stops the recording, and nothing else."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        super().__init__("recorder")
        self._name, self._folder = name, fleet.recording.folder / name
        self._cap = fleet.recording.max_megabytes * 1e6
        self._bag: BagWriter | None = None
        self._armed, self._opened = False, -math.inf
        self._failure = bag_rotation.unwritable(self._folder)
        self._prelude: deque[Arrival] = deque(maxlen=4 * BACKLOG)
        self._latest: dict[str, bytes] = {}  # of each latched topic, for a bag that opens later
        self._craft, self._decision = f"/{name}/autopilot", f"/{name}/decision"
        self._latched = {f"/{name}/brief": DiagnosticArray, f"/{name}/map": OccupancyGrid}
        reports = ("/fleet", "/orders", "/diagnostics", self._craft, self._decision)
        self._kinds = self._latched | dict.fromkeys(reports, DiagnosticArray)
        self._kinds |= {f"/{name}/goal": PoseStamped, f"/{name}/cmd_vel": TwistStamped}
        self._kinds |= {f"/{name}/odom": Odometry, "/traffic": Odometry}
        for topic, kind in self._kinds.items():  # no stream is reliable, so no publisher waits
            self.collect(
                kind, topic, latched(10) if topic in self._latched else best_effort(BACKLOG)
            )
        self.every(PERIOD, self._record, steady=True)

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        level, message = Level.OK, "recording" if self._bag else "idle"
        if self._failure:
            level, message = Level.ERROR, f"not recording: {self._failure}"
        return [Status(f"{self._name}/recorder", level, message, {}, self._name)]

    def close(self) -> None:
        """Finish the bag, with all that has come."""
        self._record()
        self._finish()

    def _record(self) -> None:
        for arrival in self.arrivals():
            if arrival.topic == self._craft and live(arrival.raw, arrival.time):
                self._follow(arrival)
            self._keep(arrival)
        if self._bag:
            with self._attempt():
                self._bag.flush()

    def _keep(self, arrival: Arrival) -> None:
        when, topic, raw = arrival
        if topic in self._latched:
            self._latest[topic] = raw
        if self._bag:
            with self._attempt():
                self._bag.write(topic, raw, when)
        elif topic != self._decision and topic not in self._latched:
            self._prelude.append(arrival)
            while when - self._prelude[0].time > PRELUDE:
                self._prelude.popleft()

    def _follow(self, report: Arrival) -> None:
        with suppress(MessageError):
            craft = protocol.decode(report.raw, protocol.VehicleStatus)
            if Fault.LOST_AUTOPILOT not in craft.faults:
                self._armed = craft.armed
        if not self._armed:
            self._finish()
            self._opened = -math.inf
        elif self._bag and self._bag.size > FULL * self._cap / bag_rotation.PARTS:
            self._finish()
            self._open(report.time)
        elif not self._bag and time.monotonic() - self._opened > RETRY:
            self._open(report.time)

    def _open(self, now: int) -> None:
        self._opened, self._failure = time.monotonic(), ""
        with self._attempt():
            self._bag = bag = BagWriter(bag_rotation.next_bag(self._folder, self._cap))
            for topic, kind in self._kinds.items():
                name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
                bag.add_topic(topic, name, topic in self._latched)
            for topic, raw in self._latest.items():
                bag.write(topic, raw, self._prelude[0].time if self._prelude else now)
            while self._prelude:
                when, topic, raw = self._prelude.popleft()
                bag.write(topic, raw, when)

    def _finish(self) -> None:
        bag, self._bag = self._bag, None
        if bag:
            with self._attempt():
                bag.close()

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """Give up on a bag that cannot be written. What is on the disk stays readable."""
        try:
            yield
        except (OSError, InputError) as error:
            self._bag, self._failure = None, str(error)
            self.alert()

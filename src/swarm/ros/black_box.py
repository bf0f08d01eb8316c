"""The recorder of a real aircraft: a bag from arming to disarming, under the fleet file's cap."""

import time
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry

from swarm.autopilot import logbook, wire
from swarm.autopilot.faults import Fault
from swarm.autopilot.fleet import Fleet
from swarm.errors import InputError
from swarm.messages.cdr import MessageError
from swarm.messages.status import Status
from swarm.ros.node import BACKLOG, best_effort, latched
from swarm.ros.recorder_node import Channel, RecorderNode

RETRY = 10.0  # s after a bag could not be opened or written
FULL = 0.9  # of a bag's share; the rest is for its index


class BlackBox(RecorderNode):
    """A full or failing disk stops the recording, and nothing else."""

    def __init__(self, fleet: Fleet, name: str) -> None:
        self._name, self._folder = name, fleet.recording.folder / name
        self._cap, self._opened = fleet.recording.max_megabytes * 1e6, -RETRY
        super().__init__()

    def make_channels(self) -> list[Channel]:
        """See `RecorderNode`. No subscription is reliable, so a slow disk holds up no publisher."""
        own, stream = f"/{self._name}", (best_effort(BACKLOG),)
        shared = ("/fleet", "/orders", "/diagnostics", f"{own}/autopilot", f"{own}/decision")
        return [
            Channel(f"{own}/map", OccupancyGrid, (latched(),), latched=True),
            Channel(f"{own}/goal", PoseStamped, stream),
            Channel(f"{own}/odom", Odometry, stream),
            Channel(f"{own}/cmd_vel", TwistStamped, stream),
            Channel("/traffic", Odometry, stream),
            *(Channel(topic, DiagnosticArray, stream) for topic in shared),
        ]

    def begin(self) -> None:
        """See `RecorderNode`."""
        self.reader(DiagnosticArray, f"/{self._name}/autopilot", self._on_craft, best_effort(1))

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        (status,) = super().health()
        return [Status(f"{self._name}/recorder", status.level, status.message, {}, self._name)]

    def _on_craft(self, raw: bytes) -> None:
        with suppress(MessageError):
            craft = wire.decode_craft(raw)
            if Fault.LOST_AUTOPILOT not in craft.faults:
                self._follow(craft.armed)
        if self.bag and self.bag.size > FULL * self._cap / logbook.PARTS:
            self._start()

    def _follow(self, armed: bool) -> None:
        if not armed:
            self.close()
            self._opened = -RETRY
        elif not self.bag and time.monotonic() - self._opened > RETRY:
            self._start()

    def _start(self) -> None:
        self.close()
        self._opened = time.monotonic()
        try:
            self.open(logbook.next_bag(self._folder, self._cap))
        except (OSError, InputError) as error:
            self._failure = f"not recording: {error}"
            self.alert()

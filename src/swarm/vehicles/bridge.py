"""Connects a vehicle to a drone's ROS topics. It needs no ROS, so rehearsals run it too."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from swarm.common.storage import Storage
from swarm.messages import aircraft, protocol
from swarm.messages.cdr import SECOND, MessageError, nanoseconds, restamp
from swarm.messages.faults import BLIND, Fault, FaultDiagnostics, Faults
from swarm.messages.fleet import Description, encode_description
from swarm.messages.freshness import Succession, live
from swarm.messages.motion import decode_command
from swarm.messages.protocol import (
    STALE,
    FlightMode,
    PayloadOutcome,
    Request,
    Stage,
    VehicleRequest,
    VehicleStatus,
)
from swarm.messages.status import Level, Status
from swarm.messages.vehicle import decode_pose, encode_estimate
from swarm.vehicles.home_store import HomeStore
from swarm.vehicles.interface import Setpoint, Vehicle
from swarm.vehicles.watchdog import Watchdog
from swarm.world.fleet import Fleet
from swarm.world.records import Phase

POLL = 0.05  # s between calls of `poll`
DISCOVERY = 2.0  # s after starting, for which a pilot that is not heard may yet be running


class Bridge:
    """Call `poll` every `POLL` s, `tick` every tick, and `subscriptions[topic]` with each message.

    It publishes NAME/odom, NAME/autopilot and /aircraft. While the pilot is stalled it also
    publishes the drone's description on /fleet, and its state on the fleet's broadcast topic.
    `steady` is a clock in s that never jumps, and `stamp` is the ROS clock in ns. `storage`
    keeps the home for the bridge that comes after.
    """

    def __init__(
        self,
        fleet: Fleet,
        name: str,
        vehicle: Vehicle,
        publish: Callable[[str, bytes], None],
        steady: Callable[[], float] = time.monotonic,
        stamp: Callable[[], int] = time.time_ns,
        storage: Storage | None = None,
    ) -> None:
        self.vehicle = vehicle
        self.pilot_heard = False
        """Whether a command has ever come."""
        self.subscriptions: dict[str, Callable[[bytes], None]] = {
            f"/{name}/cmd_vel": self._on_command,
            f"/{name}/request": self._on_request,
        }
        if topic := fleet.aircraft(name).pose:
            self.subscriptions[topic] = self._on_pose
        self._fleet, self._name, self._publish = fleet, name, publish
        self._steady, self._stamp, self._started = steady, stamp, steady()
        self._height_error = fleet.airspace().safety.height_error
        self._watchdog = Watchdog(fleet, name, vehicle)
        self._diagnostics = FaultDiagnostics(name, "bridge")
        self._odometry, self._poses = b"", Succession()
        self._status: VehicleStatus | None = None
        self._encoded_status, self._session = b"", secrets.token_hex(4)
        self._outcome: PayloadOutcome | None = None
        self._homes = HomeStore({} if storage is None else storage, fleet.origin)

    @property
    def faults(self) -> Faults:
        """The faults that a stalled pilot cannot report, as of the last tick."""
        return self._diagnostics.faults

    def poll(self) -> None:
        """Read the vehicle, run the watchdog, and publish a new estimate."""
        now = self._steady()
        fresh = self.vehicle.poll(now)
        if fresh:
            self._keep_home(now)
        self._watchdog.poll(now)
        if fresh and (estimate := self.vehicle.estimate):
            stamp = self._stamp() - nanoseconds(self._steady() - estimate.time)
            self._odometry = encode_estimate(stamp, self._name, estimate)
            self._publish(f"/{self._name}/odom", self._odometry)
        if tracks := self.vehicle.aircraft(now):
            self._publish(aircraft.TOPIC, aircraft.encode_tracks(self._stamp(), now, tracks))

    def tick(self) -> bool:
        """Publish the vehicle's status. Returns whether one of `faults` has come or gone."""
        now, faults = self._steady(), {}
        status = self.vehicle.status(now)
        if status is not self._status:
            own = status.model_copy(update={"session": self._session, "payload": self._outcome})
            self._status, self._encoded_status = status, protocol.encode(0, own)
        self._publish(f"/{self._name}/autopilot", restamp(self._encoded_status, self._stamp()))
        if not status.armed and Fault.STALE_STATE in status.faults:
            self._poses = Succession()  # the motion capture's own clock may have started again
        if self._watchdog.stalled(now) and now - self._started > DISCOVERY:
            if self.pilot_heard or status.armed:  # on the ground, a pilot may be slow to start
                cause = "no command is arriving; the bridge holds"
                faults = status.faults | {Fault.STALE_PILOT: cause}
            self._publish("/fleet", encode_description(self._stamp(), self._describe(status)))
            if self._odometry and BLIND.isdisjoint(status.faults):
                self._publish(self._fleet.broadcast_topic(self._name), self._odometry)
        return self._diagnostics.update(faults, now)

    def diagnostics(self) -> list[Status]:
        """For /diagnostics: the bridge's own status, and one for each of `faults`."""
        values = {"prearm": self.vehicle.prearm(self._steady())}
        own = Status(f"{self._name}/bridge", Level.OK, "running", values, self._name)
        if not self.pilot_heard:
            own = own._replace(level=Level.WARN, message="waiting for the pilot")
        return [own, *self._diagnostics.statuses()]

    def _keep_home(self, now: float) -> None:
        """It recalls until there is a home, since a computer's clock may be set after its start."""
        switched_on = self.vehicle.switched_on - now + self._stamp() / SECOND
        if home := self.vehicle.home:
            self._homes.keep(home, switched_on, self.vehicle.battery_offset)
        elif home := self._homes.recall(switched_on):
            self.vehicle.restore(home, self._homes.battery_offset)

    def _describe(self, status: VehicleStatus) -> Description:
        limits, safety = self._fleet.limits(self._name), self._fleet.safety
        phase = Phase.CRUISE  # it brakes, as the others expect
        if Fault.LOST_AUTOPILOT not in status.faults and not status.armed:
            phase = Phase.LANDED
        elif status.armed and status.mode is FlightMode.OTHER:
            phase = Phase.UNYIELDING
        margin = max(status.accuracy, safety.position_error) + safety.tracking_error
        return Description(
            self._name,
            *(limits.radius, round(margin, 2), limits.max_speed, self._watchdog.deceleration),
            phase=phase,
            downwash=limits.downwash,
            height_margin=round(max(status.height_accuracy, self._height_error), 2),
            extras={"stage": Stage.ADRIFT.value, **self._fleet.conventions()},
        )

    def _on_command(self, raw: bytes) -> None:
        with suppress(MessageError):  # a malformed command counts as none, so the watchdog holds
            _, vx, vy, vz, yaw_rate = decode_command(raw)
            if live(raw, self._stamp(), STALE):
                self._watchdog.command(Setpoint((vx, vy, vz), yaw_rate), self._steady())
                self.pilot_heard = True

    def _on_request(self, raw: bytes) -> None:
        with suppress(MessageError):
            if live(raw, self._stamp(), STALE):
                self._serve(protocol.decode(raw, VehicleRequest), self._steady())

    def _serve(self, asked: VehicleRequest, now: float) -> None:
        if asked.request is not Request.NONE:
            self._watchdog.request(asked.request, now)
        if command := asked.payload:
            outcome = self.vehicle.run_payload(command, command.session != self._session, now)
            if outcome != self._outcome:
                self._outcome, self._status = outcome, None

    def _on_pose(self, raw: bytes) -> None:
        with suppress(MessageError):
            if not self._poses.refusal(raw, self._stamp()):
                self.vehicle.send_pose(*decode_pose(raw), self._stamp(), self._steady())

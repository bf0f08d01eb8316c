"""Collects the messages that come between two ticks, and turns them into an agent's inputs."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from swarm.common.storage import Storage
from swarm.mapping.static_map import StaticMap
from swarm.messages import protocol
from swarm.messages.aircraft import decode_tracks
from swarm.messages.cdr import SECOND, MessageError, nanoseconds
from swarm.messages.faults import Fault, Faults
from swarm.messages.fleet import LostPeer, decode_descriptions
from swarm.messages.freshness import REPEATS, SIMULATED, Playback, Succession, live
from swarm.messages.maps import SENSED, is_picture
from swarm.messages.motion import Motion, decode_goal, decode_odometry
from swarm.messages.neighbors import CLOCK_SLACK, NeighborCache, stamped
from swarm.messages.protocol import NodeFaults, Order, Place, VehicleStatus
from swarm.messages.typestore import decode_string
from swarm.onboard.map_worker import Loader, MapWorker, load_boxes, load_map
from swarm.onboard.mission_store import MissionStore
from swarm.onboard.pilot_config import PilotConfig
from swarm.onboard.signals import Inputs, Signals
from swarm.onboard.user_inputs import STREAM_TIMEOUT, UserInputs
from swarm.rules.aircraft_table import AircraftTable

ODOMETRY_TIMEOUT = 0.3  # s
BRIDGE_TIMEOUT = 0.45  # s; five ticks without a report
NODE_TIMEOUT = 2.5  # s without word from the relay or the map node
REPORT_AGE = 1.0  # s; an older report is not from the bridge that is running
DUPLICATE = 3 * SECOND  # how long a second drone with one name is remembered
MAX_ORDERS = 256  # that are remembered, so that each is obeyed once


@dataclass(frozen=True)
class InputOptions:
    """What a pilot waits for before it flies, and what it takes for a simulator."""

    needs_map: bool = False
    awaited: frozenset[str] = frozenset()
    """The drone brakes until it has heard each of these on /fleet."""
    odometry_timeout: float = ODOMETRY_TIMEOUT
    beside_simulator: Callable[[], bool] = lambda: False
    storage: Storage = field(default_factory=dict[str, bytes])
    """Keeps an aircraft's mission, and its place in it, for the pilot that comes after."""
    stream_timeout: float = STREAM_TIMEOUT
    start: tuple[float, float, float] | None = None
    """The x, y and radius of a circle, outside which its first odometry is in another frame."""


class InputBuffer:
    """Each `on_` method takes a message and the stamp of its arrival.

    On an aircraft, it refuses what a simulator or a bag that is being played publishes.
    """

    def __init__(
        self, config: PilotConfig, options: InputOptions, boot_id: str, steady: Callable[[], float]
    ) -> None:
        known = StaticMap.of(config.airspace, config.roster.only(config.index))
        self.options, self.maps = options, MapWorker(known)
        self.neighbors = NeighborCache(config.name, config.roster.names, boot_id)
        fleet = config.fleet
        self.missions = MissionStore(fleet, config.name, options.storage) if fleet else None
        self.odometry: Motion | None = None
        self.held = False
        """True brakes the drone."""
        self.refused: dict[str, str] = {}
        """Why the latest message of each input, such as `odometry` or `goal`, was refused."""
        spacing = config.airspace.goal_tolerance / 2
        self.user = UserInputs(self._screen_command, self.refused, spacing, options.stream_timeout)
        self.answers: OrderedDict[str, str | None] = OrderedDict()
        """The refusal of each recent order; None until it has been decided."""
        self.repeated: list[str] = []
        """The orders that have come again, and are to be answered again."""
        self.silent: set[str] = set()
        """The neighbors that were silent on the last tick, which /clear may name."""
        self._name, self._steady, self._stamp = config.name, steady, 0
        self._world_twist = config.world_twist
        self._aircraft = config.fleet.aircraft(config.name) if config.fleet else None
        self._playback, self._map_order = Playback(steady), Succession()
        self._cleared: list[str] = []
        self._lost: tuple[LostPeer, ...] = ()
        self._sighted = AircraftTable()
        self._goal: Place | None = None
        self._first_goal, self._began = config.goal, math.inf
        self._orders: list[Order] = []
        self._vehicle, self._reported = VehicleStatus(), -math.inf
        self._witnessed: tuple[str, ...] = ()
        self._nodes: dict[str, tuple[float, Faults]] = {}

    @property
    def unheard(self) -> frozenset[str]:
        """The awaited drones that have yet to describe themselves."""
        return self.options.awaited.difference(self.neighbors.descriptions)

    @property
    def ready(self) -> bool:
        """Whether it has the map that it needs, and has heard those whom it waits for."""
        mapped = bool(self.maps.map) or not (self.options.needs_map or self.maps.busy)
        return mapped and not self.unheard

    def peek(self, now: int) -> Inputs:
        """The inputs of a tick at the stamp `now`."""
        if now < self._stamp:
            self.neighbors.shift(now - self._stamp, now)
        self._stamp, steady = now, self._steady()
        vehicle = self._vehicle if steady - self._reported <= BRIDGE_TIMEOUT else None
        faults = self._faults(steady) if self._aircraft else {}
        hold = self.held or not self.ready
        orders, cleared = tuple(self._orders), tuple(self._cleared)
        odometry = self.odometry if self._is_fresh(self.odometry, now) else None
        signals = Signals(
            steady,
            self._goal,
            hold,
            orders,
            cleared,
            vehicle,
            faults,
            self._lost,
            self.missions.signal(steady) if self.missions else None,
            witnessed=self._witnessed,
            velocity=self.user.velocity(now, self.odometry),
            path=self.user.path,
            aircraft=tuple(self._sighted.current(steady, ())),
        )
        neighbors, plan = self.neighbors, self.missions.plan if self.missions else None
        return Inputs(
            now, odometry, neighbors.neighbors(), neighbors.echo, self.maps.map, signals, plan
        )

    def take(self, now: int) -> Inputs:
        """As `peek`, but each goal and order is given only once."""
        inputs, self._began = self.peek(now), min(self._began, now)
        self._goal, self._orders, self._cleared, self._lost = None, [], [], ()
        self._sighted.tracks, self.user.path = {}, None
        if self.missions:
            self.missions.told()
        return inputs

    def clear(self, names: Iterable[str]) -> None:
        """Forget neighbors that are silent."""
        for name in names:
            self.neighbors.forget(name)
            self._cleared.append(name)

    def give(self, order: Order) -> None:
        """Pass on an order once, however often it comes."""
        if order.id in self.answers:
            self.repeated.append(order.id)
        elif self._name in order.drones:
            if order.part and self.missions:
                self.answers[order.id] = self.missions.take(order.part, self._steady())
                self.repeated.append(order.id)
            else:
                self._orders.append(order)
                self.answers[order.id] = None
            if len(self.answers) > MAX_ORDERS:
                self.answers.popitem(last=False)

    def on_odometry(self, raw: bytes, now: int) -> None:
        """NAME/odom."""
        if self._is_recorded(raw, now):
            return
        try:
            motion = stamped(decode_odometry(raw, self._world_twist), now)
            self._check_start(motion)
        except MessageError as error:
            self.refused["odometry"] = str(error)
            return
        self.refused.pop("odometry", None)
        held = self.odometry
        if not (held and self._is_fresh(held, now)) or (
            held.stamp <= motion.stamp and self._is_fresh(motion, now)
        ):
            self.odometry, self.user.body_frame = motion, motion.name

    def _check_start(self, motion: Motion) -> None:
        if (start := self.options.start) and not self.odometry:
            away = math.dist(motion.pose[:2], start[:2])
            if away > start[2]:
                raise MessageError(f"it is {away:.1f} m from its start; is its origin its own?")

    def on_traffic(self, raw: bytes, now: int) -> None:
        """/traffic."""
        if not self._is_recorded(raw, now):
            self.neighbors.on_traffic(raw, now)

    def on_fleet(self, raw: bytes, now: int) -> None:
        """/fleet. A recording could put a flying neighbor on the ground."""
        if not self._is_recorded(raw, now):
            self.neighbors.on_fleet(raw, now)

    def on_aircraft(self, raw: bytes, now: int) -> None:
        """/aircraft."""
        try:
            if not self._playback.refusal(raw, now):
                self._sighted.hear(decode_tracks(raw, now, self._steady()))
                self.refused.pop("aircraft", None)
        except MessageError as error:
            self.refused["aircraft"] = str(error)

    def on_goal(self, raw: bytes, now: int, axes: int = 2) -> None:
        """NAME/goal or, with three axes, NAME/goal_3d."""
        try:
            self._screen_command(raw, now)
            goal = decode_goal(raw, axes)
            # A simulator latches the goal that its pilot starts with, which must outrank no stream.
            known = self._first_goal and goal == self._first_goal[:axes]
            if not (known and now - self._began < REPEATS * SECOND):
                self._goal, self._first_goal = goal, None
        except MessageError as error:
            self.refused["goal"] = str(error)

    def on_map(self, raw: bytes, now: int) -> None:
        """NAME/map. What the map node draws there of its sensor is on NAME/map_3d too."""
        with suppress(MessageError):
            if self._aircraft and self._aircraft.sensor and is_picture(raw, SENSED):
                return
        self._take_map(raw, now, load_map)

    def on_map_3d(self, raw: bytes, now: int) -> None:
        """NAME/map_3d."""
        self._take_map(raw, now, load_boxes)

    def _take_map(self, raw: bytes, now: int, load: Loader) -> None:
        try:
            self._screen(self._map_order.refusal(raw, now))
            self.maps.submit(raw, load)
            self.refused.pop("map", None)
        except MessageError as error:
            self.refused["map"] = str(error)

    def on_clear(self, raw: bytes, now: int) -> None:
        """/clear."""
        if not self._playback.doubt():
            self.clear(self.silent & {decode_string(raw)})

    def on_order(self, raw: bytes, now: int) -> None:
        """/orders."""
        try:
            if cause := self._playback.refusal(raw, now):
                raise MessageError(cause)
            self.give(protocol.decode(raw, Order))
            self.refused.pop("order", None)
        except MessageError as error:
            self.refused["order"] = str(error)

    def on_vehicle(self, raw: bytes, now: int) -> None:
        """NAME/autopilot."""
        if live(raw, now, REPORT_AGE):
            self._vehicle, self._reported = protocol.decode(raw, VehicleStatus), self._steady()

    def on_lost_peers(self, raw: bytes, now: int) -> None:
        """/lost_peers."""
        if live(raw, now):
            self._lost = tuple(lost for said in decode_descriptions(raw) for lost in said.lost)

    def on_faults(self, raw: bytes, now: int) -> None:
        """NAME/faults."""
        if live(raw, now):
            report = protocol.decode(raw, NodeFaults)
            self._nodes[report.node] = self._steady(), report.faults
            self._witnessed = report.witnessed if report.node == "relay" else self._witnessed

    def _faults(self, steady: float) -> Faults:
        reports = {
            node: said for node, (at, said) in self._nodes.items() if steady - at < NODE_TIMEOUT
        }
        faults = {fault: why for said in reports.values() for fault, why in said.items()}
        if self._aircraft and self._aircraft.sensor and not ("map" in reports and self.maps.map):
            faults.setdefault(Fault.STALE_SENSOR, "the map is not being renewed")
        name, when = self.neighbors.duplicate
        if name and 0 <= self._stamp - when < DUPLICATE:
            faults[Fault.DUPLICATE_NAME] = f"two drones are {name}"
        if self.options.beside_simulator():
            faults[Fault.MISMATCH] = SIMULATED
        return faults

    def _screen(self, refusal: str) -> None:
        """A simulator's drones may have the names of real ones, and a bag holds old messages."""
        if self._aircraft and (cause := SIMULATED if self.options.beside_simulator() else refusal):
            raise MessageError(cause)

    def _screen_command(self, raw: bytes | None, now: int) -> None:
        """`raw` is None for a message that has no header."""
        self._screen(self._playback.refusal(raw, now) if raw else self._playback.doubt())

    def _is_recorded(self, raw: bytes, now: int) -> bool:
        return bool(self._aircraft) and self._playback.witness(raw, now)

    def _is_fresh(self, motion: Motion | None, now: int) -> bool:
        earliest = now - nanoseconds(self.options.odometry_timeout)
        return motion is not None and earliest <= motion.stamp <= now + CLOCK_SLACK

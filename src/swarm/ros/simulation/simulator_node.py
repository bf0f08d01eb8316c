"""The simulator node: a scenario's vehicles, for pilots that are other nodes."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import QoSProfile

from swarm.common import documents, plugins
from swarm.common.errors import InputError
from swarm.mapping.zones import scenario_map
from swarm.messages.cdr import MessageError
from swarm.messages.flight import FlightState, decode_decision
from swarm.messages.motion import GOAL_TOPICS, decode_command, decode_goal, encode_odometry
from swarm.messages.status import Level, Status
from swarm.report.tracks import tracks_writer
from swarm.ros import host
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import World, names_in, world_of
from swarm.ros.simulation.sim_radio import SimRadio
from swarm.ros.simulation.sync import CommandBuffer, Lockstep, RealTime
from swarm.ros.simulation.truth_publisher import TruthPublisher
from swarm.rules.monitor import Monitor
from swarm.sim.exchange import STEP
from swarm.sim.radio import Radio
from swarm.sim.vehicles import Vehicles
from swarm.world.formation import LEADER
from swarm.world.records import COMMAND, TICK, Phase

SETTLE = 3  # ticks for which everyone must have been ready, so that they have found one another
PATIENCE = 5.0  # s of waiting for a node, after which it says for whom
POLL = 0.01  # s between reads of the commands, while a tick is overdue
RESEND = 1.0  # s of waiting for a pilot, after which its odometry and the time are sent again


class SimulatorNode(SwarmNode):
    """Runs the clock from when every drone has a pilot or a script until the flight's end."""

    def __init__(self) -> None:
        super().__init__("simulator")
        if not (world := world_of(self)):
            raise InputError("parameter scenario: the simulator needs one")
        self._world, self._names = world, world.roster.names
        self._lockstep = self.parameter("lockstep", False, "Advance when every drone has answered.")
        self._endless = self.parameter("endless", False, "Fly on after the flight is over.")
        self._tracks = self.parameter("tracks", "", "A CSV file for every drone's track.")
        self._patient = names_in(self, "patient", "Pilots, and a leader, that the clock waits for")
        _warm_up(world)
        scenario, seed, roster = world
        model = self.parameter("vehicle_model", "", "Your own, as FILE.py:NAME or MODULE:NAME.")
        self._plugins = plugins.record_of([plugins.find(model)] if model else [])
        self._vehicles = Vehicles([scenario.with_vehicle_model(model)], roster, [seed])
        self._monitor = Monitor(scenario, roster)  # tells when the flight is over
        self._truth = TruthPublisher(self, self._names)
        self._radio = SimRadio(self, world, self._vehicles.states, self._lockstep, self._proceed)
        self._buffer = CommandBuffer(len(self._names), self._lockstep)
        self._sync = self._make_sync()
        self._interventions: Counter[str] = Counter()
        self._refused = 0
        self._state: Any = "waiting"
        self._absent, self._ready_ticks = list(self._names), 0
        self._stepped = self._began = self._resent = time.monotonic()
        self._due = self._lockstep  # the next tick waits for nothing but the other nodes
        self._over = False
        self._files = ExitStack()
        self._track_writers: list[Any] = []
        self._callbacks: dict[str, Callable[[bytes], None]] = {}  # by topic
        self._connect()
        self._publish_state()
        self.every(TICK, self._on_timer, steady=True)
        self._retry = self.every(POLL, self._poll, steady=True)

    def health(self) -> list[Status]:
        """The state of the flight, and whom it waits for."""
        level, message = Level.OK, self._state
        if self._state == "waiting":
            message = f"waiting for {', '.join(self._absent[:8]) or 'discovery'}"
        elif self._state == "flying" and time.monotonic() - self._stepped > PATIENCE:
            level, message = Level.WARN, f"waiting for {', '.join(self._awaited()[:8])}"
        faults = {"late commands": self._buffer.late, "refused commands": self._refused}
        values = {"time": self._vehicles.time, **faults}
        return [Status("simulator", level, message, values, "simulator")]

    def close(self) -> None:
        """Drop the tracks of a flight that was cut short."""
        self._files.__exit__(InterruptedError, InterruptedError(), None)

    def _make_sync(self) -> RealTime | Lockstep:
        radio, leader = self._radio, len(self._names)
        if self._lockstep:
            return Lockstep(self._buffer, radio.exchange, radio.open_gate)
        rows = [row for row, name in enumerate(radio.names) if name in self._patient]
        broadcasters = [row for row in rows if radio.relayed or row == leader]
        return RealTime(self._buffer, radio.exchange, broadcasters)

    def _connect(self) -> None:
        scenario, _, roster = self._world
        lossless = latched if self._lockstep else reliable
        depth = BACKLOG if self._lockstep else 100  # for a recorder that is behind
        self._odometry = [self.writer(Odometry, f"/{n}/odom", lossless(depth)) for n in self._names]
        grid = scenario_map(scenario)
        self._truth.publish_goals(roster.drones)
        for row, name in enumerate(self._names):
            self.writer(OccupancyGrid, f"/{name}/map", latched())(grid)
            # The clock would wait for ever for a lost command, and a script may be best effort.
            qos = [lossless(10)] if name in self._patient else [lossless(10), best_effort()]
            self._receive(TwistStamped, f"/{name}/cmd_vel", partial(self._on_command, row), *qos)
            on_decision = partial(self._on_decision, row)
            self._receive(DiagnosticArray, f"/{name}/decision", on_decision, latched(10))
            for topic, axes in GOAL_TOPICS.items():
                on_goal = partial(self._on_goal, row, axes)
                self.listen(PoseStamped, f"/{name}/{topic}", on_goal, *ANY_PUBLISHER)
        if set(self._names) - set(self._patient):
            self._radio.expect_scripts()

    def _receive(
        self, kind: type, topic: str, callback: Callable[[bytes], None], *qos: QoSProfile
    ) -> None:
        """In lockstep a message may end the tick at once. In real time polling costs far less."""

        def at_once(raw: bytes) -> None:
            callback(raw)
            self._proceed()

        self._callbacks[topic] = callback
        for profile in qos:
            if self._lockstep:
                self.reader(kind, topic, at_once, profile)
            else:
                self.collect(kind, topic, profile)

    def _on_timer(self) -> None:
        if self._state == "flying":
            self._due |= time.monotonic() - self._stepped > TICK / 2  # lost time is not made up
        self._poll()
        if self._state == "waiting":
            self._start_when_ready()
        elif self._state == "flying" and not self._lockstep:
            self._resend()

    def _poll(self) -> None:
        """Read the polled topics, and do so again shortly while a tick is overdue."""
        for _, topic, raw in self.arrivals():
            self._callbacks[topic](raw)
        self._proceed()
        if self._state == "flying" and self._due and not self._lockstep:
            self._retry.reset()
        else:
            self._retry.cancel()

    def _start_when_ready(self) -> None:
        self._truth.require_own_domain()
        self._absent = [name for row, name in enumerate(self._names) if not self._ready(row)]
        if self._world.scenario.formation and not self.count_publishers("/reference"):
            self._absent.append(LEADER)
        self._absent += self._truth.lagging()
        self._ready_ticks = 0 if self._absent else self._ready_ticks + 1
        if self._ready_ticks < SETTLE:
            return
        if self._tracks:
            writer = tracks_writer(Path(self._tracks), self._names)
            self._track_writers.append(self._files.enter_context(writer))
        self._state, self._began = "flying", time.monotonic()
        self._publish_state()
        self._begin_tick()

    def _has_pilot(self, row: int) -> bool:
        name = self._radio.names[row]
        return name in self._patient or bool(self.count_publishers(f"/{name}/decision"))

    def _ready(self, row: int) -> bool:
        if not self._has_pilot(row):
            return bool(self.count_publishers(f"/{self._names[row]}/cmd_vel"))
        self._buffer.piloted.add(row)
        description = self._radio.exchange.descriptions.get(row)
        return bool(description and description[0].extras.get("ready") == "true")

    def _awaited(self) -> list[str]:
        if self._over:
            return self._truth.lagging(strictly=True)
        late = [self._radio.names[row] for row in self._sync.awaited(self._vehicles.tick)]
        return late or self._truth.lagging()

    def _proceed(self) -> None:
        """Advance the clock, if a tick is due and no node is awaited."""
        if self._state != "flying" or not self._due or self._awaited():
            return
        if self._over:
            self._state = "finished"
            self._publish_state()
        else:
            self._step()

    def _resend(self) -> None:
        """Send again what may have been lost, and give up on pilots that have left."""
        if self._over or time.monotonic() - max(self._stepped, self._resent) < RESEND:
            return
        self._resent, tick = time.monotonic(), self._vehicles.tick
        late = self._sync.awaited(tick)
        self._send_odometry(row for row in late if row < len(self._names))
        self._truth.publish_clock(tick * STEP)
        self._buffer.departed.update(row for row in late if not self._has_pilot(row))

    def _step(self) -> None:
        vehicles = self._vehicles
        self.catch_up()  # on the goals
        for row, decision in self._buffer.decisions.items():
            phase = vehicles.states["phase"][row] = Phase[decision.phase.upper()]
            if decision.reason != "none" and phase < Phase.UNYIELDING:
                self._interventions[decision.reason] += 1
        vehicles.advance(self._buffer.commands(vehicles.tick))
        self._begin_tick()

    def _begin_tick(self) -> None:
        vehicles = self._vehicles
        self._monitor.step(vehicles.time, vehicles.states)
        for write in self._track_writers:
            write(vehicles.time, vehicles.states)
        ended = self._monitor.finished or vehicles.time >= self._world.scenario.time_limit - 1e-9
        self._over = ended and not self._endless
        self._stepped, self._due = time.monotonic(), self._lockstep
        if self._over:
            self._files.close()
        else:
            self._radio.exchange.advance(vehicles.tick)
            self._send_odometry(range(len(self._names)))
        self._truth.publish(vehicles.tick * STEP, vehicles.states)

    def _send_odometry(self, rows: Iterable[int]) -> None:
        stamp, states = self._vehicles.tick * STEP, self._vehicles.measure().tolist()
        for row in rows:
            self._odometry[row](raw := encode_odometry(stamp, self._names[row], states[row][:-1]))
            if row not in self._buffer.piloted:
                self._radio.broadcast_for(row, stamp, raw)

    def _on_command(self, row: int, raw: bytes) -> None:
        try:
            self._buffer.add(row, decode_command(raw), self._vehicles.tick)
        except MessageError:
            self._refused += 1

    def _on_decision(self, row: int, raw: bytes) -> None:
        with suppress(MessageError):
            self._buffer.decisions[row] = decode_decision(raw, heard=False)

    def _on_goal(self, row: int, axes: int, raw: bytes, _: int) -> None:
        with suppress(MessageError):
            self._monitor.retarget(row, *decode_goal(raw, axes))

    def _publish_state(self) -> None:
        scenario, seed, _ = self._world
        stranded = np.flatnonzero(self._vehicles.states["phase"] == Phase.STRANDED)
        flown = max(self._stepped - self._began, TICK)
        notes = {
            "unreachable": [self._names[row] for row in stranded],
            "interventions": dict(self._interventions),
            "plugins": self._plugins,
            "late_commands": self._buffer.late,
            "real_time_factor": round(self._vehicles.time / flown, 2),
        }
        described = self._radio.exchange.descriptions.values()
        models = {description.extras.get("model", "") for description, _ in described} - {""}
        stamp, text = self._vehicles.tick * STEP, documents.dump(scenario)
        model, states = " ".join(sorted(models)), self._truth.count
        self._truth.publish_state(FlightState(stamp, self._state, text, seed, model, states, notes))


def _warm_up(world: World) -> None:
    """Compile the kernels before the clock starts."""
    scenario, seed, roster = world
    vehicles, monitor = Vehicles([scenario], roster, [seed]), Monitor(scenario, roster)
    vehicles.measure()
    vehicles.advance(np.zeros(len(roster.names), COMMAND))
    monitor.step(0.0, vehicles.states)
    Radio([scenario], roster, [seed]).arrival(0, 0, 0)


def main() -> None:
    """Run the simulator."""
    host.run(lambda: [SimulatorNode()])


if __name__ == "__main__":
    main()

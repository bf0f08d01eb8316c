"""The simulator node: a scenario's vehicles and radio, for pilots that are other nodes."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.node import Node
from sensor_msgs.msg import MultiDOFJointState

from swarm import documents
from swarm.errors import InputError
from swarm.messages.cdr import MessageError
from swarm.messages.flight import Decision, FlightState, Gate, decode_decision, encode_gate
from swarm.messages.maps import encode_map
from swarm.messages.motion import Command, decode_command, decode_goal, encode_odometry
from swarm.messages.status import Level, Status
from swarm.report.tracks import tracks_writer
from swarm.ros import host
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import World, world_of
from swarm.ros.plan import through_radio
from swarm.ros.stage import Stage
from swarm.rules.monitor import Monitor
from swarm.sim.exchange import STEP, Exchange
from swarm.sim.formations import with_leader
from swarm.sim.radio import Radio
from swarm.sim.vehicles import Vehicles, map_of
from swarm.world.formation import LEADER
from swarm.world.records import COMMAND, TICK, Phase

COMMAND_TIMEOUT = 5  # ticks without a command, after which a vehicle stops, as an autopilot does
SETTLE = 5  # ticks for which everyone must have been ready, so that they have found one another
PATIENCE = 5.0  # s of waiting for a pilot, after which it says for whom


class SimulatorNode(SwarmNode):
    """Starts the clock once every drone has someone to fly it, and stops it at the flight's end."""

    def __init__(self) -> None:
        super().__init__("simulator")
        if not (world := world_of(self)):
            raise InputError("parameter scenario: the simulator needs a scenario, or a bag to play")
        self._world, self._names = world, world.roster.names
        self._lockstep = self.parameter("lockstep", False, "Advance when every drone has answered.")
        self._endless = self.parameter("endless", False, "Fly on after the flight is over.")
        self._audience = self.parameter("audience", 0, "Nodes that must hear /truth at the start.")
        self._tracks = self.parameter("tracks", "", "A CSV file for every drone's track.")
        _rehearse(world)
        scenario, seed, roster = world
        self._vehicles = Vehicles([scenario], roster, [seed])
        self._monitor = Monitor(scenario, roster)  # tells when the flight is over
        self._stage = Stage(self, self._names)
        self._commands: dict[int, tuple[int, Command]] = {}  # with the tick on which each came
        self._decisions: dict[int, Decision] = {}
        self._piloted: set[int] = set()  # the others are flown by a script, through cmd_vel alone
        self._interventions: Counter[str] = Counter()
        self._faults: Counter[str] = Counter()
        self._state: Any = "waiting"
        self._absent, self._steady_ticks, self._gated = list(self._names), 0, False
        self._stepped = self._began = self._reminded = time.monotonic()
        self._behind = False  # the tick is overdue
        self._given_up: set[int] = set()  # pilots that have left the graph
        self._files = ExitStack()
        self._watchers: list[Any] = []
        self._stations = with_leader(scenario)
        self._leader = len(self._names) if scenario.formation else None  # its row on the link
        self._leader_gated = -1
        self._connect(Radio([scenario], self._stations, [seed]))
        self._announce()
        self.every(TICK, self._on_timer, steady=True)

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        level, message = Level.OK, self._state
        if self._state == "waiting":
            message = f"waiting for {', '.join(self._absent[:8]) or 'discovery'}"
        elif self._state == "flying" and time.monotonic() - self._stepped > PATIENCE:
            late = [self._names[row] for row in self._awaited()]
            level, message = Level.WARN, f"waiting for an answer from {', '.join(late[:8])}"
        values = {"time": self._vehicles.time, **self._faults}
        return [Status("simulator", level, message, values, "simulator")]

    def close(self) -> None:
        """Drop the tracks of a flight that was cut short."""
        self._files.__exit__(InterruptedError, InterruptedError(), None)

    def _connect(self, radio: Radio) -> None:
        scenario, _, roster = self._world
        sent, heard = (latched, latched) if self._lockstep else (reliable, best_effort)
        relayed = through_radio(scenario, self._lockstep)
        kinds = {"traffic": Odometry, "fleet": DiagnosticArray} if relayed else {}
        if relayed and scenario.formation:
            kinds["reference"] = MultiDOFJointState
            self.reader(MultiDOFJointState, "/reference", self._on_reference, heard(BACKLOG))
        stations, depth = self._stations.names, 8 * len(self._names)
        self._outbox: list[dict[str, Any]] = [
            {key: self.writer(kinds[key], f"/{name}/radio/{key}", sent(depth)) for key in kinds}
            for name in stations
        ]
        for name, outbox in zip(stations if self._lockstep else (), self._outbox, strict=False):
            outbox["gate"] = self.writer(DiagnosticArray, f"/{name}/gate", latched())
        kept = BACKLOG if self._lockstep else 10  # lockstep can outrun a recorder
        grid = map_of(scenario, roster)
        chart = encode_map(0, grid)
        self._stage.send_goals(roster.drones)
        for row, name in enumerate(self._names):
            self.writer(OccupancyGrid, f"/{name}/map", latched())(chart)
            self._outbox[row]["odom"] = self.writer(Odometry, f"/{name}/odom", sent(kept))
            commands = (sent(10), best_effort())  # the clock would wait for ever for a lost one
            self.reader(TwistStamped, f"/{name}/cmd_vel", partial(self._on_command, row), *commands)
            decided = partial(self._on_decision, row)
            self.reader(DiagnosticArray, f"/{name}/decision", decided, latched(10))
            self.reader(PoseStamped, f"/{name}/goal", partial(self._on_goal, row), *ANY_PUBLISHER)
        deliver = (lambda row, topic, raw: self._outbox[row][topic](raw)) if relayed else None
        reach = scenario.link.range or math.inf
        self._exchange = Exchange(radio, stations, self._vehicles.states, reach, deliver)
        self.reader(DiagnosticArray, "/fleet", self._on_fleet, latched(BACKLOG))
        if relayed:
            self.reader(Odometry, "/traffic", self._on_traffic, heard(BACKLOG))

    def _on_timer(self) -> None:
        if self._state == "waiting":
            self._absent = [name for row, name in enumerate(self._names) if not self._ready(row)]
            if self._leader is not None and not self.count_publishers("/reference"):
                self._absent.append(LEADER)
            everyone = not self._absent and self._stage.audience() >= self._audience
            self._steady_ticks = self._steady_ticks + 1 if everyone else 0
            if self._steady_ticks >= SETTLE:
                self._start()
        elif self._state == "flying" and not self._lockstep:
            self._keep_pace()

    def _keep_pace(self) -> None:
        """Step in real time, but no faster than this computer runs the pilots."""
        if late := self._awaited():
            self._behind = True
            if time.monotonic() - max(self._stepped, self._reminded) > 1:
                self._reminded = time.monotonic()
                self._send_odometry(late)  # in case this or the time was lost
                self._stage.tell_time(self._vehicles.tick * STEP)
                self._given_up.update(row for row in late if not self._has_pilot(row))
        elif time.monotonic() - self._stepped > TICK / 2:  # lost time is never made up for
            self._step()

    def _has_pilot(self, row: int) -> bool:
        return bool(self.count_publishers(f"/{self._names[row]}/decision"))

    def _ready(self, row: int) -> bool:
        if not self._has_pilot(row):
            return bool(self.count_publishers(f"/{self._names[row]}/cmd_vel"))
        self._piloted.add(row)
        said = self._exchange.descriptions.get(row)
        return bool(said and said[0].extras.get("ready") == "true")

    def _start(self) -> None:
        if self._tracks:
            writer = tracks_writer(Path(self._tracks), self._names)
            self._watchers.append(self._files.enter_context(writer))
        self._state, self._began = "flying", time.monotonic()
        self._announce()
        self._begin_tick()

    def _begin_tick(self) -> None:
        vehicles, stamp = self._vehicles, self._vehicles.tick * STEP
        self._monitor.step(vehicles.time, vehicles.states)
        for watch in self._watchers:
            watch(vehicles.time, vehicles.states)
        over = self._monitor.finished or vehicles.time >= self._world.scenario.time_limit - 1e-9
        self._stepped, self._gated, self._behind = time.monotonic(), False, False
        if over and not self._endless:
            self._stage.show(stamp, vehicles.states)
            self._files.close()
            self._state = "finished"
            self._announce()
            return
        self._exchange.advance(vehicles.tick)
        self._send_odometry(range(len(self._names)))
        self._stage.show(stamp, vehicles.states)

    def _send_odometry(self, rows: Iterable[int]) -> None:
        stamp, states = self._vehicles.tick * STEP, self._vehicles.measure().tolist()
        for row in rows:
            self._outbox[row]["odom"](encode_odometry(stamp, self._names[row], states[row][:-1]))

    def _step(self) -> None:
        vehicles = self._vehicles
        commands = np.zeros(len(self._names), COMMAND)
        for row, (tick, command) in self._commands.items():
            self._faults["late commands"] += tick < vehicles.tick
            if vehicles.tick - tick < COMMAND_TIMEOUT:
                commands[row] = command[1:]
        for row, decision in self._decisions.items():
            phase = vehicles.states["phase"][row] = Phase[decision.phase.upper()]
            if decision.reason != "none" and phase < Phase.UNYIELDING:
                self._interventions[decision.reason] += 1
        vehicles.advance(commands)
        self._begin_tick()

    def _awaited(self) -> list[int]:
        """The drones that the clock is waiting for."""
        tick = self._vehicles.tick
        if not self._lockstep:  # a pilot's timer first fires one tick after the clock's start
            rows = self._piloted - self._given_up if tick else ()
            return [row for row in rows if self._commands.get(row, (-1,))[0] < tick]
        if self._gated:
            return [row for row in range(len(self._names)) if not self._answered(row, tick)]
        return [row for row in self._piloted if self._exchange.last_ticks[row] < tick]

    def _answered(self, row: int, tick: int) -> bool:
        if row not in self._commands or self._commands[row][0] < tick:
            return False
        if row not in self._piloted:
            return True
        decision, said = self._decisions.get(row), self._exchange.descriptions[row][0]
        return bool(
            decision and decision.stamp == tick * STEP and decision.revision <= said.revision
        )

    def _proceed(self) -> None:
        """In lockstep: open the gates once all have broadcast, and step once all have answered."""
        if self._behind and not self._awaited():
            self._step()
        if not self._lockstep or self._state != "flying":
            return
        tick = self._vehicles.tick
        if not self._gated and not self._awaited() and self._led(tick):
            self._gated = True
            for row in range(len(self._names)):
                self._open_gate(row, tick)
        if self._gated and all(self._answered(row, tick) for row in range(len(self._names))):
            self._step()

    def _led(self, tick: int) -> bool:
        """A formation's leader hears the tick's broadcasts, and answers, before any drone does."""
        if self._leader is None:
            return True
        if self._leader_gated < tick:
            self._leader_gated = tick
            self._open_gate(self._leader, tick)
        return self._exchange.last_ticks[self._leader] >= tick

    def _open_gate(self, row: int, tick: int) -> None:
        self._outbox[row]["gate"](encode_gate(Gate(tick * STEP, self._exchange.delivered[row])))

    def _on_reference(self, raw: bytes) -> None:
        self._exchange.hear_reference(raw)
        self._proceed()

    def _on_command(self, row: int, raw: bytes) -> None:
        try:
            command = decode_command(raw)
        except MessageError:
            self._faults["refused commands"] += 1
            return
        tick = self._vehicles.tick
        if row in self._piloted or (self._lockstep and command.stamp):
            tick = min(command.stamp // STEP, tick)  # a repeat of an old answer is no new one
        if tick == self._vehicles.tick:
            self._given_up.discard(row)
        if row not in self._commands or tick >= self._commands[row][0]:
            self._commands[row] = tick, command
        self._proceed()

    def _on_decision(self, row: int, raw: bytes) -> None:
        with suppress(MessageError):
            self._decisions[row] = decode_decision(raw, heard=False)
        self._proceed()

    def _on_traffic(self, raw: bytes) -> None:
        self._exchange.hear_traffic(raw)
        self._proceed()

    def _on_fleet(self, raw: bytes) -> None:
        self._exchange.hear_fleet(raw)
        self._proceed()

    def _on_goal(self, row: int, raw: bytes) -> None:
        with suppress(MessageError):
            goal = decode_goal(raw)
            if goal != self._monitor.watched[["goal_x", "goal_y"]].item(row):
                self._monitor.retarget(row, *goal)

    def _announce(self) -> None:
        scenario, seed, _ = self._world
        stranded = np.flatnonzero(self._vehicles.states["phase"] == Phase.STRANDED)
        notes = {
            "unreachable": [self._names[row] for row in stranded],
            "interventions": dict(self._interventions),
            "late_commands": self._faults["late commands"],
            "real_time_factor": round(self._vehicles.time / (time.monotonic() - self._began), 2),
        }
        models = {said.extras.get("model", "") for said, _ in self._exchange.descriptions.values()}
        stamp, text = self._vehicles.tick * STEP, documents.dump(scenario)
        model, states = " ".join(sorted(models)), self._stage.states
        self._stage.announce(FlightState(stamp, self._state, text, seed, model, states, notes))


def _rehearse(world: World) -> None:
    """Compile the kernels before the clock starts."""
    scenario, seed, roster = world
    vehicles, monitor = Vehicles([scenario], roster, [seed]), Monitor(scenario, roster)
    vehicles.measure()
    vehicles.advance(np.zeros(len(roster.names), COMMAND))
    monitor.step(0.0, vehicles.states)
    Radio([scenario], roster, [seed]).arrival(0, 0, 0)


def _has_bag() -> bool:
    probe = Node(
        "simulator", automatically_declare_parameters_from_overrides=True, enable_rosout=False
    )
    try:
        return bool(probe.has_parameter("bag"))
    finally:
        probe.destroy_node()


def _player() -> SwarmNode:
    from swarm.ros.player import PlayerNode

    return PlayerNode()


def main() -> None:
    """Run the simulator: on a scenario or, given the parameter `bag`, on recorded tracks."""
    host.run(lambda: [_player() if _has_bag() else SimulatorNode()])


if __name__ == "__main__":
    main()

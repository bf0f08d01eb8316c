"""The simulator node: a scenario's vehicles, for pilots that are other nodes."""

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

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.messages.cdr import MessageError
from swarm.messages.flight import FlightState, decode_decision
from swarm.messages.maps import encode_map
from swarm.messages.motion import decode_command, decode_goal, encode_odometry
from swarm.messages.status import Level, Status
from swarm.report.tracks import tracks_writer
from swarm.ros import host
from swarm.ros.node import ANY_PUBLISHER, BACKLOG, SwarmNode, best_effort, latched, reliable
from swarm.ros.parameters import World, names_in, world_of
from swarm.ros.simulation.pace import Lockstep, Pace
from swarm.ros.simulation.sim_radio import SimRadio
from swarm.ros.simulation.truth_publisher import TruthPublisher
from swarm.rules.monitor import Monitor
from swarm.sim.exchange import STEP
from swarm.sim.radio import Radio
from swarm.sim.vehicles import Vehicles, map_of
from swarm.world.formation import LEADER
from swarm.world.records import COMMAND, TICK, Phase

SETTLE = 3  # ticks for which everyone must have been ready, so that they have found one another
PATIENCE = 5.0  # s of waiting for a node, after which it says for whom
REMINDER = 1.0  # s of waiting for a pilot, after which its odometry and the time are sent again


class SimulatorNode(SwarmNode):
    """Starts the clock once every drone has someone to fly it, and stops it at the flight's end."""

    def __init__(self) -> None:
        super().__init__("simulator")
        if not (world := world_of(self)):
            raise InputError("parameter scenario: the simulator needs one")
        self._world, self._names = world, world.roster.names
        self._lockstep = self.parameter("lockstep", False, "Advance when every drone has answered.")
        self._endless = self.parameter("endless", False, "Fly on after the flight is over.")
        self._tracks = self.parameter("tracks", "", "A CSV file for every drone's track.")
        self._patient = names_in(self, "patient", "Patient pilots, and a leader, to wait for")
        _rehearse(world)
        scenario, seed, roster = world
        self._vehicles = Vehicles([scenario], roster, [seed])
        self._monitor = Monitor(scenario, roster)  # tells when the flight is over
        self._stage = TruthPublisher(self, self._names)
        self._air = SimRadio(self, world, self._vehicles.states, self._lockstep, self._proceed)
        self._pace = self._make_pace()
        self._interventions: Counter[str] = Counter()
        self._refused = 0
        self._state: Any = "waiting"
        self._absent, self._steady_ticks = list(self._names), 0
        self._stepped = self._began = self._reminded = time.monotonic()
        self._due = self._lockstep  # the next tick waits for nothing but the other nodes
        self._over = False
        self._files = ExitStack()
        self._watchers: list[Any] = []
        self._connect()
        self._announce()
        self.every(TICK, self._on_timer, steady=True)

    def health(self) -> list[Status]:
        """See `SwarmNode`."""
        level, message = Level.OK, self._state
        if self._state == "waiting":
            message = f"waiting for {', '.join(self._absent[:8]) or 'discovery'}"
        elif self._state == "flying" and time.monotonic() - self._stepped > PATIENCE:
            level, message = Level.WARN, f"waiting for {', '.join(self._awaited()[:8])}"
        faults = {"late commands": self._pace.late, "refused commands": self._refused}
        values = {"time": self._vehicles.time, **faults}
        return [Status("simulator", level, message, values, "simulator")]

    def close(self) -> None:
        """Drop the tracks of a flight that was cut short."""
        self._files.__exit__(InterruptedError, InterruptedError(), None)

    def _make_pace(self) -> Pace:
        air, drones = self._air, len(self._names)
        if self._lockstep:
            return Lockstep(drones, air.exchange, air.open_gate)
        rows = [row for row, name in enumerate(air.names) if name in self._patient]
        return Pace(drones, air.exchange, [row for row in rows if air.relayed or row == drones])

    def _connect(self) -> None:
        scenario, _, roster = self._world
        sure = latched if self._lockstep else reliable
        kept = BACKLOG if self._lockstep else 100  # for a recorder that is behind
        self._odometry = [self.writer(Odometry, f"/{n}/odom", sure(kept)) for n in self._names]
        chart = encode_map(0, map_of(scenario, roster))
        self._stage.send_goals(roster.drones)
        for row, name in enumerate(self._names):
            self.writer(OccupancyGrid, f"/{name}/map", latched())(chart)
            # The clock would wait for ever for a lost command, and a script may be best effort.
            ways = [sure(10)] if name in self._patient else [sure(10), best_effort()]
            self.reader(TwistStamped, f"/{name}/cmd_vel", partial(self._on_command, row), *ways)
            decided = partial(self._on_decision, row)
            self.reader(DiagnosticArray, f"/{name}/decision", decided, latched(10))
            self.reader(PoseStamped, f"/{name}/goal", partial(self._on_goal, row), *ANY_PUBLISHER)
        if set(self._names) - set(self._patient):
            self._air.expect_scripts()

    def _on_timer(self) -> None:
        if self._state == "waiting":
            self._muster()
        elif self._state == "flying":
            waited = time.monotonic() - self._stepped
            self._due |= waited > TICK / 2  # lost time is never made up for
            self._proceed()
            if not self._lockstep:
                self._remind()

    def _muster(self) -> None:
        self._stage.require_own_domain()
        self._absent = [name for row, name in enumerate(self._names) if not self._ready(row)]
        if self._world.scenario.formation and not self.count_publishers("/reference"):
            self._absent.append(LEADER)
        self._absent += self._stage.behind()
        self._steady_ticks = 0 if self._absent else self._steady_ticks + 1
        if self._steady_ticks < SETTLE:
            return
        if self._tracks:
            writer = tracks_writer(Path(self._tracks), self._names)
            self._watchers.append(self._files.enter_context(writer))
        self._state, self._began = "flying", time.monotonic()
        self._announce()
        self._begin_tick()

    def _has_pilot(self, row: int) -> bool:
        name = self._air.names[row]
        return name in self._patient or bool(self.count_publishers(f"/{name}/decision"))

    def _ready(self, row: int) -> bool:
        if not self._has_pilot(row):
            return bool(self.count_publishers(f"/{self._names[row]}/cmd_vel"))
        self._pace.piloted.add(row)
        said = self._air.exchange.descriptions.get(row)
        return bool(said and said[0].extras.get("ready") == "true")

    def _awaited(self) -> list[str]:
        if self._over:
            return self._stage.behind(at_all=True)
        late = [self._air.names[row] for row in self._pace.awaited(self._vehicles.tick)]
        return late or self._stage.behind()

    def _proceed(self) -> None:
        """Move on, if the time has come and no node is awaited."""
        if self._state != "flying" or not self._due or self._awaited():
            return
        if self._over:
            self._state = "finished"
            self._announce()
        else:
            self._step()

    def _remind(self) -> None:
        """Send again what may have been lost, and give up on pilots that have left."""
        if self._over or time.monotonic() - max(self._stepped, self._reminded) < REMINDER:
            return
        self._reminded, tick = time.monotonic(), self._vehicles.tick
        late = self._pace.awaited(tick)
        self._send_odometry(row for row in late if row < len(self._names))
        self._stage.tell_time(tick * STEP)
        self._pace.given_up.update(row for row in late if not self._has_pilot(row))

    def _step(self) -> None:
        vehicles = self._vehicles
        for row, decision in self._pace.decisions.items():
            phase = vehicles.states["phase"][row] = Phase[decision.phase.upper()]
            if decision.reason != "none" and phase < Phase.UNYIELDING:
                self._interventions[decision.reason] += 1
        vehicles.advance(self._pace.commands(vehicles.tick))
        self._begin_tick()

    def _begin_tick(self) -> None:
        vehicles = self._vehicles
        self._monitor.step(vehicles.time, vehicles.states)
        for watch in self._watchers:
            watch(vehicles.time, vehicles.states)
        ended = self._monitor.finished or vehicles.time >= self._world.scenario.time_limit - 1e-9
        self._over = ended and not self._endless
        self._stepped, self._due = time.monotonic(), self._lockstep
        if self._over:
            self._files.close()
        else:
            self._air.exchange.advance(vehicles.tick)
            self._send_odometry(range(len(self._names)))
        self._stage.show(vehicles.tick * STEP, vehicles.states)

    def _send_odometry(self, rows: Iterable[int]) -> None:
        stamp, states = self._vehicles.tick * STEP, self._vehicles.measure().tolist()
        for row in rows:
            self._odometry[row](raw := encode_odometry(stamp, self._names[row], states[row][:-1]))
            if row not in self._pace.piloted:
                self._air.speak_for(row, stamp, raw)

    def _on_command(self, row: int, raw: bytes) -> None:
        try:
            self._pace.take(row, decode_command(raw), self._vehicles.tick)
        except MessageError:
            self._refused += 1
        self._proceed()

    def _on_decision(self, row: int, raw: bytes) -> None:
        with suppress(MessageError):
            self._pace.decisions[row] = decode_decision(raw, heard=False)
        self._proceed()

    def _on_goal(self, row: int, raw: bytes) -> None:
        with suppress(MessageError):
            goal = decode_goal(raw)
            if goal != self._monitor.watched[["goal_x", "goal_y"]].item(row):
                self._monitor.retarget(row, *goal)

    def _announce(self) -> None:
        scenario, seed, _ = self._world
        stranded = np.flatnonzero(self._vehicles.states["phase"] == Phase.STRANDED)
        flown = max(self._stepped - self._began, TICK)
        notes = {
            "unreachable": [self._names[row] for row in stranded],
            "interventions": dict(self._interventions),
            "late_commands": self._pace.late,
            "real_time_factor": round(self._vehicles.time / flown, 2),
        }
        described = self._air.exchange.descriptions.values()
        models = {said.extras.get("model", "") for said, _ in described} - {""}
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


def main() -> None:
    """Run the simulator."""
    host.run(lambda: [SimulatorNode()])


if __name__ == "__main__":
    main()

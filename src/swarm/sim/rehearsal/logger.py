"""Tells a report's log of a rehearsal's orders, missions, faults, safeguards and other aircraft."""

from swarm.onboard.formation_member import FormationMember
from swarm.report.airspace import route_of
from swarm.report.flight_log import FlightLog, Mark
from swarm.sim.rehearsal.rehearsal import START_UP, Rehearsal
from swarm.sim.rehearsal.rig import EPOCH, Rig
from swarm.world.missions.plan import MissionPlan
from swarm.world.records import Array


class RehearsalLogger:
    """Add it to a rehearsal's watchers, and call `finish` at the end."""

    def __init__(self, flight: Rehearsal, log: FlightLog) -> None:
        self._flight, self._log = flight, log
        self._plans: dict[str, MissionPlan] = {}

    def __call__(self, time: float, states: Array) -> None:
        """Log each drone's tick."""
        for name, rig in self._flight.rigs.items():
            agent, outputs = (rig.pilot.agent, rig.pilot.outputs) if rig.pilot else (None, None)
            self._log.update(
                time,
                name,
                stage=rig.stage.value,
                battery=round(rig.emulator.conditions.battery),
                reason=outputs and outputs.reason,
                cause=agent and agent.cause,
                goal=agent and agent.goal,
            )
            if time > START_UP:
                self._log.faults(time, name, rig.faults)
            self._log_formation(time, rig)
            self._log_mission(time, rig)
        for track in self._flight.monitor.aircraft.table.tracks.values():
            self._log.aircraft(time, track)

    def finish(self) -> None:
        """Log the orders, now that their answers are in."""
        ground = self._flight.ground
        for order in ground.given:
            self._log.order(order.given - EPOCH, order, ground.answers(order))

    def _log_mission(self, time: float, rig: Rig) -> None:
        self._log.progress(time, rig.name, rig.progress)
        plan = rig.pilot.inputs.missions.plan if rig.pilot and rig.pilot.inputs.missions else None
        if plan and plan is not self._plans.get(rig.name):
            self._plans[rig.name], pad = plan, self._flight.fleet.aircraft(rig.name).pad
            self._log.update(time, rig.name, route=route_of(plan, pad))

    def _log_formation(self, time: float, rig: Rig) -> None:
        """Each member has its own copy of the leader; that of the first to be logged is kept."""
        if rig.pilot and isinstance(member := rig.pilot.agent.pilot.guidance, FormationMember):
            leader = member.leader
            self._log.mark(time, Mark("leader", str(member.number)), leader.position.tolist())
            self._log.mark(time, Mark("slot", rig.name), leader.places[member.index].tolist())

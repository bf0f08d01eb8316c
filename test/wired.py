"""Flies agents on serialized messages in lockstep, as the nodes do, but with no ROS."""

import math
from functools import partial

import numpy as np

from swarm.mapping.zones import scenario_map
from swarm.messages.motion import decode_command, encode_odometry
from swarm.onboard.adapter import AgentAdapter
from swarm.onboard.agent import Agent
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim.exchange import STEP, Exchange
from swarm.sim.radio import Radio
from swarm.sim.vehicles import Vehicles
from swarm.world.records import COMMAND
from swarm.world.roster import Roster


def wired_tracks(scenario, seed, ticks, measured=lambda tick: tick):
    """The STATE records by tick and drone. `measured` gives the tick of each tick's odometry."""
    roster, policy = Roster.draw(scenario, seed), Policy(Model())
    vehicles, names = Vehicles([scenario], roster, [seed]), roster.names
    commands, adapters = np.zeros(len(names), COMMAND), []

    def deliver(row, topic, raw):
        getattr(adapters[row].inputs, f"on_{topic}")(raw, vehicles.tick * STEP)

    def publish(row, topic, raw):
        if topic == "cmd_vel":
            commands[row] = decode_command(raw)[1:]
        elif topic != "decision":
            (exchange.hear_fleet if topic == "fleet" else exchange.hear_traffic)(raw)

    radio, reach = Radio([scenario], roster, [seed]), scenario.link.range or math.inf
    exchange = Exchange(radio, names, vehicles.states, reach, deliver)
    for row in range(len(names)):
        agent = Agent.of(PilotConfig(scenario, roster, row), policy)
        adapters.append(adapter := AgentAdapter(agent, partial(publish, row)))
        adapter.inputs.on_map(scenario_map(scenario), 0)
        adapter.inputs.maps.collect(block=True)
        adapter.announce(0)
    tracks, readings = [vehicles.states.copy()], []
    for tick in range(ticks - 1):
        now = tick * STEP
        exchange.advance(tick)
        readings.append(vehicles.measure().tolist())
        for adapter, name, state in zip(adapters, names, readings[measured(tick)], strict=True):
            adapter.inputs.on_odometry(
                encode_odometry(measured(tick) * STEP, name, state[:-1]), now
            )
            adapter.sense(now)
        for row, adapter in enumerate(adapters):
            adapter.tick(now)
            vehicles.states["phase"][row] = adapter.description.phase
        vehicles.advance(commands)
        tracks.append(vehicles.states.copy())
    return np.stack(tracks)

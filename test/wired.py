"""Flies cockpits on serialized messages in lockstep, as the nodes do, but with no ROS."""

import math

import numpy as np

from swarm.messages.fleet import encode_description
from swarm.messages.maps import encode_map
from swarm.messages.motion import decode_command, encode_command, encode_odometry
from swarm.onboard.cockpit import Cockpit, survey
from swarm.onboard.pilot_config import PilotConfig
from swarm.pilot.model import Model
from swarm.pilot.policy import Policy
from swarm.sim.exchange import STEP, Exchange
from swarm.sim.radio import Radio
from swarm.sim.vehicles import Vehicles, map_of
from swarm.world.records import COMMAND, Phase
from swarm.world.roster import Roster


def wired_tracks(scenario, seed, ticks, measured=lambda tick: tick):
    """The STATE records by tick and drone. `measured` gives the tick of each tick's odometry."""
    roster, steering = Roster.draw(scenario, seed), Policy(Model())
    vehicles, names = Vehicles([scenario], roster, [seed]), roster.names
    cockpits = [Cockpit(PilotConfig(scenario, roster, row), steering) for row in range(len(names))]

    def deliver(row, topic, raw):
        getattr(cockpits[row].listener, f"hear_{topic}")(raw, vehicles.tick * STEP)

    radio, reach = Radio([scenario], roster, [seed]), scenario.link.range or math.inf
    exchange = Exchange(radio, names, vehicles.states, reach, deliver)
    for cockpit in cockpits:
        cockpit.set_map(survey(encode_map(0, map_of(scenario, roster))))
    tracks, readings = [vehicles.states.copy()], []
    for tick in range(ticks - 1):
        now, commands = tick * STEP, np.zeros(len(names), COMMAND)
        exchange.advance(tick)
        readings.append(vehicles.measure().tolist())
        for cockpit, name, state in zip(cockpits, names, readings[measured(tick)], strict=True):
            exchange.hear_fleet(encode_description(now, cockpit.describe()))
            cockpit.take_odometry(encode_odometry(measured(tick) * STEP, name, state[:-1]), now)
            exchange.hear_traffic(cockpit.sense(now))
        for row, cockpit in enumerate(cockpits):
            commands[row] = decode_command(encode_command(cockpit.command()))[1:]
            vehicles.states["phase"][row] = Phase[cockpit.conclude().phase.upper()]
        vehicles.advance(commands)
        tracks.append(vehicles.states.copy())
    return np.stack(tracks)

from collections import defaultdict

import numpy as np
import pytest
from flights import ring, scenario, start

from swarm.messages.fleet import Description
from swarm.messages.motion import Motion, Pose
from swarm.messages.neighbors import Neighbor
from swarm.pilot.context import Reason
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.traffic_table import TrafficTable
from swarm.world.records import REPORT, Phase
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.settings import settings_of


def report(**fields):
    made = np.zeros(1, REPORT)[0]
    for name, value in ({"radius": 1.5, "max_speed": 15, "max_accel": 5} | fields).items():
        made[name] = value
    return made


def test_the_silent_stay_unless_they_landed_or_left():
    airspace = Airspace(link={"range": 100})
    table = TrafficTable(Roster.of(["me"], [airspace.vehicle]), 0, report(), settings_of(airspace))
    neighbors = {
        name: Neighbor(Motion(0, name, Pose(x, 0, 0, 0, vx, 0, 0)), Description(name, phase=phase))
        for name, x, vx, phase in (
            ("dead", 20, 0, Phase.CRUISE),
            ("landed", 30, 0, Phase.LANDED),
            ("left", 99, 15, Phase.CRUISE),
        )
    }
    assert table.view(neighbors, 3600.0, 3600 * 10**9).reports["x"].tolist() == [20]
    assert (table.names, table.gone) == (["dead"], ["landed", "left"])


def test_a_report_widens_with_age_up_to_a_bound():
    def width(age):
        envelope = np.zeros(1, ENVELOPE)[0]
        widen(report(vx=10), age, settings_of(Airspace(link={"delay": 0.5})), envelope)
        return envelope["width"]

    assert width(0.0) < width(0.3) < width(0.6) < width(10.0) == width(1e4) < 30


@pytest.mark.parametrize(
    "link",
    [
        {},
        {"delay": 0.3, "loss": 0.3},
        {"delay": 0.05, "jitter": 0.4, "loss": 0.1},
        {"blackouts": [{"drone": "b", "start": 1, "duration": 2}, {"drone": "c", "start": 4}]},
        {"delay": 0.3, "loss": 0.3, "blackouts": [{"drone": "a", "start": 1.5, "duration": 4}]},
    ],
    ids=str,
)
def test_the_simulated_radio_gives_what_a_table_would_hold(link):
    simulation = start(scenario(*ring(4, 25), link=link), "rules")
    pilot, due = simulation.pilot, defaultdict(list)
    tables = [{} for _ in range(4)]
    for tick in range(80):
        simulation.monitor.worlds["finished"] = False
        traffic, now = simulation.listen(), simulation.vehicles.time
        for sender, receiver in np.argwhere(~np.eye(4, dtype=bool)).tolist():
            arrival = simulation.radio.arrival(tick, sender, receiver)
            due[arrival].append((receiver, sender, pilot.own[sender].item()))
        for receiver, sender, message in due.pop(tick, ()):
            tables[receiver][sender] = max(message, tables[receiver].get(sender, ()))
        commands = pilot.command(traffic)
        flying = (pilot.reasons != Reason.NO_LINK) & (now >= pilot.settings.listen)
        for drone in np.flatnonzero(flying):  # the others brake
            simulated = traffic.heard[traffic.starts[drone] : traffic.starts[drone + 1]]
            expected = tables[drone].values()
            assert sorted(traffic.reports[simulated].tolist()) == sorted(expected), (tick, drone)
        simulation.advance(commands)

import math
from collections import defaultdict

import numpy as np
import pytest
from flights import ring, scenario, start

from swarm.pilot.context import Reason
from swarm.pilot.safety.envelope import ENVELOPE, widen
from swarm.pilot.traffic import MAX_NAMES, TrafficTable
from swarm.world.records import REPORT, Phase
from swarm.world.scenario import Airspace
from swarm.world.settings import settings_of


def report(**fields):
    made = np.zeros(1, REPORT)[0]
    for name, value in ({"radius": 1.5, "max_speed": 15, "max_accel": 5} | fields).items():
        made[name] = value
    return made


def table(**link):
    return TrafficTable(settings_of(Airspace(link=link)))


def held(heard, now):
    traffic = heard.view(report(), now)
    return traffic.reports[traffic.heard]


def test_late_and_repeated_messages_do_no_harm():
    heard = table()
    taken = [heard.hear("b", report(stamp=t, x=10 * t), 3.0) for t in (1, 3, 2, 3)]
    assert (taken, held(heard, 3.0)["x"].tolist()) == ([True, True, False, False], [30])
    assert heard.dropped == {"out of order": 2}


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e300])
@pytest.mark.parametrize(
    "field", ["stamp", "x", "y", "z", "vx", "vy", "vz", "radius", "margin", "max_speed", "aim_x"]
)
def test_an_unsound_value_is_dropped_and_counted(field, value):
    heard = table()
    heard.hear("b", report(x=20), 0.0)
    assert not heard.hear("b", report(**{"stamp": 0.1, field: value}), 0.1)
    assert (held(heard, 0.1)["x"].tolist(), heard.dropped.total()) == ([20], 1)


def test_a_stamp_from_a_clock_that_jumped_does_not_lock_out_the_later_ones():
    heard = table()
    assert not heard.hear("b", report(stamp=1e9), 5.0)
    assert heard.hear("b", report(stamp=5.1), 5.1)


def test_a_flood_of_names_displaces_nobody():
    heard = table()
    heard.hear("b", report(x=20), 0.0)
    for number in range(2 * MAX_NAMES):
        heard.hear(f"flood{number}", report(x=900), 0.0)
    assert heard.hear("b", report(stamp=0.1, x=21), 0.1)
    assert len(held(heard, 0.1)) <= MAX_NAMES and 21 in held(heard, 0.1)["x"]
    assert heard.dropped["too many names"] > MAX_NAMES


def test_the_silent_stay_until_cleared_unless_they_landed_or_left():
    heard = table(range=100)
    heard.hear("dead", report(x=20), 0.0)
    heard.hear("landed", report(x=30, phase=Phase.LANDED), 0.0)
    heard.hear("left", report(x=99, vx=15), 0.0)
    assert (held(heard, 3600.0)["x"].tolist(), heard.silent()) == ([20], ["dead"])
    assert heard.clear("dead") and not heard.clear("dead")
    assert len(held(heard, 3601.0)) == 0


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
    tables = [TrafficTable(pilot.settings) for _ in range(4)]
    for tick in range(80):
        simulation.monitor.worlds["finished"] = False
        traffic, now = simulation.listen(), simulation.vehicles.time
        for sender, receiver in np.argwhere(~np.eye(4, dtype=bool)).tolist():
            arrival = simulation.radio.arrival(tick, sender, receiver)
            due[arrival].append((receiver, str(sender), pilot.own[sender].copy()))
        for receiver, name, message in due.pop(tick, ()):
            tables[receiver].hear(name, message, now)
        commands = pilot.command(traffic)
        flying = (pilot.reasons != Reason.NO_LINK) & (now >= pilot.settings.listen)
        for drone in np.flatnonzero(flying):  # the others brake
            view = tables[drone].view(pilot.own[drone], now)
            simulated = traffic.heard[traffic.starts[drone] : traffic.starts[drone + 1]]
            expected = view.reports[view.heard].tolist()
            assert sorted(traffic.reports[simulated].tolist()) == sorted(expected), (tick, drone)
        simulation.advance(commands)

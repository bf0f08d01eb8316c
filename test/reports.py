"""Writes and reads flight reports."""

import base64
import json
import math
import re

import numpy as np
from flights import box, states

from swarm.messages.faults import Fault
from swarm.messages.protocol import Order, OrderType
from swarm.report.flight import FlightReport
from swarm.report.flight_log import Mark
from swarm.rules.monitor import Monitor
from swarm.world.roster import Roster
from swarm.world.scenario import Airspace
from swarm.world.schema import VehicleLimits

NAMES = ["<b>x", '</script><img src="x" onerror="window.hacked=1">', "third"]


def write_pass(folder, picture=None):
    """A wrong-side pass at t = 105.03, 4 m apart, and a third drone that is seen only at first."""
    airspace = Airspace(obstacles=[box(-30, 20, 30, 30)])
    roster = Roster.of(NAMES, [VehicleLimits()] * 3)
    roster.drones[["goal_x", "goal_y"]][0] = (50, 0)
    monitor = Monitor(airspace, roster)
    report = FlightReport(airspace, roster, NAMES[1], folder / "r.html", picture)
    for tick in range(101):
        time, third = 100 + tick / 10, (0, 40, 12) if tick < 20 else (math.nan,) * 3
        places = [(tick - 50.3, 0, 10), (50.3 - tick, -4, 10), third]
        now = states(places, [(10, 0, 0), (-10, 0, 0), (0, 0, 0)])
        monitor.step(time, now)
        report.watch(time, now)
        reason = "traffic" if 40 <= tick < 45 else "obstacle" if 70 <= tick < 80 else "none"
        report.log.update(time, NAMES[0], reason=reason, cause=NAMES[1] * (reason == "traffic"))
        report.log.faults(time, NAMES[0], {Fault.LOW_BATTERY: "12%"} if tick >= 90 else {})
        if tick < 30:
            report.log.mark(time, Mark("aircraft", "heli"), (-40 + tick, 10, 60))
    report.log.order(101, Order(verb=OrderType.LAND, drones=("third",)), {"third": "it is manual"})
    monitor.finish()
    gap = {"drone": "third", "start": 102.0, "end": 110.0}
    summary = monitor.summary() | {"not_arrived": [], "gaps": [gap]}
    report.write(summary | {"start": "2026-05-01T09:00:00.000+00:00"}, notes=NAMES)
    return folder / "r.html"


def flights_in(page):
    """The data of each flight of a report."""
    text = page.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="flights">(.*?)</script>', text)[1])


def changes_in(flight):
    """Rows of (time, name, field, value)."""
    changes, types = flight["changes"], {"times": "<f8", "drones": "<u4", "entries": "<u4"}
    columns = (np.frombuffer(base64.b64decode(changes[k]["base64"]), t) for k, t in types.items())
    return [
        (time, flight["drones"][row]["name"], *changes["table"][entry])
        for time, row, entry in zip(*columns, strict=True)
    ]

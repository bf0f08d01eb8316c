"""What each command tells its report, beyond the tracks."""

import html
from pathlib import Path

import pytest
from rehearsals import fleet_of, policy, record
from reports import changes_in, flights_in
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.common import documents
from swarm.dispatch.fleet_client import FleetClient
from swarm.onboard.orders import OrderWords
from swarm.pilot.model import Model
from swarm.sim.rehearsal.flybys import Flybys
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import Flyby
from swarm.sim.rehearsal.transport import RehearsalTransport

STORED = Path(__file__).parents[1] / "stored"
CORRIDOR = """
bounds: {x: [-70, 70], y: [-1, 1]}
time_limit: 10
drones:
  - {name: east, start: [-40, 0], goal: [-5, 0]}
  - {name: west, start: [0, 0], goal: [-35, 0]}
  - {name: far, start: [65, 0], goal: [65, 0]}
"""
SCRIPT = """
time_limit: 14
events:
  - {at: 3, order: takeoff a}
  - {at: 4, order: goto b --to 10 10}
  - {at: 3, order: mission b --file two.yaml}
  - {at: 5, aircraft: {name: heli, position: [-3000, 2000, 300], velocity: [40, 0, 0]}}
  - {at: 10, drones: [b], battery: 12}
"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs a command line. Returns its last line, and the data of its report's flights."""
    monkeypatch.chdir(tmp_path)
    Path("corridor.yaml").write_text(CORRIDOR)
    Path("fleet.yaml").write_text(documents.dump(fleet_of()))
    Path("script.yaml").write_text(SCRIPT)
    Path("two.yaml").write_text("mission: [[40, 20, 6], [60, 20, 6]]")

    def run(line):
        done = CliRunner().invoke(app, [*line.split(), "--report", "r.html"])
        return done.stdout.splitlines()[-1], flights_in(Path("r.html"))

    return run


def values(flight, name, field):
    return [value for _, *key, value in changes_in(flight) if key == [name, field]]


def test_a_simulation_names_the_neighbor_that_a_drone_avoided(report):
    _, (flight,) = report("sim corridor.yaml")
    assert set(values(flight, "east", "cause")) == {"", "west"}
    assert values(flight, "far", "cause") == [""]


def test_an_evaluation_shows_two_pilots_in_one_episode(report):
    _, flights = report("eval headon --pilot policy --pilot straight --episodes 1 --workers 1")
    assert flights[0]["drones"] == flights[1]["drones"]
    assert [any(event["contact"] for event in each["events"]) for each in flights] == [True, False]


def test_a_rehearsal_shows_its_orders_missions_faults_and_other_aircraft(report):
    _, (flight,) = report("rehearse fleet.yaml --script script.yaml")
    events = {event["text"]: event["time"] for event in flight["events"]}
    assert events["takeoff a"] == pytest.approx(3, abs=0.2)
    assert "goto b, to (10.0, 10.0): b: it has not taken off" in events
    assert any(text.startswith("b: low battery") and 10 <= at < 12 for text, at in events.items())
    assert values(flight, "a", "stage")[-2:] == ["climbing", "holding"]
    assert values(flight, "b", "route") == [[[40, 20], [60, 20]]]
    assert values(flight, "b", "mission") == ["two.yaml ready"]
    assert flight["marks"] == [{"kind": "aircraft", "name": "heli"}]


def test_a_failed_rehearsal_has_the_verdict_of_the_terminal(report):
    verdict, _ = report("rehearse fleet.yaml --loss 1")
    assert verdict.startswith("failed: it stopped at 'take off'")
    assert f"<h1>{verdict}</h1>" in html.unescape(Path("r.html").read_text(encoding="utf-8"))


def test_an_aircrafts_bag_gives_its_orders_mission_and_other_aircraft(report):
    flight = Rehearsal(fleet_of(pads=[(0, 0)]), policy())
    (rig := flight.rigs["a"]).pilot.records = True
    bag, rig.tap = record(rig, Path("bag"), Model())
    client = FleetClient(flight.fleet, RehearsalTransport(flight))
    flybys = Flybys(flight)
    flybys.add(Flyby(name="heli", position=(-3000, 2000, 300), velocity=(40, 0, 0)), ("a",))
    flight.watchers.append(lambda *_: flybys.step())
    client.sleep(3)
    client.give(OrderWords("mission", ["a"], file=Path("two.yaml")))
    client.give(OrderWords("start", ["a"]))
    client.sleep(12)
    bag.close()
    _, (shown,) = report("analyze bag")
    assert {"mission a", "start a"} <= {event["text"] for event in shown["events"]}
    assert values(shown, "a", "route") == [[[40, 20], [60, 20]]]
    assert values(shown, "a", "mission")[-1] == "two.yaml running at item 1 of 2"
    assert shown["marks"] == [{"kind": "aircraft", "name": "heli"}]


def test_a_bag_of_the_first_release_gives_reasons(report):
    _, (flight,) = report(f"analyze {STORED / 'bag'}")
    assert "none" in values(flight, "a", "reason")


def test_a_formation_has_its_leader_and_a_slot_for_each_follower(report):
    _, (flight,) = report("sim formation")
    marks = [(mark["kind"], mark["name"]) for mark in flight["marks"]]
    assert marks == [("leader", ""), *(("slot", drone["name"]) for drone in flight["drones"])]

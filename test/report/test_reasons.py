"""What each command tells its report, beyond the tracks."""

import html
from pathlib import Path

import pytest
from rehearsals import fleet_of
from reports import changes_in, flights_in
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.common import documents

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
  - {at: 10, drones: [b], battery: 12}
"""


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs a command line. Returns its last line, and the data of its report's flights."""
    monkeypatch.chdir(tmp_path)
    Path("corridor.yaml").write_text(CORRIDOR)
    Path("fleet.yaml").write_text(documents.dump(fleet_of()))
    Path("script.yaml").write_text(SCRIPT)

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


def test_a_rehearsal_shows_its_orders_stages_and_faults(report):
    _, (flight,) = report("rehearse fleet.yaml --script script.yaml")
    events = {event["text"]: event["time"] for event in flight["events"]}
    assert events["takeoff a"] == pytest.approx(3, abs=0.2)
    assert "goto b, to (10.0, 10.0): b: it has not taken off" in events
    assert any(text.startswith("b: low battery") and 10 <= at < 12 for text, at in events.items())
    assert values(flight, "a", "stage")[-2:] == ["climbing", "holding"]


def test_a_failed_rehearsal_has_the_verdict_of_the_terminal(report):
    verdict, _ = report("rehearse fleet.yaml --loss 1")
    assert verdict.startswith("failed: it stopped at 'take off'")
    assert f"<h1>{verdict}</h1>" in html.unescape(Path("r.html").read_text(encoding="utf-8"))


def test_a_bag_of_the_first_release_gives_reasons(report):
    _, (flight,) = report(f"analyze {STORED / 'bag'}")
    assert "none" in values(flight, "a", "reason")


def test_a_formation_has_its_leader_and_a_slot_for_each_follower(report):
    _, (flight,) = report("sim formation")
    marks = [(mark["kind"], mark["name"]) for mark in flight["marks"]]
    assert marks == [("leader", ""), *(("slot", drone["name"]) for drone in flight["drones"])]

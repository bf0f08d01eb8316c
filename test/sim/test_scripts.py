"""Rehearsal scripts, as an operator writes and plays them."""

import csv
import json

import pytest
from rehearsals import fleet_of
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.common import documents
from swarm.common.errors import InputError
from swarm.sim.rehearsal.script import load_script


@pytest.fixture
def rehearse(tmp_path):
    def run(text, *options):
        (fleet := tmp_path / "fleet.yaml").write_text(documents.dump(fleet_of()))
        (script := tmp_path / "script.yaml").write_text(text)
        words = ["rehearse", fleet, "--script", script, "--json", *options]
        return json.loads(CliRunner().invoke(app, list(map(str, words))).stdout)

    return run


def test_a_script_plays_its_events_and_no_others(rehearse, tmp_path):
    result = rehearse(
        """
time_limit: 100
events:
  - {at: 25, order: land a --wait}
  - {at: 4, order: swarm order takeoff a}
  - {at: 14, order: goto a --to -10 5}
  - {at: 14, order: goto b --to 0 0}
""",
        *("--tracks", tmp_path / "tracks.csv"),
    )
    assert (result["passed"], result["landed"]) == (True, ["a", "b"])
    assert [each["refusals"] for each in result["orders"]] == [
        {},
        {},
        {"b": "it has not taken off"},
        {},
    ]
    assert 30 < result["end_time"] < 45
    with (tmp_path / "tracks.csv").open() as file:
        last = [row for row in csv.DictReader(file) if row["drone"] == "a"][-1]
    assert [float(last["x"]), float(last["y"])] == pytest.approx([-10, 5], abs=1.5)


def test_a_near_miss_fails_a_rehearsal(rehearse):
    helicopter = "{name: h, position: [-200, 0, 26], velocity: [50, 0, 0]}"
    events = f"[{{at: 2, order: takeoff a}}, {{at: 12, aircraft: {helicopter}}}]"
    result = rehearse(f"{{time_limit: 20, events: {events}}}")
    assert (result["near_misses"], result["collisions"], result["passed"]) == (1, 0, False)


def test_it_ends_at_its_time_limit_and_says_who_is_down(rehearse):
    result = rehearse("time_limit: 15\nevents: [{at: 3, order: takeoff b}]")
    assert (result["landed"], result["end_time"]) == (["a"], 15)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("{at: 1, order: takeof all}", "'takeof' is not an order"),
        ("{at: 1, order: goto z --to 0 0}", "no drone 'z'"),
        ("{at: 1, order: goto a}", "need --to"),
        ("{at: 1, order: goto a --to 5}", "expected 2 arguments"),
        ("{at: 1, order: goto a --to nan 0}", "goal"),
        ("{at: 1, order: goto a --to 5 5 6 --height 9}", "the height once"),
        ("{at: 1, radio: false}", "name the drones"),
        ("{at: 1, drones: [a]}", "say what befalls them"),
        ("{at: 1, drones: [z], radio: false}", "no drone 'z'"),
        ("{at: 1, drones: [a], battery: 120}", "battery"),
        ("{at: 700, order: hold}", "after time_limit"),
        ("{at: 1, aircraft: {name: a, position: [0, 0, 9]}}", "a drone named 'a'"),
    ],
)
def test_a_bad_event_is_refused_before_anything_flies(event, cause, tmp_path):
    (path := tmp_path / "script.yaml").write_text(f"events: [{event}]")
    with pytest.raises(InputError, match=cause):
        load_script(path, fleet_of())

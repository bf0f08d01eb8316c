"""A quick slice of the fault campaign, and broken stacks that it must catch."""

import json
import shlex

import pytest
from rehearsals import fleet_of
from typer.testing import CliRunner

from swarm.cli.main import app
from swarm.onboard.fleet_mission import FleetMission
from swarm.onboard.stages import StageMachine
from swarm.pilot.traffic_table import TrafficTable
from swarm.sim.campaign.draw import SIZES, draw_fleet, draw_script
from swarm.sim.campaign.trial import fly, shrink
from swarm.sim.rehearsal.script import CHANGES, Script

TAKEOFF = {"at": 2, "order": "takeoff all"}
SWAP = [{"at": 12, "order": "goto a --to 40 0"}, {"at": 12, "order": "goto b --to 0 0"}]
FLAT = {"at": 45, "drones": ["all"], "battery": 14}


def swarm(*words):
    run = CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False)
    return run.exit_code, json.loads(run.stdout)


def kinds(*events):
    findings, _ = fly(fleet_of(), Script(events=events, time_limit=100), 0)
    return {finding.kind for finding in findings}


def test_a_slice_of_the_campaign_passes(tmp_path):
    """The first of these has two drones in one column, and the second has missions."""
    code, result = swarm("campaign", "--scripts", 2, "--workers", 1, "--out", tmp_path)
    assert (code, result["failures"], result["scripts"]) == (0, [], 2)


def test_the_draws_cover_every_size_order_and_fault():
    fleets = [draw_fleet(seed) for seed in range(300)]
    events = [e for seed, fleet in enumerate(fleets) for e in draw_script(fleet, seed).events]
    assert {len(fleet.drones) for fleet in fleets} == set(SIZES)
    assert {key for key in CHANGES for e in events if getattr(e, key) is not None} == set(CHANGES)
    verbs = {event.order.split()[0] for event in events if event.order}
    assert verbs == {"takeoff", "goto", "formation", "hold", "resume", "return", "land", "start"}


def deafen(monkeypatch):
    view = TrafficTable.view
    monkeypatch.setattr(TrafficTable, "view", lambda self, _, *rest: view(self, {}, *rest))


def never_land(monkeypatch):
    monkeypatch.setattr(StageMachine, "land", lambda *_: None)


def forget_goals(monkeypatch):
    obey = StageMachine.obey
    monkeypatch.setattr(StageMachine, "obey", lambda self, v, _, c: obey(self, v, None, c))


def stall_in_silence(monkeypatch):
    monkeypatch.setattr(StageMachine, "holds", lambda *_: True)
    monkeypatch.setattr(FleetMission, "_check_progress", lambda *_: {})


@pytest.mark.parametrize(
    ("breakage", "found"),
    [
        (lambda _: None, set()),
        (never_land, {"not landed"}),
        (forget_goals, {"dropped order"}),
        (stall_in_silence, {"stall"}),
    ],
)
def test_the_judge_catches_each_broken_promise(monkeypatch, breakage, found):
    breakage(monkeypatch)
    assert kinds(TAKEOFF, *SWAP, FLAT) == found


def test_the_judge_catches_a_collision(monkeypatch):
    deafen(monkeypatch)
    assert "collision" in kinds(TAKEOFF, *SWAP, FLAT | {"at": 25})


@pytest.mark.slow
def test_a_failure_is_written_as_a_short_script_that_rehearse_plays(monkeypatch, tmp_path):
    forget_goals(monkeypatch)
    monkeypatch.setattr("swarm.sim.campaign.draw.DESCENT", 0)
    code, result = swarm("campaign", "--scripts", 1, "--workers", 1, "--out", tmp_path)
    _, played = swarm(*shlex.split(result["failures"][0]["command"])[1:])
    assert code == 1
    assert [each["order"].split()[0] for each in played["orders"]] == ["takeoff", "goto"]


@pytest.mark.parametrize("needed", [{3}, {0, 19}, {4, 5, 11}])
def test_shrinking_keeps_only_what_the_failure_needs(needed):
    script = Script(events=[{"at": at, "order": "hold"} for at in range(20)])
    shrunk = shrink(script, lambda each: needed <= {event.at for event in each.events})
    assert {event.at for event in shrunk.events} == needed

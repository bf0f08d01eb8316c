import json
import re
import sys

import pytest

from swarm.cli.main import main
from swarm.learning.claims import side

pytest.importorskip("torch")

RECIPE = """
algorithm: ppo
network: {neighbor: 8, hidden: 16}
safety_filter: false
slots: 1
capacity: 12
exam_flights: 6
score: [headon]
score_episodes: 2
stages: [{scenarios: {headon: 1}, steps: 500, exams: 1}]
"""
STUDY = """
title: <b>Mine</b>
recipe: recipe.yaml
arms:
  plain: {published: {headon: lawful 94.8}}
  round: {changes: {reward: {shape: circle}}}
  ruled: {pilot: rules}
claims:
  - {says: The rules succeed, figure: success, arm: ruled, above: 0.9}
"""


@pytest.fixture
def swarm(tmp_path, monkeypatch, capsys):
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    (tmp_path / "mine.yaml").write_text(STUDY)
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["swarm", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_train_scores_its_model_and_refuses_a_dead_zone_before_writing(swarm, tmp_path):
    code, out, _ = swarm("train recipe.yaml --out run --json")
    assert (code, json.loads(out)["results"][0]["flights"]) == (0, 12)
    assert json.loads((tmp_path / "run/scores.json").read_text())["results"][0]["flights"] == 12
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace("exams: 1", "terminal_zone: 2"))
    code, _, err = swarm("train recipe.yaml --out other")
    assert (code, "recipe.yaml:10" in err, (tmp_path / "other").exists()) == (2, True, False)


def test_a_study_reports_each_seed_and_skips_its_finished_runs(swarm, tmp_path):
    code, out, _ = swarm("study mine.yaml --seeds 2 --workers 1 --json")
    plain, _, ruled = json.loads(out)["studies"]["mine"]["results"]
    assert (code, plain["published"], len(plain["success"])) == (0, "lawful 94.8", 2)
    assert (ruled["sides"], ruled["success"]) == (list(map(side, ruled["compliance"])), [1, 1])
    assert "&lt;b&gt;Mine" in (tmp_path / "studies/mine.html").read_text()
    assert swarm("study mine.yaml --seeds 2 --workers 1 --json")[1] == out  # its times too
    (claim,) = json.loads(out)["studies"]["mine"]["claims"]
    assert (claim["value"], claim["interval"], claim["verdict"]) == (1, None, "undecided")
    shown = swarm("study mine.yaml --seeds 2 --workers 1")[1]
    assert "lawful 94.8" in shown and re.search("The rules succeed.*100.0 +undecided", shown)


def test_a_cluster_with_threads_gives_the_same_study(swarm):
    distributed = pytest.importorskip("distributed")

    def trials(options):
        out = swarm(f"study mine.yaml --seeds 2 --json {options}")[1]
        arms = json.loads(out)["studies"]["mine"]["trials"].values()
        return [(trial["curve"], trial["scores"]) for arm in arms for trial in arm]

    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=3,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        there = trials(f"--out there --cluster {cluster.scheduler_address}")
    assert there == trials("--out here --workers 1")


OWN = """
def term(drones):
    return 1000 + 0 * drones.radius
def model(drones, command):
    return 0 * command
def pilot(own, neighbors):
    return own.preferred
"""


def test_recipes_and_studies_take_plugins_from_beside_them_and_models_load_none(swarm, tmp_path):
    (folder := tmp_path / "lab").mkdir()
    (folder / "own.py").write_text(OWN)
    own = "reward: {terms: {'own.py:term': 1}}\nvehicle_model: own.py:model\n"
    (folder / "recipe.yaml").write_text(RECIPE + own)
    (folder / "s.yaml").write_text(
        "title: s\nrecipe: recipe.yaml\narms: {x: {pilot: 'own.py:pilot'}}"
    )
    code, out, _ = swarm("train lab/recipe.yaml --out run --json")
    assert (code, json.loads(out)["results"][0]["success"]) == (0, 0)  # no vehicle moves
    assert float((tmp_path / "run/curves.csv").read_text().splitlines()[-1].split(",")[2]) > 90
    assert len(json.loads((tmp_path / "run/run.json").read_text())["plugins"]) == 2

    def trial():
        out = swarm("study lab/s.yaml --seeds 1 --workers 1 --json")[1]
        return json.loads(out)["studies"]["s"]["trials"]["x"][0]

    assert trial()["scores"]["headon"]["success"] == 0 and len(trial()["plugins"]) == 3
    (folder / "own.py").write_text(OWN.replace("0 * command", "command"))
    assert trial()["scores"]["headon"]["success"] > 0
    assert "differs" in swarm("train lab/recipe.yaml --out run --resume")[2]
    (folder / "own.py").write_text("raise RuntimeError('loaded')")
    assert swarm("train recipe.yaml --from run/policy.onnx --out tuned")[0] == 0


@pytest.mark.parametrize(("command", "file"), [("train", "recipe.yaml"), ("study", "mine.yaml")])
def test_check_finds_plugins_and_runs_none(swarm, tmp_path, command, file):
    own = "reward: {terms: {'own.py:term': 1}}\nvehicle_model: own.py:model\n"
    (tmp_path / "recipe.yaml").write_text(RECIPE + own)
    (tmp_path / "mine.yaml").write_text(STUDY.replace("pilot: rules", "pilot: 'own.py:pilot'"))
    code, _, err = swarm(f"check {file}")
    assert (code, "plug-in own.py:term" in err) == (2, True)
    (tmp_path / "own.py").write_text("open('ran', 'w').close()\nraise RuntimeError('loaded')")
    assert (swarm(f"check {file}")[0], (tmp_path / "ran").exists()) == (0, False)
    code, _, err = swarm(f"{command} {file} --out out")
    assert (code, "RuntimeError: loaded" in err, (tmp_path / "ran").exists()) == (2, True, True)
    assert not (tmp_path / "out").exists()


def test_a_side_needs_three_passes_in_four():
    assert [side(x) for x in (0.75, 0.7, 0.25, None)] == ["right", "mixed", "left", "none"]

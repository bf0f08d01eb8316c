"""`swarm sim`, `swarm eval` and `swarm check`, through their entry point."""

import csv
import json
import sys

import pytest
from PIL import Image

from swarm.cli.main import main
from swarm.common import shipped

PAIR = """\
drones:
  - {name: a, start: [-60, 0], goal: [60, 0]}
  - {name: b, start: [60, 0], goal: [-60, 0], vehicle: {max_speed: 8}}
"""


@pytest.fixture
def swarm(monkeypatch, capsys, tmp_path):
    """Runs a command line in a folder that holds pair.yaml; gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pair.yaml").write_text(PAIR)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["swarm", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_json_is_one_object_with_the_promised_keys(swarm):
    status, printed, _ = swarm("sim pair.yaml --json")
    summary = json.loads(printed)
    assert (status, summary["drones"], summary["arrived"], summary["collisions"]) == (0, 2, 2, 0)
    assert summary["min_separation"] > 3 and summary["acr_conflicts"] >= 0
    assert all({"kind", "drones", "time", "compliant"} <= set(e) for e in summary["encounters"])


def test_a_collision_or_a_missed_goal_exits_1_with_the_verdict_last(swarm, tmp_path):
    status, printed, _ = swarm("sim pair.yaml --pilot straight")
    assert status == 1 and "a and b collided" in printed
    assert printed.splitlines()[-1] == "FAILED: 1 collision, 2 of 2 arrived, closest 0.00 m"
    (tmp_path / "short.yaml").write_text(PAIR + "time_limit: 2")
    status, printed, _ = swarm("sim short.yaml")
    assert status == 1 and "did not arrive: a, b" in printed


def test_tracks_hold_each_airborne_drone_on_each_tick(swarm, tmp_path):
    (tmp_path / "land.yaml").write_text(PAIR + "on_arrival: land")
    end = json.loads(swarm("sim land.yaml --tracks t.csv --json")[1])["end_time"]
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert ",".join(header) == "t,drone,x,y,z,yaw,vx,vy,vz"
    assert list(map(float, rows[0][2:])) == [-60, 0, 10, 0, 0, 0, 0]
    times = {name: [float(row[0]) for row in rows if row[1] == name] for name in "ab"}
    assert all(ticks == [n / 10 for n in range(len(ticks))] for ticks in times.values())
    assert times["a"][-1] + 3 < times["b"][-1] == pytest.approx(end, abs=0.11)


@pytest.fixture
def bad_files(tmp_path):
    model = (shipped.share() / "models" / "policy.onnx").read_bytes()
    (tmp_path / "cut.onnx").write_bytes(model[: len(model) // 2])
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "other.onnx").write_bytes(model.replace(b"swarm.observation", b"other.observation"))
    (tmp_path / "renamed.onnx").write_bytes(model.replace(b"velocity", b"activity"))
    (tmp_path / "typo.yaml").write_text(PAIR.replace("max_speed", "max_sped"))
    (tmp_path / "recipe.yaml").write_text("stages: [{scenarios: {nowhere: 1}, steps: 5}]")


@pytest.mark.usefixtures("bad_files")
@pytest.mark.parametrize("command", ["sim", "eval"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("typo.yaml", "typo.yaml:3: drones[1].vehicle.max_sped: unknown key; did you mean"),
        ("absent.yaml", "absent.yaml: no such file"),
        ("headon+fog", "'fog' is no condition"),
        ("pair.yaml --pilot ace", "no pilot is named 'ace'"),
        ("pair.yaml --model absent.onnx", "absent.onnx: No such file"),
        ("pair.yaml --model absent.onnx --pilot rules", "absent.onnx: No such file"),
        ("pair.yaml --model cut.onnx", "cut.onnx: not a whole ONNX model"),
        ("pair.yaml --model empty.onnx", "empty.onnx: not a whole ONNX model"),
        ("pair.yaml --model other.onnx", "other.onnx: metadata"),
        ("pair.yaml --model renamed.onnx", "renamed.onnx: signature"),
        ("pair.yaml --picture p.jpg", "p.jpg: a picture's name must end in .png or .gif"),
        ("pair.yaml --picture pair.yaml", "pair.yaml: this command already uses"),
        ("pair.yaml --picture pair.yaml/p.png", "p.png: cannot be written"),
    ],
)
def test_bad_input_exits_2_with_one_line_and_damages_nothing(
    swarm, tmp_path, command, arguments, message
):
    (tmp_path / "old.html").write_text("kept")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, printed, error = swarm(f"{command} {arguments} --report old.html --json")
    assert (status, printed, error.count("\n")) == (2, "", 1)
    assert message in error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("pair.yaml", "scenario"),
        ("headon", "scenario"),
        ("quick", "recipe"),
        ("baseline", "game"),
        (str(shipped.share() / "models" / "policy.onnx"), "model"),
    ],
    ids=lambda word: word[-12:],
)
def test_check_tells_the_kind_of_a_file(swarm, name, kind):
    status, printed, _ = swarm(f"check {name} --json")
    assert (status, json.loads(printed)["kind"]) == (0, kind)


@pytest.mark.usefixtures("bad_files")
@pytest.mark.parametrize("name", ["typo.yaml", "recipe.yaml", "cut.onnx", "other.onnx", "absent"])
def test_check_refuses(swarm, name):
    status, printed, error = swarm(f"check {name}")
    assert (status, printed) == (2, "") and error.startswith(f"error: {name}:")


def test_eval_scores_each_pilot_on_each_scenario(swarm):
    line = "eval headon pair.yaml --episodes 4 --pilot policy straight --workers 1 --json"
    status, printed, _ = swarm(line)
    rows = json.loads(printed)["results"]
    assert status == 1
    assert [
        (row["scenario"], row["pilot"], row["flights"], row["collision_free"]) for row in rows
    ] == [
        ("headon", "policy", 24, 1),
        ("headon", "straight", 24, 0),
        ("pair.yaml", "policy", 8, 1),
        ("pair.yaml", "straight", 8, 0),
    ]


@pytest.mark.parametrize("name", ["converge", "quartets+bad-link+noise+wind"])
def test_a_failed_episodes_file_flies_the_same(swarm, tmp_path, name):
    line = f"eval {name} --episodes 4 --seed 7 --pilot straight --workers 1 --failures f --json"
    (row,) = json.loads(swarm(line)[1])["results"]
    again = [
        json.loads(swarm(f"sim f/{path.name} --pilot straight --json")[1])
        for path in (tmp_path / "f").iterdir()
    ]
    assert len(again) == len(row["failed_seeds"]) > 0
    assert sum(flight["collisions"] for flight in again) == row["collisions"]
    assert min(flight["min_separation"] for flight in again) == row["min_separation"]


@pytest.mark.parametrize(
    ("line", "title", "picture"),
    [
        ("sim pair.yaml", "SAFE: 0 collisions, 2 of 2 arrived", "png"),
        ("eval pair.yaml --pilot straight --episodes 2 --workers 1", "FAILED: 2 collisions", "gif"),
    ],
)
def test_the_report_and_the_picture(swarm, tmp_path, line, title, picture):
    swarm(f"{line} --report out/r.html --picture p.{picture}")
    assert f"<h1>{title}" in (tmp_path / "out" / "r.html").read_text(encoding="utf-8")
    with Image.open(tmp_path / f"p.{picture}") as image:
        assert (image.format, image.n_frames > 20) == (picture.upper(), picture == "gif")


def test_csv_has_each_episode_of_each_pilot_and_adds_up_to_the_table(swarm, tmp_path):
    (tmp_path / "=own.py").write_text("def pilot(own, neighbors):\n    return own.preferred")
    line = "eval headon --episodes 3 --workers 1 --csv e.csv --pilot policy =own.py:pilot-filter"
    ours, theirs = json.loads(swarm(f"{line} --json")[1])["results"]
    with (tmp_path / "e.csv").open() as file:
        rows = list(csv.DictReader(file))
    names = ("policy", "'=own.py:pilot-filter")
    assert [(r["pilot"], r["seed"]) for r in rows] == [(p, s) for p in names for s in "012"]
    assert sum(int(r["collisions"]) for r in rows[3:]) == theirs["collisions"] > 0
    assert sum(float(r["total_delay"]) for r in rows[:3]) == pytest.approx(18 * ours["delay"])
    assert theirs["difference"]["success"] == pytest.approx(theirs["success"] - ours["success"])
    assert rows[3]["plugins"].endswith(theirs["plugins"]["=own.py:pilot"])
    assert "=own.py:pilot-filter - policy" in swarm(f"{line} --failures failed")[1]
    assert "already uses that file" in swarm(line.replace("e.csv", "=own.py"))[2]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("sim survey", "shipped fleets, for `swarm rehearse survey`"),
        ("rehearse headon", "shipped scenarios, for `swarm sim headon`"),
        ("rehearse pair.yaml", "this is a scenario, which swarm sim flies"),
        ("rehearse north.plan", "give it to a drone as its mission"),
        ("check zones.json", "list it under no_fly"),
    ],
)
def test_a_file_of_another_kind_is_sent_to_its_command(swarm, tmp_path, line, said):
    (tmp_path / "north.plan").write_text('{"fileType": "Plan"}')
    (tmp_path / "zones.json").write_text('{"type": "FeatureCollection", "features": []}')
    status, _, error = swarm(line)
    assert status == 2 and said in error


@pytest.mark.parametrize(
    ("order", "said"), [("take off all", "'take' is not an order"), ("goto a", "need --to")]
)
def test_check_refuses_a_script_whose_order_suits_no_fleet(swarm, tmp_path, order, said):
    (tmp_path / "s.yaml").write_text(f"events:\n  - {{at: 4, order: {order}}}")
    status, _, error = swarm("check s.yaml")
    assert status == 2 and "s.yaml:2" in error and said in error

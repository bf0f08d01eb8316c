import csv
import json
import subprocess
import sys

import pytest
from analysis.bagging import EPOCH, STRING, write_bag
from analysis.flights import eastward, stream, times, westward, write_rows

from swarm.cli.main import main

FIGURES = "drones arrived not_arrived collisions min_separation acr_conflicts encounters violations"
MIXED = """
on_arrival: land
traffic_side: left
obstacles: [{center: [30, 20], radius: 4}]
drones:
  - {name: z, start: [-60, 0], goal: [60, 0], vehicle: {radius: 0.8}}
  - {name: y, start: [60, 0], goal: [20, 0]}
  - {name: x, start: [30, -50], goal: [30, 60], intruder: true}
"""


@pytest.fixture
def swarm(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["swarm", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("pilot", ["straight", "rules"])
@pytest.mark.parametrize("scenario", ["headon", "converge", "merge", "overtake+wind", MIXED])
def test_tracks_of_a_simulation_give_its_figures_exactly(swarm, tmp_path, scenario, pilot):
    if scenario == MIXED:
        scenario = tmp_path / "mixed.yaml"
        scenario.write_text(MIXED)
    tracks, same = tmp_path / "tracks.csv", ("--seed", 3, "--json")
    status, flown, _ = swarm("sim", scenario, "--pilot", pilot, "--tracks", tracks, *same)
    again = tmp_path / "again.csv"
    code, out, _ = swarm("analyze", tracks, "--scenario", scenario, "--tracks", again, *same)
    live, audited = json.loads(flown), json.loads(out)
    assert {key: audited[key] for key in FIGURES.split()} == {k: live[k] for k in FIGURES.split()}
    assert (code, audited["unobserved"]) == (status, [])
    assert again.read_text() == tracks.read_text()


def test_unobserved_time_is_never_called_safe(swarm, tmp_path):
    path = write_rows(tmp_path / "t.csv", a=eastward, b=westward)
    code, out, _ = swarm("analyze", path)
    assert (code, out.splitlines()[-1][:5]) == (0, "SAFE:")
    assert "assumed a radius of 1.5 m" in out
    write_rows(path, a=eastward, b=(westward, times(end=3) + times(start=7)))
    code, out, _ = swarm("analyze", path)
    assert (code, out.splitlines()[-1][:11]) == (1, "INCOMPLETE:")
    assert "b was unobserved from 3.0 s to 7.0 s" in out
    assert "SAFE" not in out


def test_a_drone_of_the_scenario_with_no_track_is_unobserved(swarm, tmp_path):
    path = write_rows(tmp_path / "t.csv", east1=eastward, stranger=westward)
    summary = json.loads(swarm("analyze", path, "--scenario", "headon", "--json")[1])
    assert (summary["drones"], len(summary["unobserved"])) == (7, 5)
    assert summary["encounters"][0]["drones"] == ["east1", "stranger"]


def test_names_stay_text(swarm, tmp_path):
    path = write_rows(tmp_path / "t.csv", **{"<b>x": eastward, "=1+1": westward})
    path.write_text(path.read_text() + "0,\x1b[2J,500,500,10\n")
    tracks, page = tmp_path / "out.csv", tmp_path / "out.html"
    _, out, _ = swarm("analyze", path, "--tracks", tracks, "--report", page)
    assert "<b>x" in out
    assert "\x1b" not in out
    assert "<b>x" not in page.read_text()
    assert "&lt;b&gt;x" in page.read_text()
    assert {"<b>x", "'=1+1"} < {row["drone"] for row in csv.DictReader(tracks.open())}
    summary = json.loads(swarm("analyze", tracks, "--json")[1])
    assert summary["encounters"][0]["drones"] == ["<b>x", "=1+1"]


def test_bad_input_exits_2_and_harms_nothing(swarm, tmp_path):
    chat, _ = write_bag(tmp_path / "chat", [("/chat", STRING, EPOCH, {})])
    bag, _ = write_bag(tmp_path / "bag", stream("/a/odom", eastward))
    before = (bag / "bag.mcap").read_bytes()
    for arguments, cause in [
        ([chat], "/chat (std_msgs/msg/String)"),
        ([tmp_path / "none.csv"], "no such file"),
        ([bag, "--tracks", bag / "bag.mcap"], "already uses that file"),
        ([bag, "--scenario", "headon"], "are not the scenario's"),
        ([bag, "--map", "a"], "NAME=SOURCE"),
        ([bag, "--radius", "nan"], "--radius"),
    ]:
        code, out, err = swarm("analyze", *arguments, "--json")
        assert (code, out) == (2, "")
        assert cause in err
    assert (bag / "bag.mcap").read_bytes() == before


def test_it_needs_neither_ros_nor_torch(tmp_path):
    bag, _ = write_bag(tmp_path / "bag", stream("/u/odom", eastward))
    script = (
        "import sys; sys.modules.update(rclpy=None, torch=None, onnxruntime=None); "
        "from swarm.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, "analyze", bag, "--map", "a=/u/odom", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["sources"][0]["drone"] == "a"


def test_a_fleet_file_gives_the_sizes_and_the_zones(swarm, tmp_path):
    (fleet := tmp_path / "fleet.yaml").write_text("""
origin: {latitude: 47, longitude: 8}
bounds: {x: [-60, 60], y: [-30, 30]}
obstacles: [{center: [-30, -3], radius: 1}]
drones:
  - {name: a, autopilot: px4}
  - {name: b, autopilot: px4, vehicle: {radius: 3.6}}
  - {name: at_home, autopilot: px4}
""")
    tracks = write_rows(tmp_path / "tracks.csv", a=eastward, b=westward)
    summary = json.loads(swarm("analyze", tracks, "--scenario", fleet, "--json")[1])
    hits = [found["drones"] for found in summary["violations"] if found["kind"] == "collision"]
    assert (hits, summary["unobserved"]) == ([["a"], ["a", "b"]], [])

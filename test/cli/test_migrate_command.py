import csv
import json
import sys

import pytest

from swarm.cli.main import main
from swarm.migration import Game, play

GAME = "agents: 120\nbox: 4\nsteps: 20\nmodel: payoff_learning\n"


@pytest.fixture
def migrate(tmp_path, monkeypatch, capsys):
    def run(text, *options):
        (tmp_path / "game.yaml").write_text(text)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["swarm", "migrate", "game.yaml", *options])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_one_game_gives_json_csv_and_a_page(migrate, tmp_path):
    code, out, _ = migrate(GAME, "--json", "--seed", "3", "--csv", "a.csv", "--report", "a.html")
    run = play(Game(agents=120, box=4, steps=20, model="payoff_learning", seed=3))
    assert (code, json.loads(out)["cooperators"]) == (0, run.final.cooperators)
    degrees = [float(row["degree"]) for row in rows_of(tmp_path / "a.csv")]
    assert degrees == [sample.degree for sample in run.samples]
    assert '"frames":[' in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("sweep", "points", "heat_maps"),
    [
        ("seeds: 2", 1, 0),
        ("sweep: {learning: [symmetric, extreme]}", 2, 0),
        ("seeds: 2\nsweep: {payoff: [mean, sum], steps: [0, 9], inertia: [0, 1]}", 8, 2),
    ],
)
def test_a_sweep_gives_a_row_a_point(migrate, tmp_path, sweep, points, heat_maps):
    options = ["--json", "--csv", "a.csv", "--report", "a.html", "--workers", "1"]
    code, out, _ = migrate(GAME + sweep, *options)
    means = [point["cooperators"] for point in json.loads(out)["points"]]
    assert (code, len(means)) == (0, points)
    assert [float(row["cooperators"]) for row in rows_of(tmp_path / "a.csv")] == means
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert page.count('"type":"heatmap"') == heat_maps


def test_the_plain_output_shows_the_result(migrate):
    _, out, _ = migrate(GAME + "start_cooperators: 1")
    assert out.splitlines()[1].split() == ["cooperators", "1.000", "1.000"]


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ("radius: -1", ["--csv", "a.csv"], "game.yaml:5: radius"),
        ("", ["--csv", "game.yaml"], "already uses that file"),
        ("", ["--resume", "runs"], "need a 'sweep'"),
        ("seeds: 2", ["--resume", "runs", "--report", "."], "is a folder"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(migrate, tmp_path, extra, options, message):
    code, out, err = migrate(GAME + extra, *options)
    assert (code, out) == (2, "")
    assert message in err
    assert [path.read_text() for path in tmp_path.iterdir()] == [GAME + extra]

"""An evaluation that is resumed gives the same figures, and never a stale one."""

import json

import onnx
import pytest

from swarm.cli.main import main
from swarm.common import job_store
from swarm.common.errors import InputError
from swarm.pilot.model import Model
from swarm.sim import evaluation
from swarm.sim.pilots import PilotChoice

PAIR = """\
randomize: {start: 2}
drones:
  - {name: a, start: [-30, 0], goal: [30, 0]}
  - {name: b, start: [30, 0], goal: [-30, 0]}
"""


@pytest.fixture
def flown(monkeypatch, tmp_path):
    """The seeds of each batch that is flown, in a folder with a scenario and a model."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pair.yaml").write_text(PAIR)
    (tmp_path / "mine.onnx").write_bytes(Model().path.read_bytes())
    batches, fly = [], evaluation.fly
    monkeypatch.setattr(evaluation, "fly", lambda s, seeds: batches.append(seeds) or fly(s, seeds))
    return batches


@pytest.fixture
def run(monkeypatch, capsys):
    def run(arguments):
        line = f"swarm eval --episodes 2 --workers 1 --json --model mine.onnx {arguments}"
        monkeypatch.setattr("sys.argv", line.split())
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code in (0, 1)
        return json.loads(capsys.readouterr().out)["results"]

    return run


def edit_model():
    model = onnx.load("mine.onnx")
    model.doc_string += "edited"
    onnx.save(model, "mine.onnx")


def test_a_resumed_evaluation_flies_only_what_is_missing(tmp_path, flown, run):
    (tmp_path / "one.yaml").write_text(PAIR.rpartition("  - ")[0])  # its separation is infinite
    asked = "pair.yaml one.yaml pairs+lag --pilot policy,straight"
    whole = run(asked)
    assert run(f"{asked} --resume kept") == whole
    next((tmp_path / "kept").iterdir()).unlink()
    flown.clear()
    assert run(f"{asked} --resume kept") == whole
    assert [seed for batch in flown for seed in batch] == [0, 1]


@pytest.mark.parametrize(
    "change", ["scenario", "model", "code", "+lag", " --seed 1", " --pilot rules"]
)
def test_a_kept_result_is_never_stale(tmp_path, monkeypatch, flown, run, change):
    run("--resume kept pair.yaml")
    flown.clear()
    changes = {
        "scenario": lambda: (tmp_path / "pair.yaml").write_text(PAIR.replace("30", "40")),
        "model": edit_model,
        "code": lambda: monkeypatch.setattr(job_store, "source_digest", lambda: "other"),
    }
    changes.get(change, lambda: None)()
    run("--resume kept pair.yaml" + ("" if change in changes else change))
    assert flown


@pytest.mark.usefixtures("flown")
def test_nothing_is_kept_of_a_model_that_changes_meanwhile(tmp_path):
    where = {"folder": tmp_path / "kept", "progress": lambda *_: edit_model()}
    with pytest.raises(InputError, match="not the one that the evaluation began with"):
        evaluation.evaluate(
            ["pair.yaml"], [PilotChoice(model=tmp_path / "mine.onnx")], range(1), **where
        )
    assert not list((tmp_path / "kept").iterdir())

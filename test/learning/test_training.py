# ruff: noqa: E402
import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from swarm.common import documents
from swarm.common.errors import InputError
from swarm.learning.evaluation import Evaluation
from swarm.learning.export import TrainingError, export_policy
from swarm.learning.recipe import Recipe, load_recipe
from swarm.learning.run import PolicyRun
from swarm.learning.trainer import Trainer
from swarm.pilot.layout import SIZE, SPATIAL_SIZE, column
from swarm.pilot.model import Model
from swarm.sim.actions import velocity

SAMPLES = np.random.default_rng(0).uniform(-1, 1, (32, SIZE)).astype(np.float32)


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


def stage(steps=600, **rest):
    return {"scenarios": {"converge": 1}, "steps": steps, "drones": 2, "exams": 2} | rest


def tiny(*stages, **rest):
    keys = {
        "algorithm": "ppo",
        "stages": stages or [stage()],
        "network": {"neighbor": 16, "hidden": 32},
        "safety_filter": False,
        "slots": 1,
        "capacity": 16,
        "exam_flights": 8,
        "ppo": {"horizon": 8, "batch": 256},
        "sac": {"batch": 128, "warmup": 200, "replay": 2, "buffer": 10_000},
        "score": ["headon"],
        "score_episodes": 2,
    }
    return Recipe(**keys | rest)


def trained(recipe):
    trainer = Trainer(recipe)
    for _ in trainer.updates():
        pass
    return trainer


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_each_algorithm_learns_to_miss_and_is_promoted_for_it(algorithm):
    lesson = stage(100_000, exams=20, promote_at=0.9, learning_rate=0.003)
    recipe = tiny(lesson, stage(1), algorithm=algorithm, capacity=128, exam_flights=40)
    curve = trained(recipe).state.curve
    successes = [evaluation["success"] for evaluation in curve if evaluation["stage"] == 1]
    assert successes[0] < 0.5
    assert successes[-1] >= 0.9 > max(successes[:-1])
    assert curve[-1]["stage"] == 2


def test_a_stage_that_is_never_passed_stops_the_run_and_can_be_lengthened(tmp_path):
    with pytest.raises(TrainingError, match="short of promote_at"):
        PolicyRun(tiny(stage(100, promote_at=1, learning_rate=1e-9)), tmp_path).train()
    assert not (tmp_path / "policy.onnx").exists()
    assert PolicyRun(tiny(stage(9000)), tmp_path, resume=True).trainer.state.steps >= 100


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_a_seed_fixes_the_weights(algorithm):
    first, again, other = (
        trained(tiny(algorithm=algorithm, seed=seed)).act(SAMPLES) for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


def test_a_run_keeps_its_record_and_exports_what_it_learned(tmp_path):
    run = PolicyRun(tiny(stage(reward={"goal": 5}), seed=7), tmp_path)
    run.train()
    assert Model(run.model)(SAMPLES) == pytest.approx(run.trainer.act(SAMPLES), abs=1e-5)
    assert load_recipe(tmp_path / "resolved-recipe.yaml") == run.recipe.resolved()
    facts = json.loads((tmp_path / "run.json").read_text())
    assert (facts["seed"], facts["versions"]["numpy"]) == (7, np.__version__)
    rows = list(csv.DictReader((tmp_path / "curves.csv").read_text().splitlines()))
    logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("exam/success")
    assert len(rows) == 3
    assert [(e.step, e.value) for e in logged] == [
        (int(row["step"]), float(row["success"])) for row in rows
    ]
    with pytest.raises(InputError, match="already holds a run"):
        PolicyRun(run.recipe, tmp_path)
    with pytest.raises(InputError, match="another algorithm"):
        PolicyRun(tiny(algorithm="sac"), tmp_path, resume=True)


def test_the_papers_model_is_of_its_recipe_and_keeps_order_without_the_filter():
    model, recipe = Model(Path("paper")), load_recipe("paper")
    assert documents.parse(model.metadata["swarm.recipe"], Recipe, "paper") == recipe.resolved()
    figures = Evaluation(["headon", "converge"], 48, recipe.adapt).run(model)
    assert (figures["success"], figures["compliance"], figures["acr_conflicts"]) == (1, 1, 0)


def test_the_papers_recipe_trains_and_exports(tmp_path):
    paper = load_recipe("paper")
    keys = dict(paper) | {"stages": [stage(300, exams=1, scenarios={"symmetric": 1})]}
    sac = paper.sac.model_copy(update={"warmup": 200, "batch": 64, "replay": 2, "buffer": 999})
    trainer = trained(Recipe(**keys | {"sac": sac, "exam_flights": 1}))
    trainer.export(tmp_path / "paper.onnx")
    assert Model(tmp_path / "paper.onnx")(SAMPLES) == pytest.approx(trainer.act(SAMPLES), abs=1e-5)
    assert trainer.learner.log_temperature != 0


def test_the_unicycle_action_is_a_speed_and_a_yaw_rate():
    seen = np.zeros((1, SIZE))
    seen[0, [column("heading_y"), column("yaw_step")]] = 1, 0.1
    expected = 0.75 * np.array([[np.cos(np.pi / 2 - 0.1), np.sin(np.pi / 2 - 0.1)]])
    assert velocity("unicycle", seen, np.array([[0.5, -1]])) == pytest.approx(expected)


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_fine_tuning_starts_from_the_shipped_model_and_warms_its_critics_first(algorithm):
    keys = tiny(algorithm=algorithm).model_dump(exclude={"network"})
    seen = np.random.default_rng(0).uniform(-1, 1, (32, SPATIAL_SIZE)).astype(np.float32)
    for warmup, changes in ((10_000, False), (300, True)):
        recipe = Recipe(**keys | {"critic_warmup": warmup}).starting_from("shipped")
        assert np.allclose(trained(recipe).act(seen), Model()(seen), atol=1e-4) != changes


def test_a_grown_network_begins_by_computing_what_the_planar_model_does():
    keys = tiny().model_dump() | {"network": {"height": True, "neighbor": 56, "hidden": 144}}
    seen = np.random.default_rng(0).uniform(-1, 1, (32, SPATIAL_SIZE)).astype(np.float32)
    grown = Trainer(Recipe(**keys).starting_from("planar")).act(seen)
    assert grown[:, :2] == pytest.approx(Model(Path("planar"))(seen[:, :SIZE]), abs=1e-3)
    assert abs(grown[:, 2]).max() < 0.05  # the pitch is new, and begins near zero


def test_a_run_that_tuned_the_planar_model_as_the_shipped_one_resumes(tmp_path):
    keys = tiny().model_dump(exclude={"network"})
    stated = Recipe(**keys, network={"neighbor": 48, "hidden": 128}).starting_from("shipped")
    PolicyRun(stated, tmp_path).train()
    keys["stages"][0]["steps"] *= 2
    PolicyRun(Recipe(**keys).starting_from("shipped"), tmp_path, resume=True).train()
    assert Model(tmp_path / "policy.onnx")(SAMPLES).shape == (32, 2)


def test_a_diverging_run_stops_and_replaces_nothing(tmp_path):
    PolicyRun(tiny(), tmp_path).train()
    good = (tmp_path / "policy.onnx").read_bytes()
    with pytest.raises(TrainingError, match="diverged"):
        PolicyRun(tiny(stage(), stage(), reward_scale=1e38), tmp_path, resume=True).train()
    assert (tmp_path / "policy.onnx").read_bytes() == good
    assert np.isfinite(Model(tmp_path / "best.onnx")(SAMPLES)).all()
    assert PolicyRun(tiny(stage(), stage()), tmp_path, resume=True).trainer.learner.is_finite()


def test_a_run_that_unlearns_keeps_its_best_model_and_exports_no_other(tmp_path):
    idling = {"progress": -5, "time": 0}
    lesson = stage(4000, drones=1, learning_rate=0.02, exams=1)
    recipe = tiny(lesson, lesson, reward=idling, exam_flights=1)
    with pytest.raises(TrainingError, match="stage 1 success fell from 100% to 0%"):
        PolicyRun(recipe, tmp_path).train()
    assert not (tmp_path / "policy.onnx").exists()
    evaluation = Evaluation(
        ["converge"], 1, lambda scenario: recipe.adapt(scenario, recipe.stages[0])
    )
    assert evaluation.run(Model(tmp_path / "best.onnx"))["success"] == 1


def test_a_finished_run_can_be_lengthened_but_not_relabelled(tmp_path):
    PolicyRun(tiny(), tmp_path).train()
    model = (tmp_path / "policy.onnx").read_bytes()
    with pytest.raises(InputError, match="leaves it nothing to train"):
        PolicyRun(tiny(reward={"goal": 9}), tmp_path, resume=True)
    PolicyRun(tiny(), tmp_path, resume=True).train()
    assert (tmp_path / "policy.onnx").read_bytes() == model
    longer = PolicyRun(tiny(stage(1500), reward={"goal": 9}), tmp_path, resume=True)
    longer.train()
    assert 1500 <= longer.trainer.state.total < 1700


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_runs_no_code_and_a_damaged_one_is_refused(tmp_path):
    checkpoint = tmp_path / "checkpoint.pt"
    torch.save({"format": 2, "recipe": Trap(tmp_path / "sprung")}, checkpoint)
    whole = checkpoint.read_bytes()
    for content in (whole, whole[:300], b"", b"junk"):
        checkpoint.write_bytes(content)
        with pytest.raises(InputError, match="not a whole checkpoint"):
            PolicyRun(tiny(), tmp_path, resume=True)
    assert not (tmp_path / "sprung").exists()


def test_a_checkpoint_with_one_wrong_bit_in_its_weights_is_refused(tmp_path):
    run = PolicyRun(tiny(stage(1)), tmp_path)
    run.train()
    content = bytearray(run.folder.checkpoint.read_bytes())
    content[content.index(run.trainer.learner.actor_weights.vector.numpy().tobytes())] ^= 1
    run.folder.checkpoint.write_bytes(content)
    with pytest.raises(InputError, match="not a whole checkpoint"):
        PolicyRun(run.recipe, tmp_path, resume=True)


@pytest.mark.slow
def test_a_killed_run_resumes_and_no_second_run_shares_its_folder(tmp_path):
    recipe, folder = tmp_path / "recipe.yaml", tmp_path / "run"
    endless = tiny(stage(10**6, exams=1000))
    recipe.write_text(documents.dump(endless))
    command = [sys.executable, "-m", "swarm", "train", str(recipe), "--out", str(folder)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        try:
            while not (folder / "checkpoint.pt").exists() or not (
                PolicyRun(endless, folder, resume=True).trainer.state.steps
            ):
                assert child.poll() is None
                time.sleep(0.5)
            with pytest.raises(InputError, match="another run is training there"):
                PolicyRun(endless, folder, resume=True).train()
        finally:
            child.kill()
    done = PolicyRun(endless, folder, resume=True).trainer.state.steps
    run, seen = PolicyRun(tiny(stage(done + 300)), folder, resume=True), []
    run.train(lambda steps, *_: seen.append(steps))
    assert done <= seen[0] < seen[-1] == done + 300
    steps = [evaluation["step"] for evaluation in run.trainer.state.curve]
    assert steps[0] == 0
    assert steps == sorted(set(steps))
    assert Model(run.model)(SAMPLES).shape == (32, 2)


def test_an_unusable_device_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="cannot use 'cuda:99'"):
        PolicyRun(tiny(), tmp_path, device="cuda:99")


def test_another_librarys_network_becomes_a_model_with_its_action_scaling(tmp_path):
    network = torch.nn.Linear(SIZE, 2)
    export_policy(network, tmp_path / "other.onnx")
    actions = network(torch.from_numpy(SAMPLES)).detach().numpy().clip(-1, 1)
    expected = velocity("course", SAMPLES, actions)
    assert Model(tmp_path / "other.onnx")(SAMPLES) == pytest.approx(expected, abs=1e-4)

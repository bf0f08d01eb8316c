import sys

import cloudpickle
import numpy as np
import pytest
from scipy import stats

from swarm.common import documents, shipped
from swarm.common.errors import InputError
from swarm.migration import MODELS, Game, GameFile, Response, load_game, play, run_sweep

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import this file

SMALL = {"agents": 150, "box": 4, "steps": 30}


def parse(text):
    return documents.parse(text, GameFile, "game.yaml")


def flee(game, played):
    return Response(game.max_speed * (played.cooperators < played.degree), inertia=1)


def test_a_sweep_equals_its_single_games_for_any_workers_and_when_resumed(tmp_path, monkeypatch):
    monkeypatch.setitem(MODELS, "flee", flee)
    sweep = {"model": ["order_learning", "flee"], "temptation": [1.1, 1.4]}
    file = GameFile(**SMALL, seed=5, seeds=3, sweep=sweep)
    points = run_sweep(file, workers=1)
    assert [[*point.values.values()] for point in points] == [
        [model, b] for model in sweep["model"] for b in sweep["temptation"]
    ]
    for point in points:
        alone = [play(Game(**SMALL, **point.values, seed=seed)).final for seed in (5, 6, 7)]
        assert point.finals == alone
        assert len(set(alone)) == 3
        assert point.curve[30] == point.estimate("cooperators").mean
    assert run_sweep(file, workers=2, folder=tmp_path) == points
    visible = []
    assert run_sweep(file, folder=tmp_path, progress=lambda *done: visible.append(done)) == points
    assert visible == [(12, 12)]


def test_an_edited_rule_is_not_given_the_old_results(tmp_path, monkeypatch):
    speeds = []
    for share in (0.5, 0.25):
        typed = {"Response": Response, "__name__": "typed"}
        exec(f"def mine(game, played): return Response({share} * game.max_speed)", typed)
        monkeypatch.setitem(MODELS, "mine", typed["mine"])
        file = GameFile(**SMALL, model="mine", start_cooperators=1, max_speed=1)
        speeds += [run_sweep(file, folder=tmp_path)[0].finals[0].cooperator_speed]
    assert speeds == [0.5, 0.25]


def test_intervals_are_students():
    (point,) = run_sweep(GameFile(**SMALL, seeds=6), workers=1)
    degrees = [final.degree for final in point.finals]
    expected = stats.ttest_1samp(degrees, 0).confidence_interval(0.95)
    assert point.estimate("degree") == pytest.approx((np.mean(degrees), *expected, 6))
    assert point.estimate("satisfaction") == (None, None, None, 0)


def test_feedback_saves_cooperation_at_a_speed_that_ends_it():
    sweep = {"feedback": [0, 1]}
    file = GameFile(model="order_feedback", max_speed=0.4, steps=200, seeds=3, sweep=sweep)
    constant, feedback = (
        point.estimate("cooperators").mean for point in run_sweep(file, workers=1)
    )
    assert constant < 0.05 and feedback > 0.3


def test_a_range_includes_its_end_and_has_round_values():
    file = parse("sweep: {temptation: {start: 1.1, stop: 1.4, step: 0.1}, agents: [10, 20]}")
    assert [game.temptation for game in file.points()][::2] == [1.1, 1.2, 1.3, 1.4]


def test_only_the_points_need_be_within_limits():
    assert parse("{agents: 1000000, sweep: {box: [300, 400]}}").runs == 2


@pytest.mark.parametrize("name", shipped.names("games"))
def test_shipped_games_load(name):
    assert load_game(name).is_sweep == (name != "baseline")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("inertia: 1.5", ":1: inertia: input should be less than or equal to 1"),
        ("max_speed: .nan", "max_speed: input should be a finite number"),
        ("temptation: 0.5", "temptation: input should be greater than or equal to 1"),
        ("agents: 0", "agents: input should be greater"),
        ("agents: 1000000", "agents: 1,000,000 agents would have 7,854 neighbors each"),
        ("model: II", "unknown model 'II'; use constant, order_feedback"),
        ("temptaton: 1.2", "did you mean 'temptation'"),
        ("temptation: [1.2, 1.3]", "temptation: .*under 'sweep'"),
        ("aspiration: 0.2", "aspiration: only counts with model: payoff_learning"),
        ("model: constant\nsweep: {gain: [1, 2]}", ":2: sweep.gain: only counts with"),
        ("sweep:\n  inertia:\n  - 0.5\n  - 2", r":4: sweep.inertia\[1\]: input should be less"),
        ("sweep: {inertia: [0.5, 0.50]}", "holds a value twice"),
        ("sweep: {inertia: [0.1, null]}", "an empty one"),
        ("sweep: {inertia: []}", "sweep.inertia: .*at least 1"),
        ("sweep: {inertia: 0.5}", "give a list"),
        ("sweep: {seed: [1, 2]}", "set 'seeds' to a count"),
        ("sweep: {box: {start: 2, stop: 1, step: 1}}", "gives 0 values"),
        ("sweep: {box: {start: 1, stop: 2, step: 0}}", "sweep.box.step: .*greater than 0"),
        ("sweep: {box: {start: 1, stop: 2, step: 1e-12}}", "gives 1,000,000,000,001 values"),
        ("{seeds: 60000, sweep: {box: [9, 10]}}", "120,000 runs are past the limit of 100,000"),
        ("{seeds: 1000, steps: 10000000}", "1.0e.13 agent-steps in all are past the limit"),
        ("{steps: 1000000, sample_every: 1}", "sample_every: gives more than 100,000 rows"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_a_model_in_capitals_and_a_count_as_a_power_of_ten_are_read(tmp_path):
    (tmp_path / "game.yaml").write_text("{model: Constant, agents: 1e3, steps: 2.5E+2}")
    game = load_game(tmp_path / "game.yaml")
    assert (game.model, game.agents, game.steps) == ("constant", 1000, 250)
    (tmp_path / "game.yaml").write_text("agents: 1.25e1")
    with pytest.raises(InputError, match=r"agents: .*fractional"):
        load_game(tmp_path / "game.yaml")

import math
import subprocess
import sys

import numpy as np
import pytest

from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.learning.check import check_recipe, returns
from swarm.learning.recipe import Recipe, load_recipe
from swarm.learning.study import load_study
from swarm.sim.actions import velocity
from swarm.sim.environment import Episode
from swarm.world.scenario import Scenario, load_scenario

STAGE = "stages:\n  - scenarios: {headon: 1}\n    steps: 10\n"


@pytest.fixture
def check(tmp_path):
    def run(text):
        path = tmp_path / "recipe.yaml"
        path.write_text(text)
        return check_recipe(load_recipe(path), path)

    return run


@pytest.mark.parametrize("name", ["quick", "curriculum", "finetune", "study"])
def test_shipped_recipes_raise_no_flag(name):
    assert check_recipe(load_recipe(name), name) == []


def test_the_papers_reward_is_flagged_for_paying_for_crashes():
    assert any("crashing beats" in flag for flag in check_recipe(load_recipe("paper"), "paper"))


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("reward: {time: -5, obstacle: -10}\n" + STAGE, "crashing beats arriving"),
        ("reward: {time: 1, progress: 0}\n" + STAGE, "hovering beats arriving"),
        (STAGE + "    reward: {progress: -1}", "hovering beats arriving"),
        (
            "hold: 1\nsafety_filter: false\nnetwork: {action: unicycle}\n"
            + STAGE.replace("headon", "far.yaml"),
            "random exploration found no goal",
        ),
    ],
)
def test_a_doubtful_recipe_is_flagged(check, tmp_path, text, flag):
    (tmp_path / "far.yaml").write_text(
        "goal_tolerance: 0.5\ndrones: [{name: a, start: [0, 0], goal: [150, 0]}]"
    )
    assert any(flag in found for found in check(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STAGE + "    terminal_zone: 3", r"yaml:4: stages\[0\].terminal_zone: a dead zone"),
        (STAGE.replace("headon", "merge") + "    goal_tolerance: 15", r"yaml:4: .*a dead zone"),
        (STAGE + "    drones: 7", "yaml:4: .*headon has only 6"),
        (STAGE + "    goal_tolerance: 500", "yaml:2: .*no drone to train"),
        (STAGE.replace("headon", "formation"), "yaml:2: .*no drone to train"),
        (STAGE.replace("headon", "hedon"), "yaml:2: .*no such file"),
        (STAGE + "score: [nowhere]", r"yaml:4: score\[0\]"),
        (STAGE + "network: {action: unicycle}", "hold: must be 1"),
        (STAGE + "start_from: shipped\nnetwork: {hidden: 7}", "another network"),
        (STAGE + "start_from: gone.onnx", "gone.onnx"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(check, text, message):
    with pytest.raises(InputError, match=message):
        check(text)


@pytest.mark.parametrize(("way", "throttle"), [("arriving", 0), ("hovering", -1)])
def test_the_checks_returns_are_those_of_a_real_flight(way, throttle):
    recipe = load_recipe("paper").model_copy(update={"instant": True})
    scenario = recipe.adapt(Scenario(drones=[{"name": "a", "start": [0, 0], "goal": [100, 0]}]))
    episode, rewards = Episode([scenario], [0], recipe.reward, 1), []
    while episode.live[0]:
        output = velocity("course", episode.observations, np.array([[throttle, 0.0]]))
        rewards.append(episode.step(output)[0][0])
    flown = np.dot(rewards, recipe.discount ** np.arange(len(rewards)))
    assert returns(recipe, recipe.reward, scenario)[way][0] == pytest.approx(flown, rel=0.03)


def test_a_stage_sets_the_fleet_and_the_radii():
    stage = {"scenarios": {"merge": 1}, "steps": 1, "drones": 2, "goal_tolerance": 9}
    recipe = Recipe(stages=[stage], instant=True)
    scenario = recipe.adapt(load_scenario("merge"), recipe.stages[0])
    assert (scenario.names, scenario.goal_tolerance, scenario.terminal_zone) == (["a", "e"], 9, 15)
    slow = {"name": "a", "start": [0, 0], "goal": [9, 0], "vehicle": {"max_accel": 1}}
    assert recipe.adapt(Scenario(drones=[slow])).vehicles()[0].max_accel == math.inf


@pytest.mark.parametrize("name", shipped.names("studies"))
def test_the_arms_of_a_shipped_study_all_differ(name):
    study = load_study(name)
    arms = {
        (study.recipes[key].model_dump_json(), arm.pilot) for key, arm in study.file.arms.items()
    }
    assert len(arms) == len(study.file.arms) > 1


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        ("changes:\n      reward: {confict: 0}", "yaml:5: .*did you mean 'conflict'"),
        ("changes: {score: [nowhere]}", "yaml:4: .*no such file"),
        ("pilot: ace", "yaml:4: .*no pilot is named"),
        ("{}\nclaims: [{says: x, figure: success, arm: b, above: 0}]", "yaml:5: .*no arm is named"),
        ("{}\nclaims: [{says: x, figure: success, arm: a}]", "yaml:5: .*needs `above`"),
        ("{}\nclaims: [{says: x, figure: success, arm: a, above: 90}]", "yaml:5: .*write 0.9"),
        (
            "{}\nclaims: [{says: x, figure: success, arm: a, above: 0, scenario: merge}]",
            "yaml:5: .*not in the `score`",
        ),
    ],
)
def test_a_bad_arm_is_refused_at_its_line(tmp_path, arm, message):
    (tmp_path / "s.yaml").write_text(f"title: t\narms:\n  a:\n    {arm}\n")
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "s.yaml")


def test_checking_a_recipe_needs_no_torch():
    code = "import sys; sys.modules['torch'] = None; from swarm.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "check", "paper"], capture_output=True)
    assert (done.returncode, b"warning" in done.stdout) == (0, True)

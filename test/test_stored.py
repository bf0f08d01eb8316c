"""Files as release 0.1 wrote or took them. Add samples for a new format; never rewrite these.

`policy/` and `policy-2/` come from `swarm train` on recipe.yaml, and `leader/` on leader.yaml.
`bag/` is from `swarm fly --lockstep --record` with `policy/`: two drones that meet from 20 m apart.
`missions/a/` is what a drone stored when it was paused halfway along an uploaded mission's line,
and a home. `missions/sealed/` has that place with its CRC. `mission-bag/` is a rehearsed drone's
own: it is sent a mission, takes off and hears a helicopter.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from rehearsals import policy
from typer.testing import CliRunner

from swarm.analysis.mapping import Mapping
from swarm.cli.main import app
from swarm.common import documents
from swarm.formation import lattice
from swarm.formation.network import Network
from swarm.learning.ddqn.recipe import LeaderRecipe
from swarm.learning.recipe import load_recipe
from swarm.messages.mission import MissionPhase
from swarm.messages.protocol import OrderType
from swarm.migration import load_game
from swarm.onboard.mission_store import PLACE
from swarm.radio.key import write_key
from swarm.sim.rehearsal.rehearsal import Rehearsal
from swarm.sim.rehearsal.script import load_script
from swarm.vehicles.home_store import FILE, HomeStore
from swarm.world.fleet import load_fleet
from swarm.world.scenario import load_scenario

STORED = Path(__file__).parent / "stored"
LOADERS = {
    "scenario": load_scenario,
    "fleet": load_fleet,
    "script": load_script,
    "recipe": load_recipe,
    "leader": lambda path: documents.load(path, LeaderRecipe),
    "game": load_game,
    "mapping": lambda path: documents.load(path, Mapping),
}


def swarm(*arguments):
    run = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(run.stdout)


def assert_kept(written, loaded):
    if isinstance(written, dict):
        for key, value in written.items():
            assert_kept(value, loaded[key])
    elif isinstance(written, list):
        for pair in zip(written, loaded, strict=True):
            assert_kept(*pair)
    else:
        assert loaded in (written, str(written))


@pytest.mark.parametrize("kind", LOADERS)
def test_every_value_of_a_yaml_file_is_read(kind, tmp_path):
    path = STORED / f"{kind}.yaml"
    assert_kept(yaml.safe_load(path.read_bytes()), LOADERS[kind](path).model_dump(mode="json"))
    if kind == "fleet":  # it rehearses as it is, and needs a radio to fly
        write_key(tmp_path / "fleet.key")
        text = path.read_text() + "radio: {addresses: 10.0.0.255, key_file: fleet.key}"
        (path := tmp_path / path.name).write_text(text)
    assert swarm("check", path)["kind"].split()[0] == kind


def test_missions_are_read_from_each_kind_of_file():
    plans = [drone.plan for drone in load_fleet(STORED / "missions" / "fleet.yaml").drones]
    for plan in plans:
        corners = [point[1:] for point in plan.path((0, 0, 6))[-2:]]
        assert np.array(corners) == pytest.approx(np.array([(10, 20, 8), (40, 20, 12)]), abs=0.02)


def test_zones_are_read_from_each_kind_of_file():
    fleet = load_fleet(STORED / "zones" / "fleet.yaml")
    ceiling = 1800 * 0.3048 - 488
    causes = {
        (35, 0, 24): "MAST",
        (-30, 30, 31): "LANE",
        (-30, 30, ceiling - 1): "LANE",
        (0, -22, 90): "circles[0]",
        (52, 0, 9): "outside",
        (45, 55, 9): "outside",
    }
    for point, cause in causes.items():
        assert cause in fleet.first_forbidden(np.array([point]))[1]
    free = [(35, 0, 26), (37, 0, 9), (-30, 30, 30), (-30, 30, ceiling + 1), (0, 0, 9), (48, 0, 9)]
    assert not fleet.first_forbidden(np.array(free))


def test_the_home_that_a_bridge_stored_is_recalled():
    storage = {FILE: (STORED / "missions" / "a" / FILE).read_bytes()}
    home = HomeStore(storage, load_fleet(STORED / "missions" / "fleet.yaml").origin).recall(1001)
    assert (home.position, home.altitude) == ((3, -4, 0), 488.5)


def restarted_with(place):
    flight = Rehearsal(load_fleet(STORED / "missions" / "fleet.yaml"), policy())
    rig = flight.rigs["a"]
    rig.storage |= {path.name: path.read_bytes() for path in (STORED / "missions" / "a").iterdir()}
    rig.storage[PLACE] = place
    rig.start_pilot()
    flight.run(2)
    return flight, rig


def test_a_sealed_place_is_taken_unless_a_digit_has_changed():
    place = (STORED / "missions" / "sealed" / PLACE).read_bytes()
    assert "paused at item 5 of 6" in str(restarted_with(place)[1].progress)
    _, rig = restarted_with(place.replace(b'"index":5', b'"index":1'))
    assert "ready: its stored place is damaged" in str(rig.progress)


def test_a_drone_goes_on_from_the_mission_and_the_place_that_it_stored():
    flight, rig = restarted_with((STORED / "missions" / "a" / PLACE).read_bytes())
    assert str(rig.progress) == "strip.plan paused at item 5 of 6: by the order hold"
    assert flight.order(OrderType.TAKEOFF, ["a"]) == flight.order(OrderType.RESUME, ["a"]) == {}
    assert flight.run(60, lambda: rig.progress.phase is MissionPhase.FINISHED)
    *_, again, end = rig.emulator.payloads.log
    assert again.params[0] == 5 and 20 < again.position[0] < 26 and abs(end.position[0] - 40) < 1


def test_the_bag_gives_the_figures_of_the_live_monitor():
    summary = swarm("analyze", STORED / "bag")
    assert (summary["arrived"], summary["collisions"], summary["acr_conflicts"]) == (2, 0, 19)
    assert summary["min_separation"] == pytest.approx(3.103586, abs=1e-5)
    assert [(met["kind"], met["compliant"]) for met in summary["encounters"]] == [("head_on", True)]
    assert [source["samples"] for source in summary["sources"]] == [62, 62]
    assert summary["unobserved"] == []


def test_a_drone_s_bag_gives_its_mission_and_the_aircraft_that_it_heard():
    summary = swarm("analyze", STORED / "mission-bag")
    (mission,), (other,) = summary["missions"], summary["other_aircraft"]
    assert [each["reached"] for each in mission["waypoints"]] == [True, False]
    assert (other["aside"], other["above"]) == pytest.approx((80, 21), abs=1.5)
    result = swarm("replay", STORED / "mission-bag", "--model", "planar")
    assert result["same_model"] and result["compared"] > 0.9 * result["ticks"] > 100


def test_the_model_runs_on_every_tick_of_the_bag():
    result = swarm("replay", STORED / "bag", "--model", STORED / "policy" / "policy.onnx")
    assert (result["same_model"], result["compared"]) == (True, 122)


def test_a_checkpoint_exports_the_model_that_came_with_it(tmp_path):
    pytest.importorskip("torch")
    from swarm.learning.run import PolicyRun
    from swarm.pilot.layout import SIZE
    from swarm.pilot.model import Model

    shutil.copy(STORED / "policy-2" / "checkpoint.pt", tmp_path)
    run = PolicyRun(load_recipe(STORED / "recipe.yaml"), tmp_path, resume=True, device="cpu")
    run.trainer.export(run.model)
    seen = np.random.default_rng(0).uniform(-1, 1, (8, SIZE)).astype(np.float32)
    stored = Model(STORED / "policy-2" / "policy.onnx")
    assert Model(run.model)(seen) == pytest.approx(stored(seen), abs=1e-5)
    assert run.trainer.state.total >= 600


def test_a_leaders_checkpoint_gives_the_values_of_its_model(tmp_path):
    torch = pytest.importorskip("torch")
    from swarm.learning.ddqn.run import LeaderRun

    shutil.copy(STORED / "leader" / "checkpoint.pt", tmp_path)
    run = LeaderRun(LOADERS["leader"](STORED / "leader.yaml"), tmp_path, resume=True)
    seen = np.random.default_rng(0).random((8, lattice.SLICE_SIZE), np.float32)
    values = run.online(torch.from_numpy(seen)).detach().numpy()
    assert Network(STORED / "leader" / "policy.onnx").values(seen) == pytest.approx(
        values, abs=1e-5
    )
    assert run.steps == 640


def test_a_leader_of_the_first_observation_trains_on_and_flies(tmp_path):
    pytest.importorskip("torch")
    shutil.copy(STORED / "leader" / "checkpoint.pt", tmp_path)
    recipe = tmp_path / "leader.yaml"
    recipe.write_text((STORED / "leader.yaml").read_text().replace("640", "1280"))
    trained = swarm("train", recipe, "--out", tmp_path, "--resume")
    assert trained["results"][0]["arrived"] == 1
    assert Network(tmp_path / "policy.onnx").values(np.zeros((1, 178), np.float32)).any()

"""A damaged file gives a result that holds together, or an InputError."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import yaml
from fuzzing import altered, damaged, fuzz

from swarm.analysis.mapping import Mapping
from swarm.common import documents, shipped
from swarm.formation.network import Network
from swarm.learning.ddqn.recipe import LeaderRecipe
from swarm.learning.recipe import load_recipe
from swarm.learning.study import StudyFile
from swarm.mapping.distance_field import obstacle_field
from swarm.migration import load_game
from swarm.pilot.layout import SIZE
from swarm.pilot.model import Model
from swarm.sim.rehearsal.script import load_script
from swarm.world.fleet import load_fleet
from swarm.world.formation import Apf
from swarm.world.obstacles import rasterize
from swarm.world.roster import Roster
from swarm.world.scenario import load_scenario

STORED, CONFIG = Path(__file__).parent / "stored", shipped.share() / "config"


def scenario(path):
    loaded = load_scenario(path)
    drones = Roster.draw(loaded, 0).drones
    assert all(np.isfinite(drones[field]).all() for field in drones.dtype.names)
    rasterize(loaded.obstacles, 10 * loaded.vehicle.radius)
    obstacle_field(loaded.obstacles, loaded.vehicle.radius)
    return loaded


def fleet(path):
    loaded = load_fleet(path)
    loaded.airspace()
    return loaded


def plain(schema):
    return lambda path: documents.load(path, schema)


DOCUMENTS = {
    "scenario": (STORED / "scenario.yaml", scenario),
    "formation": (CONFIG / "scenarios" / "formation.yaml", scenario),
    "fleet": (STORED / "fleet.yaml", fleet),
    "recipe": (STORED / "recipe.yaml", load_recipe),
    "leader": (STORED / "leader.yaml", plain(LeaderRecipe)),
    "study": (CONFIG / "studies" / "penalty.yaml", plain(StudyFile)),
    "game": (CONFIG / "games" / "table1.yaml", load_game),
    "mapping": (STORED / "mapping.yaml", plain(Mapping)),
    "script": (CONFIG / "scripts" / "outages.yaml", lambda p: load_script(p, load_fleet("field"))),
    "field": (CONFIG / "formation" / "apf.yaml", plain(Apf)),
}


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_fuzzed_yaml(kind, tmp_path):
    (sample, load), path = DOCUMENTS[kind], tmp_path / "file.yaml"
    spelled_out = load(sample).model_dump(mode="json")

    def attempt(rng):
        if rng.random() < 0.4:
            path.write_bytes(damaged(sample.read_bytes(), rng, text=True))
        else:
            path.write_text(json.dumps(altered(spelled_out, rng)))
        documents.top_keys(path)
        with suppress(OSError):  # a name too long for a file, which the command line reports
            load(path)

    fuzz(attempt, 80)


def test_fuzzed_yaml_is_read_as_pyyaml_reads_it():
    from swarm.common import yaml_reader

    sample = (
        b"a: &x {b: [c, d], e: f}\ng:\n  - *x\n  - {<<: *x, e: 'h'}\n  - k: |\n      l\n    m:\n"
    )

    def attempt(rng):
        text = damaged(sample, rng, text=True)
        read = yaml_reader.read(text)
        if not set(text) & set(b"0123456789!=~") and b"inf" not in text and b"nan" not in text:
            assert json.dumps(read, sort_keys=True) == json.dumps(
                json.loads(json.dumps(yaml.load(text, yaml.CSafeLoader))), sort_keys=True
            ).replace('"null":', '"":')

    fuzz(attempt, 500, yaml.YAMLError)


def test_fuzzed_geojson(tmp_path):
    ring = [[8.5457, 47.3980], [8.5460, 47.3980], [8.5460, 47.3982, 500], [8.5457, 47.3980]]
    shapes = [
        {"type": "Polygon", "coordinates": [[corner[:2] for corner in ring]]},
        {"type": "MultiPolygon", "coordinates": [[[[*corner, 9][:3] for corner in ring]]]},
    ]
    features = [{"type": "Feature", "geometry": shape} for shape in shapes]
    sample, path = {"type": "FeatureCollection", "features": features}, tmp_path / "fleet.yaml"
    path.write_text((STORED / "fleet.yaml").read_text() + "no_fly: [zones.json]\n")

    def attempt(rng):
        content = json.dumps(altered(sample, rng)).encode()
        if rng.random() < 0.3:
            content = damaged(json.dumps(sample).encode(), rng, text=True)
        (tmp_path / "zones.json").write_bytes(content)
        fleet(path)

    fuzz(attempt, 150)


@pytest.mark.parametrize(("kind", "load"), [("policy", Model), ("leader", Network)])
def test_fuzzed_models(kind, load, tmp_path):
    sample, path = (STORED / kind / "policy.onnx").read_bytes(), tmp_path / "model.onnx"

    def attempt(rng):
        path.write_bytes(damaged(sample, rng))
        if isinstance(model := load(path), Model):
            assert model(np.ones((9, SIZE), np.float32)).shape == (9, 2)

    fuzz(attempt, 60)


def test_fuzzed_checkpoints(tmp_path):
    pytest.importorskip("torch")
    from swarm.learning.ddqn.run import LeaderRun
    from swarm.learning.run import PolicyRun

    runs = {
        "policy-2": lambda: (
            PolicyRun(load_recipe(STORED / "recipe.yaml"), tmp_path, True, "cpu").trainer
        ),
        "leader": lambda: LeaderRun(plain(LeaderRecipe)(STORED / "leader.yaml"), tmp_path, True),
    }

    def attempt(rng):
        kind, path = rng.choice(list(runs)), tmp_path / "checkpoint.pt"
        shutil.copyfile(STORED / kind / path.name, path)
        path.write_bytes(damaged(path.read_bytes(), rng))
        runs[kind]()

    fuzz(attempt, 10)

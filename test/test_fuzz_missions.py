"""A damaged mission, zone file, upload or stored state is flown as it reads, or is refused."""

import base64
import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import plans
import pytest
from fuzzing import altered, damaged, fuzz
from plans import GRIPPER, JUMP, LAND, RETURN, SPEED, TAKEOFF, WAYPOINT, at, do

from swarm.messages.protocol import MissionPart
from swarm.onboard import orders
from swarm.onboard.mission_place import RunnerState
from swarm.onboard.mission_store import PLACE, PLAN, MissionStore
from swarm.vehicles import home_store
from swarm.vehicles.home_store import HomeStore
from swarm.world.fleet import load_fleet
from swarm.world.missions.checks import first_crossing
from swarm.world.missions.files import unpack_mission

STORED = Path(__file__).parent / "stored"
FLEET = load_fleet(STORED / "missions" / "fleet.yaml")
ITEMS = [at(TAKEOFF, 0, 0, 8), do(SPEED, 1, 4), *plans.survey([(10 + 20j, 40 + 20j)], 8)]
ITEMS += [do(JUMP, 3, 1), at(LAND, 9, 9, 0), do(GRIPPER, 1, 0), at(TAKEOFF, 9, 9, 8), do(RETURN)]


def spoiled(content, rng):
    if content.startswith(b"{") and rng.random() < 0.7:
        return json.dumps(altered(json.loads(content), rng)).encode()
    return damaged(content, rng, text=True)


@pytest.mark.parametrize(
    "text",
    [json.dumps(plans.plan(ITEMS, slice(2, 8))), plans.waypoints(ITEMS)],
    ids=["plan", "waypoints"],
)
def test_fuzzed_mission_files(text, tmp_path):
    def attempt(rng):
        (path := tmp_path / "m.plan").write_bytes(spoiled(text.encode(), rng))
        name = rng.choice("ab")
        FLEET.check_mission(name, plan := FLEET.read_mission(name, path))
        first_crossing(plan, (0, 0), FLEET.altitude, FLEET.first_forbidden)
        assert unpack_mission(plan.packed) == plan

    fuzz(attempt, 200)


@pytest.mark.parametrize("name", ["ed318.json", "ed269.json", "fence.plan"])
def test_fuzzed_zone_files(name, tmp_path):
    shutil.copytree(STORED / "zones", tmp_path, dirs_exist_ok=True)
    content = (tmp_path / name).read_bytes()

    def attempt(rng):
        (tmp_path / name).write_bytes(spoiled(content, rng))
        assert np.isfinite(load_fleet(tmp_path / "fleet.yaml").airspace().fence()).all()

    fuzz(attempt, 50)


def test_a_fuzzed_upload_leaves_the_old_mission_or_the_whole_new_one(tmp_path):
    items = [at(WAYPOINT, k % 47, k % 13, 8 + k % 7) for k in range(300)]
    new = FLEET.read_mission("a", plans.write(tmp_path / "m.waypoints", items))
    sent, old = [order.part for order in orders.upload("a", new)], FLEET.aircraft("a").plan
    assert len(sent) > 2

    def attempt(rng):
        parts, store = sent.copy(), MissionStore(FLEET, "a", storage := {})
        index, how = rng.randrange(len(parts)), rng.randrange(4)
        if how == 0:
            rng.shuffle(parts)
        elif how == 1:
            parts[index : index + 1] = parts[index : index + 1] * rng.choice([0, 2])
        else:
            data = damaged(parts[index].data.encode(), rng, text=True).decode(errors="replace")
            parts[index] = parts[index].model_copy(update={"data": data})
        for part in parts:
            store.take(part, 0.0)
        assert store.plan in (old, new) and store.plan == MissionStore(FLEET, "a", storage).plan

    fuzz(attempt, 100)


def test_a_sound_upload_of_fuzzed_items_is_taken_or_refused(tmp_path):
    plan = FLEET.read_mission("b", plans.write(tmp_path / "m.plan", ITEMS))

    def attempt(rng):
        packed = zlib.compress(spoiled(zlib.decompress(plan.packed), rng))
        part = MissionPart(checksum=1, index=0, count=1, data=base64.b64encode(packed).decode())
        store = MissionStore(FLEET, "b", {})
        assert store.take(part, 0.0) or store.plan == unpack_mission(packed)

    fuzz(attempt, 200)


def test_a_fuzzed_place_is_never_flown_from():
    sample = (STORED / "missions" / "sealed" / PLACE).read_bytes()
    assert RunnerState.restored(sample.decode()).number == 5

    def attempt(rng):
        place = spoiled(sample, rng)
        assert place == sample or not RunnerState.restored(place.decode(errors="replace"))

    fuzz(attempt, 300)


@pytest.mark.parametrize("name", [PLAN, home_store.FILE])
def test_a_fuzzed_stored_mission_or_home_stops_no_start(name):
    sample = (STORED / "missions" / "a" / name).read_bytes()

    def attempt(rng):
        storage = {name: spoiled(sample, rng)}
        store, home = MissionStore(FLEET, "a", storage), HomeStore(storage, FLEET.origin)
        assert bool(store.plan) != bool(store.problem)
        assert not (kept := home.recall(1000)) or np.isfinite(kept.position).all()

    fuzz(attempt, 200, refusal=())

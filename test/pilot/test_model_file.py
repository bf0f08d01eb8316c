from pathlib import Path

import numpy as np
import pytest

from swarm.pilot.model import Model
from swarm.world.roster import Roster
from swarm.world.schema import VehicleLimits


@pytest.fixture(scope="module", params=["policy", "planar"])
def model(request):
    return Model(Path(request.param))


def test_a_row_gives_the_same_bits_in_any_batch(model):
    rows = np.random.default_rng(0).random((300, model.layout.inputs), np.float32)
    whole = model(rows)
    for count in (1, 2, 3, 5, 15, 257):
        assert np.array_equal(model(rows[7 : 7 + count]), whole[7 : 7 + count])


def test_the_action_scaling_is_inside_the_graph(model):
    rows = np.random.default_rng(0).random((500, model.layout.inputs), np.float32)
    assert 0.5 < np.linalg.norm(model(rows), axis=1).max() <= 1 + 1e-5


def test_inference_keeps_to_one_thread_that_never_spins(model):
    options = model._session.get_session_options()
    assert options.intra_op_num_threads == options.inter_op_num_threads == 1
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"


@pytest.mark.parametrize("radius", [0.15, 2])
@pytest.mark.parametrize("speed", [1, 20])
def test_the_promised_vehicles_are_within_the_trained_range(model, radius, speed):
    roster = Roster.of(["a"], [VehicleLimits(radius=radius, max_speed=speed)])
    assert model.warnings(roster.names, roster.drones) == []

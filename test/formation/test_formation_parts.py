"""The field's equations, the reference on the wire, and the leader's model file."""

import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.formation import adapter, potential
from swarm.formation.follower import Followers
from swarm.formation.network import Network
from swarm.messages.cdr import SECOND, MessageError
from swarm.messages.reference import Reference, decode_reference, encode_reference
from swarm.sim.formations import leader_of
from swarm.world.formation import Apf
from swarm.world.scenario import load_scenario

GAINS = potential.gains_of(Apf(), 3.0)
SLOTS = {"f1": (1.0, 2.0, 3.0, 4.0, 5.0, 6.0), "leader": (7.0, 8.0, 9.0, 0.0, 0.0, 0.0)}


def test_the_equations_at_the_published_parameters():
    assert potential.attraction_gain(GAINS, 3.0) == pytest.approx(2 * (1 + 4.5 / 2))
    assert potential.repulsion(GAINS, 2.0, 5.0) == pytest.approx(20 * (5 / 2.1) ** 1.5 * 0.3 / 4)
    assert potential.repulsion(GAINS, 5.0, 5.0) == 0
    assert potential.step_size(GAINS, 2.0, 7.0) == pytest.approx(0.8 * 2 / (2 + 4))
    assert potential.step_size(GAINS, 2.0, 2.0) < potential.step_size(GAINS, 2.0, 7.0)


def test_a_scenario_overrides_single_parameters():
    standard = potential.gains_of(Apf(enhanced=False, k_rep=10), 3.0)
    assert potential.attraction_gain(standard, 3.0) == 2
    assert potential.repulsion(standard, 2.0, 5.0) == pytest.approx(10 * 0.3 / 4)


def test_the_reference_is_a_standard_message():
    raw = encode_reference(Reference(3 * SECOND, SLOTS, False))
    store = get_typestore(Stores.ROS2_JAZZY)
    message = store.deserialize_cdr(raw, "sensor_msgs/msg/MultiDOFJointState")
    assert (message.header.stamp.sec, message.joint_names) == (3, ["f1", "leader"])
    assert (message.transforms[1].translation.y, message.twist[0].linear.z) == (8, 6)
    assert decode_reference(raw) == (3 * SECOND, SLOTS, False)
    final = decode_reference(encode_reference(Reference(0, SLOTS, True)))
    assert (final.final, final.slots["f1"]) == (True, (1, 2, 3, 0, 0, 0))
    with pytest.raises(MessageError):
        decode_reference(raw[:-9])


def test_a_follower_ignores_old_future_foreign_and_unsound_references():
    follower = Followers(np.array([0]), GAINS, 5.0)
    for stamp, slots in (
        (5, SLOTS),
        (4, {"f1": (0.0,) * 6}),
        (60, {"f1": (0.0,) * 6}),
        (6, {"f2": (0.0,) * 6}),
        (6, {"f1": (np.nan,) * 6}),
    ):
        raw = encode_reference(Reference(stamp * SECOND, slots, False))
        adapter.follow(follower, "f1", raw, 6 * SECOND)
    assert follower.slots.tolist() == [(5, *SLOTS["f1"], 0)]


def test_a_policy_is_not_taken_for_a_leader():
    with pytest.raises(InputError, match="a leader's model has"):
        Network(shipped.share() / "models" / "policy.onnx")


def test_a_new_shape_must_exist_and_fit_at_the_goal():
    leader = leader_of(load_scenario("formation"))
    assert leader.reshape("diamond").mean(axis=0) == pytest.approx([72, 73, 23])
    for shape, cause in (("ring", "no shape is named"), ("line", "out of bounds")):
        with pytest.raises(InputError, match=cause):
            leader.reshape(shape)

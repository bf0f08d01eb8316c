import math

import pytest

from swarm.world.measurement import PoseFilter

LEVEL = (0.0, 0.0, 0.0, 1.0)


@pytest.mark.parametrize(
    ("position", "orientation"),
    [
        ((0.0, 0.0, 0.0), LEVEL),
        ((0.1, 0.0, 0.1), LEVEL),
        ((0.1, 0.0, math.nan), LEVEL),
        ((0.1, 0.0, 0.11), (0.0, 0.0, 0.0, 0.0)),
        ((3.0, 0.0, 0.1), LEVEL),
    ],
    ids=["zeros", "frozen", "not a number", "no orientation", "jump"],
)
def test_a_pose_that_is_no_measurement_is_refused_and_the_next_is_taken(position, orientation):
    poses = PoseFilter()
    assert poses.accept((0.1, 0.0, 0.1), LEVEL, 0.0)
    assert not poses.accept(position, orientation, 0.02)
    assert (poses.position, poses.time) == ((0.1, 0.0, 0.1), 0.0)
    assert poses.accept((0.2, 0.0, 0.1), LEVEL, 0.04)


def test_a_body_that_was_hidden_may_come_back_elsewhere():
    poses = PoseFilter()
    assert poses.accept((0.1, 0.0, 0.1), LEVEL, 0.0)
    assert poses.accept((3.0, 0.0, 0.1), LEVEL, 1.0)

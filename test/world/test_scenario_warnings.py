import pytest
from flights import HEAD_ON, scenario

from swarm.common import shipped
from swarm.common.errors import InputError
from swarm.world.scenario import load_scenario
from swarm.world.scenario_warnings import scenario_warnings


@pytest.mark.parametrize(
    ("routes", "said"),
    [
        (HEAD_ON, []),
        ([((0, 0), (0, 0)), HEAD_ON[0]], []),
        ([((0, 0), (0, 0), {"waypoints": [(50, 0)]})], []),
        ([((47.3977, 8.5456), (47.3990, 8.5470))], ["within goal_tolerance (3 m)"]),
        ([((0, 0, -10), (50, 0))], ["z points up"]),
        ([((0, 0), (4503, 0))], ["'a' needs over 300 s"]),
        ([((0, 0, 15), (50, 0)), ((0, 1, 10), (50, 9))], ["'b' starts in the downwash of 'a'"]),
        ([((0, 0), (50, 0, 10)), ((0, 9), (50, 0, 15.9))], ["'a' ends in the downwash of 'b'"]),
        ([((0, 0, 10), (50, 0)), ((0, 0, 16), (50, 0))], []),
    ],
)
def test_a_likely_mistake_is_named(routes, said):
    found = scenario_warnings(scenario(*routes))
    assert len(found) == len(said)
    assert all(words in line for words, line in zip(said, found, strict=True))


def test_a_fleet_file_given_as_a_scenario_is_named_as_one():
    with pytest.raises(InputError, match="is a fleet file"):
        load_scenario(shipped.locate("fleets", "field"))

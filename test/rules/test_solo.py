import math

import pytest
from flights import HEAD_ON, scenario, start, states

from swarm.rules.solo import Solo
from swarm.world.roster import Roster


def solo_of(flown):
    return Solo(flown, Roster.draw(flown, 0))


def test_the_solo_time_is_that_of_speeding_up_cruising_and_braking():
    # 3 s up to speed, 75 m at 15 m/s, and 3 s of braking less its last 3 m.
    expected = 3 + 5 + 3 - math.sqrt(2 * 3 / 5)
    assert solo_of(scenario(HEAD_ON[0])).times[0] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("length", [2, 7, 120])
@pytest.mark.parametrize("vehicle", [{}, {"max_speed": 2, "max_accel": 1}, {"max_accel": math.inf}])
def test_a_straight_flight_has_no_delay(length, vehicle):
    flown = scenario(((0, 0), (length, 0)), vehicle=vehicle)
    arrival = start(flown, "straight").run().monitor.watched["arrival"]
    assert solo_of(flown).times == pytest.approx(arrival)


@pytest.mark.parametrize(
    ("other", "due"),
    [
        (((60, 4.4), (-60, 4.4)), True),
        (((60, 4.6), (-60, 4.6)), False),
        (((0, 0), (0, 0)), False),  # not under way
        (((0, -20), (0, 100)), False),  # it crosses long before
        (((60, 0, 20), (-60, 0, 20)), False),
    ],
)
def test_the_pairs_that_are_due_to_meet(other, due):
    assert len(solo_of(scenario(HEAD_ON[0], other)).pairs) == due


@pytest.mark.parametrize(("side", "sign"), [("right", 1), ("left", -1)])
def test_a_pass_has_a_side_however_wide(side, sign):
    solo = solo_of(scenario(*HEAD_ON, traffic_side=side))
    for x, y in [(-30, -40), (0, -50), (30, -40), (60, 0)]:
        solo.step(states([(x, y, 10), (-x, -y, 10)]))
    assert solo.turns == pytest.approx([sign * math.pi])

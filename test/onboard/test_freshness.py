"""Live messages are told from recorded ones."""

import pytest

from swarm.messages.freshness import Succession, live, outdated
from swarm.messages.motion import encode_goal

S = 10**9


def at(seconds):
    return encode_goal(seconds * S, 0, 0)


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [(990, ""), (1010, ""), (989, "its stamp is 11 s old"), (1060, "its stamp is 60 s ahead")],
)
def test_a_stamp_is_good_for_ten_seconds(stamp, cause):
    assert outdated(at(stamp), 1000 * S) == cause
    assert live(at(stamp), 1000 * S) == (not cause)


@pytest.mark.parametrize("raw", [at(0), b"", b"\0\1\0\0\1"])
def test_what_has_no_stamp_is_neither_outdated_nor_live(raw):
    assert not outdated(raw, 1000 * S)
    assert not live(raw, 1000 * S)


def test_an_old_map_is_taken_unless_a_newer_one_is_in_use():
    maps = Succession()
    # Latched, and repeated; recorded; live; recorded; live, after the clock has stepped back.
    arrivals = [(500, 1000), (500, 1000), (400, 1001), (1002, 1002), (500, 1003), (100, 100)]
    taken = [not maps.refusal(at(stamp), now * S) for stamp, now in arrivals]
    assert taken == [True, True, False, True, False, True]
